"""Queries for the dashboard's charts and lists. Each answer has a bounded size, however long the sessions are."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from ...events.system.text import Json
from ..engine.views import Views
from ..health.view import HEALTH_STEPS
from ..landmarks import LANDMARKS
from ..sessions import SESSIONS
from ..usage.grouping import lacks_tokens
from ..usage.storage import KINDS, MESSAGES

_HEALTH = HEALTH_STEPS.c


def _stride(steps: int, most: int) -> sa.ColumnElement[int]:
    # A literal, since PostgreSQL cannot tell that two bound parameters group alike.
    return sa.literal_column(str(max(1, -(-steps // most))), sa.Integer)


def health_curve(views: Views, session_id: str, steps: int, most: int) -> list[tuple[int, float, float]]:
    """Returns the main agent's step index and health scores (r, IC). Each bucket gives its lowest, to keep dips."""
    query = sa.select(sa.func.min(_HEALTH.step_index), sa.func.min(_HEALTH.r), sa.func.min(_HEALTH.ic))
    query = query.where(_HEALTH.session_id == session_id, _HEALTH.agent_id.is_(None))
    query = query.group_by(_HEALTH.step_index // _stride(steps, most))
    return sorted((index, r, ic) for index, r, ic in views.connection.execute(query))


def thinned_landmarks(views: Views, session_id: str, steps: int, most: int) -> list[Json]:
    """Returns the first landmark of each kind in each stretch, with the `count` that it stands for."""
    columns = LANDMARKS.c
    query = sa.select(columns.kind, sa.func.min(columns.step_index).label("step_index"), sa.func.count().label("count"))
    query = query.where(columns.session_id == session_id)
    query = query.group_by(columns.kind, columns.step_index // _stride(steps, most)).order_by("step_index")
    return [dict(row) for row in views.connection.execute(query).mappings()]


def subagent_spans(views: Views, session_id: str, most: int) -> list[tuple[str, int, int]]:
    """Returns the id and the first and last step index of the subagents that have the most steps."""
    query = sa.select(_HEALTH.agent_id, sa.func.min(_HEALTH.step_index), sa.func.max(_HEALTH.step_index))
    query = query.where(_HEALTH.session_id == session_id, _HEALTH.agent_id.is_not(None)).group_by(_HEALTH.agent_id)
    rows = views.connection.execute(query.order_by(sa.func.count().desc(), _HEALTH.agent_id).limit(most))
    return sorted(((agent_id, first, last) for agent_id, first, last in rows), key=lambda span: span[1])


def index_at_position(views: Views, session_id: str, position: int, guess: int | None = None) -> int:
    """Finds the step that began at that position, or last before it. `guess` chooses among steps that share one."""
    query = sa.select(_HEALTH.step_index).where(_HEALTH.session_id == session_id)
    exact = query.where(_HEALTH.step_index == guess, _HEALTH.position == position)
    nearest = query.where(_HEALTH.position <= position).order_by(_HEALTH.position.desc(), _HEALTH.step_index).limit(1)
    found: int | None = views.connection.scalar(exact)
    return found if found is not None else views.connection.scalar(nearest) or 0


def indexes_at(views: Views, session_id: str, positions: Collection[int]) -> dict[int, int]:
    """Returns what `index_at_position` gives for each position, mostly from a single query."""
    query = sa.select(_HEALTH.position, sa.func.min(_HEALTH.step_index)).group_by(_HEALTH.position)
    query = query.where(_HEALTH.session_id == session_id, _HEALTH.position.in_(positions))
    exact: dict[int, int] = dict(views.connection.execute(query).all()) if positions else {}
    return {at: exact[at] if at in exact else index_at_position(views, session_id, at) for at in positions}


def sparklines(views: Views, session_ids: Sequence[str]) -> dict[str, list[float]]:
    """Returns the main agent's lowest IC in each of up to 32 stretches of each session."""
    stretch = _HEALTH.step_index * sa.literal_column("32", sa.Integer) // SESSIONS.c.steps
    query = sa.select(_HEALTH.session_id, sa.func.min(_HEALTH.ic))
    query = query.join(SESSIONS, SESSIONS.c.session_id == _HEALTH.session_id)
    query = query.where(_HEALTH.session_id.in_(session_ids), _HEALTH.agent_id.is_(None))
    lines: dict[str, list[float]] = defaultdict(list)
    for session_id, ic in views.connection.execute(query.group_by(_HEALTH.session_id, stretch).order_by(stretch)):
        lines[session_id].append(ic)
    return lines


def token_totals(views: Views, session_ids: Sequence[str]) -> dict[str, Json]:
    """Returns each session's tokens by kind as `counts`, and whether they are a `lower_bound`."""
    columns, kinds = MESSAGES.c, (*KINDS, "unsplit")
    keys = (columns.session_id, columns.run, columns.summed, columns.incomplete)
    query = sa.select(*keys, *(sa.func.sum(columns[kind]).label(kind) for kind in kinds))
    parts: dict[str, list[Json]] = defaultdict(list)
    for part in views.connection.execute(query.where(columns.session_id.in_(session_ids)).group_by(*keys)):
        parts[part.session_id].append(part._asdict())
    totals = {}
    for session_id, own in parts.items():
        counts = {kind: sum(int(part[kind]) for part in own) for kind in kinds}
        shown = {kind: count for kind, count in counts.items() if count or kind in KINDS}
        totals[session_id] = {"counts": shown, "lower_bound": lacks_tokens(own)}
    return totals
