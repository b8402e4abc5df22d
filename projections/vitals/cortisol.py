"""Measures a project's "cortisol", a stress level from 0 to 3, by how many recent calls failed or were stopped."""

from collections.abc import Iterable, Iterator, Sequence

from ...events.store.log_reader import Match
from .. import fast_reads
from ..engine.live import LiveViews, ViewsBehind
from ..engine.reducer import Reducer, Row
from ..steps.call import Call
from ..steps.step import Interrupt, Step
from .brain_state import Strain

RECENT_STEPS = 20
WINDOW = 3600 * 1_000_000
SETBACKS_FOR_LEVEL = (3, 5, 8)
TABLE = "vitals_outcomes"
_MOST_EVENTS_BEHIND = 50_000

Outcome = Sequence[int]
"""The time at which a call ended or the user interrupted, and then 1 if that was a setback or else 0."""


def measure(outcomes: Iterable[Outcome], at: int) -> Strain:
    recent = sorted((when, setback) for when, setback in outcomes if at - WINDOW < when <= at)[-RECENT_STEPS:]
    return strain_of([setback for _, setback in recent])


def strain_of(recent: Sequence[int]) -> Strain:
    """Takes a 1 for each recent step that was a setback, and a 0 for each other step."""
    setbacks = sum(recent)
    return Strain(len(recent), setbacks, sum(setbacks >= needed for needed in SETBACKS_FOR_LEVEL))


def _is_setback(step: Step) -> bool | None:
    """Returns None if the step says nothing, or only repeats an interrupt, refusal or failure that has been counted."""
    if isinstance(step, Interrupt):
        return None if step.reason == "permission_denied" else True
    if not isinstance(step, Call) or step.outcome == "unknown" or step.flag in ("cancelled", "interrupted"):
        return None
    return step.outcome != "ok" or step.failed_in_output


def _advance(state: dict[str, list[Outcome]], step: Step) -> Iterator[Row]:
    """The state has the session's latest outcomes in each project."""
    setback = _is_setback(step)
    # Cortisol reaches hooks, which another ledger's export must not sway.
    if setback is not None and step.project and not step.imported:
        at = step.ended_at or step.at
        state[step.project] = sorted([*state.get(step.project, ()), [at, int(setback)]], key=tuple)[-RECENT_STEPS:]
        yield TABLE, {"project": step.project, "at": at, "setback": int(setback)}


REDUCER = Reducer("outcomes", 1, dict[str, list[Outcome]], _advance)


def live_strain(views: LiveViews, project: str, at: int) -> Strain:
    """Measures from the stored outcomes, and folds afresh each session that has moved on. Raises ViewsBehind."""
    folded = views.position if views.is_level(REDUCER) else 0
    if views.log.last_position() - folded > _MOST_EVENTS_BEHIND:
        raise ViewsBehind
    moved = views.log.sessions(Match(after=folded, project=project, since=at - WINDOW + 1))
    outcomes = [
        outcome for session_id in moved for outcome in views.session(session_id).state(REDUCER).get(project, ())
    ]
    if folded:
        outcomes += [
            row[1:] for row in views.query(fast_reads.OUTCOMES_SINCE, [project, at - WINDOW]) if row[0] not in moved
        ]
    return measure(outcomes, at)
