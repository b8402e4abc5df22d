"""The few steps of a session that a reader steers by: prompts, trouble, compactions, dreams and injections."""

from collections.abc import Iterator

import sqlalchemy as sa

from ..events.own import ContextInjected
from ..events.sources.fields import text
from ..events.system.clock import to_iso
from ..events.system.text import Json
from .engine.definition import StepProjection, step_table
from .engine.reducer import Reducer, Row, State
from .engine.selection import Selection
from .engine.views import Views
from .sessions import ids_of
from .steps.step import Step

LANDMARKS = step_table(
    "landmarks",
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("agent_id", sa.Text),
    # An injection's topic, or a subagent's type.
    sa.Column("detail", sa.Text),
    # An injection's words.
    sa.Column("text", sa.Text),
)
_KINDS = {
    "prompt": "prompt",
    "compaction": "compaction",
    "dream_triggered": "dream",
    "context_injected": "injection",
    "subagent": "subagent",
}


def landmark_of(step: Step) -> str | None:
    if step.outcome == "denied":
        return "denial"
    if (step.outcome == "failed" and step.flag != "cancelled") or step.failed_in_output:
        return "failure"
    return _KINDS.get(step.kind)


def _advance(state: State, step: Step) -> Iterator[Row]:
    if kind := landmark_of(step):
        place = {"kind": kind, "position": step.position, "at": step.at, "agent_id": step.agent_id or None}
        detail = (text(step.own.topic) if isinstance(step.own, ContextInjected) else step.detail) or None
        yield LANDMARKS.name, {**place, "detail": detail, "text": step.text if kind == "injection" else None}


PROJECTION = StepProjection(Reducer("landmarks", 1, dict, _advance), (LANDMARKS,))


def injections_until(views: Views, session_id: str, step_index: int, most: int) -> list[Json]:
    """What Hookledger had said by that step, newest first."""
    query = LANDMARKS.select().where(LANDMARKS.c.session_id == session_id, LANDMARKS.c.kind == "injection")
    query = query.where(LANDMARKS.c.step_index <= step_index).order_by(LANDMARKS.c.step_index.desc()).limit(most)
    return [{**row, "at": to_iso(row["at"])} for row in views.connection.execute(query).mappings()]


def next_landmark(views: Views, session_id: str, kinds: list[str], step_index: int, *, forward: bool) -> int | None:
    index = LANDMARKS.c.step_index
    query = sa.select(index).where(LANDMARKS.c.session_id == session_id, LANDMARKS.c.kind.in_(kinds))
    query = (
        query.where(index > step_index).order_by(index)
        if forward
        else query.where(index < step_index).order_by(index.desc())
    )
    found: int | None = views.connection.scalar(query.limit(1))
    return found


def subagent_types(views: Views, selection: Selection) -> dict[tuple[str, str], str]:
    """By session and agent, where the host names one."""
    columns = LANDMARKS.c
    query = sa.select(columns.session_id, columns.agent_id, columns.detail).where(columns.detail.is_not(None))
    query = query.where(columns.kind == "subagent", columns.session_id.in_(ids_of(selection)))
    return {(session_id, agent_id): kind for session_id, agent_id, kind in views.connection.execute(query)}
