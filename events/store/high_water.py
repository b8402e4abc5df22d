"""Detects that the log was truncated or rolled back, by a high-water mark: a file that names its newest event.

The mark is written after each commit and never before, so a crash can leave it behind the log but not ahead of it.
"""

import json
import os
import sqlite3
import zlib
from contextlib import closing, suppress
from typing import NamedTuple

from ..own import LogCutShort, LogRestored
from ..system import layout
from ..system.flushing import flush_soon
from ..system.home import Home
from .connections import connect_as_able
from .log_file import LogFile
from .log_reader import LAST_POSITION

UNKNOWN_ORIGIN = "unknown"
_BINARY = getattr(os, "O_BINARY", 0)
_END_OF_LOG = (
    "SELECT position, hex(chain_hash), events.origin, sequence, recorded_at, "
    "(SELECT recorded_at FROM events ORDER BY position LIMIT 1), "
    "own.origin, coalesce((SELECT sequence FROM events WHERE origin = own.origin ORDER BY sequence DESC LIMIT 1), 0) "
    f"FROM events, origins AS own WHERE position = ({LAST_POSITION}) AND is_local"
)


class Mark(NamedTuple):
    position: int
    chain_hash: str
    origin: str
    sequence: int
    recorded_at: int
    """These five describe the last event, which may be an imported one."""
    began_at: int
    """When the first event was recorded."""
    own_origin: str
    own_sequence: int
    """The origin that the ledger was recording under, and how far that had come."""
    origins_used: tuple[str, ...] = ()
    """Every origin that the ledger may have recorded under. They tell a restored log from an old copy of one."""


def read_mark(home: Home) -> Mark | None:
    """Returns the high-water mark, or None if its file is missing or unreadable."""
    for _ in range(3):  # it is overwritten in place, so a read may catch half of a write
        try:
            with open(home.path(layout.HIGH_WATER), "rb", 0) as file:
                checksum, _space, fields = file.read().partition(b"\n")[0].partition(b" ")
        except OSError:
            break
        if checksum == b"%08x" % zlib.crc32(fields):
            *end, origins_used = json.loads(fields)
            return Mark._make([*end, tuple(origins_used)])
    return None


def raise_mark(log: LogFile, mark: Mark | None) -> None:
    """Moves the mark to the log's end. Call it once `loss_since` has found no loss.

    It takes no lock, which a frozen process could keep. Instead it looks at the log again after writing, so a slow
    writer that has put back an older mark corrects that itself.
    """
    path = log.home.path(layout.HIGH_WATER)
    with suppress(OSError, sqlite3.OperationalError):  # a mark that lags raises no false alarm
        if log.connection.in_transaction or not _is_the_folders_log(log):
            return
        while rows := log.run(_END_OF_LOG):
            end = Mark(*rows[0])._replace(origins_used=mark.origins_used if mark else ())
            if end.own_origin not in end.origins_used:
                end = end._replace(origins_used=tuple(sorted({*end.origins_used, *log.people()})))
            if end == mark:
                return
            fields = json.dumps(end, default=repr).encode()
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | _BINARY, 0o600), "wb", 0) as file:
                file.write(b"%08x %b\n" % (zlib.crc32(fields), fields))
            flush_soon(path, *([] if mark else [log.home.folder]))
            mark = end


def _is_the_folders_log(log: LogFile) -> bool:
    """True if this open file is still the folder's current log, which is the only one that the mark describes."""
    return log.home.log == log.home.path(layout.LOG) and not log.was_replaced()


def loss_since(log: LogFile, mark: Mark | None) -> LogCutShort | None:
    """Returns what the log has lost since the mark, unless that is on record. Without a mark, it asks the views."""
    mark = mark or _mark_from_views(log)
    if mark is None or (log.checkpoint(mark.position).chain_hash or b"") == bytes.fromhex(mark.chain_hash):
        return None
    if not _is_the_folders_log(log):
        return None
    origin = log.recording_origin()
    if origin not in mark.origins_used and any(
        event.origin == origin for kind in (LogRestored, LogCutShort) for event in log.own_events(kind.type)
    ):
        return None  # the log began a new origin on purpose, and the mark has yet to follow
    own_are_lost = log.head(mark.own_origin)[0] < mark.own_sequence
    origin, until = (mark.own_origin, mark.own_sequence) if own_are_lost else (mark.origin, mark.sequence)
    # A log that is long enough holds other events than it did. Only the last is known to be among those lost.
    after = min(log.head(origin)[0], until - 1)
    last_kept = log.find(f"{origin}:{after}")
    since = last_kept.recorded_at if last_kept else mark.began_at
    return LogCutShort(origin=origin, after=after, until=until, since=since, last_at=max(since, mark.recorded_at))


def _mark_from_views(log: LogFile) -> Mark | None:
    """Guesses a mark from how far the views were folded, taking those events to have been the ledger's own."""
    with suppress(OSError, sqlite3.Error):
        folded_at = os.stat(log.home.views).st_mtime_ns // 1000
        with closing(connect_as_able(log.home.views, 0.1)[0]) as views:
            sql = "SELECT position, hex(chain_hash) FROM checkpoints WHERE position > 0 ORDER BY 1 DESC LIMIT 1"
            rows = views.execute(sql).fetchall()
        for position, chain_hash in rows:
            origin = log.recording_origin() if log.last_position() else UNKNOWN_ORIGIN
            sequence = max(1, log.head(origin)[0] + position - log.last_position())
            return Mark(position, chain_hash, origin, sequence, folded_at, 0, origin, sequence)
    return None
