"""Runs a user's SQL on a private copy of the tables that it names, in memory.

The query never reaches the ledger or a team's server, so it can change neither, and its dialect is SQLite's on both.
"""

import math
import sqlite3
import time
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from ...events.system.errors import LedgerError, UsageError
from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.views import Views
from .tables import TABLES, Prices, columns_of

MOST_SECONDS, MOST_ROWS, MOST_BYTES = 60, 1_000_000, 256 << 20
_LONGEST_VALUE = 16 << 20
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class Answer(NamedTuple):
    columns: list[str]
    rows: list[Json]


def run_query(views: Views, selection: Selection, prices: Prices, query: str) -> Answer:
    with closing(sqlite3.connect(":memory:", isolation_level=None, cached_statements=0)) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        database.execute("PRAGMA temp_store = MEMORY")  # so that no recorded text is sorted in a file
        for name in TABLES:
            columns = ", ".join(f'"{column}" {kind}' for column, kind in columns_of(name).items())
            database.execute(f"CREATE TABLE {name} ({columns})")
        # SQLite sets up these two functions on first use, in a way that looks like a write.
        database.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')")
        try:
            for name in _tables_read_by(database, query):
                columns_named = list(columns_of(name))
                values = (
                    [row[column] for column in columns_named] for row in TABLES[name].rows(views, selection, prices)
                )
                database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns_named))})", values)
            return _answer(database, query)
        except (sqlite3.Error, UnicodeEncodeError, ValueError) as error:
            raise _explained(error) from None


def _tables_read_by(database: sqlite3.Connection, query: str) -> list[str]:
    """Compiles the query without running it. That also refuses one that would do more than read."""
    named: set[str] = set()

    def note(action: int, table: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            named.add((table or "").lower())
        return _only_reading(action)

    database.set_authorizer(note)
    database.execute(f"EXPLAIN {query}").close()
    database.set_authorizer(None)
    return [name for name in TABLES if name in named]


def _only_reading(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY


def _answer(database: sqlite3.Connection, query: str) -> Answer:
    deadline, size = time.monotonic() + MOST_SECONDS, 0
    database.set_authorizer(_only_reading)
    database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    cursor = database.execute(query)
    answer = Answer(_distinct([described[0] for described in cursor.description or ()]), [])
    for values in cursor:
        size += sum(len(value) for value in values if isinstance(value, str | bytes))
        if len(answer.rows) == MOST_ROWS or size > MOST_BYTES:
            raise LedgerError(f"The answer has more than {MOST_ROWS:,} rows or {MOST_BYTES >> 20} MiB. Add a LIMIT.")
        answer.rows.append(dict(zip(answer.columns, map(_as_json, values), strict=True)))
    return answer


def _distinct(names: list[str]) -> list[str]:
    """Numbers the columns that have an earlier one's name, which an object could not hold twice."""
    seen: Counter[str] = Counter()
    return [f"{name}:{seen[name]}" if seen.update([name]) or seen[name] > 1 else name for name in names]


def _as_json(value: object) -> object:
    if isinstance(value, bytes):
        return value.hex()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _explained(error: Exception) -> LedgerError:
    code = getattr(error, "sqlite_errorcode", None)
    if code == sqlite3.SQLITE_INTERRUPT:
        return LedgerError(f"The query was stopped after {MOST_SECONDS} seconds.")
    if code == sqlite3.SQLITE_AUTH or "not authorized" in str(error):
        return UsageError("Only a SELECT is allowed: `sql` can write nothing and attach nothing.")
    return UsageError(f"The query cannot be run: {str(error).rstrip('.')}. `hookledger sql` lists the tables.")
