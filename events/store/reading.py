"""Interprets a stored event with the parser for its format, and derives its labels: index columns such as `project`."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..facts import Noted, Reading
from ..own import OwnEvent
from ..sources import FORMATS, interpret, reader_for
from ..sources.places import recorded_project
from ..system.errors import LedgerError
from ..system.text import Json
from .envelope import BODY_VERSION, Event, Labels


class Recorded(NamedTuple):
    """An event that was not erased, with what it holds and what it means."""

    event: Event
    payload: Json
    reading: Reading

    @property
    def own(self) -> OwnEvent | None:
        return next((fact.event for fact in self.reading.facts if isinstance(fact, Noted)), None)


def read_event(event: Event, body: Json | None = None) -> Reading | None:
    """Returns what the event means, or None if its body was erased."""
    body = body or event.body()
    if body is None:
        return None
    if event.format not in FORMATS or event.version > BODY_VERSION:
        raise LedgerError(f"format {event.format} version {event.version} needs a newer Hookledger")
    return interpret(event.format, body["payload"], body["context"], event.recorded_at)


def label(format: str, payload: Json, context: Json, recorded_at: int) -> Labels:
    try:
        return labels_of(reader_for(format, payload, context).describe(payload, context, recorded_at), recorded_at)
    except Exception:  # a faulty reader must not cost the event
        return Labels(recorded_at)


def labels_of(reading: Reading, recorded_at: int) -> Labels:
    project = recorded_project(reading.context, reading.cwd).replace("\0", "")[:2000]
    at = recorded_at if reading.at is None else reading.at
    return Labels(at, reading.host or None, project or None, reading.session_id or None, reading.type)


def sound_labels(event: Event) -> Labels | None:
    """Returns the labels that the event's body gives. None if the body is missing, altered or malformed."""
    if (data := event.intact_data()) is None:
        return None
    if event.format not in FORMATS:
        return event.labels
    try:
        body = json.loads(data)
        return label(event.format, body["payload"], body["context"], event.recorded_at)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def corrected_labels(events: Iterable[Event]) -> Iterator[tuple[int, Labels]]:
    """Yields the position and true labels of each event whose stored labels disagree with its body."""
    for event in events:
        if (labels := sound_labels(event)) and labels != event.labels:
            yield event.position, labels
