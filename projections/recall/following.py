"""Follows an erasure into the sessions that recalled what it erases."""

import re

from ...events import facts
from ...events.erasing.plans import Erasure
from ...events.store.bulk import decode_body
from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader
from ...events.store.reading import read_event
from ...events.system.text import strings_in
from ..engine.views import Views
from ..search.query import search
from .results import SOURCES_MARK, sources_in

_Words = facts.Answered | facts.TurnEnded | facts.SubagentStopped
_RUN = 6
"""So many words in a row make a message a quotation."""


def sessions_that_recalled(views: Views) -> list[str]:
    return sorted({hit["session_id"] for hit in search(views, SOURCES_MARK)})


def recalls_of(log: LogReader, erasure: Erasure, session_ids: list[str]) -> list[Event]:
    """The results that quote an erased event, and the agent's later messages that repeat words of theirs."""
    erased = set(erasure.refs)
    found: dict[str, Event] = {}
    # A message that repeats a result may itself have been recalled since.
    while more := [one for name in session_ids for one in _recalls_in(log, name, erased) if one.ref not in erased]:
        found |= {event.ref: event for event in more}
        erased |= found.keys()
    return list(found.values())


def _recalls_in(log: LogReader, session_id: str, erased: set[str]) -> list[Event]:
    found, recalled = [], set()
    for event in log.read(session_id=session_id):
        body = decode_body(event) if event.intact_data() else {}
        texts = [text for text in strings_in(body.get("payload")) if sources_in(text) & erased]
        recalled |= {run for text in texts for run in _runs(text)}
        reading = read_event(event, body) if recalled and body and not texts else None
        said = (one.text for one in (reading.facts if reading else ()) if isinstance(one, _Words))
        if texts or any(_runs(text) & recalled for text in said):
            found.append(event)
    return found


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1)}
