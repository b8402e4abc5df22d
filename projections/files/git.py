"""What git knows of a file's lines. Nothing here writes to the repository."""

import ast
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...events.system.errors import LedgerError
from ..steps.hunks import squeezed
from .matching import Line, Patch

UNCOMMITTED = ""
_NEVER = 1 << 62
# Whatever the user has configured, the output has one form, and no program of the repository's runs.
_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=true",
    "log.showSignature=false",
    "log.follow=false",
    "log.showRoot=true",
)
_AS_A_PATCH = ("-p", "-w", "-M", "-U3", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix", "--no-relative")


class Blamed(NamedTuple):
    number: int
    text: str
    commit: str
    number_then: int


def git(root: str, *arguments: str, may_fail: bool = False) -> str:
    settings = [word for one in _SETTINGS for word in ("-c", one)]
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *settings, "-C", root, *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise LedgerError("`blame` needs git, which is not on the PATH.") from None
    if done.returncode and not may_fail:
        raise LedgerError(f"git {arguments[0]}: {os.fsdecode(done.stderr).strip().removeprefix('fatal: ')}")
    return "" if done.returncode else done.stdout.decode("utf-8", "surrogateescape")


def commit_named(root: str, revision: str) -> str:
    """Its whole hash, or nothing."""
    return git(root, "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}", may_fail=True).strip()


def has_file(root: str, commit: str, path: str) -> bool:
    return path in _files_in(root, commit) if commit else os.path.lexists(os.path.join(root, path))


@lru_cache(4)
def _files_in(root: str, commit: str) -> frozenset[str]:
    return frozenset(git(root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0"))


def blamed_lines(root: str, path: str, commit: str) -> tuple[list[Blamed], list[str]]:
    """With every name that the file had. Nothing if git has no history of it."""
    options = ("--porcelain", "-w", "--no-textconv", "--no-ignore-revs-file")
    lines, names, heading = [], [path], [""] * 3
    for line in git(root, "blame", *options, *filter(None, [commit]), "--", path, may_fail=not commit).split("\n"):
        if line.startswith("\t"):
            origin = heading[0] if heading[0].strip("0") else UNCOMMITTED
            lines.append(Blamed(int(heading[2]), line[1:].removesuffix("\r"), origin, int(heading[1])))
        elif re.match(r"[0-9a-f]{40,} ", line):
            heading = line.split()
        elif named := re.match(r"(?:filename|previous \w+) (.*)", line):
            names.append(_unquoted(named[1]))
    return lines, list(dict.fromkeys(names))


def history(root: str, paths: Sequence[str], commit: str, since: int) -> list[Patch]:
    """Oldest first."""
    options = ("--topo-order", "--reverse", "--diff-merges=first-parent", f"--max-age={max(0, since // 1_000_000 - 1)}")
    return list(_patches(git(root, "log", "--format=%x00%H %at %ct", *options, *_AS_A_PATCH, commit, "--", *paths)))


def changes_in(root: str, commit: str) -> list[Patch]:
    """Of a merge, against its first parent."""
    return list(_patches(git(root, "log", "-1", "--format=", "--diff-merges=first-parent", *_AS_A_PATCH, commit, "--")))


def uncommitted(root: str, paths: Sequence[str]) -> list[Patch]:
    return list(_patches(git(root, "diff-index", *_AS_A_PATCH, "HEAD", "--", *paths)))


def untracked(path: str, lines: Sequence[Blamed]) -> Patch:
    return Patch(
        UNCOMMITTED, _NEVER, _NEVER, [path], [[Line(one.number, one.text, True) for one in lines]], frozenset()
    )


def _patches(output: str) -> Iterator[Patch]:
    for part in f"\n{output}".split("\n\0"):
        stamp = re.match(r"(\w{40,}) (\d+) (\d+)\n", part)
        # Git drops the fraction of a second.
        authored, committed = ((int(stamp[one]) + 1) * 1_000_000 if stamp else _NEVER for one in (2, 3))
        for diff in part.split("\ndiff --git ")[1:]:
            heading, *hunks = diff.split("\n@@ ")
            names = [_unquoted(one) for one in re.findall(r"(?m)^(?:---|\+\+\+) (.*)", heading)[::-1]]
            if hunks and names[0] != "/dev/null":
                gone = frozenset(squeezed(one[1:]) for hunk in hunks for one in hunk.split("\n")[1:] if one[:1] == "-")
                paths = [name for name in names if name != "/dev/null"]
                yield Patch(
                    stamp[1] if stamp else UNCOMMITTED, authored, committed, paths, list(map(_left_by, hunks)), gone
                )


def _left_by(hunk: str) -> list[Line]:
    heading, *lines = hunk.split("\n")
    first = int(heading.split()[1].partition(",")[0])
    kept = (line for line in lines if line[:1] in ("", " ", "+"))
    return [Line(number, line[1:], line[:1] == "+") for number, line in enumerate(kept, first)]


def _unquoted(name: str) -> str:
    name = name.removesuffix("\t")
    return os.fsdecode(ast.literal_eval(f"b{name}")) if name.startswith('"') else name
