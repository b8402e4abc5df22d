"""Imports what a live session's transcript has gained after each turn, since hooks do not report everything."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from ..config.tables import read_settings
from ..sources import HOOK_READERS, reader_of
from ..sources.reader import HOOK
from ..store.bookmarks import read_bookmark, write_bookmark
from ..store.envelope import Event
from ..store.log import Log
from ..store.log_reader import Match
from ..system import layout
from ..system.clock import now
from ..system.files import FileLock

_ENDINGS = {event for reader in HOOK_READERS.values() for event in reader.transcript_events}
# The host writes its transcript after its hooks, so a file is looked at again until this long after.
_SETTLING_MICROSECONDS = 5_000_000


class Scanned(NamedTuple):
    origin: str = ""
    position: int = 0
    pending: dict[str, int] | None = None
    """Transcripts that may still grow, with the time of their last hook."""
    chain_hash: str = ""


def read_finished_turns(log: Log) -> None:
    """Imports the new lines of each transcript whose session has finished a turn since the last run."""
    bookmark = log.home.path(layout.TAILS)
    with FileLock(log.home.path(layout.TAILS_LOCK)):
        until, before = log.last_position(), read_bookmark(log, bookmark, Scanned)
        before = before if before.origin == log.origin else Scanned()
        endings = Match(after=before.position, until=until, format=HOOK, origin=log.origin, types=_ENDINGS)
        pending = (before.pending or {}) | transcripts_named_by(log.matching(endings))
        started = now()
        if pending and read_settings(log.home)[0].read_transcripts:
            from .known_transcripts import read_transcripts  # Most queries find nothing to read.

            read_transcripts(log, pending)
        pending = {path: ended for path, ended in pending.items() if abs(started - ended) < _SETTLING_MICROSECONDS}
        if (until, pending) != (before.position, before.pending or {}):
            write_bookmark(log, bookmark, Scanned(log.origin, until, pending))


def transcripts_named_by(events: Iterable[Event]) -> dict[str, int]:
    """Returns each transcript that these hook events name, with the time of the last that named it."""
    named = {}
    for event in events:
        try:
            body = event.body() or {}
            path = reader_of(event.labels.host or "").transcript_of(body["payload"]) or body["context"]["transcript"]
        except Exception:  # it names none, or its body is damaged, which `verify` reports
            continue
        if path.endswith(".jsonl") and os.path.isabs(path):
            named[path] = event.recorded_at
    return {path: at for path, at in named.items() if os.path.isdir(os.path.dirname(path))}
