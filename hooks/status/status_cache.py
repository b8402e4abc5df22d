"""Caches each session's status line and one-line health report ("brief") in files, until their inputs change.

Computing a line needs imports that take longer than starting Python. This module imports next to nothing.
"""

import os
import time

from ...events.store.quick_reads import Error, is_level
from ...events.system import layout
from ...events.system.home import Home

BRIEF, STATUS = "brief", "status"
_KEPT_SECONDS = 60
"""An entry expires after this long, because alerts also change with the clock."""
_PRIME = 0xAE658F33FE3B890B93F448B3A5AA3C81


def path_of(home: Home, kind: str, owner: str) -> str:
    """Returns the path of the cache file for one session or project.

    The name is a 128-bit remainder of `owner`, since importing hashlib would take a fifth of the status line's time.
    """
    fingerprint = int.from_bytes(owner.encode("utf-8", "surrogatepass")) % _PRIME
    return home.path(layout.GLANCES, f"{kind}-{fingerprint:x}")


def read_entry(home: Home, kind: str, owner: str) -> list[str]:
    """Returns the fields of an entry, in the order of `encode_entry`, or an empty list if there is none."""
    try:
        with open(path_of(home, kind, owner), "rb") as file:
            fields = file.read().decode("utf-8", "surrogateescape").split("\0")
    except OSError:
        return []
    return fields if len(fields) >= 8 and (fields[0] or fields[1]) == owner else []


def encode_entry(
    session_id: str, folder: str, line: str, head: tuple[int, bytes | None], project: str, stamp: str, files: list[str]
) -> bytes:
    """Returns an entry that holds until the session or `project` has an event after `head`, or `files` change."""
    fields = (session_id, folder, line, str(head[0]), (head[1] or b"").hex(), project, str(time.time()), stamp, *files)
    return "\0".join(fields).encode("utf-8", "surrogateescape")


def recall(home: Home, kind: str, session_id: str, folder: str) -> str | None:
    """Returns the cached line, or None if there is none or it may be out of date."""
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
    """Returns a text that changes whenever one of the files is made, changed or removed."""
    stamps = []
    for path in files:
        try:
            status = os.stat(path)
            stamps.append(f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}")
        except OSError:
            stamps.append("-")
    return " ".join(stamps)
