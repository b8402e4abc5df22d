"""Checks that the log is what was recorded."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from ..own import BY_DAMAGE, Erased
from ..sources import FORMATS
from ..system.text import Json
from .envelope import GENESIS, Event, Labels, link_of
from .log_reader import LogReader
from .reading import label

_MISLABELLED = "has index columns that disagree with its body; `hookledger rebuild` (or `team rebuild`) mends them"


class Verification(NamedTuple):
    ok: bool
    events: int
    head: str | None
    """The newest chain hash of this ledger's own origin. Note it elsewhere, to use as an anchor."""
    heads: dict[str, str]
    erased: int
    position: int | None = None
    problem: str | None = None
    lost: int = 0
    """How many of the `erased` were lost to damage."""

    @property
    def mislabelled(self) -> bool:
        return _MISLABELLED in (self.problem or "")


class Reach(NamedTuple):
    """What a verification does not speak for."""

    gaps: int
    """Places where an imported excerpt lacks the events before. The chain says nothing across one."""
    anchored: dict[str, int] | None
    """How many events the anchor `covers`, and how many lie `before_a_gap`, `after_it`, or in `other_origins`."""


def verify(log: LogReader, anchor: str | None = None) -> Verification:
    return examine(log, anchor)[0]


def examine(
    log: LogReader, anchor: str | None = None, progress: Callable[[int], None] | None = None
) -> tuple[Verification, Reach]:
    """Stops at the first altered, missing or reordered event."""
    until = log.last_position()
    erasures = Erasures(log)
    gaps = excerpt_gaps(log)
    heads: dict[str, tuple[int, bytes]] = {}
    held: dict[str, list[int]] = defaultdict(list)
    anchored: Event | None = None
    events = erased = lost = 0
    position, problem, last_origin = None, None, ""
    for event in log.read(0, until):
        if event.position != events + 1:
            position, problem = events + 1, "is missing"
        else:
            position, problem = (
                event.position,
                _check_link(log, event, heads, gaps) or _check_body(log, event, erasures),
            )
        if problem:
            break
        events, erased, last_origin = events + 1, erased + (event.stored is None), event.origin
        lost += event.stored is None and erasures.is_lost(event)
        heads[event.origin] = max(heads.get(event.origin, (0, GENESIS)), (event.sequence, event.chain_hash))
        if event.origin in gaps:
            held[event.origin].append(event.sequence)
        if anchor and event.chain_hash.hex() == anchor:
            anchored = event
        if progress and events % 1000 == 0:
            progress(events)
    if not problem and (position := log.first_orphan_body()):
        problem = "is missing, though its body remains"
    runs = {origin: [(1, sequence)] for origin, (sequence, _) in heads.items()}
    runs |= {origin: merge_ranges((one, one) for one in sequences) for origin, sequences in held.items()}
    reach = _reach_of(anchored, runs[anchored.origin], events) if anchored else None
    if problem:
        problem = f"Position {position} {problem}."
    elif anchor is not None and not reach:
        problem = "The anchor is not in the chain: the log was cut short or rewritten since it was noted."
    elif reach and reach["before_a_gap"]:
        problem = (
            f"The anchor vouches for only {reach['covers']:,} events. A gap parts it from {reach['before_a_gap']:,} "
            "earlier ones, which may have been rewritten. Check an excerpt with `verify FILE --key KEY` instead."
        )
    named = {origin: link.hex() for origin, (_, link) in heads.items()}
    head = named.get(log.origin) or named.get(last_origin)
    missing = sum(first > 1 for spans in runs.values() for first, _ in spans)
    return Verification(not problem, events, head, named, erased, position, problem, lost), Reach(missing, reach)


def faults_at(log: LogReader, positions: Iterable[int]) -> list[str]:
    """Checks these events alone, each against its body and its two neighbours in the chain."""
    erasures, gaps, faults = Erasures(log), excerpt_gaps(log), []
    for event in log.at_positions(sorted(set(positions))):
        links = {event.origin: gaps.get(event.origin, {})}
        problem = _check_link(log, event, {}, links) or _check_body(log, event, erasures)
        following = log.find(f"{event.origin}:{event.sequence + 1}")
        if not problem and following and _check_link(log, following, {}, links):
            problem = "is not what the next event was chained to, so one of them was altered"
        faults += [f"Position {event.position} {problem}."] * bool(problem)
    return faults


