"""Runs git to learn which commit last changed each line of a file, and what each commit changed.

Nothing here writes to the repository.
"""

import ast
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from unidiff.patch import PatchSet

from ...events.system.errors import FileError, LedgerError
from ...events.system.files import read_bytes
from ..steps.hunks import squeezed
from .matching import Line, Patch

UNCOMMITTED = ""
"""Stands for the working tree wherever a commit's hash is expected."""
NEVER = 1 << 62
"""The time of a change that has not been committed, which is later than any edit."""

# Whatever the user has configured, the output has one form, and no program of the repository's runs.
_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=true",
    "log.showSignature=false",
    "log.follow=false",
    "log.showRoot=true",
)
# With git's usual prefixes, a/ and b/, unidiff cannot tell where the second name begins in "a/plan b/x b/plan b/x".
_PREFIXES = ("--src-prefix=old://", "--dst-prefix=new://")
_AS_A_PATCH = ("-p", "-w", "-M", "-U3", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", *_PREFIXES)


class BlamedLine(NamedTuple):
    number: int
    text: str
    commit: str
    number_in_commit: int


def _git(root: str, *arguments: str, may_fail: bool = False) -> str:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *settings, "-C", root, *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise LedgerError("`blame` needs git, which is not on the PATH.") from None
    if done.returncode and not may_fail:
        raise LedgerError(f"git {arguments[0]}: {os.fsdecode(done.stderr).strip().removeprefix('fatal: ')}")
    return "" if done.returncode else done.stdout.decode("utf-8", "surrogateescape")


def first_commits(root: str) -> frozenset[str]:
    """Returns the commits with which the checked-out history begins. It is empty if git cannot tell."""
    try:
        return frozenset(_git(root, "rev-list", "--max-parents=0", "HEAD", may_fail=True).split())
    except LedgerError:
        return frozenset()


def commit_named(root: str, revision: str) -> str:
    """Returns the whole hash of a revision such as `HEAD~2`, or "" if it names no commit."""
    name = f"{revision}^{{commit}}"
    return _git(root, "rev-parse", "--verify", "-q", "--end-of-options", name, may_fail=True).strip()


def has_file(root: str, commit: str, path: str) -> bool:
    return path in _files_in(root, commit) if commit else os.path.lexists(os.path.join(root, path))


def last_version(root: str, path: str) -> tuple[str, str] | None:
    """Follows a file that is no longer in the working tree, and returns its last name with the last commit that has it.

    The commit is UNCOMMITTED if the file is still there under that name. It is None if no commit has had the file.
    """
    seen = set()
    while path not in seen and not os.path.isfile(os.path.join(root, path)):
        seen.add(path)
        if not (head := commit_named(root, "HEAD")):
            return None
        if has_file(root, head, path):
            before, after = head, []
        elif removal := _git(root, "log", "-1", "--format=%H", "--no-renames", "--diff-filter=D", "--", path).strip():
            before, after = commit_named(root, f"{removal}^"), [removal]
        else:
            return None
        compare = "diff-tree" if after else "diff-index"
        words = _git(root, compare, "-r", "-z", "-M", "--name-status", "--diff-filter=R", before, *after).split("\0")
        if path not in (renamed := dict(zip(words[1::3], words[2::3], strict=True))):
            return path, before
        path = renamed[path]
    return None if path in seen else (path, UNCOMMITTED)


def squeezed_lines(root: str, commit: str, path: str) -> set[str]:
    """Returns the lines of a file in a commit or in the working tree. A file that is not there has none."""
    if commit:
        return set(map(squeezed, _git(root, "cat-file", "blob", f"{commit}:{path}", may_fail=True).split("\n")))
    with suppress(OSError, FileError):
        return set(map(squeezed, os.fsdecode(read_bytes(os.path.join(root, path), 50 << 20)).split("\n")))
    return set()


@lru_cache(4)
def _files_in(root: str, commit: str) -> frozenset[str]:
    return frozenset(_git(root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0"))


def blamed_lines(root: str, path: str, commit: str) -> tuple[list[BlamedLine], list[str]]:
    """Returns `git blame`'s lines, and every name that the file has had. An untracked file has no lines."""
    options = ("--porcelain", "-w", "--no-textconv", "--no-ignore-revs-file")
    lines, names, heading = [], [path], [""] * 3
    for line in _git(root, "blame", *options, *filter(None, [commit]), "--", path, may_fail=not commit).split("\n"):
        if line.startswith("\t"):
            origin = heading[0] if heading[0].strip("0") else UNCOMMITTED
            lines.append(BlamedLine(int(heading[2]), line[1:].removesuffix("\r"), origin, int(heading[1])))
        elif re.match(r"[0-9a-f]{40,} ", line):
            heading = line.split()
        elif named := re.match(r"(?:filename|previous \w+) (.*)", line):
            names.append(_unquoted(named[1]))
    return lines, list(dict.fromkeys(names))


def history(root: str, paths: Sequence[str], commit: str, since: int) -> Iterator[Patch]:
    """Yields the changes of these files from the time `since` up to `commit`, oldest first."""
    options = ("--topo-order", "--reverse", "--diff-merges=first-parent", f"--max-age={max(0, since // 1_000_000 - 1)}")
    log = _git(root, "log", "--format=%x00%H %at %ct", *options, *_AS_A_PATCH, commit, "--", *paths)
    for entry in re.split("(?m)^\0", log)[1:]:
        heading, _, diff = entry.partition("\n")
        commit_hash, *seconds = heading.split()
        # Git drops the fraction of a second, so its times are rounded up.
        yield from _patches(diff, commit_hash, *((int(second) + 1) * 1_000_000 for second in seconds))


def changes_in(root: str, commit: str) -> list[Patch]:
    """Returns the change of each file in one commit. A merge is compared with its first parent."""
    return _patches(_git(root, "log", "-1", "--format=", "--diff-merges=first-parent", *_AS_A_PATCH, commit, "--"))


def uncommitted(root: str, paths: Sequence[str]) -> list[Patch]:
    return _patches(_git(root, "diff-index", *_AS_A_PATCH, "HEAD", "--", *paths))


def _patches(diff: str, commit: str = UNCOMMITTED, authored_at: int = NEVER, committed_at: int = NEVER) -> list[Patch]:
    """Parses a diff, leaving out deleted files, submodules, and files with no changed line."""
    patches = []
    for file in PatchSet(diff):
        if file and file.target_file != "/dev/null" and not file.is_submodule:
            names = (_unquoted(name) for name in (file.target_file, file.source_file) if name != "/dev/null")
            paths = [name.partition("://")[2] for name in names]
            hunks = [
                [Line(line.target_line_no, squeezed(line.value), line.is_added) for line in hunk if line.target_line_no]
                for hunk in file
            ]
            removed = frozenset(squeezed(line.value) for hunk in file for line in hunk if line.is_removed)
            patches.append(Patch(commit, authored_at, committed_at, paths, hunks, removed))
    return patches


def _unquoted(name: str) -> str:
    """Undoes the C-style quoting that git gives a file name with unusual characters."""
    return os.fsdecode(ast.literal_eval(f"b{name}")) if name.startswith('"') else name
