"""The view of a session's notable steps, for navigating it: prompts, failures, refusals, subagents and the like."""

from collections.abc import Iterator

import sqlalchemy as sa

from ..events.own import ContextInjected
from ..events.sources.fields import text
from ..events.system.clock import to_iso
from ..events.system.text import Json
from .engine.definition import StepView, step_table
from .engine.reducer import Row
from .engine.selection import Selection
from .engine.views import Views
from .sessions import ids_of
from .steps.call import Call
from .steps.step import Note, Step, detail_of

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
    if isinstance(step, Call):
        return "denial" if step.outcome == "denied" else "failure" if step.counts_as_failed else None
    return _KINDS.get(step.kind)


def _rows_of(step: Step) -> Iterator[Row]:
    if kind := landmark_of(step):
        place = {"kind": kind, "position": step.position, "at": step.at, "agent_id": step.agent_id or None}
        event = step.event if isinstance(step, Note) else None
        detail, words = (
            (text(event.topic), step.text) if isinstance(event, ContextInjected) else (detail_of(step), None)
        )
        yield LANDMARKS.name, {**place, "detail": detail or None, "text": words}


PROJECTION = StepView("landmarks", 2, (LANDMARKS,), _rows_of)


def injections_until(views: Views, session_id: str, step_index: int, most: int) -> list[Json]:
    """Returns the texts that Hookledger had added to the agent's context by that step, newest first."""
    query = LANDMARKS.select().where(LANDMARKS.c.session_id == session_id, LANDMARKS.c.kind == "injection")
    query = query.where(LANDMARKS.c.step_index <= step_index).order_by(LANDMARKS.c.step_index.desc()).limit(most)
    return [{**row, "at": to_iso(row["at"])} for row in views.connection.execute(query).mappings()]


def next_landmark(views: Views, session_id: str, kinds: list[str], step_index: int, *, forward: bool) -> int | None:
    index = LANDMARKS.c.step_index
    nearest, beyond = (sa.func.min(index), index > step_index) if forward else (sa.func.max(index), index < step_index)
    query = sa.select(nearest).where(LANDMARKS.c.session_id == session_id, LANDMARKS.c.kind.in_(kinds), beyond)
    found: int | None = views.connection.scalar(query)
    return found


def subagent_types(views: Views, selection: Selection) -> dict[tuple[str, str], str]:
    """Returns each subagent's type by its session and id, where the host names one."""
    columns = LANDMARKS.c
    query = sa.select(columns.session_id, columns.agent_id, columns.detail).where(columns.detail.is_not(None))
    query = query.where(columns.kind == "subagent", columns.session_id.in_(ids_of(selection)))
    return {(session_id, agent_id): kind for session_id, agent_id, kind in views.connection.execute(query)}
