"""Stores each origin, host, project, session and type of a local log once, in `names`, rather than with every event.

The events move to `envelopes`, which refers to those. `events` becomes an SQL view with the columns that it had, and it
can still be written to. A team's server stays as it is.
"""

import sqlite3
import time
from collections.abc import Callable

from alembic import op

revision = "0004"
down_revision = "0003"

_FACTS = (
    "position",
    "origin",
    "sequence",
    "recorded_at",
    "format",
    "version",
    "delivery_key",
    "body_hash",
    "chain_hash",
)
_COLUMNS = (*_FACTS, "at", "host", "project", "session_id", "type")
_NAMED = ("origin", "host", "project", "session_id", "type")
_BATCH = 5000
_PAUSE_SECONDS = 0.03
"""Hooks wait while a batch is copied, and get the lock in the pause after it."""
_LOCKED = "NOT EXISTS (SELECT 1 FROM maintenance)"

_TABLES = (
    "CREATE TABLE IF NOT EXISTS names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE IF NOT EXISTS envelopes (
        position INTEGER PRIMARY KEY, origin INTEGER NOT NULL, sequence INTEGER NOT NULL, recorded_at INTEGER NOT NULL,
        format TEXT NOT NULL, version INTEGER NOT NULL, delivery_key TEXT NOT NULL, body_hash BLOB NOT NULL,
        chain_hash BLOB NOT NULL, at INTEGER, host INTEGER, project INTEGER, session_id INTEGER, type INTEGER)""",
    "CREATE UNIQUE INDEX IF NOT EXISTS envelopes_by_name ON envelopes (origin, sequence)",
    "CREATE UNIQUE INDEX IF NOT EXISTS envelopes_by_key ON envelopes (delivery_key, origin)",
    "CREATE INDEX IF NOT EXISTS envelopes_by_session ON envelopes (session_id)",
    *(
        f"CREATE INDEX IF NOT EXISTS own_by_{column} ON envelopes (type, {column}) WHERE format = 'hookledger'"
        for column in ("session_id", "project")
    ),
    # An erasure may come between an upgrade that was cut short and the next. The copy must not keep what that erases.
    """CREATE TRIGGER IF NOT EXISTS events_void_their_copy AFTER UPDATE ON events
        BEGIN DELETE FROM envelopes; DELETE FROM names; END""",
)
# The columns that an index has are joined, so that the index serves. The host is looked up only when it is asked for.
_VIEW = """CREATE VIEW events AS SELECT
    position, origins.name AS origin, sequence, recorded_at, format, version, delivery_key, body_hash, chain_hash, at,
    (SELECT name FROM names WHERE id = envelopes.host) AS host,
    projects.name AS project, sessions.name AS session_id, types.name AS type
    FROM envelopes
    LEFT JOIN names AS origins ON origins.id = envelopes.origin
    LEFT JOIN names AS projects ON projects.id = envelopes.project
    LEFT JOIN names AS sessions ON sessions.id = envelopes.session_id
    LEFT JOIN names AS types ON types.id = envelopes.type"""
_GUARDS = {
    "events_keep_facts": ("UPDATE ON envelopes", " OR ".join(f"NEW.{name} IS NOT OLD.{name}" for name in _FACTS)),
    "events_keep_labels": ("UPDATE ON envelopes", _LOCKED),
    "events_stay": ("DELETE ON envelopes", "1"),
    # INSERT OR REPLACE deletes without firing SQLite's delete triggers.
    "events_only_append": (
        "INSERT ON envelopes",
        """EXISTS (SELECT 1 FROM envelopes WHERE position >= NEW.position)
        OR EXISTS (SELECT 1 FROM envelopes WHERE origin = NEW.origin AND sequence = NEW.sequence)
        OR EXISTS (SELECT 1 FROM envelopes WHERE delivery_key = NEW.delivery_key AND origin = NEW.origin)""",
    ),
    "names_keep_text": ("UPDATE ON names", "1"),
    "names_stay": ("DELETE ON names", _LOCKED),
    "names_only_append": ("INSERT ON names", "EXISTS (SELECT 1 FROM names WHERE id = NEW.id OR name = NEW.name)"),
}


def copy_ahead(database: sqlite3.Connection, write_back: Callable[[], object]) -> None:
    """Copies the events in short transactions, so that hooks go on recording. If it is stopped, it resumes later."""
    while _has_old_table(database):
        database.execute("BEGIN IMMEDIATE")
        with database:
            if _copy_next(database) < _BATCH:
                return
        write_back()
        time.sleep(_PAUSE_SECONDS)


def upgrade() -> None:
    if not isinstance(database := op.get_bind().connection.driver_connection, sqlite3.Connection):
        return
    while _copy_next(database):
        pass
    learn = "".join(
        f"INSERT INTO names (name) SELECT NEW.{column} WHERE NEW.{column} NOTNULL AND {_id('NEW', column)} ISNULL;"
        for column in _NAMED
    )
    values = _values("NEW")
    forwarded = {
        "INSERT": f"{learn} INSERT INTO envelopes VALUES ({values});",
        "UPDATE": f"{learn} UPDATE envelopes SET ({', '.join(_COLUMNS)}) = ({values}) WHERE position = OLD.position;",
        "DELETE": "DELETE FROM envelopes WHERE position = OLD.position;",
    }
    database.execute("DROP TABLE events")
    database.execute(_VIEW)
    for change, statements in forwarded.items():
        database.execute(
            f"CREATE TRIGGER forward_{change.lower()} INSTEAD OF {change} ON events BEGIN {statements} END"
        )
    for name, (change, condition) in _GUARDS.items():
        refusal = "SELECT RAISE(ABORT, 'the log is append-only');"
        database.execute(f"CREATE TRIGGER {name} BEFORE {change} WHEN {condition} BEGIN {refusal} END")


def _has_old_table(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = 'events' AND type = 'table'").fetchall())


def _copy_next(database: sqlite3.Connection) -> int:
    """Copies the next batch of events, and returns how many it had."""
    for statement in _TABLES:
        database.execute(statement)
    batch = f"""SELECT * FROM events WHERE position > (SELECT coalesce(max(position), -1e19) FROM envelopes)
        ORDER BY position LIMIT {_BATCH}"""
    for column in _NAMED:
        database.execute(f"INSERT OR IGNORE INTO names (name) SELECT DISTINCT {column} FROM ({batch})")
    return database.execute(f"INSERT INTO envelopes SELECT {_values('old')} FROM ({batch}) AS old").rowcount


def _id(row: str, column: str) -> str:
    return f"(SELECT id FROM names WHERE name = {row}.{column})"


def _values(row: str) -> str:
    return ", ".join(_id(row, column) if column in _NAMED else f"{row}.{column}" for column in _COLUMNS)
