"""The last line that the brief or the status line gave, for use again while nothing it rests on has changed.

Working a line out means importing the reducers, which takes longer than starting Python. This imports next to nothing.
"""

import os
import time
from binascii import crc32

from ...events.store.quick_reads import Error, is_level
from ...events.system import layout
from ...events.system.home import Home

"""As the first release named it. An erasure must find what that left."""
BRIEF, STATUS = "brief", "status"
_FILES = 64
_KEPT_SECONDS = 60
"""Alerts also change with the clock."""


def path_of(home: Home, kind: str, about: str) -> str:
    """`about` is a session's id or else a project. Two that share a file only cost each other time."""
    return home.path(layout.GLANCES, f"{kind}-{crc32(about.encode('utf-8', 'replace')) % _FILES}")


def read_entry(home: Home, kind: str, about: str) -> list[str]:
    """Its fields as `encode_entry` takes them, or none."""
    try:
        with open(path_of(home, kind, about), "rb") as file:
            fields = file.read().decode("utf-8", "surrogateescape").split("\0")
    except OSError:
        return []
    return fields if len(fields) >= 8 and (fields[0] or fields[1]) == about else []


def encode_entry(
    session_id: str, folder: str, line: str, head: tuple[int, bytes | None], project: str, stamp: str, files: list[str]
) -> bytes:
    """The line holds until the session or `project` has an event after `head`, or the `stamp` of `files` changes."""
    fields = (session_id, folder, line, str(head[0]), (head[1] or b"").hex(), project, str(time.time()), stamp, *files)
    return "\0".join(fields).encode("utf-8", "surrogateescape")


def recall(home: Home, kind: str, session_id: str, folder: str) -> str | None:
    fields = read_entry(home, kind, session_id or folder)
    if fields[:2] != [session_id, folder]:
        return None
    line, position, link, project, made_at, stamp, *files = fields[2:]
    try:
        unchanged = abs(time.time() - float(made_at)) < _KEPT_SECONDS and stamp == stamp_of(files)
        return line if unchanged and is_level(home, int(position), bytes.fromhex(link), session_id, project) else None
    except (ValueError, Error, OSError):
        return None


def stamp_of(files: list[str]) -> str:
    stamps = []
    for path in files:
        try:
            status = os.stat(path)
            stamps.append(f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}")
        except OSError:
            stamps.append("-")
    return " ".join(stamps)
