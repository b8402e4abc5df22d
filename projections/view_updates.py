"""Brings the ledger's `views.db` level with the log, and throws it away when it cannot be trusted."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Self

import sqlalchemy as sa

from ..events.own import Erased
from ..events.store.bulk import collection_paused
from ..events.store.connections import is_read_only
from ..events.store.envelope import Event
from ..events.store.log import Log
from ..events.store.log_reader import LogReader, Match
from ..events.store.scrubbing import room_missing, vacuum
from ..events.system.home import Home
from ..events.system.workers import Workers, started_workers
from .engine.checkpoints import Folded
from .engine.databases import catch_up_file, views_in_memory, views_of
from .engine.folding import batches, fold_batch, positions_in, version_of
from .engine.unfolding import affected_positions, unfold
from .engine.views import Progress, Views, driver_of, sqlite_engine
from .parallel_fold import LARGEST_WINDOW, SMALLEST_WINDOW, ParallelFold
from .registry import PROJECTIONS
from .search.index import merge_index
from .views_file import (
    checkpoints,
    discard_views,
    import_lock,
    is_broken_view,
    stamp_as_current,
    stored_views,
    views_lock,
)

_EVENTS_ALWAYS_WORTH_UNFOLDING = 2000


def update_views(
    log: Log, progress: Progress | None = None, *, afresh: bool = False, parallel: ParallelFold | None = None
) -> None:
    def catch_up() -> None:
        if parallel:
            _advance(log, parallel, progress, to_the_end=True)
        catch_up_file(log.home.views, log, PROJECTIONS, progress)

    _change_views(log, catch_up, afresh=afresh)


def update_views_quickly(log: Log, progress: Progress | None = None, *, afresh: bool = False) -> None:
    """Like `update_views`. If they are far behind, and a person is watching the `progress`, every core helps."""
    is_far_behind = (log.last_position() if afresh else min(lag(log).values())) >= LARGEST_WINDOW // 2
    with started_workers() if progress and is_far_behind else nullcontext() as workers:
        update_views(log, progress, afresh=afresh, parallel=ParallelFold(log, workers) if workers else None)


class FoldAlongside:
    """Folds what an import stores while it goes on. Meanwhile queries answer from what is there, and do not fold."""

    def __init__(self, log: Log, workers: Workers | None) -> None:
        self._log, self._lock = log, import_lock(log.home)
        self._parallel = ParallelFold(log, workers) if workers else None

    def __enter__(self) -> Self:
        self._lock.acquire_unless_owned()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def keep_up(self) -> None:
        """Does whatever folding is due, without waiting for a worker."""
        if self._parallel and self._parallel.has_work():
            _change_views(self._log, partial(_advance, self._log, self._parallel, None, to_the_end=False))
        elif not self._parallel and max(lag(self._log).values()) >= SMALLEST_WINDOW:
            update_views(self._log)

    def catch_up(self, progress: Progress) -> None:
        update_views(self._log, progress, parallel=self._parallel)


def _advance(log: Log, parallel: ParallelFold, progress: Progress | None, *, to_the_end: bool) -> None:
    with sqlite_engine(log.home.views, folding=True).connect() as connection:
        if len(reached := set(positions_in(connection, log, PROJECTIONS).values())) == 1:
            stamp_as_current(driver_of(connection))
            parallel.advance(connection, reached.pop(), progress, to_the_end=to_the_end)


def _change_views(log: Log, change: Callable[[], None], *, afresh: bool = False) -> None:
    with views_lock(log.home):
        # The whole file goes, because dropping tables would leave erased text in its free pages.
        if afresh or not all(map(log.continues, {folded.checkpoint for folded in checkpoints(log.home).values()})):
            log.check_end()  # the views may be the only evidence that the log was truncated
            discard_views(log.home)
        try:
            change()
        except (sa.exc.DBAPIError, sqlite3.DatabaseError) as error:
            if not is_broken_view(error):
                raise
            discard_views(log.home)
            change()
        with stored_views(log.home) as connection:
            if connection:
                stamp_as_current(connection)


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
    with views_lock(home), suppress(sqlite3.OperationalError, sa.exc.OperationalError):
        if not room_missing(home.views):
            with sqlite_engine(home.views, folding=True).begin() as connection:
                merge_index(connection)
            vacuum(home.views)


def lag(log: Log) -> dict[str, int]:
    """Returns how many events each projection has still to fold."""
    last, stored = log.last_position(), checkpoints(log.home)
    behind = {}
    for projection in PROJECTIONS:
        version, checkpoint = stored.get(projection.name, Folded())
        current = version == version_of(projection) and log.continues(checkpoint)
        behind[projection.name] = last - checkpoint.position if current else max(last, 1)
    return behind


def built_in_views_of(log: LogReader, events: Iterable[Event], only: Collection[str]) -> AbstractContextManager[Views]:
    return views_of(PROJECTIONS, log, events, only)


@contextmanager
def views_without_writing(log: Log, progress: Progress | None) -> Iterator[Views]:
    """Yields views that are caught up in memory, for a ledger that is read-only or on a full disk."""
    # A read-only copy may have come from anywhere, so only its log is believed.
    trusted = nullcontext() if is_read_only(log.home.log) else stored_views(log.home)
    with trusted as stored, views_in_memory(stored, log, PROJECTIONS, progress) as views:
        yield views
