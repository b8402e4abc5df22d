"""Adds up, week by week, how much work there was, how much went wrong, and what it cost."""

from collections import Counter, defaultdict

import sqlalchemy as sa

from ...events.system.text import Json
from ..engine.selection import QUARTER, Selection, day_of_quarter, week_of
from ..engine.views import Views
from ..health.view import FINDINGS, SESSION_HEALTH
from ..landmarks import LANDMARKS
from ..queries.audit import AUDIT, IS_AN_AGENTS_CALL
from ..sessions import ids_of, within
from ..usage.prices import Price
from ..usage.view import NO_COST, usage

_COUNTED = {
    "prompts": (LANDMARKS, LANDMARKS.c.kind == "prompt"),
    "tool_calls": (AUDIT, IS_AN_AGENTS_CALL),
    "failures": (LANDMARKS, LANDMARKS.c.kind == "failure"),
    "refusals": (LANDMARKS, LANDMARKS.c.kind == "denial"),
    "findings": (FINDINGS, sa.true()),
}


def weekly_trend(views: Views, selection: Selection, prices: dict[str, Price]) -> list[Json]:
    """Returns the weeks in which something happened, oldest first. Each step counts in its own week."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    sessions: dict[str, set[str]] = defaultdict(set)
    for name, (table, test) in _COUNTED.items():
        placed = sa.select((table.c.at // QUARTER).label("quarter"), table.c.session_id)
        rows_of = placed.where(within(table, selection), test).subquery().c
        keys = (rows_of.quarter, rows_of.session_id)
        for quarter, session_id, count in views.connection.execute(sa.select(*keys, sa.func.count()).group_by(*keys)):
            counts[week := week_of(day_of_quarter(quarter))][name] += count
            sessions[week].add(session_id)
    costs = {row["week"]: row for row in usage(views, selection._replace(limit=0), ("week",), prices)["rows"]}
    health = SESSION_HEALTH.c
    troubled = sa.select(health.session_id, health.trouble).where(health.finding_count > 0)
    troubled = troubled.where(health.session_id.in_(ids_of(selection)))
    trouble = {row.session_id: row.trouble for row in views.connection.execute(troubled)}
    rows = []
    for week in sorted({*counts, *costs})[-selection.limit :]:
        row: Json = {"week": week, "sessions": len(sessions[week]), **{name: counts[week][name] for name in _COUNTED}}
        row |= {name: costs.get(week, NO_COST)[name] for name in NO_COST}
        calls = row["tool_calls"]
        rated = ("failures", "refusals", "findings", "cost")
        row["per_100_calls"] = {
            name: round(100 * row[name] / calls, 2) if calls and row[name] is not None else None for name in rated
        }
        row["worst_session_id"] = max(sorted(sessions[week] & trouble.keys()), key=trouble.__getitem__, default=None)
        rows.append(row)
    return rows
