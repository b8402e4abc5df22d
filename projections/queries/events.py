"""Events as they are shown and exported."""

import zlib
from collections.abc import Iterator

from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader, Match
from ...events.system.clock import to_iso
from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ..engine.selection import EVERYTHING, Selection, iso_or_none


def event_row(event: Event) -> Json:
    try:
        body = event.body() or {}
    except (zlib.error, ValueError, TypeError):
        raise LedgerError(f"The body at position {event.position} is damaged. Run `hookledger verify`.") from None
    return {
        "position": event.position,
        **event.labels._asdict(),
        "at": iso_or_none(event.labels.at) or to_iso(event.recorded_at),
        "body": body.get("payload"),
        "context": body.get("context"),
        "erased": event.stored is None,
        "origin": event.origin,
        "sequence": event.sequence,
        "recorded_at": to_iso(event.recorded_at),
        "format": event.format,
        "chain_hash": event.chain_hash.hex(),
    }


def select_events(log: LogReader, selection: Selection = EVERYTHING, type: str | None = None) -> Iterator[Event]:
    """Oldest first."""
    if selection == EVERYTHING and type is None:
        return log.read()
    project, session_id, since, until, limit, offset, _ = selection
    types = None if type is None else [type]
    match = Match(repository=project, session_id=session_id, since=since, before=until, types=types)
    return log.matching(match, newest=limit, skip=offset)
