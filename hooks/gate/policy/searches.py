"""Walks the folders that a search such as `grep -r` would read, to find files that the project forbids reading."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import filter as matching
from fnmatch import fnmatchcase

from ....events.system.errors import FileError
from ....events.system.files import read_bytes
from ....events.system.text import searchable_text
from ..effects.trace import Trace
from ..paths.access import Access
from ..paths.comparing import base_name, has_glob, tidy
from .patterns import as_seen

MAX_FOLDERS = 200
"""The most folders that are listed for one call. The nearest come first."""
_SKIPPED_FOLDERS = (".git", "node_modules", ".venv", "venv", "__pycache__")


def reached_by_searches(trace: Trace, patterns: tuple[str, ...]) -> Iterator[Access]:
    """Yields the files that the call's searches would open, and whose name or folder ends one of the patterns."""
    wanted = [base_name(as_seen(glob).replace("\\", "/").rstrip("/").removesuffix("/**")) for glob in patterns]
    remaining = MAX_FOLDERS
    for root, selected, skipped, obeys_gitignore in trace.searches:
        if not root.startswith("/"):
            continue
        skipped = [_name_glob(glob) for glob in (*skipped, *(_ignored(trace) if obeys_gitignore else ()))]
        selected = [_name_glob(glob) for glob in selected] or ["*"]
        roots = trace.places.matches(tidy(root)) if has_glob(root) else [tidy(root)]
        pending = [(folder, any(fnmatchcase(as_seen(base_name(folder)), glob) for glob in wanted)) for folder in roots]
        while pending and remaining:
            trace.budget.spend(0)
            remaining -= 1
            folder, all_wanted = pending.pop(0)
            files, folders = _entries(folder)
            left_out = _matching_any(files + folders, skipped)
            named = _matching_any([as_seen(name) for name in files + folders], wanted)
            for name in sorted(_matching_any(files, selected) - left_out):
                if all_wanted or as_seen(name) in named:
                    yield Access("read", f"{folder}/{name}", trace.places.resolve(f"{folder}/{name}"), False)
                    if all_wanted:
                        break
            entered = (name for name in folders if name not in left_out)
            pending += [(f"{folder}/{name}", all_wanted or as_seen(name) in named) for name in entered]


def _name_glob(glob: str) -> str:
    return base_name(glob.removesuffix("/**").removesuffix("/*"))


def _matching_any(names: list[str], globs: list[str]) -> set[str]:
    return set(names).intersection(globs).union(*(matching(names, glob) for glob in globs if has_glob(glob)))


def _entries(folder: str) -> tuple[list[str], list[str]]:
    """Returns the names of the folder's files and subfolders. Links are left out, since searches do not follow them."""
    files, folders = [], []
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                files.append(entry.name)
            elif entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED_FOLDERS:
                folders.append(entry.name)
    return files, sorted(folders)


def _ignored(trace: Trace) -> list[str]:
    """Returns the patterns of the checkout's top .gitignore, which are taken to apply at any depth."""
    try:
        text = searchable_text(read_bytes(f"{trace.call.worktree or trace.call.project}/.gitignore"))
    except (OSError, FileError):
        return []
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "#!"]
