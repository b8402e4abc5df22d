"""Looks after the ledger's `views.db`: opens it, catches it up, and throws it away when it cannot be trusted."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial

import sqlalchemy as sa

from ..events.own import Erased
from ..events.store.bulk import collection_paused
from ..events.store.connections import connect_as_able, is_damage, is_read_only, is_unwritable
from ..events.store.envelope import Event
from ..events.store.log import Log
from ..events.store.log_reader import Match
from ..events.store.scrubbing import room_missing, vacuum
from ..events.system import layout
from ..events.system.errors import LedgerError
from ..events.system.files import FileLock, remove
from ..events.system.home import Home
from . import fast_reads
from .engine.bookkeeping import CHECKPOINTS
from .engine.checkpoints import Folded, progress_in
from .engine.folding import Progress, batches, fold_batch, version_of
from .engine.unfolding import affected_positions, unfold
from .engine.views import Views, catch_up_file, sqlite_engine, views_in_memory, views_of
from .registry import PROJECTIONS

_EVENTS_ALWAYS_WORTH_UNFOLDING = 2000


class ViewsDiscarded(LedgerError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The views were damaged ({cause}) and are discarded. Ask again, and they are folded afresh.")


def views_lock(home: Home) -> FileLock:
    return FileLock(home.path(layout.VIEWS_LOCK))


def discard_views(home: Home) -> None:
    """Deletes `views.db`. The caller must hold the views lock."""
    for suffix in ("", "-wal", "-shm"):
        remove(home.views + suffix)


def update_views(log: Log, progress: Progress | None = None, *, afresh: bool = False) -> None:
    with views_lock(log.home):
        # The whole file goes, because dropping tables would leave erased text in its free pages.
        if afresh or not all(log.continues(folded.checkpoint) for folded in checkpoints(log.home).values()):
            log.check_end()  # the views may be the only evidence that the log was truncated
            discard_views(log.home)
        try:
            catch_up_file(log.home.views, log, PROJECTIONS, progress)
        except (sa.exc.DBAPIError, sqlite3.DatabaseError) as error:
            if not is_broken_view(error):
                raise
            discard_views(log.home)
            catch_up_file(log.home.views, log, PROJECTIONS, progress)


def take_out_of_views(log: Log, erased: Collection[int], record: Event) -> bool:
    """Removes erased events from the views. Returns False, with nothing done, if a full rebuild is the better way.

    Call it under the views lock, after the `Erased` event is recorded and before the bodies are deleted.
    """
    stored = checkpoints(log.home)
    reached = stored.get(PROJECTIONS[0].name, Folded()).checkpoint
    if (
        stored != {view.name: Folded(version_of(view), reached) for view in PROJECTIONS}
        or log.checkpoint(reached.position) != reached
        or reached.position < max(erased, default=0)
        or log.positions(Match(after=reached.position, until=record.position - 1, types=[Erased.type]))
    ):
        return False
    with sqlite_engine(log.home.views).connect() as connection, collection_paused(), connection.begin():
        affected = affected_positions(connection, log, log.sessions_at(erased), reached.position)
        if len(affected) > max(_EVENTS_ALWAYS_WORTH_UNFOLDING, reached.position // 2):
            return False
        unfold(connection, log, PROJECTIONS, erased, reached.position)
        positions = dict.fromkeys(stored, reached.position)
        for batch in batches(log.read(reached.position, record.position)):
            fold_batch(connection, PROJECTIONS, positions, batch)
    return True


def compact_views(home: Home) -> None:
    """Vacuums `views.db`, which saves about a tenth of its size. Hooks and queries go on reading meanwhile."""
    with views_lock(home), suppress(sqlite3.OperationalError):
        if not room_missing(home.views):
            vacuum(home.views)


def is_broken_view(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return is_damage(cause) or (isinstance(cause, sqlite3.OperationalError) and "no such " in str(cause))


def checkpoints(home: Home) -> dict[str, Folded]:
    """Returns how far each view has come, or nothing if there are no readable views."""
    with suppress(sqlite3.DatabaseError), _stored_views(home) as connection:
        return progress_in(connection.execute(fast_reads.CHECKPOINTS) if connection else ())
    return {}


def _stored_views(home: Home) -> AbstractContextManager[sqlite3.Connection | None]:
    """Opens the file for reading as it is. The context gives None if it cannot be opened."""
    try:
        return closing(connect_as_able(home.views, 30)[0])
    except sqlite3.DatabaseError:
        return nullcontext()


def lag(log: Log) -> dict[str, int]:
    """Returns how many events each projection has still to fold."""
    last, stored = log.last_position(), checkpoints(log.home)
    behind = {}
    for projection in PROJECTIONS:
        version, checkpoint = stored.get(projection.name, Folded())
        current = version == version_of(projection) and log.continues(checkpoint)
        behind[projection.name] = last - checkpoint.position if current else max(last, 1)
    return behind


@contextmanager
def open_views(log: Log, progress: Progress | None = None) -> Iterator[Views]:
    """Yields one snapshot of the views, caught up with the log. Raises ViewsDiscarded if they prove damaged."""
    connection = None if log.read_only else _caught_up(log, progress)
    if connection is None:
        # A read-only copy may have come from anywhere, so only its log is believed.
        trusted = nullcontext() if is_read_only(log.home.log) else _stored_views(log.home)
        with trusted as stored, views_in_memory(stored, log, PROJECTIONS, progress) as views:
            yield views
        return
    with connection:
        file = _views_inode(log.home)
        try:
            connection.execute(CHECKPOINTS.select())
            yield Views(connection, log, partial(views_of, PROJECTIONS))
        except sa.exc.DBAPIError as error:
            if not is_broken_view(error):
                raise
            with views_lock(log.home):
                if _views_inode(log.home) == file:  # or else another process has replaced it already
                    discard_views(log.home)
            raise ViewsDiscarded(error.orig) from error


def _caught_up(log: Log, progress: Progress | None) -> sa.Connection | None:
    """Brings `views.db` level with the log and connects to it. Returns None if the disk has no room for that."""
    try:
        if any(lag(log).values()):
            update_views(log, progress)
        return sqlite_engine(log.home.views).connect()
    except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
        if not is_unwritable(getattr(error, "orig", error)):
            raise
    return None


def _views_inode(home: Home) -> int | None:
    with suppress(OSError):
        return os.stat(home.views).st_ino
    return None
