"""Folds a log, or some of its events, into a SQLite file or into memory."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from ...events.store.envelope import Event
from ...events.store.log import Log
from ...events.store.log_reader import LogReader
from ...events.store.speakers import Speakers
from .definition import AnyProjection
from .folding import catch_up, fold_events
from .views import Progress, Views, driver_of, sqlite_engine


def catch_up_file(path: str, log: Log, projections: Sequence[AnyProjection], progress: Progress | None) -> None:
    with sqlite_engine(path, folding=True).connect() as connection:
        catch_up(connection, log, projections, progress)


@contextmanager
def views_of(
    projections: Sequence[AnyProjection], log: LogReader, events: Iterable[Event], only: Collection[str] = ()
) -> Iterator[Views]:
    """Yields the views as they would be if the log held only these events. `only` names the views that are needed."""
    with sqlite_engine(None).connect() as connection:
        told = Speakers(log).attributed(events)
        fold_events(connection, told, [view for view in projections if not only or view.name in only])
        yield Views(connection, log, partial(views_of, projections))


@contextmanager
def views_in_memory(
    stored: sqlite3.Connection | None, log: Log, projections: Sequence[AnyProjection], progress: Progress | None
) -> Iterator[Views]:
    """Views of the whole log that write no file. They go on from a copy of the `stored` ones, if those can be read."""
    with sqlite_engine(None).connect() as connection:
        if stored:
            with suppress(sqlite3.Error):
                stored.backup(driver_of(connection))
        catch_up(connection, log, projections, progress)
        yield Views(connection, log, partial(views_of, projections))
