"""Ships a ledger's own events to the server. The server's head says where to resume."""

import json
from collections.abc import Callable
from typing import NamedTuple

from ..own import OriginForked
from ..store.envelope import Event, Labels
from ..store.forking import fork
from ..store.log import Log
from ..store.origins import own_origins
from ..store.verify import Erasures, excerpt_gaps
from ..system import layout
from ..system.errors import FileError, LedgerError
from ..system.files import FileLock, read_bytes, write_atomically
from ..system.keys import content_key
from ..system.machine import new_origin, place_id
from .bodies import sound_labels
from .log import Standing, TeamLog

BATCH_EVENTS = 500
_START_AGAIN = "`hookledger push --new-origin` sends what differs under a new origin, and the server keeps both."


class _Receipt(NamedTuple):
    """How far this very ledger has pushed. It tells one that was rewritten from a copy that went its own way."""

    origin: str = ""
    held: int = 0
    place: str = ""


def send_new_events(log: Log, team: TeamLog, progress: Callable[[int, int], None] | None) -> int:
    """Sends what the server lacks of this ledger's own origins, and returns how many events that was."""
    return sum(_send(log, team, origin, progress) for origin in [*_earlier_origins(log, team), log.origin])


def _earlier_origins(log: Log, team: TeamLog) -> list[str]:
    """Those from before a restore or a lost end, of which this ledger can give the server more."""
    # After a fork, the old origin goes on in the other copy.
    forked = {event.payload().get("origin") for event in log.own_events(OriginForked.type) if event.intact_data()}
    whole = own_origins(log) - {log.origin, *forked, *excerpt_gaps(log)}
    with team.reading():
        standings = {origin: team.standing(origin) for origin in log.people() if origin in whole}
    return [origin for origin, standing in standings.items() if _can_go_on(log, origin, standing)]


def _can_go_on(log: Log, origin: str, standing: Standing) -> bool:
    agrees = not standing.held or log.links(origin, standing.held - 1, standing.held) == [standing.head]
    return agrees and not standing.other_owner


def _send(log: Log, team: TeamLog, origin: str, progress: Callable[[int, int], None] | None) -> int:
    """Returns how many events it sent."""
    total, sent, erasures = log.head(origin)[0], 0, Erasures(log)
    while True:
        with team.writing("log"):
            server, _, held, _ = standing = team.standing(origin)
            if not _can_go_on(log, origin, standing):
                raise LedgerError(f"{team.place}: a copy of this ledger is pushing too. Push again.")
            if batch := [_checked(log, event, erasures) for event in log.of_origin(origin, held, BATCH_EVENTS)]:
                team.append(batch, *log.people()[origin])
                held = batch[-1].sequence
        sent += len(batch)
        if origin == log.origin:
            _keep_receipt(log, server, _Receipt(origin, held, place_id(log.home)))
        if progress and batch:
            progress(min(held, total), total)
        # Going on to the very end brings along any erasure that emptied an event already sent.
        if len(batch) < BATCH_EVENTS:
            return sent


def fork_if_a_copy(log: Log, team: TeamLog, anew: bool) -> str | None:
    log.origin = old = log.recording_origin()
    with team.reading():
        shared = _shared_with(log, team, standing := team.standing(old))
    if shared is None:
        return None
    receipt = _receipt(log, standing.server)
    if receipt.origin == old and not anew:
        if receipt.held > shared:
            raise LedgerError(f"{team.place} refuses this ledger: {_difference(log, standing, shared)} {_START_AGAIN}")
        if standing.other_owner and receipt.place == place_id(log.home):
            raise LedgerError(
                f"{team.place}: this ledger's origin, {old}, belongs to {standing.other_owner}. Push as it."
            )
    with FileLock(log.home.path(layout.ERASE_LOCK)):
        fork(log, shared, *new_origin())
    return old


def _shared_with(log: Log, team: TeamLog, standing: Standing) -> int | None:
    """How many first events both have, if this ledger cannot simply go on from the server's head."""
    if _can_go_on(log, log.origin, standing):
        return None
    agreed, differing = 0, log.head(log.origin)[0] + 1
    while differing - agreed > 1:
        middle = (agreed + differing) // 2
        ours = log.find(f"{log.origin}:{middle}")
        agreed, differing = (middle, differing) if ours and team.holds(ours) else (agreed, middle)
    return agreed


def _difference(log: Log, standing: Standing, shared: int) -> str:
    if shared == log.head(log.origin)[0]:
        return f"the server holds {standing.held:,} of its events, and it has only {shared:,}. It was cut short."
    return f"its history diverges from the server's at event {log.origin}:{shared + 1}. It was rewritten or put back."


def _receipt(log: Log, server: str) -> _Receipt:
    try:
        return _Receipt(*json.loads(read_bytes(_receipt_path(log, server))))
    except (OSError, FileError, ValueError, TypeError):
        return _Receipt()


def _keep_receipt(log: Log, server: str, receipt: _Receipt) -> None:
    if receipt != _receipt(log, server):
        write_atomically(_receipt_path(log, server), json.dumps(receipt).encode())


def _receipt_path(log: Log, server: str) -> str:
    return log.home.path(layout.RECEIPT + content_key(server)[:16])


def _checked(log: Log, event: Event, erasures: Erasures) -> Event:
    """What the server has taken stays for good, so nothing unsound is sent."""
    if labels := sound_labels(event):
        return event._replace(labels=labels)
    if event.stored is None and (erasures.covers(event) or erasures.reload(log).covers(event)):
        return event._replace(labels=Labels())
    raise LedgerError(f"The body at position {event.position} is lost or altered. Run `hookledger verify`.")
