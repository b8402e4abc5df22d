"""Saves round trips to PostgreSQL during a fold, by fetching the rows that a batch needs in bulk, not one by one.

A fold is pure, so it is first run as if no row that it asks for existed yet. Those rows are then fetched
together, and the fold is run again if any did exist.
"""

from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy

import sqlalchemy as sa

from .rows import Key, Rows, Values, has_key_among, single_row_lookup

_MOST_TRIES = 3


def fold_with_prefetch(connection: sa.Connection, fold: Callable[[Rows], None]) -> Rows:
    """Returns the rows as the fold leaves them, not yet flushed."""
    known: dict[tuple[sa.Table, Key], Values | None] = {}
    guessed: dict[sa.Table, list[Key]] = defaultdict(list)

    def guess(table: sa.Table, key: Key) -> Values | None:
        if (table, key) not in known:
            known[table, key] = None
            guessed[table].append(key)
        return (row := known[table, key]) and deepcopy(row)  # a fold changes what it is given

    for _ in range(_MOST_TRIES):
        rows, has_failed = Rows(connection, guess), False
        try:
            fold(rows)
        except Exception:  # perhaps only because of a wrong guess; the last run tells
            has_failed = True
        found = {
            (table, key): row for table in list(guessed) for key, row in _fetch(connection, table, guessed.pop(table))
        }
        known |= found
        if not found and not has_failed:
            return rows
        if not found:
            break
    ask = single_row_lookup(connection)
    fold(rows := Rows(connection, lambda table, key: known[table, key] if (table, key) in known else ask(table, key)))
    return rows


def _fetch(connection: sa.Connection, table: sa.Table, keys: list[Key]) -> list[tuple[Key, Values]]:
    rows = connection.execute(table.select().where(has_key_among(table, keys))).mappings()
    return [(tuple(row[column.name] for column in table.primary_key), dict(row)) for row in rows]
