"""Finds the events that one user pushed to the team's server from two ledgers, so that the views count each once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import islice

import orjson

from ...events.sources.reader import HOOK, OWN
from ...events.store.envelope import Event
from ...events.store.log_reader import Match
from ...events.store.speakers import Speakers
from ...events.system.records import replace
from ...events.team.log import TeamLog

_PAGE = 1000


def ready_to_fold(team: TeamLog, events: Iterable[Event]) -> Iterator[Event]:
    """Yields the events with their speakers. A later copy comes without its body, so that it adds nothing."""
    return Speakers(team).attributed(without_copies(team, events))


def without_copies(team: TeamLog, events: Iterable[Event]) -> Iterator[Event]:
    speakers, events, origins = Speakers(team), iter(events), defaultdict(list)
    for origin in team.people():
        origins[speakers.of(origin)].append(origin)
    siblings = {origin: [other for other in same if other != origin] for same in origins.values() for origin in same}
    while page := list(islice(events, _PAGE)):
        doubtful = [event for event in page if siblings[event.origin] and event.stored is not None]
        copies = team.copies_among([event.position for event in doubtful])
        records = defaultdict(list)
        for event in doubtful:
            if event.position not in copies and event.format not in (HOOK, OWN) and event.labels.session_id:
                records[event.origin, event.labels.session_id].append(event)
        for (origin, session_id), alike in records.items():
            copies |= _repeated_records(team, siblings[origin], session_id, alike)
        yield from (event._replace(stored=None) if event.position in copies else event for event in page)


def _repeated_records(team: TeamLog, origins: Sequence[str], session_id: str, records: Sequence[Event]) -> set[int]:
    """Returns the positions of the records that those origins pushed earlier under other keys.

    A transcript's record that has no id gets a random key in each ledger, so only its content shows it to be a copy.
    """
    # A record without a time of its own is labelled with the time of its import, which differs between ledgers.
    times = [event.labels.at or 0 for event in records]
    period = Match(session_id=session_id, until=records[-1].position)
    if all(event.labels.at != event.recorded_at for event in records):
        period = replace(period, since=min(times), before=max(times) + 1)
    period = replace(period, types={event.labels.type or "" for event in records})
    earliest: dict[bytes | None, int] = {}
    for event in (event for origin in origins for event in team.matching(replace(period, origin=origin))):
        content = _content_of(event)
        earliest[content] = min(event.position, earliest.get(content, event.position))
    earliest.pop(None, None)
    if not earliest:
        return set()
    return {event.position for event in records if earliest.get(_content_of(event), event.position) < event.position}


def _content_of(event: Event) -> bytes | None:
    try:
        body = orjson.loads(event.intact_data() or b"")
        return sha256(orjson.dumps([event.format, body["context"].get("agent_id"), body["payload"]])).digest()
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
