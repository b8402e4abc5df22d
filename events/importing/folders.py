"""Finds the folders in which coding agents keep their transcripts and debug logs, and lists the files in them."""

import os
from collections.abc import Iterator

from ..sources import claude_debug_files
from ..sources.files import SESSION_FILES


def default_inputs() -> list[str]:
    return [*(folder for files in reversed(SESSION_FILES) for folder in files.folders()), claude_debug_files.folder()]


def files_under(folder: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in ("tool-results", "memory"))
        paths = (os.path.join(parent, name) for name in sorted(names) if name.lower().endswith(suffixes))
        yield from filter(os.path.isfile, paths)
