"""Locks, inspects and discards the ledger's `views.db`, without loading the code of any view."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress

from ..events.store.connections import connect_as_able, is_damage
from ..events.store.log import Log
from ..events.system import layout
from ..events.system.files import FileLock, remove
from ..events.system.home import Home
from . import fast_reads
from .engine.checkpoints import Folded, full_version, progress_in


def views_lock(home: Home) -> FileLock:
    return FileLock(home.path(layout.VIEWS_LOCK))


def import_lock(home: Home) -> FileLock:
    """An import holds this while it folds what it reads, so that others need not."""
    return FileLock(home.path(layout.IMPORT_LOCK))


def discard_views(home: Home) -> None:
    """Deletes `views.db`. The caller must hold the views lock."""
    for suffix in ("", "-wal", "-shm"):
        remove(home.views + suffix)


def is_broken_view(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return is_damage(cause) or (isinstance(cause, sqlite3.OperationalError) and "no such " in str(cause))


def stored_views(home: Home) -> AbstractContextManager[sqlite3.Connection | None]:
    """Opens the file for reading as it is. The context gives None if it cannot be opened."""
    try:
        return closing(connect_as_able(home.views, 30)[0])
    except sqlite3.DatabaseError:
        return nullcontext()


def checkpoints(home: Home) -> dict[str, Folded]:
    """Returns how far each view has come, or nothing if there are no readable views."""
    with suppress(sqlite3.DatabaseError), stored_views(home) as connection:
        return progress_in(connection.execute(fast_reads.CHECKPOINTS) if connection else ())
    return {}


def folded_up_to(log: Log) -> int | None:
    """Returns the position at which all views stand, or None unless this very code has folded them from this log."""
    with suppress(sqlite3.DatabaseError), stored_views(log.home) as connection:
        if connection:
            stored = progress_in(connection.execute(fast_reads.CHECKPOINTS))
            reached = {folded.checkpoint for folded in stored.values()}
            is_ours = connection.execute("PRAGMA user_version").fetchone()[0] == _stamp(stored)
            if is_ours and len(reached) == 1 and log.continues(checkpoint := reached.pop()):
                return checkpoint.position
    return None


def stamp_as_current(connection: sqlite3.Connection) -> None:
    """Notes that the file has every view of this code, in its version. Finding that out means loading them all."""
    stamp = _stamp(progress_in(connection.execute(fast_reads.CHECKPOINTS)))
    if connection.execute("PRAGMA user_version").fetchone()[0] != stamp:
        connection.execute(f"PRAGMA user_version = {stamp}")


def _stamp(stored: dict[str, Folded]) -> int:
    versions = sorted((name, folded.version) for name, folded in stored.items())
    return zlib.crc32(repr((versions, full_version(), _CODE)).encode()) >> 1


def _source_files(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from _source_files(entry.path)


# Python tells by the same sizes and times whether its compiled code is stale. They are read as the code is loaded,
# since the package may be upgraded under a process that runs on.
_CODE = sorted(_source_files(os.path.dirname(__file__)))
