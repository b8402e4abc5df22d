"""Calls that are incomplete because part of them was erased."""

from ...events.erasing.tombstones import Tombstones
from ...events.own import Erased
from ...events.sources.fields import is_unique
from ...events.store.log_reader import LogReader, Match

ERASED = "[erased]"
SOME_ERASED = "Some of this session was erased. A step is missing if all of its events were."


class ErasedCalls:
    """An erased event no longer names its call. The erasure's tombstones do, as salted hashes."""

    def __init__(self, log: LogReader) -> None:
        self._log = log
        self._by_session: dict[str, Tombstones] = {}
        self._in_force = log.erasures_in_force()
        self._ours = Tombstones(self._in_force)
        # On a team's server, an erasure that is not in force is a request that still waits.
        self._imported = [] if log.logins() else [*{*log.own_events(Erased.type)} - {*self._in_force}]

    def include(self, session_id: str, call_id: str | None, *, is_incomplete: bool) -> bool:
        """Other calls may have had the same id, so one with a gateway's id must also lack something."""
        if not call_id or not (is_incomplete or is_unique(call_id)):
            return False
        return self.may_be_in(session_id) and bool(self._tombstones(session_id).until("call", call_id))

    def may_be_in(self, session_id: str) -> bool:
        tombstones = self._tombstones(session_id)
        return bool(tombstones.until("session", session_id) or tombstones.until("part", session_id))

    def _tombstones(self, session_id: str) -> Tombstones:
        """Another ledger's erasures tell only of the sessions that it recorded."""
        if not self._imported:
            return self._ours
        if session_id not in self._by_session:
            theirs = [event for event in self._imported if self._has_events(event.origin, session_id)]
            self._by_session[session_id] = Tombstones([*self._in_force, *theirs])
        return self._by_session[session_id]

    def _has_events(self, origin: str, session_id: str) -> bool:
        return bool(self._log.positions(Match(origin=origin, session_id=session_id), newest=1))
