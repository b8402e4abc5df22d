"""Finds copies of erased text that agents fetched through Hookledger's MCP tools ("recall"), to erase those too."""

import re

import orjson

from ...events import facts
from ...events.erasing.plans import Erasure
from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader
from ...events.store.reading import read_event
from ...events.system.text import strings_in
from ..engine.views import Views
from ..search.query import search
from .results import SOURCES_MARK, sources_in

_AgentWords = facts.Answered | facts.TurnEnded | facts.SubagentStopped
_PHRASE_WORDS = 6
"""A message that shares this many words in a row with a result counts as quoting it."""


def sessions_that_recalled(views: Views) -> list[str]:
    return sorted({hit["session_id"] for hit in search(views, SOURCES_MARK, newest_first=True)})


def recalls_of(log: LogReader, erasure: Erasure, session_ids: list[str]) -> list[Event]:
    """Returns the results that quote an erased event, and the agent's later messages that quote those results."""
    erased = set(erasure.refs)
    found: dict[str, Event] = {}
    # A message that repeats a result may itself have been recalled since.
    while more := {event.ref: event for session_id in session_ids for event in _recalls_in(log, session_id, erased)}:
        found |= more
        erased |= found.keys()
    return list(found.values())


def _recalls_in(log: LogReader, session_id: str, erased: set[str]) -> list[Event]:
    found, recalled = [], set()
    for event in log.read(session_id=session_id):
        body = orjson.loads(event.intact_data() or "{}")
        texts = [text for text in strings_in(body.get("payload")) if sources_in(text) & erased]
        recalled |= {phrase for text in texts for phrase in _phrases(text)}
        reading = read_event(event, body) if recalled and body and not texts else None
        said = (fact.text for fact in (reading.facts if reading else ()) if isinstance(fact, _AgentWords))
        if event.ref not in erased and (texts or any(_phrases(text) & recalled for text in said)):
            found.append(event)
    return found


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + _PHRASE_WORDS]) for start in range(len(words) - _PHRASE_WORDS + 1)}
