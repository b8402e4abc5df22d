"""Erasure on the server. A pushed `Erased` event is only a request, until an eraser carries it out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ...events.erasing.plans import Erasure, plan, plan_sessions, ranges_of
from ...events.own import BY_DAMAGE, Erased
from ...events.redaction.cleaning import Cleaner
from ...events.sources.fields import name
from ...events.sources.reader import OWN
from ...events.store.envelope import BODY_VERSION, Draft, Event, Labels, chain_link
from ...events.store.log import seal
from ...events.store.log_reader import Match
from ...events.store.own_events import draft_of
from ...events.store.speakers import Speakers
from ...events.store.verify import Erasures
from ...events.system.errors import LedgerError
from ..engine.folding import Progress
from ..engine.views import Views
from ..sessions import SESSIONS, find_session
from .bodies import sound_labels
from .folding import empty_views, fold
from .server import TeamLog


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
        held = [one for origin in origins for one in team.still_held(origin, payload["events"].get(origin, ()))]
        # It can speak only of what came before it.
        if held := sorted(position for position in held if position < event.position):
            requests.append(Request(event.ref, event.recorded_at, name(payload.get("by")), held))
    return requests


def chosen_requests(team: TeamLog, refs: Sequence[str] = ()) -> list[Request]:
    """Those named, or else all that are waiting."""
    waiting = pending_requests(team)
    if unknown := sorted(set(refs) - {request.ref for request in waiting}):
        raise LedgerError(f"No request named {unknown[0]} is waiting. `hookledger team status` lists them.")
    return [request for request in waiting if not refs or request.ref in refs]


def plan_positions(team: TeamLog, positions: Sequence[int]) -> Erasure:
    return plan(team, "team", team.at_positions(positions))


def plan_one(team: TeamLog, position: int) -> Erasure:
    """Also the way out when `verify` stops at a body that is false, or at an origin's first of many withheld."""
    event = next(team.at_positions([position]), None)
    if event is None:
        raise LedgerError(f"{team.place} holds no event at position {position}.")
    if sound_labels(event):
        return plan_positions(team, [position])
    unsound = [event]
    if event.stored is None:
        erasures = Erasures(team)
        unsound = [one for one in team.bodiless(event.origin) if not erasures.covers(one)]
    return Erasure("team", {event.origin: [one.sequence for one in unsound]}, set(), {})


def plan_project(team: TeamLog, project: str) -> Erasure:
    in_project = sa.select(SESSIONS.c.session_id, SESSIONS.c.origin).where(SESSIONS.c.project == project)
    listed = team.connection.execute(in_project).all()
    # Another login's account of one of these sessions may be in another project.
    speakers = Speakers(team)
    events = (event for account, origin in listed for event in _events_of(team, speakers, account, origin))
    return plan(team, "team", [*events, *team.matching(Match(repository=project))])


def _events_of(team: TeamLog, speakers: Speakers, account: str, origin: str) -> Iterator[Event]:
    events = team.at_positions(speakers.positions(Match(session_id=account)))
    return (event for event in events if speakers.of(event.origin) == speakers.of(origin))


def plan_session(views: Views, team: TeamLog, name: str) -> Erasure:
    """`ID~LOGIN` names only what that login recorded of the session. A plain id names what anyone did."""
    speakers = Speakers(team)
    account = name if speakers.split(name)[1] else find_session(views, name)
    if speakers.split(account)[1]:
        return plan_positions(team, speakers.positions(Match(session_id=account)))
    return plan_sessions(team, [account])


def require_eraser(team: TeamLog) -> None:
    if not team.is_eraser():
        raise LedgerError(f"{team.place}: erasing takes the eraser role, and this login does not have it.")


def erase(team: TeamLog, erasure: Erasure, requests: Sequence[Request] = (), progress: Progress | None = None) -> None:
    """The record of it, the bodies and the views go in one transaction. Then the views are folded again."""
    spans = ranges_of(erasure.sequences)
    with team.writing("views", "log"):
        require_eraser(team)
        empty_views(team)
        erased = Erased(by="team", role=team.login(), requests=[one.ref for one in requests], events=spans)
        _append(team, draft_of(erased, Cleaner()))
        positions = [position for origin in spans for position in team.in_spans(origin, spans[origin])]
        team.relabel(dict.fromkeys(positions, Labels()), erase=True)
    fold(team, progress)


def _append(team: TeamLog, draft: Draft) -> None:
    sealed = seal(draft)
    sequence, previous = team.head(team.server_origin)
    facts = (team.server_origin, sequence + 1, draft.recorded_at, OWN, BODY_VERSION, draft.key, sealed.body_hash)
    team.insert([Event(0, *facts, chain_link(previous, *facts), sealed.labels, sealed.stored)])
