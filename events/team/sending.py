"""Sends the events that the team's PostgreSQL server lacks of this ledger's origins (its own hash chains of events).

If another copy of this ledger has pushed different events to the same chain, this one moves to a new origin first.
"""

import json
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..own import OriginForked
from ..store.absences import Erasures, excerpt_gaps
from ..store.bookmarks import load_bookmark
from ..store.envelope import GENESIS, Event, Labels, deflated
from ..store.forking import fork
from ..store.log import Log
from ..store.origins import own_origins
from ..store.reading import sound_labels
from ..system import layout
from ..system.errors import LedgerError
from ..system.files import FileLock, write_atomically
from ..system.keys import content_key
from ..system.machine import place_id
from .log import TeamLog

BATCH_EVENTS = 500
_START_AGAIN = "`hookledger push --new-origin` sends what differs under a new origin, and the server keeps both."
_COLUMN_TYPES = "bigint bigint text integer text bytea bytea bigint text text text text bytea"


class Standing(NamedTuple):
    """What a server says of an origin that is about to be pushed."""

    server: str
    """The server's own origin, which names it whatever its address."""
    other_owner: str | None
    held: int
    head: bytes


class _Receipt(NamedTuple):
    """How far this very ledger has pushed. It shows whether a ledger that differs was rewritten or is a clone."""

    origin: str = ""
    held: int = 0
    place: str = ""


def standing_of(team: TeamLog, origin: str) -> Standing:
    is_anothers, held, head, server = team.run("SELECT * FROM own_head(?)", [origin])[0]
    owner = "another login" if is_anothers else None
    if owner and team.may_read():
        owner = f"the role {team.logins().get(origin)}"
    return Standing(server, owner, held or 0, head or GENESIS)


def append_events(team: TeamLog, events: Sequence[Event], user: str | None, machine: str | None) -> None:
    """Appends events of one origin, which this login claims if it is new. Each column is sent as one array."""
    rows = [(*event[2:9], *event.labels, event.stored and deflated(event.stored)) for event in events]
    arrays = ", ".join(f"?::{kind}[]" for kind in _COLUMN_TYPES.split())
    columns = map(list, zip(*rows, strict=True))
    team.run(f"SELECT append_events(?, ?, ?, {arrays})", [events[0].origin, user, machine, *columns])


def send_new_events(log: Log, team: TeamLog, progress: Callable[[int, int], None] | None) -> int:
    """Sends what the server lacks of this ledger's own origins, and returns how many events that was."""
    return sum(_send(log, team, origin, progress) for origin in [*_earlier_origins(log, team), log.origin])


def _earlier_origins(log: Log, team: TeamLog) -> list[str]:
    """Returns the origins from before a restore or a truncation, whose chains the server can still extend."""
    # After a fork, the old origin goes on in the other copy.
    forked = {event.payload().get("origin") for event in log.sound_events(OriginForked.type)}
    whole = own_origins(log) - {log.origin, *forked, *excerpt_gaps(log)}
    with team.reading():
        standings = {origin: standing_of(team, origin) for origin in log.people() if origin in whole}
    return [origin for origin, standing in standings.items() if _can_go_on(log, origin, standing)]


def _can_go_on(log: Log, origin: str, standing: Standing) -> bool:
    """True if the origin is this login's, and the server's head is in this ledger's chain."""
    agrees = not standing.held or log.links(origin, standing.held - 1, standing.held) == [standing.head]
    return agrees and not standing.other_owner


def _send(log: Log, team: TeamLog, origin: str, progress: Callable[[int, int], None] | None) -> int:
    """Sends the origin's new events in batches, one transaction for each, and returns how many it sent."""
    total, sent, erasures = log.head(origin)[0], 0, Erasures(log)
    while True:
        with team.writing("log"):
            server, _, held, _ = standing = standing_of(team, origin)
            if not _can_go_on(log, origin, standing):
                raise LedgerError(f"{team.place}: a copy of this ledger is pushing too. Push again.")
            if batch := [_checked(event, erasures) for event in log.of_origin(origin, held, BATCH_EVENTS)]:
                append_events(team, batch, *log.people()[origin])
                held = batch[-1].sequence
        sent += len(batch)
        path, receipt = _receipt_path(log, server), _Receipt(origin, held, place_id(log.home))
        if origin == log.origin and receipt != load_bookmark(path, _Receipt):
            write_atomically(path, json.dumps(receipt).encode())
        if progress and batch:
            progress(min(held, total), total)
        # Going on to the very end brings along any erasure that emptied an event already sent.
        if len(batch) < BATCH_EVENTS:
            return sent


def fork_if_a_copy(log: Log, team: TeamLog, anew: bool) -> str | None:
    """Begins a new origin if another copy of this ledger has pushed under its own. Returns the old one if so."""
    log.origin = old = log.recording_origin()
    with team.reading():
        shared = _shared_with(log, team, standing := standing_of(team, old))
    if shared is None:
        return None
    receipt = load_bookmark(_receipt_path(log, standing.server), _Receipt)
    if receipt.origin == old and not anew:
        if receipt.held > shared:
            raise LedgerError(f"{team.place} refuses this ledger: {_difference(log, standing, shared)} {_START_AGAIN}")
        if (owner := standing.other_owner) and receipt.place == place_id(log.home):
            raise LedgerError(f"{team.place}: this ledger's origin, {old}, belongs to {owner}. Push as it.")
    with FileLock(log.home.path(layout.ERASE_LOCK)):
        fork(log, shared)
    return old


def _shared_with(log: Log, team: TeamLog, standing: Standing) -> int | None:
    """Returns how many first events the ledger and the server share, or None if the push can simply go on."""
    if _can_go_on(log, log.origin, standing):
        return None

    def is_lacking(sequence: int) -> bool:
        ours = log.find(f"{log.origin}:{sequence}")
        return not (ours and team.value("SELECT chain_holds(?, ?, ?)", log.origin, sequence, ours.chain_hash))

    return bisect_left(range(1, log.head(log.origin)[0] + 1), True, key=is_lacking)


def _difference(log: Log, standing: Standing, shared: int) -> str:
    if shared == log.head(log.origin)[0]:
        return f"the server holds {standing.held:,} of its events, and it has only {shared:,}. It was cut short."
    return f"its history diverges from the server's at event {log.origin}:{shared + 1}. It was rewritten or put back."


def _receipt_path(log: Log, server: str) -> str:
    return log.home.path(layout.RECEIPT + content_key(server)[:16])


def _checked(event: Event, erasures: Erasures) -> Event:
    """Returns the event with its true labels. The server keeps it for good, so an unsound one raises LedgerError."""
    if labels := sound_labels(event):
        return event._replace(labels=labels)
    if event.stored is None and erasures.covers_by_now(event):
        return event._replace(labels=Labels())
    raise LedgerError(f"The body at position {event.position} is lost or altered. Run `hookledger verify`.")
