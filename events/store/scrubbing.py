"""Removes what is left of deleted rows from a SQLite database's files, and gives their space back."""

import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress

from ..system.files import flush
from .connections import checkpoint, connect

_SPARE_BYTES = 1 << 20
_LOCK_WAIT_SECONDS = 30
_ONE_TRY_SECONDS = 0.05
"""Each try is short, because a checkpoint keeps writers out while it waits for readers."""


def room_missing(*paths: str) -> tuple[int, int] | None:
    """Returns the bytes needed to vacuum these databases and the bytes free, or None if there are enough."""
    for path in sorted(paths, key=size_with_wal, reverse=True):
        # The copy is made in a file beside the database, and then passes through the write-ahead log.
        needed, free = 2 * size_with_wal(path) + _SPARE_BYTES, shutil.disk_usage(_folder_of(path)).free
        if needed > free:
            return needed, free
    return None


def size_with_wal(*paths: str) -> int:
    size = 0
    for file in (*paths, *(f"{os.path.realpath(path)}-wal" for path in paths)):
        with suppress(FileNotFoundError):
            size += os.path.getsize(file)
    return size


def _folder_of(path: str) -> str:
    return os.path.dirname(os.path.realpath(path))


def vacuum(path: str) -> None:
    """Writes the whole file anew. Even with `secure_delete`, a page keeps copies of rows that moved out of it."""
    folder = _folder_of(path).replace("'", "''")
    with closing(connect(path, _LOCK_WAIT_SECONDS)) as connection:
        # The copy may be too large for memory. It has no name in that folder, so a crash leaves nothing behind.
        connection.execute("PRAGMA temp_store = FILE")
        connection.execute(f"PRAGMA temp_store_directory = '{folder}'")
        try:
            connection.execute("VACUUM")
        except sqlite3.OperationalError:
            with suppress(sqlite3.Error):
                empty_write_ahead_log(path, 1)  # or else the part that was written keeps the disk full
            raise
        finally:
            connection.execute("PRAGMA temp_store_directory = ''")  # it holds for the whole process
        with suppress(sqlite3.OperationalError):
            checkpoint(path)


def empty_write_ahead_log(path: str, patience: float) -> bool:
    """Truncates the write-ahead log. Returns False if other connections prevented that for `patience` seconds."""
    deadline = time.monotonic() + patience
    while True:
        with suppress(sqlite3.OperationalError):
            # A safe checkpoint can truncate only what is already copied, so writers wait while the copying is done.
            checkpoint(path, wait=_ONE_TRY_SECONDS, pause_writers=True)
            if checkpoint(path, "TRUNCATE", _ONE_TRY_SECONDS):
                break
        if time.monotonic() >= deadline:
            return False
        time.sleep(_ONE_TRY_SECONDS)
    # Or else a power cut could bring back the old write-ahead log, with the text in it.
    flush(f"{os.path.realpath(path)}-wal")
    flush(_folder_of(path))
    return True
