"""Makes and checks tombstones, which keep a later import of transcripts from bringing back what the user erased.

A tombstone is the salted hash of a name, such as a session id or a tool call's id, with the time up to which matching
records are refused. No name holds recorded text, so a tombstone cannot confirm a guess at that text.
"""

import os
import zlib
from collections.abc import Iterable, Sequence
from typing import Literal

import orjson

from .. import facts
from ..facts import Reading
from ..sources import interpret
from ..sources.fields import is_unique
from ..sources.reader import HOOK, OWN
from ..store.envelope import Event, Labels, is_plain
from ..store.log import Log, Sealed
from ..system.keys import content_key
from ..system.text import Json
from .kept_outside import erasures_to_heed

Kind = Literal["session", "project", "call", "part", "record", "words", "minute"]
"""What a name stands for. `part` marks a partly erased session. `record`, `words` and `minute` mark its records."""
Names = dict[tuple[Kind, str], int]

MINUTE = 60_000_000
FOR_EVER = 1 << 62
_ONLY_UNDATED = 1
"""A session that is barred up to this time loses only the records that have no time, such as its title."""
_SAYINGS = (facts.Prompted, facts.Answered, facts.TurnEnded, facts.SubagentStopped)


def make_tombstones(names: Names) -> Json:
    salt = os.urandom(8).hex()
    return {"salt": salt, "until": {_hashed(salt, *name): until for name, until in names.items()}}


def names_of_calls(events: Iterable[Event]) -> Names:
    """Returns the names that bar these events' tool calls by id, which is all that a forked session's copy shares."""
    return {
        ("call", name): FOR_EVER
        for event in events
        for call_id in _call_ids(_payload_and_reading(event)[1])
        for name in (call_id, _call_name(call_id, event.labels.at or 0))
    }


def names_of_parts(events: Sequence[Event]) -> Names:
    """Returns the names that bar these events' twins: the transcripts' records of the same call or message."""
    names: Names = {}
    in_transcripts: set[tuple[str, str]] = set()
    hooks = []
    for event in (event for event in events if event.labels.session_id):
        session_id, (payload, reading) = str(event.labels.session_id), _payload_and_reading(event)
        names["part", session_id] = FOR_EVER
        told = {(session_id, name) for name in (*_call_ids(reading), *_words_names(session_id, reading))}
        if event.format == HOOK:
            hooks.append((event, session_id, reading, told))
        elif event.format != OWN:
            in_transcripts |= told
            names["record", _record_name(event.labels, "timestamp" in payload)] = FOR_EVER
    # If a hook's twin was not found, its transcript was never searched, so nearby messages may hold the erased text.
    for event, session_id, reading, told in hooks:
        if not told & in_transcripts:
            minute = (event.labels.at or 0) // MINUTE
            names |= {("minute", f"{session_id} {near}"): FOR_EVER for near in (minute - 1, minute, minute + 1)}
            names |= {("words", name): FOR_EVER for name in _words_names(session_id, reading)}
            names["session", session_id] = _ONLY_UNDATED
    return names


class Tombstones:
    """The tombstones that some intact `Erased` events hold."""

    def __init__(self, erasures: Iterable[Event] = ()) -> None:
        payloads = map(Event.payload, erasures)
        self._sets: list[Json] = [payload["tombstones"] for payload in payloads if "tombstones" in payload]
        self._looked_up: dict[tuple[Kind, str | None], int] = {}

    def bars(self, record: Sealed | Event, call_ids: Sequence[str] = (), dated: bool = True) -> bool:
        """True if the record belongs to something erased. One with no time may repeat anything from its session."""
        if not self._sets:
            return False
        labels, at = record.labels, record.labels.at or 0
        until = max(self.until("session", labels.session_id), self.until("project", labels.project) if dated else 0)
        if until and (not dated or at <= until):
            return True
        names = (_call_name(call_id, moment) for call_id in call_ids for moment in (at - MINUTE, at, at + MINUTE))
        if any(self.until("call", name) for name in names):
            return True
        return bool(self.until("part", labels.session_id)) and self._bars_as_twin(record, dated)

    def bars_event(self, event: Event) -> bool:
        """True if an event that another log has stored belongs to something erased."""
        if not self._sets or event.stored is None:
            return False
        payload, reading = _payload_and_reading(event)
        return self.bars(event, _call_ids(reading), event.format in (HOOK, OWN) or "timestamp" in payload)

    def _bars_as_twin(self, record: Sealed | Event, dated: bool) -> bool:
        session_id, reading = str(record.labels.session_id), _payload_and_reading(record)[1]
        if _call_ids(reading):  # a call is barred by its id alone
            return False
        return bool(
            self.until("record", _record_name(record.labels, dated))
            or self.until("minute", f"{session_id} {(record.labels.at or 0) // MINUTE}")
            or any(self.until("words", name) for name in _words_names(session_id, reading))
        )

    def until(self, kind: Kind, name: str | None) -> int:
        """Returns the time up to which that name is barred, or zero if nothing of it was erased."""
        if (kind, name) not in self._looked_up:
            times = (held["until"].get(_hashed(held["salt"], kind, name), 0) for held in self._sets)
            self._looked_up[kind, name] = max(times, default=0)
        return self._looked_up[kind, name]


class TombstonesInForce:
    """A log's tombstones, which are read again whenever another process has erased something."""

    def __init__(self, log: Log) -> None:
        self._log, self._count, self._tombstones = log, -1, Tombstones()

    def current(self) -> Tombstones:
        if (count := self._log.erasures()) != self._count:
            self._count, self._tombstones = count, Tombstones(erasures_to_heed(self._log))
        return self._tombstones


def _hashed(salt: str, kind: str, name: str | None) -> str:
    return content_key(salt, kind, name)[:20]


def _payload_and_reading(record: Sealed | Event) -> tuple[Json, Reading | None]:
    """Returns the record's payload and what it means, or `{}` and None if it cannot be read."""
    try:
        stored = record.stored or b""
        body = orjson.loads(stored if is_plain(stored) else zlib.decompress(stored))
        return body["payload"], interpret(record.format, body["payload"], body["context"], record.recorded_at)
    except Exception:
        return {}, None


def _call_ids(reading: Reading | None) -> list[str]:
    told = reading.facts if reading and reading.source != "debug-log" else ()
    return [fact.id for fact in told if isinstance(fact, facts.CallRequested | facts.CallFinished) and fact.id]


def _call_name(call_id: str, at: int) -> str:
    """An id that a gateway made up names a call only together with its time."""
    return call_id if is_unique(call_id) else f"{call_id}@{at // MINUTE}"


def _record_name(labels: Labels, dated: bool) -> str:
    return f"{labels.session_id} {labels.type} {labels.at if dated else ''}"


def _words_names(session_id: str, reading: Reading | None) -> list[str]:
    """Names each prompt or message by its length, since it has no id that a hook and a transcript share."""
    said = (fact for fact in (reading.facts if reading else ()) if isinstance(fact, _SAYINGS) and fact.text.strip())
    return [f"{session_id} {isinstance(fact, facts.Prompted)} {len(fact.text.strip())}" for fact in said]
