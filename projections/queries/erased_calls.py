"""Finds out which calls are incomplete because part of them was erased, so that replay and audit can say so."""

from functools import cache

from ...events.erasing.tombstones import Tombstones
from ...events.own import Erased
from ...events.sources.fields import is_unique
from ...events.store.log_reader import LogReader
from ...events.store.speakers import THIS_LEDGER, Speakers

ERASED = "[erased]"
SOME_ERASED = "Some of this session was erased. A step is missing if all of its events were."


class ErasureMarks:
    """Reads the tombstones that erasures leave, which are the only record of the calls that erased events were about.

    An erasure counts only if it was made by whoever recorded the call, or by this ledger.
    """

    def __init__(self, log: LogReader) -> None:
        self._speakers = Speakers(log)
        # On a team's server, an erasure that is not in force is a request that still waits.
        self._erasures = log.own_events(Erased.type) if self._speakers.own else log.erasures_in_force()
        self._tombstones = cache(self._tombstones_for)

    def _tombstones_for(self, origin: str) -> Tombstones:
        heeded = (self._speakers.of(origin), THIS_LEDGER)
        return Tombstones(event for event in self._erasures if self._speakers.of(event.origin) in heeded)

    def on_session(self, origin: str, session_id: str) -> bool:
        return any(self._tombstones(origin).until(kind, session_id) for kind in ("session", "part"))

    def on_call(self, origin: str, session_id: str, call_id: str | None, *, is_incomplete: bool) -> bool:
        """True if part of the call was erased. If its id may be shared by other calls, it must also be incomplete."""
        if not call_id or not (is_incomplete or is_unique(call_id)):
            return False
        return self.on_session(origin, session_id) and bool(self._tombstones(origin).until("call", call_id))
