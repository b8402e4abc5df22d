"""What the server holds, and whether its views are what its log gives."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from ...events.own import OriginForked
from ...events.store.reading import Recorded
from ...events.system.clock import to_iso
from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ..engine.bookkeeping import SET_ASIDE
from ..engine.folding import decode
from ..search.index import WORDS, word_sets_in, word_sets_of
from .appending import submitted
from .copies import ready_to_fold
from .database import private_views
from .erasing import pending_requests
from .folding import lag_of, mismatches, positions_of, require_same_views
from .overlaps import overlaps
from .projects import team_projections
from .server import TeamLog


def status(team: TeamLog) -> Json:
    witnessed = {origin: (note, line, refusal) for origin, note, line, refusal in submitted(team)}
    forks = {one.origin: one.payload().get("origin") for one in team.own_events(OriginForked.type)}
    origins = [
        {
            "origin": origin,
            "user": user,
            "machine": machine,
            "role": None if is_server else role,
            "is_server": is_server,
            "events": events,
            "last_at": to_iso(at),
            "head": head.hex(),
            "forked_from": forks.get(origin),
            **dict(zip(("checkpoint", "cosignature", "refusal"), witnessed.get(origin, [None] * 3), strict=True)),
        }
        for origin, user, machine, role, is_server, events, at, head in team.origin_heads()
    ]
    other = mismatches(team)
    return {
        "server": team.place,
        "events": team.last_position(),
        "origins": origins,
        "lag": lag_of(team),
        "other_versions": list(map(str, other)),
        "set_aside": None
        if other
        else team.connection.scalar(sa.select(sa.func.count(SET_ASIDE.c.position.distinct()))),
        "erasure_requests": [
            {"request": one.ref, "at": to_iso(one.at), "by": one.by, "events": len(one.positions)}
            for one in pending_requests(team)
        ],
    }


class Comparison(NamedTuple):
    ok: bool
    events: int
    lag: int
    differences: list[Json]
    """For each table that differs, how many rows are `missing` from it and `unexpected` in it."""
    overlaps: list[Json]
    """The sessions that several logins recorded. The check fails if they disagree about a call."""


def compare_views(team: TeamLog) -> Comparison:
    """Writers fold the views, and so could falsify them. This folds the log again here, and compares every row."""
    require_same_views(team)
    positions = set(positions_of(team).values())
    if len(positions) > 1:
        raise LedgerError(f"{team.place}: its views have come unequally far. Push once with this release first.")
    until = min(positions.pop(), team.last_position())
    differences = []
    with private_views(team, team.read(0, until)) as fresh:
        for table in (table for one in team_projections() for table in one.tables):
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
    return Counter(
        hashlib.sha256(orjson.dumps(tuple(row), default=vars, option=orjson.OPT_SORT_KEYS)).digest() for row in rows
    )
