"""Lets a fold read and write its rows by primary key in memory, and then writes them to the database in bulk."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from ...events.store.log_reader import placeholders

Values = dict[str, Any]
Key = tuple[Any, ...]
Lookup = Callable[[sa.Table, Key], Values | None]
Claim = tuple[str, Key]
"""A table's name and a row's key, or else `WHOLE_SESSION` and a session, which stands for all rows keyed by it."""
WHOLE_SESSION = ""
BEFORE_INSERT = "before_insert"
"""Under this key, a table's `info` may have a function that turns a connection and rows into the rows for SQLite."""
_MOST_PARAMETERS = 999


class Rows:
    def __init__(self, connection: sa.Connection, lookup: Lookup | None = None, empty: Iterable[sa.Table] = ()) -> None:
        self._connection, self._lookup = connection, lookup or single_row_lookup(connection)
        self._empty = set(empty)
        self.session_id = self.speaker = ""
        """The current event's session, and who recorded it. Every row must be keyed by one of the two."""
        self.ties: set[tuple[str, str]] = set()
        """Pairs of sessions, where an event of the first read or replaced a row of the second."""
        self._known: dict[sa.Table, dict[Key, Values | None]] = defaultdict(dict)
        self._changed: dict[sa.Table, dict[Key, None]] = defaultdict(dict)

    def get(self, table: sa.Table, *key: Any) -> Values | None:
        """Returns the row with this primary key. After changing it, `put` it."""
        known = self._known[table]
        if key not in known:
            known[key] = None if table in self._empty else self._lookup(table, key)
        if (row := known[key]) and row.get("session_id", self.session_id) != self.session_id:
            self.ties.add((self.session_id, row["session_id"]))
        return row

    def put(self, table: sa.Table, row: Values) -> None:
        """Insert or replace a whole row. Columns left out are NULL."""
        names = _key_names(table)
        key = tuple(map(row.__getitem__, names))
        if "session_id" in row and "session_id" not in names:
            self.get(table, *key)  # it may replace another session's row
        self.set(table, key, row)

    def delete(self, table: sa.Table, *key: Any) -> None:
        self.set(table, key, None)

    def set(self, table: sa.Table, key: Key, row: Values | None) -> None:
        self._known[table][key] = row
        self._changed[table][key] = None

    def changed(self, table: sa.Table) -> list[Values]:
        return [row for key in self._changed.get(table, ()) if (row := self._known[table][key])]

    def claims(self) -> Iterator[Claim]:
        """Yields a claim for every row that was looked for or written."""
        for table, known in self._known.items():
            if is_keyed_by_session(table):
                yield from ((WHOLE_SESSION, (session_id,)) for session_id in {key[0] for key in known})
            else:
                yield from ((table.name, key) for key in known)

    def flush(self) -> None:
        for table, keys in self._changed.items():
            known, names = self._known[table], _key_names(table)
            gone = [dict(zip(names, key, strict=True)) for key in keys if known[key] is None]
            if gone:
                self._connection.execute(table.delete().where(*(table.c[n] == sa.bindparam(n) for n in names)), gone)
            insert_rows(self._connection, table, self.changed(table), replace=True)


@lru_cache(256)
def _key_names(table: sa.Table) -> list[str]:
    return [column.name for column in table.primary_key]


def is_keyed_by_session(table: sa.Table) -> bool:
    return _key_names(table)[:1] == ["session_id"]


def insert_rows(connection: sa.Connection, table: sa.Table, rows: list[Values], *, replace: bool = False) -> None:
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        rows = table.info[BEFORE_INSERT](connection, rows) if BEFORE_INSERT in table.info else rows
        _insert_into_sqlite(connection, table, rows, replace)
    else:
        _copy_into_postgresql(connection, table, rows, replace)


def has_key_among(table: sa.Table, keys: Sequence[Key]) -> sa.ColumnElement[bool]:
    """Returns a PostgreSQL condition that matches these primary keys. Arrays plan far better than a long IN list."""
    columns = zip(table.primary_key, zip(*keys, strict=True), strict=True)
    arrays = (sa.func.unnest(sa.literal(list(values), sa.ARRAY(column.type))) for column, values in columns)
    return sa.tuple_(*table.primary_key).in_(sa.select(*arrays))


def _copy_into_postgresql(connection: sa.Connection, table: sa.Table, rows: list[Values], replace: bool) -> None:
    dialect, names = connection.dialect, _key_names(table)
    if replace:
        connection.execute(
            table.delete().where(has_key_among(table, [tuple(row[name] for name in names) for row in rows]))
        )
    converters = [(column.name, column.type.dialect_impl(dialect).bind_processor(dialect)) for column in table.c]
    quote, driver = dialect.identifier_preparer.quote, cast(Any, connection.connection.driver_connection)
    with driver.cursor().copy(f"COPY {quote(table.name)} ({', '.join(map(quote, table.c.keys()))}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row([convert(row.get(name)) if convert else row.get(name) for name, convert in converters])


def _insert_into_sqlite(connection: sa.Connection, table: sa.Table, rows: list[Values], replace: bool) -> None:
    """Bypasses SQLAlchemy's work for each row, which would cost more than SQLite's.

    Many rows go in one statement, because the search index writes a segment at the end of each.
    """
    sql, names, converters = _sqlite_insert(table, replace)
    width, one_more = len(names), f", ({placeholders(names)})"
    for start in range(0, len(rows), most := max(1, _MOST_PARAMETERS // width)):
        chunk = rows[start : start + most]
        values: list[Any] = []
        for row in chunk:
            values += map(row.get, names)
        for index, convert in converters:
            values[index::width] = map(convert, values[index::width])
        connection.exec_driver_sql(sql + one_more * (len(chunk) - 1), tuple(values))


@lru_cache(256)
def _sqlite_insert(table: sa.Table, replace: bool) -> tuple[str, list[str], list[tuple[int, Callable[[Any], Any]]]]:
    dialect = sqlite.dialect()
    statement = table.insert().prefix_with("OR REPLACE") if replace else table.insert()
    converters = [column.type.dialect_impl(dialect).bind_processor(dialect) for column in table.c]
    return (
        str(statement.compile(dialect=dialect)),
        table.c.keys(),
        [(index, convert) for index, convert in enumerate(converters) if convert],
    )


def single_row_lookup(connection: sa.Connection) -> Lookup:
    fetcher = cache(partial(_fetcher, connection))
    return lambda table, key: fetcher(table)(key)


def _fetcher(connection: sa.Connection, table: sa.Table) -> Callable[[Key], Values | None]:
    """Returns a function that fetches a row by its key. It uses the bare driver, as nearly every event needs one."""
    dialect = connection.dialect
    keys = [f"key{number}" for number in range(len(table.primary_key))]
    query = table.select().where(
        *(column == sa.bindparam(key) for column, key in zip(table.primary_key, keys, strict=True))
    )
    sql = str(query.compile(dialect=dialect))
    cursor = connection.connection.cursor()

    def fetch(key: Key) -> Values | None:
        cursor.execute(sql, key if dialect.positional else dict(zip(keys, key, strict=True)))
        found = cursor.fetchall()
        if not found:
            return None
        row = {}
        for column, value, described in zip(table.c, found[0], cursor.description, strict=True):
            convert = column.type.dialect_impl(dialect).result_processor(dialect, described[1])
            row[column.name] = convert(value) if convert else value
        return row

    return fetch
