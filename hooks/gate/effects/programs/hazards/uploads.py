"""Flags a command that sends a file of secrets, such as `.env`, to another machine."""

import os
from collections.abc import Iterable, Sequence

from ......events.shell.options import Options, generic_name
from ....paths.comparing import base_name, is_unknown, native
from ....paths.names import is_precious_file
from ....paths.secrets import holds_secrets
from ..run import Run
from .tables import Table, is_dry_run, is_listed
from .targets import ask, is_loopback

UPLOADERS: Table = {
    "aws": ("s3 cp|mv|sync", "s3api put-object"),
    "gsutil": ("cp|mv|rsync",),
    "gcloud": ("storage cp|mv|rsync", "compute scp"),
    "az": ("storage blob|file upload|upload-batch",),
    "azcopy rclone mc s3cmd": ("copy|copyto|cp|put|sync|move|rcat",),
    "gh glab": ("gist|snippet create", "release upload|create", "issue|pr|mr create|comment|edit|note"),
    "wrangler": ("r2 object put",),
    "supabase databricks": ("storage|fs cp",),
    "pastebinit gist transfer nc ncat netcat socat mail mailx mutt sendmail swaks ncftpput": ("",),
}
VERBS = frozenset({"upload", "put", "send", "attach", "paste", "share"})
TABLES = (UPLOADERS,)
_WHOLE = frozenset({"-v", "-R", "-Rs", "-sR", "-n", "--rawfile", "--raw-input"})
"""With one of these options, a program in `_PICKERS` passes on nearly all of its input."""
_PICKERS = ("grep", "rg", "cut", "awk", "sed", "jq", "wc", "sha256sum", "shasum")


def check(run: Run) -> None:
    is_named_so = not VERBS.isdisjoint(run.arguments[:3]) and not is_dry_run(run.arguments)
    if not is_named_so and not is_listed(run, UPLOADERS):
        return
    words = [word.partition("=")[2] or word for word in run.arguments]
    # In a copy, what follows the first remote place is where it lands.
    remote = next((n for n, word in enumerate(words) if ":" in word.partition("/")[0]), None)
    is_copy = generic_name(run.name) in ("aws", "gsutil", "gcloud", "azcopy", "rclone", "s3cmd") and remote is not None
    if is_copy:  # or a download
        run.overwrite(word for word in words[remote:][1:2] if ":" not in word and is_precious_file(base_name(word)))
    files = [word for word in (words[:remote] if is_copy else words) if word[:1] != "-" and " " not in word]
    if is_copy and not Options(run.arguments).has("exclude x filter exclude-from"):
        files += _env_files_in(map(run.path, files))
    check_sending(run, files, [word for word in words if is_loopback(word)], words, takes_input=True)


def _env_files_in(folders: Iterable[str]) -> list[str]:
    return [path for folder in folders if os.path.isfile(native(path := f"{folder}/.env"))]


def check_sending(
    run: Run, files: Sequence[str], addresses: Sequence[str], bodies: Sequence[str] = (), *, takes_input: bool = False
) -> None:
    """Flags secrets among the files sent. A request with one value picked out of such a file is only using it."""
    if addresses and all(map(is_loopback, addresses)):
        return
    sent = [run.path(path) for path in files if path]
    # It may be a copy or an archive.
    copied = [source for source, copy in run.trace.copies.items() if copy in map(run.trace.places.resolve, sent)]
    is_selective = any(word.startswith(("-x", "--exclude")) for words in run.trace.commands for word in words)
    sent += copied + ([] if is_selective else _env_files_in(copied))
    is_whole = not any(words[0] in _PICKERS and _WHOLE.isdisjoint(words) for words in run.shell.upstream.commands())
    takes_input = run.stdin is not None and (takes_input or not {"-", ".", "/dev/stdin"}.isdisjoint(files))
    if is_whole and (takes_input or any(map(is_unknown, bodies))):
        sent += run.shell.upstream.files()
    for path in filter(holds_secrets, sent):
        ask(run, "secret.upload", base_name(path))
