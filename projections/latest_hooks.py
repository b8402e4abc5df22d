"""Finds sessions that are newer than their timestamps say, because the system clock was set back."""

from collections.abc import Iterator

import orjson

from ..events.sources.reader import HOOK
from ..events.store.envelope import Event
from ..events.store.log_reader import LogReader, Match
from ..events.store.speakers import Speakers


def sessions_hooked_later(log: LogReader, session_id: str) -> Iterator[str]:
    """Yields each session with a hook that came after this session's last but has an earlier time, the last first."""
    speakers = Speakers(log)
    last = next(_unspooled(log, speakers.own_positions(Match(session_id=session_id, format=HOOK))), None)
    if last is None:
        return
    later = speakers.own_positions(Match(after=last.position, recorded_before=last.recorded_at, format=HOOK))
    yield from (event.labels.session_id for event in _unspooled(log, later) if event.labels.session_id)


def _unspooled(log: LogReader, positions: list[int]) -> Iterator[Event]:
    """Yields the events newest first, except those that waited in a spool file, whose order in the log is no guide."""
    for event in (event for position in reversed(positions) for event in log.at_positions([position])):
        if (data := event.intact_data()) and not orjson.loads(data)["context"].get("spooled"):
            yield event
