"""Selects events from the log, and turns them into the rows that `events` shows and `export` writes."""

import json
from collections.abc import Iterator

from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader, Match
from ...events.store.speakers import Speakers
from ...events.system.clock import to_iso
from ...events.system.records import replace
from ...events.system.text import Json
from ..engine.selection import EVERYTHING, Selection, iso_or_none
from ..steps.damage import DAMAGED


def event_row(event: Event) -> Json:
    """Returns an event as JSON data. A body that fails its hash is replaced by a notice of the damage."""
    body = _sound_body(event)
    if is_damaged := body is None and event.stored is not None:
        body = {"payload": {"damaged": DAMAGED}}
    body = body or {}
    return {
        "position": event.position,
        **event.labels._asdict(),
        "at": iso_or_none(event.labels.at) or to_iso(event.recorded_at),
        "body": body.get("payload"),
        "context": body.get("context"),
        "erased": event.stored is None,
        "damaged": is_damaged,
        "origin": event.origin,
        "sequence": event.sequence,
        "recorded_at": to_iso(event.recorded_at),
        "format": event.format,
        "chain_hash": event.chain_hash.hex(),
    }


def _sound_body(event: Event) -> Json | None:
    try:
        body = json.loads(event.intact_data() or b"")
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) and isinstance(body.get("payload"), dict) else None


def select_events(log: LogReader, selection: Selection = EVERYTHING, type: str | None = None) -> Iterator[Event]:
    """Returns the events that match, oldest first."""
    if selection == EVERYTHING and type is None:
        return log.read()
    _, session_id, since, until, limit, offset, *_ = selection
    types = None if type is None else [type]
    match = Match(repository=selection.folders() or None, session_id=session_id, since=since, before=until, types=types)
    match = replace(match, host=selection.host)
    return log.at_positions(Speakers(log).positions(match, newest=limit, skip=offset))
