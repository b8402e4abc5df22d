"""Which calls are shown as partly erased: only by the word of the speaker that recorded them, or of this ledger."""

from typing import Any

from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader
from ...events.store.speakers import THIS_LEDGER, Speakers
from .erased_calls import ErasedCalls


class ErasureMarks:
    def __init__(self, log: LogReader) -> None:
        self._log, self._speakers = log, Speakers(log)
        self._by_speaker: dict[str, ErasedCalls] = {}

    def of(self, origin: str) -> ErasedCalls:
        """For the calls of that origin."""
        if (speaker := self._speakers.of(origin)) not in self._by_speaker:
            heeded = {*self._speakers.origins(speaker), *self._speakers.origins(THIS_LEDGER)}
            self._by_speaker[speaker] = ErasedCalls(_HeedingOnly(self._log, heeded))
        return self._by_speaker[speaker]


class _HeedingOnly(LogReader):
    """A log without the erasures, or other own events, of any origin but these."""

    def __init__(self, log: LogReader, origins: set[str]) -> None:
        self._log, self._origins = log, origins
        self.run, self.logins = log.run, log.logins  # type: ignore[method-assign]

    def own_events(self, type: str, **filters: Any) -> list[Event]:
        return self._heeded(self._log.own_events(type, **filters))

    def erasures_in_force(self) -> list[Event]:
        return self._heeded(self._log.erasures_in_force())

    def _heeded(self, events: list[Event]) -> list[Event]:
        return [event for event in events if event.origin in self._origins and event.intact_data()]
