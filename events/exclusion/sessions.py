"""Which sessions have reached an excluded folder. Whatever such a session says later may quote what it saw there."""

import os
from collections.abc import Iterable
from contextlib import suppress

from ..store.spool import safe_folders, write_somewhere
from ..system import layout
from ..system.errors import FileError
from ..system.files import read_bytes
from ..system.home import Home
from ..system.keys import content_key

_MARKS = layout.EXCLUDED_SESSIONS
"""A mark is named by a digest of a session and a folder, and holds a time. It lapses with that folder's exclusion."""


def reached_at(home: Home, session_id: str, folders: Iterable[str]) -> int | None:
    """When the session first reached any of these folders, if it has."""
    times = []
    for place in safe_folders(home, _MARKS):
        for folder in folders:
            with suppress(OSError, FileError):
                written = read_bytes(os.path.join(place, content_key(session_id, folder)))
                times.append(int(written) if written.isdigit() else 0)
    return min(times, default=None)


def mark_as_reached(home: Home, session_id: str, folders: Iterable[str], at: int) -> None:
    for folder in folders if session_id else ():
        if (earlier := reached_at(home, session_id, [folder])) is None or at < earlier:
            write_somewhere(home, _MARKS, content_key(session_id, folder), str(at).encode())
