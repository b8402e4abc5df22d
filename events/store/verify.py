"""Checks the log's hash chains and body hashes, to show that no event was altered, removed or reordered.

Each origin (one ledger's own sequence of events) has its own chain. An anchor is a chain hash that the user noted
earlier. Finding it in the chain shows that the events up to it were not rewritten since.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .absences import Erasures, excerpt_gaps, merge_ranges
from .envelope import GENESIS, Event, link_of
from .log_reader import LogReader
from .reading import sound_labels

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
    """The limits of what a verification shows."""

    gaps: int
    """Places where an imported excerpt lacks the events before. The chain says nothing across one."""
    anchored: dict[str, int] | None
    """How many events the anchor `covers`, and how many lie `before_a_gap`, `after_it`, or in `other_origins`."""


def verify(log: LogReader, anchor: str | None = None) -> Verification:
    return examine(log, anchor)[0]


def examine(
    log: LogReader, anchor: str | None = None, progress: Callable[[int], None] | None = None
) -> tuple[Verification, Reach]:
    """Verifies the whole log, and stops at the first altered, missing or reordered event."""
    until = log.last_position()
    erasures = Erasures(log)
    gaps = excerpt_gaps(log)
    heads: dict[str, tuple[int, bytes]] = {}
    held: dict[str, list[int]] = defaultdict(list)
    anchored: Event | None = None
    events = erased = lost = 0
    position, problem, last_origin = None, None, ""
    for event in log.read(0, until):
        if (position := events + 1) != event.position:
            problem = "is missing"
        if problem := problem or _check_link(log, event, heads, gaps) or _check_body(event, erasures):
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
    runs |= {origin: merge_ranges((number, number) for number in sequences) for origin, sequences in held.items()}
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
        problem = _check_link(log, event, {}, links) or _check_body(event, erasures)
        following = log.find(f"{event.origin}:{event.sequence + 1}")
        if not problem and following and _check_link(log, following, {}, links):
            problem = "is not what the next event was chained to, so one of them was altered"
        faults += [f"Position {event.position} {problem}."] * bool(problem)
    return faults


def _reach_of(anchor: Event, runs: list[tuple[int, int]], events: int) -> dict[str, int]:
    """Counts the events that the anchor vouches for, which are the unbroken run that ends in it, and the rest."""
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


def _check_body(event: Event, erasures: Erasures) -> str | None:
    if event.stored is None:
        return None if erasures.covers_by_now(event) else "has lost its body, and no erasure covers it"
    if labels := sound_labels(event):
        return None if labels == event.labels else _MISLABELLED
    if event.intact_data() is None:
        return "was altered: its body does not match its hash"
    return "has a body that cannot be read"
