"""Redacts an event that Hookledger itself writes, such as its verdict on a tool call, and appends it to the log."""

from ..config.tables import read_settings
from ..facts import Reading
from ..own import Erased, ExcerptImported, LogCutShort, LogRestored, OriginForked, OwnEvent
from ..redaction.cleaning import Cleaner
from ..sources.places import project_of
from ..sources.reader import OWN
from ..system.clock import now
from ..system.home import Home
from ..system.keys import new_key
from ..system.records import filled
from .envelope import Draft, Event
from .log import Log

_PERMANENT = {kind.type for kind in (Erased, ExcerptImported, LogRestored, LogCutShort, OriginForked)}


def is_permanent(event: Event) -> bool:
    """True for an event about the log itself, such as `Erased`. It holds no recorded text, and is never erased."""
    return event.format == OWN and event.labels.type in _PERMANENT


def cleaner_for(home: Home) -> Cleaner:
    return Cleaner(read_settings(home)[0].redaction.patterns)


def draft_of(event: OwnEvent, cleaner: Cleaner, key: str | None = None, **context: str) -> Draft:
    """Returns the event redacted and ready to append. `cause` in the context is the ref of the event behind it."""
    payload = cleaner.clean(event.payload()) if event.needs_redaction else event.payload()
    return Draft(OWN, key or new_key(), now(), payload, context)


def record(log: Log, event: OwnEvent, key: str | None = None, **context: str) -> Event | None:
    """Appends the event and returns it as stored, or returns None if an event with that key exists."""
    stored, is_new = log.append(draft_of(event, cleaner_for(log.home), key, **context))
    return stored if is_new else None


def placed(event: OwnEvent, reading: Reading) -> OwnEvent:
    """Returns the event with the session, agent, host and project of the hook that caused it."""
    project = project_of(reading.context, reading.cwd)
    return filled(event, session_id=reading.session_id, agent_id=reading.agent_id, host=reading.host, project=project)
