"""Each line of a file or a commit, with the call that wrote it."""

import os
from collections.abc import Sequence
from functools import partial

from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ..engine.views import Views
from ..steps.hunks import squeezed
from . import git
from .matching import Edit, Patch, attribute
from .recorded_edits import UNKNOWN, Scope, describe, edits_of, first_edit_at, former_names

MOST_BYTES = 5 << 20


def blame_file(views: Views, scope: Scope, path: str, commit: str = git.UNCOMMITTED) -> list[Json]:
    """As the file is in that commit, or by default in the working tree. `path` is from the repository's root."""
    on_disk = [] if commit else _lines_on_disk(scope.root, path)
    lines, names = git.blamed_lines(scope.root, path, commit)
    since = first_edit_at(views)
    patches = git.history(scope.root, names, commit or "HEAD", since) if lines and since is not None else []
    if not commit:
        patches += git.uncommitted(scope.root, names) if lines else [git.untracked(path, on_disk)]
    written_by = _attribute(views, scope, patches, names, commit)
    calls: dict[tuple[str, int], Json] = {}
    rows = []
    for line in lines or on_disk:
        edit = written_by.get((line.commit, line.number_then, squeezed(line.text)))
        if edit and edit[:2] not in calls:
            calls[edit[:2]] = describe(views, edit)
        text = line.text.encode("utf-8", "surrogateescape").decode("utf-8-sig", "replace")
        row = {"path": path, "line": line.number, "text": text, "commit": line.commit or None}
        rows.append(row | (calls[edit[:2]] if edit else UNKNOWN))
    return rows


def blame_commit(views: Views, scope: Scope, commit: str, within: str = "") -> list[Json]:
    """The lines that it added, in all files or only `within` one file or folder."""
    rows = []
    for patch in git.changes_in(scope.root, commit):
        added = {line.number for hunk in patch.hunks for line in hunk if line.is_added}
        is_a_submodule = any(line.text.startswith("Subproject commit ") for line in patch.hunks[0][:1])
        if added and not is_a_submodule and (not within or f"{patch.paths[0]}/".startswith(f"{within}/")):
            rows += [row for row in blame_file(views, scope, patch.paths[0], commit) if row["line"] in added]
    return rows


def _attribute(
    views: Views, scope: Scope, patches: Sequence[Patch], names: list[str], commit: str
) -> dict[tuple[str, int, str], Edit]:
    rivals = frozenset(name for name in names[1:] if git.has_file(scope.root, commit, name))
    for patch in (one for one in patches if len(one.paths) == 1):  # it made the file
        exists = partial(git.has_file, scope.root, patch.commit)
        names = list(dict.fromkeys([*names, *former_names(views, scope, _added_by(patch), patch.committed_at, exists)]))
    lines = [line for patch in patches for line in _added_by(patch)]
    return attribute(patches, edits_of(views, scope, names, lines), rivals)


def _added_by(patch: Patch) -> list[str]:
    return [line.text for hunk in patch.hunks for line in hunk if line.is_added]


def _lines_on_disk(root: str, path: str) -> list[git.Blamed]:
    if not os.path.isfile(whole := os.path.join(root, path)):
        raise LedgerError(f"{path} is not a file. For one that was removed, add --commit.")
    with open(whole, "rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES or b"\0" in data:
        raise LedgerError(f"{path} is binary, UTF-16, or larger than {MOST_BYTES >> 20} MB, so git gives it no lines.")
    texts = data.decode("utf-8", "surrogateescape").removesuffix("\n").split("\n") if data else []
    return [
        git.Blamed(number, text.removesuffix("\r"), git.UNCOMMITTED, number) for number, text in enumerate(texts, 1)
    ]
