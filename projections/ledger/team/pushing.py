"""Pushes a ledger's new events to the team's server, and folds the server's views if this login may."""

from typing import NamedTuple

from ....events.store.log import Log
from ....events.system import layout
from ....events.system.files import FileLock
from ....events.team.connection import connect_to_server
from ....events.team.schema import require_ledger
from ....events.team.sending import fork_if_a_copy, send_new_events, standing_of
from ...engine.views import Progress
from ...team.folding import fold, mismatches
from .setup import create_if_empty


class Pushed(NamedTuple):
    server: str
    origin: str
    events: int
    """How many events this push sent."""
    held: int
    head: str
    """How many of this ledger's events the server now holds, and the chain hash of the last."""
    foreign: int
    """How many events were imported from other ledgers. Only those ledgers can push them."""
    unfolded: list[str]
    """If the server's views were not folded because their versions differ, each difference."""
    forked_from: str | None = None
    """The origin that this ledger had until this push found it to be a copy."""


def push(log: Log, url: str, progress: Progress | None = None, *, anew: bool = False) -> Pushed:
    """Sends the new events. With `anew`, the ledger begins a new hash chain if the server would refuse its own."""
    with FileLock(log.home.path(layout.SENDING_LOCK)), connect_to_server(url) as team:
        create_if_empty(team)
        require_ledger(team)
        forked_from = fork_if_a_copy(log, team, anew)
        sent = send_new_events(log, team, progress)
        with team.reading():
            may_fold = team.may_read()
            _, _, held, head = standing_of(team, log.origin)
            unfolded = list(map(str, mismatches(team))) if may_fold else []
        if may_fold:
            fold(team, progress)
    return Pushed(team.place, log.origin, sent, held, head.hex(), log.foreign_events(), unfolded, forked_from)
