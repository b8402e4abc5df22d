"""Finds the folders that a broken `config.toml` was meant to exclude, so that a typo does not get them recorded."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress

from ..system.errors import FileError
from ..system.files import read_bytes
from ..system.text import searchable_text

FOLDER_START = r"(?:~[/\\]|/|[A-Za-z]:[/\\]|\\\\)"
_QUOTED = rf"""["'\u2018\u201c]({FOLDER_START}[^"'\u2019\u201d\]\n\0]*)"""
_BARE = rf"""[=\[,]\s*({FOLDER_START}[^"',\]\n\0]*)"""


def folders_meant_to_be_excluded(path: str) -> list[str]:
    """Returns whatever looks like a folder, from `[recording]` or `exclude` up to the next table.

    A name that holds a `*`, or a letter that could not be decoded, gives the folder above it.
    """
    with suppress(OSError, FileError):
        data = read_bytes(path)
        text = data.decode("utf-16", "replace") if data[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) else searchable_text(data)
        text = re.sub(r"(?m)^\s*#.*", "", text)
        parts = re.findall(r"(?ims)^[ \t]*(?:\[?[ \t]*recording|exclude).*?(?=^[ \t]*\[+[a-z]|\Z)", text)
        folders = ((quoted or bare).strip() for quoted, bare in re.findall(f"{_QUOTED}|{_BARE}", "\n".join(parts)))
        parted = (re.split("[*\ufffd\x01-\x08]", folder) for folder in folders)
        return [os.path.dirname(start) if rest else start for start, *rest in parted]
    return []
