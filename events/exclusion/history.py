"""Puts the periods of exclusion on record, for `coverage`."""

from ..own import ExclusionChanged
from ..store.envelope import Event
from ..store.log import Log
from ..store.origins import own_origins
from ..store.own_events import record


def events_of_this_machine(log: Log, *types: str) -> list[Event]:
    """Its own events of these types, in order. A restored ledger goes on under a new origin, on the same machine."""
    own = own_origins(log)
    events = (event for type in types for event in log.own_events(type))
    ours = (event for event in events if event.origin in own and event.intact_data())
    return sorted(ours, key=lambda event: event.position)


def record_exclusion(log: Log, folders: int) -> None:
    """Does nothing if the log already says that so many folders are excluded."""
    ours = events_of_this_machine(log, ExclusionChanged.type)
    if folders != (ours[-1].payload().get("folders") if ours else 0):
        record(log, ExclusionChanged(folders=folders))
