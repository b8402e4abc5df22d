"""Folds some new sessions apart from all others, into a "shard": a small database whose rows can be copied over.

That gives what a fold in the log's order gives only if the sessions share no row with any other. So a fold reports its
"claims", which name every row that it looked for or wrote, and a shard is used only if nothing else has its claims.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from ...events.store.bulk import collection_paused
from ...events.store.envelope import Event
from .bookkeeping import CHECKPOINTS, TABLES
from .definition import AnyProjection, Projection
from .folding import batches, fold_batch
from .numbering import copy_rows
from .rows import WHOLE_SESSION, Claim, is_keyed_by_session
from .views import driver_of, sqlite_engine

MOST_SHARDS = 10
"""SQLite attaches no more databases than this to a connection."""
ARE_AVAILABLE = hasattr(sqlite3.Connection, "serialize")
"""Some builds of SQLite before 3.36 cannot hand a database from one process to another."""


class Shard(NamedTuple):
    database: bytes
    claims: set[Claim]


def fold_shard(projections: tuple[AnyProjection, ...], events: Iterable[Event]) -> Shard:
    """Folds the events, as `Speakers.attributed` gives them, as if the log held no others."""
    claims: set[Claim] = set()
    positions = {projection.name: 0 for projection in projections}
    with sqlite_engine(None).connect() as connection:
        driver_of(connection).deserialize(_empty_shard((CHECKPOINTS, *_copied_tables(projections))))
        for batch in batches(events):
            with collection_paused(), connection.begin():
                fold_batch(connection, projections, positions, batch, claims)
        return Shard(driver_of(connection).serialize(), claims)


@cache
def _empty_shard(tables: tuple[sa.Table, ...]) -> bytes:
    """The tables get no indexes or triggers, since those do their work when the rows are copied."""
    with closing(sqlite3.connect(":memory:")) as database:
        for table in tables:
            database.execute(str(sa.schema.CreateTable(table).compile(sqlite_engine(None))))
        return database.serialize()


def _copied_tables(projections: Sequence[AnyProjection]) -> list[sa.Table]:
    own = [table for table in TABLES if table is not CHECKPOINTS]
    return [*own, *(table for projection in projections for table in projection.tables)]


def has_any(connection: sa.Connection, projections: Sequence[AnyProjection], claims: Iterable[Claim]) -> bool:
    """True if the views already hold a row that one of these claims names."""
    tables = [table for view in projections if isinstance(view, Projection) for table in view.tables]
    tests = {
        table.name: [_look_up(table, table.primary_key.columns.keys())]
        for table in tables
        if not is_keyed_by_session(table)
    }
    tests[WHOLE_SESSION] = [_look_up(table, ["session_id"]) for table in tables if is_keyed_by_session(table)]
    database = driver_of(connection)
    return any(database.execute(sql, key).fetchone() for name, key in claims for sql in tests[name])


def _look_up(table: sa.Table, columns: Sequence[str]) -> str:
    condition = " AND ".join(f'"{name}" = ?' for name in columns)
    return f"SELECT 1 FROM main.{table.name} WHERE {condition} LIMIT 1"


@contextmanager
def attached(connection: sa.Connection, shards: Sequence[Shard]) -> Iterator[None]:
    """Makes the shards known to `copy_shard` by their numbers. Enter it outside any transaction."""
    database = driver_of(connection)
    for number, shard in enumerate(shards):
        database.execute(f"ATTACH ':memory:' AS shard{number}")
        database.deserialize(shard.database, name=f"shard{number}")
    yield
    for number in range(len(shards)):
        database.execute(f"DETACH shard{number}")


def copy_shard(connection: sa.Connection, projections: Sequence[AnyProjection], number: int) -> None:
    for table in _copied_tables(projections):
        copy_rows(connection, table, f"shard{number}")
