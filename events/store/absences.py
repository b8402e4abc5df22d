"""Tells which missing data the log itself explains, so that it is not taken for tampering.

An `Erased` event explains missing bodies. An `ExcerptImported` event explains the gaps in a hash chain that was
imported from another ledger only in part.
"""

from bisect import bisect_right
from collections.abc import Iterable

from ..own import BY_DAMAGE, Erased, ExcerptImported
from ..system.text import Json
from .envelope import Event
from .log_reader import LogReader
from .reading import sound_labels

Spans = dict[str, list[tuple[int, int]]]
"""By origin, ranges of sequence numbers that are in order and do not touch."""


class Erasures:
    """The events that a log's `Erased` events cover."""

    def __init__(self, log: LogReader, *, only_asked_for: bool = False) -> None:
        """With `only_asked_for`, it covers only what this ledger was told to forget or prune."""
        self._log, self._only_asked_for = log, only_asked_for
        self._spans: Spans = {}
        self._lost: Spans = {}
        self._load()

    def _load(self) -> None:
        log = self._log
        for event in filter(_is_sound, asked_for(log) if self._only_asked_for else log.own_events(Erased.type)):
            payload = event.payload()
            spans = {of: ranges for of, ranges in payload["events"].items() if log.may_erase(event.origin, of)}
            self.add(payload | {"events": spans})

    def add(self, payload: Json) -> None:
        for known in (self._spans, self._lost) if payload.get("by") == BY_DAMAGE else (self._spans,):
            for origin, ranges in payload["events"].items():
                known[origin] = merge_ranges([*known.get(origin, []), *map(tuple, ranges)])

    def covers(self, event: Event) -> bool:
        return self.cover(event.origin, event.sequence)

    def covers_by_now(self, event: Event) -> bool:
        """Like `covers`, but before it says no, it looks for an erasure that has committed meanwhile."""
        if not self.covers(event):
            self._load()
        return self.covers(event)

    def cover(self, origin: str, sequence: int) -> bool:
        return _is_among(self._spans.get(origin, []), sequence)

    def is_lost(self, event: Event) -> bool:
        """True if the event's body was lost to damage, rather than erased on request."""
        return _is_among(self._lost.get(event.origin, []), event.sequence)


def asked_for(log: LogReader) -> list[Event]:
    """Returns the erasures that `forget` and `prune` made in this ledger."""
    return [event for event in log.erasures_in_force() if event.payload().get("by") in ("forget", "prune")]


def _is_among(ranges: list[tuple[int, int]], sequence: int) -> bool:
    index = bisect_right(ranges, sequence, key=lambda span: span[0])
    return index > 0 and sequence <= ranges[index - 1][1]


def merge_ranges(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def excerpt_gaps(log: LogReader) -> dict[str, dict[int, bytes]]:
    """Returns, for each origin that was imported in part, the chain hash before each event that follows a gap."""
    gaps: dict[str, dict[int, bytes]] = {}
    # No other ledger can excuse a gap in this log.
    for event in filter(_is_sound, log.recorded_by_us(ExcerptImported.type)):
        for origin, sequence, previous in event.payload()["gaps"]:
            if origin != log.origin:
                gaps.setdefault(origin, {})[sequence] = bytes.fromhex(previous)
    return gaps


def _is_sound(event: Event) -> bool:
    """An altered event accounts for nothing. `verify` reports it."""
    return sound_labels(event) == event.labels
