"""Finds what in a session's newest events deserves a notification, such as a question, denial or state change."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ...events.own import DreamTriggered
from ...events.sources.reader import HOOK
from ...events.store.envelope import Event
from ...projections.activity.reducer import MAIN, approval_wait
from ...projections.activity.states import ENDED
from ...projections.activity.view import ACTIVITY, transitions
from ...projections.engine.stored_steps import STEPS
from ...projections.engine.views import Views
from ...projections.steps.call import Call
from ...projections.steps.step import Note, Step
from .sinks import STATE


class Occasion(NamedTuple):
    kind: str
    cause: Event
    step: str = ""
    """The key of the step that it concerns."""
    state: str = ""
    instance: str = ""
    """This tells apart the changes of state that one event causes."""


def occasions(views: Views, session_id: str, hooks: Sequence[int], kinds: Collection[str]) -> Iterator[Occasion]:
    """Yields the occasions of those kinds. `hooks` are the positions, in order, of the events that may cause one."""
    if set(kinds) - {STATE}:
        yield from _news(views, session_id, hooks)
    if STATE in kinds:
        yield from _changes_of_state(views, session_id, hooks)


def _event_at(views: Views, position: int) -> Event:
    return next(views.log.at_positions([position]))


def _news(views: Views, session_id: str, hooks: Sequence[int]) -> Iterator[Occasion]:
    changed = sa.select(STEPS.c.step).where(STEPS.c.updated >= hooks[0], STEPS.c.session_id + "" == session_id)
    shown = views.connection.scalar(sa.select(ACTIVITY.c.key).where(ACTIVITY.c.session_id == session_id))
    fresh = set(hooks)
    for step in views.connection.scalars(changed).all():
        if isinstance(step, Note) and isinstance(step.event, DreamTriggered) and step.event.reason == "crisis":
            yield from _crisis(views, step, fresh)
        for kind, positions in _kinds_of(step, shown):
            if causes := [position for position in positions if position in fresh]:
                yield Occasion(kind, _event_at(views, causes[0]), step.key)


def _kinds_of(step: Step, shown: str | None) -> Iterator[tuple[str, list[int]]]:
    """Yields each kind of news in a step, with the positions of the events that may bring it."""
    if step.kind == "session_end":
        yield "session_end", [step.position]
    elif step.kind == "notification" and step.key == shown:  # a dialog that no other hook announced
        yield "permission", [step.position]
    elif isinstance(step, Call):
        if step.traits.asks_the_user:
            yield "question", step.positions("request", "prompt")
        elif approval_wait(step):
            unannounced = step.positions("request")[-1:] if step.approval.prompts == "hidden" else []
            yield "permission", step.positions("prompt") or unannounced
        if step.outcome == "denied":
            yield "denial", step.positions()


def _crisis(views: Views, step: Step, fresh: Collection[int]) -> Iterator[Occasion]:
    """Yields the crisis only if a hook found it. A command can also trigger a dream, and an import can bring one."""
    dream = _event_at(views, step.position)
    ref = (dream.body() or {}).get("context", {}).get("cause")
    cause = views.log.find(ref) if ref and dream.origin == views.log.origin else None
    if cause and cause.position in fresh:
        yield Occasion("crisis", cause, step.key)


def _changes_of_state(views: Views, session_id: str, hooks: Sequence[int]) -> Iterator[Occasion]:
    for change in transitions(views, session_id, hooks[0] - 1):
        # A transcript can tell of a change a moment before the hook does, so take the nearest hook.
        cause = _event_at(views, hooks[bisect_right(hooks, change.position) - 1])
        if cause.position != change.position and (
            abs(cause.recorded_at - change.at) > 5_000_000
            # A hook that came after these has its own turn.
            or (change.position > hooks[-1] and _event_at(views, change.position).format == HOOK)
        ):
            continue
        state = change.state
        if change.agent_id != MAIN and state == ENDED:  # Chronos knows processes, and this one goes on
            state = _main_state(views, session_id, change.at)
        if state:
            yield Occasion(STATE, cause, state=state, instance=f"{change.agent_id}/{change.state}")


def _main_state(views: Views, session_id: str, at: int) -> str:
    before = [state for agent_id, state, since, _ in transitions(views, session_id) if agent_id == MAIN and since <= at]
    return before[-1] if before and before[-1] != ENDED else ""
