"""Finds the folders that a broken `config.toml` was meant to exclude, so that a typo does not get them recorded."""

import os
import re
from contextlib import suppress

from ..system.errors import FileError
from ..system.files import read_bytes
from ..system.text import decode_text

FOLDER_START = r"(?:~[/\\]|/|[A-Za-z]:[/\\]|\\\\)"
_QUOTED = rf"""["'\u2018\u201c]({FOLDER_START}[^"'\u2019\u201d\]\n\0]*)"""
_BARE = rf"""[=\[,]\s*({FOLDER_START}[^"',\]\n\0]*)"""


def folders_meant_to_be_excluded(path: str) -> list[str]:
    """Whatever looks like a folder, from `[recording]` or `exclude` to the next table. A pattern gives its parent."""
    with suppress(OSError, FileError):
        text = re.sub(r"(?m)^\s*#.*", "", decode_text(read_bytes(path)))
        parts = re.findall(r"(?ims)^[ \t]*(?:\[?[ \t]*recording|exclude).*?(?=^[ \t]*\[+[a-z]|\Z)", text)
        folders = ((quoted or bare).strip() for quoted, bare in re.findall(f"{_QUOTED}|{_BARE}", "\n".join(parts)))
        return [os.path.dirname(folder.partition("*")[0]) if "*" in folder else folder for folder in folders]
    return []
