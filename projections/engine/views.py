"""Opens the views that every query takes: from a SQLite file, or folded into memory for a moment in the past."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import NamedTuple, cast

import sqlalchemy as sa

from ...events.store.connections import connect
from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader, Match
from ...events.store.speakers import Speakers
from ...events.system.files import remove
from ..steps.call import Call
from . import stored_steps as steps
from .bookkeeping import SET_ASIDE
from .step_pages import let_read_steps

Progress = Callable[[int, int], None]


class Views(NamedTuple):
    """The views, and the log that they came from."""

    connection: sa.Connection
    log: LogReader
    refold: Callable[..., AbstractContextManager["Views"]]
    """Calls `views_of` with the projections that these views hold."""
    position: int | None = None
    time: int | None = None
    """Set when these are views of the past: a query that reads the log itself must stop there too."""


@lru_cache(8)
def sqlite_engine(path: str | None, *, folding: bool = False) -> sa.Engine:
    """Returns an engine for a file, or for memory. It is cached for its compiled statements, and pools nothing."""

    def open_database() -> sqlite3.Connection:
        if path is None:
            return connect(":memory:", 0)
        if not os.path.exists(path):
            for stale in (f"{path}-wal", f"{path}-shm"):
                remove(stale)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        connection = connect(path, 30)
        for pragma in (
            "journal_mode = WAL",
            "synchronous = NORMAL",
            "journal_size_limit = 8388608",
            "cache_size = -16000",
            # Views are written only under their lock, so no writer can meet a fold's own checkpoints.
            f"wal_autocheckpoint = {1000 if folding else 0}",
        ):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    engine = sa.create_engine("sqlite://", creator=open_database, poolclass=sa.NullPool)
    let_read_steps(engine)
    # The driver's own transactions leave out table changes and savepoints.
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def driver_of(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


@contextmanager
def views_at(views: Views, session_id: str, *, position: int | None = None, time: int | None = None) -> Iterator[Views]:
    """Yields one session's views, folded only from events appended up to `position`, or that happened by `time`."""
    if position is None and time is None:
        yield views
        return
    until = min(position, 1 << 62) if position is not None else 1 << 62
    # Another session may tell how one of these calls ended: a fork, or one that carried out a plan.
    calls = (step for step in steps.session_steps(views.connection, session_id) if isinstance(step, Call))
    cited = (at for call in calls for at in call.positions() if at <= until)
    own = Speakers(views.log).positions(Match(session_id=session_id, until=until))
    events: Iterable[Event] = views.log.at_positions(sorted({*own, *cited}))
    if time is not None:
        events = (event for event in events if (event.labels.at or event.recorded_at) <= time)
    with views.refold(views.log, events) as past:
        yield past._replace(position=position, time=time)


def set_aside(views: Views) -> list[dict[str, object]]:
    query = sa.select(SET_ASIDE.c.projection, SET_ASIDE.c.position, SET_ASIDE.c.session_id, SET_ASIDE.c.error)
    return [dict(row) for row in views.connection.execute(query.order_by("position", "projection")).mappings()]
