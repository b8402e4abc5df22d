"""Compares models by what came of the prompts that each was given: failed calls, interrupts and cost."""

from bisect import bisect_right
from collections import Counter, defaultdict

import sqlalchemy as sa

from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.views import Views
from ..health.view import HEALTH_STEPS
from ..queries.audit import AUDIT, IS_AN_AGENTS_CALL
from ..sessions import ids_of, within
from ..usage.prices import Price
from ..usage.uses import USES
from ..usage.view import usage

_Turn = tuple[str, int]
"""A session, and the index of the step that is the turn's prompt."""
_IS_OWN_CALL = AUDIT.c.agent_id.is_(None) & IS_AN_AGENTS_CALL
_COUNTED = {
    "calls": (AUDIT, _IS_OWN_CALL),
    "failures": (AUDIT, _IS_OWN_CALL & AUDIT.c.failed),
    "interrupts": (HEALTH_STEPS, HEALTH_STEPS.c.is_interrupt),
}


def compare_models(views: Views, selection: Selection, prices: dict[str, Price]) -> list[Json]:
    """Returns a row for each model, the most used first. A turn counts whole for the model that answered it most."""
    whole_turns = selection._replace(until=None, limit=0)
    spent: dict[_Turn, list[Json]] = defaultdict(list)
    for row in usage(views, whole_turns, ("session_id", "turn", "model", "agent"), prices)["rows"]:
        spent[row["session_id"], row["turn"]].append(row)
    counts, turns_of = _counts_by_turn(views, selection), defaultdict(list)
    prompts = sa.select(USES.c.session_id, USES.c.step_index).where(USES.c.kind == "command", within(USES, selection))
    for session_id, index in views.connection.execute(prompts):
        if own := [row for row in spent[session_id, index] if row["agent"] == "main"]:
            turns_of[max(own, key=lambda row: row["responses"])["model"]].append((session_id, index))
    rows = [_row(model, turns, counts, spent) for model, turns in sorted(turns_of.items())]
    return sorted(rows, key=lambda row: -row["prompts"])[: selection.limit or None]


def _counts_by_turn(views: Views, selection: Selection) -> dict[_Turn, Counter[str]]:
    def steps(table: sa.Table, test: sa.ColumnElement[bool]) -> sa.CursorResult[str, int]:
        query = sa.select(table.c.session_id, table.c.step_index).where(table.c.session_id.in_(ids_of(selection)), test)
        return views.connection.execute(query.order_by(table.c.step_index))

    starts: dict[str, list[int]] = defaultdict(lambda: [-1])
    for session_id, index in steps(USES, USES.c.kind == "command"):
        starts[session_id].append(index)
    counts: dict[_Turn, Counter[str]] = defaultdict(Counter)
    for name, (table, test) in _COUNTED.items():
        for session_id, index in steps(table, test):
            counts[session_id, starts[session_id][bisect_right(starts[session_id], index) - 1]][name] += 1
    return counts


def _row(model: str, turns: list[_Turn], counts: dict[_Turn, Counter[str]], spent: dict[_Turn, list[Json]]) -> Json:
    parts = [part for turn in turns for part in spent[turn]]
    costs = [part["cost"] for part in parts if part["cost"] is not None]
    return {
        "model": model,
        "sessions": len({session_id for session_id, _ in turns}),
        "prompts": len(turns),
        **{name: sum(counts[turn][name] for turn in turns) for name in _COUNTED},
        "cost": round(sum(costs), 6) if costs else None,
        "cost_per_prompt": round(sum(costs) / len(turns), 6) if costs else None,
        "cost_lower_bound": any(part["cost_lower_bound"] or "unpriced" in part["cost_source"] for part in parts),
    }
