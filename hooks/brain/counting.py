"""Counts the Markdown in a project's `_brain_v1/` folder, and rates its bloat ("inflammation") from 0 to 2."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...events.system.errors import FileError, LedgerError
from ...events.system.files import read_bytes
from .formats import Scope

MAX_FILE_BYTES = 64 << 20
_LINES_FOR_INFLAMMATION = (2500, 5000)


class Counts(NamedTuple):
    md_files: int = 0
    md_lines: int = 0
    md_bytes: int = 0

    @property
    def inflammation(self) -> int:
        return sum(self.md_lines > lines for lines in _LINES_FOR_INFLAMMATION)

    def plus(self, file: bytes) -> "Counts":
        return Counts(self.md_files + 1, self.md_lines + len(file.splitlines()), self.md_bytes + len(file))


def count_markdown(workspace: str, scope: Scope) -> Counts:
    """Counts the files in scope. A clone may bring links or a scope outside the workspace, so neither is followed."""
    workspace = os.path.realpath(workspace)
    root = os.path.realpath(os.path.join(workspace, scope.root.replace("\\", "/")))
    if not os.path.join(root, "").startswith(os.path.join(workspace, "")) or not os.path.isdir(root):
        raise FileError(f"the root of the scope, {scope.root}, is not a folder inside the workspace")
    counts = Counts()
    for path in _files_under(root):
        spellings = [os.path.relpath(path, base).split(os.sep) for base in (root, workspace)]
        included, excluded = (
            any(_matches(names, pattern) for pattern in patterns for names in spellings)
            for patterns in (scope.include, scope.exclude)
        )
        if included and not excluded:
            try:
                counts = counts.plus(read_bytes(path, MAX_FILE_BYTES))
            except FileError as error:
                raise LedgerError(f"{path}: {error}. Exclude it from the scope in vitals.yaml.") from None
    return counts


def _files_under(root: str) -> Iterator[str]:
    folders = [root]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                    folders.append(entry.path)
                elif entry.is_file(follow_symlinks=False):
                    yield entry.path


def _matches(names: list[str], pattern: str) -> bool:
    """True if the pattern matches the path or a folder above it. Without a slash it does so at any depth."""
    pattern = pattern.replace("\\", "/").rstrip("/")
    depths = {0} if "/" in pattern else set(range(len(names)))
    for glob in pattern.removeprefix("./").lstrip("/").split("/"):
        if glob == "**" and depths:
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(names) and fnmatchcase(names[depth], glob)}
    return bool(depths)
