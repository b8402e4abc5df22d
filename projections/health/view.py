"""Stores and queries each session's health scores (r and IC, where 1 is best) and the signs that it went wrong."""

from collections.abc import Iterator

import sqlalchemy as sa

from ...events.system.text import Json
from ..engine.definition import JsonText, PackedJson, StepProjection, session_table, step_table
from ..engine.numbering import numbered
from ..engine.reducer import Row
from ..engine.selection import EVERYTHING, Selection, limited
from ..engine.views import Views
from ..sessions import RECENT_WORK_FIRST, SESSIONS, owners, select_sessions, session_rows, with_actor
from .bands import identity_status
from .findings import findings_in
from .measures import Status, status_of, totals_of
from .reducer import HEALTH, STEPS_TABLE
from .state import Health
from .wording import brief

_COUNTS = ("interrupts", "returns", "setbacks", "crises", "finding_count")
HEALTH_STEPS = step_table(
    STEPS_TABLE,
    sa.Column("position", sa.BigInteger, nullable=False),
    # A subagent's step carries that subagent's values.
    sa.Column("agent_id", sa.Text),
    sa.Column("r", sa.Double, nullable=False),
    sa.Column("ic", sa.Double, nullable=False),
    sa.Column("phasors", sa.Text),
    # True for the steps that the session's `interrupts` counts.
    sa.Column("is_interrupt", sa.Boolean, nullable=False),
    narrow=True,
)
numbered(HEALTH_STEPS)
SESSION_HEALTH = session_table(
    "consciousness",
    *(sa.Column(name, sa.Double, nullable=False) for name in ("r", "ic", "lowest_ic", "trouble")),
    *(sa.Column(name, sa.Integer, nullable=False) for name in _COUNTS),
    sa.Column("brief", sa.Text, nullable=False),
    sa.Column("unclosed", sa.Text, index=True),
    sa.Column("state", PackedJson, nullable=False),
)
FINDINGS = session_table(
    "findings",
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "text")),
    sa.Column("positions", JsonText, nullable=False),
    sa.Column("step", sa.Text, nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "at")),
)
_OF_A_FINDING = ("kind", "text", "position", "positions")
_FIGURES = ("r", "ic", "lowest_ic", "trouble", *_COUNTS)


def _summarize(state: Health) -> Iterator[Row]:
    now = status_of(state)
    row = {**totals_of(state), "unclosed": state["unclosed"]}
    yield SESSION_HEALTH.name, {**row, "r": now["r"], "ic": now["ic"], "brief": brief(now), "state": state}
    for number, finding in enumerate(findings_in(state["evidence"])):
        yield FINDINGS.name, {"number": number} | {name: value for name, value in finding.items() if name in FINDINGS.c}


PROJECTION = StepProjection(HEALTH, (HEALTH_STEPS, SESSION_HEALTH, FINDINGS), _summarize)


def health_state(views: Views, session_id: str) -> Health:
    query = sa.select(SESSION_HEALTH.c.state).where(SESSION_HEALTH.c.session_id == session_id)
    return views.connection.scalar(query) or HEALTH.start()


def status(views: Views, session_id: str) -> Status:
    return status_of(health_state(views, session_id))


def findings_by_step(views: Views, session_id: str) -> dict[str, list[Json]]:
    """Returns the session's findings, oldest first, under the key of the step that shows each."""
    query = FINDINGS.select().where(FINDINGS.c.session_id == session_id).order_by(FINDINGS.c.number)
    found: dict[str, list[Json]] = {}
    for row in views.connection.execute(query):
        found.setdefault(row.step, []).append({name: row._mapping[name] for name in _OF_A_FINDING})
    return found


def findings(views: Views, session_id: str) -> list[Json]:
    return [finding for group in findings_by_step(views, session_id).values() for finding in group]


def subagent_health(views: Views, session_id: str) -> list[Json]:
    """Returns each subagent's values after its last scored step."""
    columns, state = HEALTH_STEPS.c, health_state(views, session_id)
    query = sa.select(columns.agent_id, columns.r, columns.ic).where(columns.session_id == session_id)
    query = query.where(columns.agent_id.is_not(None), columns.phasors.is_not(None)).order_by(columns.step_index)
    last = {agent_id: (r, ic) for agent_id, r, ic in views.connection.execute(query)}
    return [
        {"agent_id": agent_id, "r": r, "ic": ic, "identity_status": identity_status(ic)}
        | {"reasons": status_of(state, agent_id)["reasons"]}
        for agent_id, (r, ic) in last.items()
    ]


def sessions_with_health(views: Views, selection: Selection = EVERYTHING, *, by_trouble: bool = False) -> list[Json]:
    """Returns the rows of `list_sessions`, with their health and owner."""
    health = SESSION_HEALTH.c
    query = select_sessions(selection).add_columns(*(health[name] for name in _FIGURES))
    query = query.outerjoin(SESSION_HEALTH, health.session_id == SESSIONS.c.session_id)
    if by_trouble:
        query = query.order_by(sa.func.coalesce(health.trouble, 0).desc())
    query = query.order_by(*RECENT_WORK_FIRST)
    whose = owners(views)
    rows = views.connection.execute(limited(query, selection)).mappings()
    return [row | with_actor(whose[row["origin"]], row["hooked"]) for row in session_rows(views, rows)]


def describe_session(views: Views, session_id: str) -> Json:
    state = health_state(views, session_id)
    more = {"findings": findings(views, session_id), "subagents": subagent_health(views, session_id)}
    return {"consciousness": {**status_of(state), **totals_of(state), **more}}
