"""Works out which events' bodies to erase for a session, project or text, and logs the plan as an `Erased` event."""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from ..own import Erased, PolicyLoaded
from ..redaction.cleaning import WHOLE_CAP, Cleaner
from ..sources.fields import table
from ..sources.reader import OWN
from ..store.absences import Spans, merge_ranges
from ..store.envelope import Event
from ..store.log import Log
from ..store.log_reader import LogReader, Match
from ..store.own_events import cleaner_for, draft_of, is_permanent
from ..store.speakers import Speakers
from ..system.clock import now
from ..system.text import Json, strings_in
from .printed_forms import Wanted
from .tombstones import FOR_EVER, MINUTE, Names, make_tombstones, names_of_calls, names_of_parts

_DAY = 24 * 60 * MINUTE


class Erasure(NamedTuple):
    """A plan of which events to erase."""

    by: str
    """`forget`, `prune`, `team` or `damage`, as in the `Erased` event."""
    refs: set[str]
    sessions: set[str]
    """The sessions that lose events."""
    barred: Names
    """What a later import must leave out."""

    @property
    def events(self) -> int:
        return len(self.refs)


def joined(*erasures: Erasure) -> Erasure:
    whole = Erasure(erasures[0].by, set(), set(), {})
    for erasure in erasures:
        whole.refs.update(erasure.refs)
        whole.sessions.update(erasure.sessions)
        whole.barred.update({name: max(until, whole.barred.get(name, 0)) for name, until in erasure.barred.items()})
    return whole


def plan_sessions(log: LogReader, session_ids: Sequence[str], project: str | None = None) -> Erasure:
    """Plans to erase these sessions for good. With `project`, its events outside any session go too."""
    speakers = Speakers(log)
    positions = [position for name in session_ids for position in speakers.positions(Match(session_id=name))]
    events = list(log.at_positions(positions))
    barred: Names = {("session", session_id): FOR_EVER for session_id in session_ids}
    barred |= names_of_calls(events)
    if project:
        events += [*log.matching(Match(project=project, sessionless=True)), *_policies_of(log, project)]
        barred["project", project] = _latest_time(log)
    return plan(log, "forget", events, barred)


def _latest_time(log: LogReader) -> int:
    """Returns now, or the time of a later event if the clock was set back by up to a day."""
    recent = log.matching(Match(recorded_since=now(), recorded_before=now() + _DAY))
    return max([now(), *(event.recorded_at for event in recent)])


def _policies_of(log: LogReader, project: str) -> Iterator[Event]:
    """Yields the `PolicyLoaded` events that hold the path and rules of a file of the project's."""
    for event in log.own_events(PolicyLoaded.type):
        content = table(table(_body(event).get("payload")).get("content"))
        if any(os.path.dirname(path) == project for path in strings_in(content.get("sources"))):
            yield event


def wanted_text(text: str, cleaner: Cleaner | None = None) -> Wanted:
    return Wanted(text, (cleaner or Cleaner()).text(text, WHOLE_CAP))


def plan_text(
    log: LogReader, text: str, cleaner: Cleaner | None = None, complete: Callable[[list[Event]], None] | None = None
) -> Erasure:
    """Plans to erase each event that holds the text. `complete` gets the matches, and may append more to search."""
    wanted, searched = wanted_text(text, cleaner), log.last_position()
    holding = _holding(wanted, log.read(0, searched))
    if complete:
        complete(holding)
    return plan_parts(log, holding + _holding(wanted, log.read(searched)))


def _holding(wanted: Wanted, events: Iterable[Event]) -> list[Event]:
    def strings(body: Json) -> list[str]:
        return strings_in([body.get("payload"), body.get("context")], with_keys=True)

    return [event for event in events if wanted.is_in(strings(_body(event)))]


def plan_parts(log: LogReader, events: Sequence[Event]) -> Erasure:
    """Plans to forget these events and their twins in transcripts, and to leave the rest of their sessions."""
    return plan(log, "forget", events, names_of_calls(events) | names_of_parts(events))


def plan(log: LogReader, by: str, events: Iterable[Event], barred: Names | None = None) -> Erasure:
    """Plans to erase these events, and every own event that they caused or that quotes them."""
    refs: set[str] = set()
    sessions: set[str] = set()
    for event in filter(_is_erasable, events):
        refs.add(event.ref)
        sessions.add(event.labels.session_id or "")
    # An event can cite only earlier ones, so one pass in order follows quotes of quotes.
    # A policy comes with the first call that it judged, but later calls cite it too.
    for event in log.matching(Match(format=OWN, but_type=PolicyLoaded.type)) if refs else ():
        body = _body(event)
        quotes = table(body.get("payload")).get("quotes")
        cited = [table(body.get("context")).get("cause"), *(quotes if isinstance(quotes, list) else ())]
        if _is_erasable(event) and any(isinstance(ref, str) and ref in refs for ref in cited):
            refs.add(event.ref)
    return Erasure(by, refs, sessions - {""}, barred or {})


def record_erasure(log: Log, erasure: Erasure) -> Event:
    """Appends the `Erased` event. It comes before `blank_erased`, so that the log verifies at every moment."""
    tombstones = make_tombstones(erasure.barred) if erasure.barred else None
    erased = Erased(by=erasure.by, events=ranges_of(erasure.refs), tombstones=tombstones)
    return log.append(draft_of(erased, cleaner_for(log.home)))[0]


def ranges_of(refs: Iterable[str]) -> Spans:
    """Returns the refs as an `Erased` event lists them: `a:1` and `a:2` give `{"a": [(1, 2)]}`."""
    spans = defaultdict(list)
    for origin, _, sequence in (ref.rpartition(":") for ref in sorted(refs)):
        spans[origin].append((int(sequence), int(sequence)))
    return {origin: merge_ranges(ranges) for origin, ranges in spans.items()}


def _is_erasable(event: Event) -> bool:
    return event.stored is not None and not is_permanent(event)


def _body(event: Event) -> Json:
    try:
        return table(orjson.loads(event.data())) if event.stored else {}
    except (zlib.error, ValueError, TypeError):  # damaged, which `verify` reports
        return {}
