"""Finds a session's records that the log filed under a fork of that session, so that forgetting it erases them too.

A fork is a session branched from another, and its transcript starts with a copy of its parent's records. Each record is
stored only once, under the session whose file was read first.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress

from ...events.importing.folders import DOCUMENT_SUFFIXES, TRANSCRIPT_SUFFIXES
from ...events.importing.known_transcripts import transcripts_read_before
from ...events.importing.record_files import RecordFile
from ...events.importing.transcript_tails import transcripts_named_by
from ...events.sources.claude_transcript import TRANSCRIPT
from ...events.sources.fields import name
from ...events.sources.reader import HOOK
from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader, Match
from ...events.store.speakers import THIS_LEDGER, Speakers
from ...events.system.home import Home
from ..engine.views import Views
from ..forks import fork_points

_EVERY_RECORD = 1 << 30


def held_by_forks(views: Views, home: Home, session_ids: Collection[str]) -> list[Event]:
    """Returns these sessions' records that are filed under their forks. A fork's parent is left alone."""
    log = views.log
    found: list[Event] = []
    for session_id in session_ids:
        for other, last_shared in _shared_with(views, home, session_id).items():
            began, other_began = _first_own_time(log, session_id, 0), _first_own_time(log, other, last_shared)
            if began and other_began and began < other_began:
                found += log.matching(Match(session_id=other, format=TRANSCRIPT, until=last_shared))
    return found


def _shared_with(views: Views, home: Home, session_id: str) -> dict[str, int]:
    """Returns each other session that holds records of this one's transcript, with the position of the last."""
    keys = [key for path in _transcripts_of(views.log, home, session_id) for key in _record_ids(path)]
    held = Speakers(views.log).places_of(keys)
    places = [place for (speaker, _), place in held.items() if speaker == THIS_LEDGER]
    places += [(fork.parent, fork.position) for fork in fork_points(views, [session_id]).values()]
    return {other: position for other, position in sorted(places, key=lambda place: place[1]) if other != session_id}


def _transcripts_of(log: LogReader, home: Home, session_id: str) -> set[str]:
    named = transcripts_named_by(log.matching(Match(session_id=session_id, format=HOOK)))
    endings = tuple(session_id + suffix for suffix in (*TRANSCRIPT_SUFFIXES, *DOCUMENT_SUFFIXES))
    return {path for path in (*named, *transcripts_read_before(home)) if path.endswith(endings)}


def _record_ids(path: str) -> Iterator[str]:
    with suppress(OSError):
        records = RecordFile(path).first_records(_EVERY_RECORD)
        yield from filter(None, (name(record.get("uuid")) for record in records))


def _first_own_time(log: LogReader, session_id: str, last_shared: int) -> int | None:
    """Returns the time of the session's first hook or unshared turn. The original is the one that went on first."""
    hooks = log.matching(Match(session_id=session_id, format=HOOK))
    records = log.matching(Match(session_id=session_id, format=TRANSCRIPT, after=last_shared))
    turns = (event for event in records if event.intact_data() and "parentUuid" in event.payload())
    return min((event.labels.at for event in (*hooks, *turns) if event.labels.at), default=None)
