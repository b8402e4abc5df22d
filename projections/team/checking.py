"""Checks the team server's views against a fresh fold of its log, since any login that writes could falsify them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from ...events.store.reading import Recorded
from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ...events.team.log import TeamLog
from ..engine.folding import decode
from ..engine.step_pages import PAGES
from ..engine.stored_form import plain_data
from ..search.index import WORDS, word_sets_in, word_sets_of
from .copies import ready_to_fold
from .folding import lag_of, positions_of, require_same_views
from .overlaps import overlaps
from .projects import team_projections
from .reading import private_views


class Comparison(NamedTuple):
    ok: bool
    events: int
    lag: int
    differences: list[Json]
    """For each table that differs, how many rows are `missing` from it and `unexpected` in it."""
    overlaps: list[Json]
    """The sessions that several logins recorded. The check fails if they disagree about a call."""


def compare_views(team: TeamLog) -> Comparison:
    """Folds the log again in memory, and compares every row with the server's."""
    require_same_views(team)
    positions = set(positions_of(team).values())
    if len(positions) > 1:
        raise LedgerError(f"{team.place}: its views have come unequally far. Run `hookledger team serve --once` first.")
    until = min(positions.pop(), team.last_position())
    differences = []
    with private_views(team, team.read(0, until)) as fresh:
        for table in (table for projection in team_projections() for table in projection.tables if table is not PAGES):
            if table is WORDS:
                stored, true = _digests(word_sets_in(team.connection)), _digests(_true_word_sets(team, until))
            else:
                stored, true = _digests(_rows(team.connection, table)), _digests(_rows(fresh.connection, table))
            if stored != true:
                counts = {"missing": (true - stored).total(), "unexpected": (stored - true).total()}
                differences.append({"table": table.name, **counts})
        shared = overlaps(fresh)
    is_disputed = any(overlap["disputed_calls"] for overlap in shared)
    return Comparison(not differences and not is_disputed, until, lag_of(team), differences, shared)


def _true_word_sets(team: TeamLog, until: int) -> Iterator[Sequence[Any]]:
    for recorded in map(decode, ready_to_fold(team, team.read(0, until))):
        if isinstance(recorded, Recorded):
            yield from word_sets_of(recorded)


def _rows(connection: sa.Connection, table: sa.Table) -> Iterable[Sequence[Any]]:
    return connection.execute(table.select().execution_options(yield_per=1000))


def _digests(rows: Iterable[Sequence[Any]]) -> Counter[bytes]:
    encoded = (orjson.dumps(tuple(row), default=plain_data, option=orjson.OPT_SORT_KEYS) for row in rows)
    return Counter(hashlib.sha256(row).digest() for row in encoded)