def _reach_of(anchor: Event, runs: list[tuple[int, int]], events: int) -> dict[str, int]:
    """A hash vouches for the unbroken run that ends in it, and for nothing else."""
    covers = next(anchor.sequence - first + 1 for first, last in runs if first <= anchor.sequence <= last)
    before = sum(last - first + 1 for first, last in runs if last < anchor.sequence)
    own = sum(last - first + 1 for first, last in runs)
    return {"covers": covers, "before_a_gap": before, "after_it": own - covers - before, "other_origins": events - own}


def _check_link(
    log: LogReader, event: Event, heads: dict[str, tuple[int, bytes]], gaps: dict[str, dict[int, bytes]]
) -> str | None:
    sequence, previous = heads.get(event.origin, (0, GENESIS))
    try:
        if event.origin in gaps:
            before = log.find(f"{event.origin}:{event.sequence - 1}")
            previous = before.chain_hash if before else gaps[event.origin].get(event.sequence, GENESIS)
        elif event.sequence != sequence + 1:
            if log.find(f"{event.origin}:{sequence + 1}"):
                return f"is out of order: it holds event {event.sequence} of its origin, not {sequence + 1}"
            return f"was altered, or event {sequence + 1} of its origin is missing before it"
        intact = link_of(event, previous) == event.chain_hash
    except (TypeError, AttributeError):
        intact = False
    return None if intact else "was altered: its envelope does not match the chain"


def _check_body(log: LogReader, event: Event, erasures: "Erasures") -> str | None:
    if event.stored is None:
        # An erasure may have committed since this check began.
        if erasures.covers(event) or erasures.reload(log).covers(event):
            return None
        return "has lost its body, and no erasure covers it"
    if (data := event.intact_data()) is None:
        return "was altered: its body does not match its hash"
    try:
        return None if true_labels(event, data) == event.labels else _MISLABELLED
    except (ValueError, KeyError, TypeError, RecursionError):
        return "has a body that cannot be read"


def true_labels(event: Event, data: bytes) -> Labels:
    if event.format not in FORMATS:
        return event.labels
    body = json.loads(data)
    return label(event.format, body["payload"], body["context"], event.recorded_at)


Spans = dict[str, list[tuple[int, int]]]
"""By origin, ranges of sequence numbers that are in order and do not touch."""


class Erasures:
    """Which events the log's `Erased` events cover."""

    def __init__(self, log: LogReader, *, only_asked_for: bool = False) -> None:
        """With `only_asked_for`, just what this ledger was told to forget or prune."""
        self._only_asked_for = only_asked_for
        self.reload(log)

    def reload(self, log: LogReader) -> "Erasures":
        self._spans: Spans = {}
        self._lost: Spans = {}
        for event in asked_for(log) if self._only_asked_for else log.own_events(Erased.type):
            for payload in _intact_payloads([event]):
                spans = {
                    origin: spans for origin, spans in payload["events"].items() if log.may_erase(event.origin, origin)
                }
                self.add(payload | {"events": spans})
        return self

    def add(self, payload: Json) -> None:
        for known in (self._spans, self._lost) if payload.get("by") == BY_DAMAGE else (self._spans,):
            for origin, ranges in payload["events"].items():
                known[origin] = merge_ranges([*known.get(origin, []), *map(tuple, ranges)])

    def covers(self, event: Event) -> bool:
        return self.cover(event.origin, event.sequence)

    def cover(self, origin: str, sequence: int) -> bool:
        return _is_among(self._spans.get(origin, []), sequence)

    def is_lost(self, event: Event) -> bool:
        return _is_among(self._lost.get(event.origin, []), event.sequence)


def asked_for(log: LogReader) -> list[Event]:
    """The erasures that `forget` and `prune` made in this ledger."""
    intact = (event for event in log.erasures_in_force() if event.intact_data())
    return [event for event in intact if event.payload().get("by") in ("forget", "prune")]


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
    """For origins of which only a part was imported: the link before each event that follows a gap."""
    gaps: dict[str, dict[int, bytes]] = {}
    for payload in _intact_payloads(log.excerpts_imported()):
        for origin, sequence, previous in payload["gaps"]:
            if origin != log.origin:
                gaps.setdefault(origin, {})[sequence] = bytes.fromhex(previous)
    return gaps


def _intact_payloads(events: Iterable[Event]) -> Iterable[Json]:
    for event in events:
        with suppress(ValueError, KeyError, TypeError, RecursionError):  # reported when the walk reaches it
            if (data := event.intact_data()) and true_labels(event, data) == event.labels:
                yield json.loads(data)["payload"]
