"""Erases event bodies from the team's PostgreSQL log, and corrects its index columns. Both need the eraser role.

What a member erases locally reaches the server only as a request, which waits until an eraser carries it out.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ..erasing.plans import Erasure, plan, ranges_of
from ..own import BY_DAMAGE, Erased
from ..redaction.cleaning import Cleaner
from ..sources.fields import name
from ..store.absences import Erasures
from ..store.envelope import Labels
from ..store.log import chained, seal
from ..store.own_events import draft_of
from ..store.reading import corrected_labels, sound_labels
from ..system.errors import LedgerError
from .log import TeamLog


class Request(NamedTuple):
    """A writer's erasure of events that it pushed, of which the server still holds some."""

    ref: str
    at: int
    by: str
    positions: list[int]


def pending_requests(team: TeamLog) -> list[Request]:
    requests = []
    for event in team.own_events(Erased.type):
        payload = event.payload()
        if payload.get("by") == BY_DAMAGE:  # nobody asked for these to go, and the server's copy may be the last
            continue
        # A restored ledger goes on under a new origin, and still holds the events of the old one.
        origins = [event.origin] if payload.get("by") == "import" else team.origins_pushed_with(event.origin)
        held = [at for origin in origins for at in team.still_held(origin, payload["events"].get(origin, ()))]
        # A request can name only the events that came before it.
        if held := sorted(position for position in held if position < event.position):
            requests.append(Request(event.ref, event.recorded_at, name(payload.get("by")), held))
    return requests


def chosen_requests(team: TeamLog, refs: Sequence[str] = ()) -> list[Request]:
    """Returns the waiting requests with these refs, or all of them if no ref is given."""
    waiting = pending_requests(team)
    if unknown := sorted(set(refs) - {request.ref for request in waiting}):
        raise LedgerError(f"No request named {unknown[0]} is waiting. `hookledger team status` lists them.")
    return [request for request in waiting if not refs or request.ref in refs]


def plan_positions(team: TeamLog, positions: Sequence[int]) -> Erasure:
    return plan(team, "team", team.at_positions(positions))


def plan_one(team: TeamLog, position: int) -> Erasure:
    """Plans to erase one event. If its body was withheld, all that its origin has withheld are written off."""
    event = next(team.at_positions([position]), None)
    if event is None:
        raise LedgerError(f"{team.place} holds no event at position {position}.")
    if sound_labels(event):
        return plan_positions(team, [position])
    unsound = [event]
    if event.stored is None:
        erasures = Erasures(team)
        unsound = [other for other in team.bodiless(event.origin) if not erasures.covers(other)]
    return Erasure("team", {event.ref for event in unsound}, set(), {})


def require_eraser(team: TeamLog) -> None:
    if not team.is_eraser():
        raise LedgerError(f"{team.place}: erasing takes the eraser role, and this login does not have it.")


def erase_bodies(team: TeamLog, erasure: Erasure, requests: Sequence[Request]) -> None:
    """Records the erasure under the server's own origin, and deletes the bodies. The caller holds the log's lock."""
    spans = ranges_of(erasure.refs)
    erased = Erased(by="team", role=team.login(), requests=[request.ref for request in requests], events=spans)
    team.insert(chained(team, team.server_origin, [seal(draft_of(erased, Cleaner()))]))
    positions = [position for origin in spans for position in team.in_spans(origin, spans[origin])]
    team.relabel(dict.fromkeys(positions, Labels()), erase=True)


def mend_labels(team: TeamLog) -> int:
    """Corrects the index columns that disagree with their bodies, if this login may. Returns how many it mended."""
    with team.reading():
        wrong = dict(corrected_labels(team.read())) if team.is_eraser() else {}
    if wrong:
        with team.writing("log"):
            team.relabel(wrong)
    return len(wrong)
