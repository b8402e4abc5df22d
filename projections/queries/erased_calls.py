"""Finds out which calls are incomplete because part of them was erased, so that replay and audit can say so."""

from collections.abc import Iterable

from ...events.erasing.tombstones import Tombstones
from ...events.own import Erased
from ...events.sources.fields import is_unique
from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader
from ...events.store.speakers import THIS_LEDGER, Speakers

ERASED = "[erased]"
SOME_ERASED = "Some of this session was erased. A step is missing if all of its events were."


class ErasedCalls:
    """An erased event no longer names its call. The erasure's tombstones do, as salted hashes."""

    def __init__(self, erasures: Iterable[Event]) -> None:
        self._tombstones = Tombstones(erasures)

    def include(self, session_id: str, call_id: str | None, *, is_incomplete: bool) -> bool:
        """Other calls may have had the same id, so one with a gateway's id must also lack something."""
        if not call_id or not (is_incomplete or is_unique(call_id)):
            return False
        return self.may_be_in(session_id) and bool(self._tombstones.until("call", call_id))

    def may_be_in(self, session_id: str) -> bool:
        return bool(self._tombstones.until("session", session_id) or self._tombstones.until("part", session_id))


class ErasureMarks:
    """A call is shown as partly erased only on the word of the speaker that recorded it, or of this ledger."""

    def __init__(self, log: LogReader) -> None:
        self._speakers = Speakers(log)
        # On a team's server, an erasure that is not in force is a request that still waits.
        self._erasures = log.own_events(Erased.type) if self._speakers.own else log.erasures_in_force()
        self._by_speaker: dict[str, ErasedCalls] = {}

    def of(self, origin: str) -> ErasedCalls:
        if (speaker := self._speakers.of(origin)) not in self._by_speaker:
            heeded = (event for event in self._erasures if self._speakers.of(event.origin) in (speaker, THIS_LEDGER))
            self._by_speaker[speaker] = ErasedCalls(heeded)
        return self._by_speaker[speaker]
