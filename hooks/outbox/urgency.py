"""Decides whether a hook's event may need a notification, so that background work should start at once."""

import sqlite3
from contextlib import nullcontext, suppress

from ...events import facts
from ...events.facts import Reading
from ...events.own import DreamTriggered, GateDecided
from ...events.sources.reader import OWN
from ...events.store.log import Log
from ...events.store.log_reader import Match
from ...events.system.errors import LedgerError
from ...events.system.home import Home
from ...events.system.records import replace
from ...events.tools import traits_of
from .sinks import read_sinks

# A start or a notification also revives a runner that has died.
_ALWAYS_URGENT = facts.PermissionAsked | facts.Notified | facts.SessionStarted


def is_urgent(home: Home, reading: Reading, log: Log | None = None) -> bool:
    """True if a sink may be waiting for this event. Passing a `log` that is already open saves a millisecond."""
    types = {sink.type for sink in read_sinks(home)[0].values()}
    if not types or not reading.facts:
        return False
    if "chronos" in types or any(map(_is_news, reading.facts)):
        return True
    return types != {"openclaw"} and _caused_news(home, reading, log)


def _is_news(fact: facts.Fact) -> bool:
    if isinstance(fact, facts.CallRequested):
        return traits_of(fact.tool).asks_the_user
    return fact.outcome == "denied" if isinstance(fact, facts.CallFinished) else isinstance(fact, _ALWAYS_URGENT)


def _caused_news(home: Home, reading: Reading, log: Log | None) -> bool:
    """True if the gate or the health check has just had something to say about this hook."""
    with suppress(LedgerError, sqlite3.Error, OSError), nullcontext(log) if log else Log(home, wait=0.05) as opened:
        news = Match(after=opened.last_position() - 32, session_id=reading.session_id, format=OWN)
        return bool(
            opened.positions(replace(news, types=(GateDecided.type, DreamTriggered.type), recorded_since=reading.at))
        )
    return False
