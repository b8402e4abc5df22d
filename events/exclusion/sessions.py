"""Remembers which sessions have touched a folder that the user excluded from recording, and when they first did.

Such a session is not recorded from then on, since it may quote what it saw. Each mark is a file that holds the time,
and is named by a digest of the session and the folder. It stops counting once the folder is no longer excluded.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from ..store.spool import safe_folders, write_somewhere
from ..system import layout
from ..system.errors import FileError
from ..system.files import read_bytes
from ..system.home import Home
from ..system.keys import content_key


def reached_at(home: Home, session_id: str, folders: Iterable[str]) -> int | None:
    """Returns when the session first reached any of these folders, or None if it never has."""
    times = []
    for place in safe_folders(home, layout.EXCLUDED_SESSIONS):
        for folder in folders:
            with suppress(OSError, FileError):
                written = read_bytes(os.path.join(place, content_key(session_id, folder)))
                times.append(int(written) if written.isdigit() else 0)
    return min(times, default=None)


def mark_as_reached(home: Home, session_id: str, folders: Iterable[str], at: int) -> None:
    for folder in folders if session_id else ():
        if (earlier := reached_at(home, session_id, [folder])) is None or at < earlier:
            write_somewhere(home, layout.EXCLUDED_SESSIONS, content_key(session_id, folder), str(at).encode())
