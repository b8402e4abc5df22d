"""Records in the log when the number of excluded folders changes, so that `coverage` can show those periods."""

from ..own import ExclusionChanged
from ..store.envelope import Event
from ..store.log import Log
from ..store.origins import own_origins
from ..store.own_events import record


def events_of_this_machine(log: Log, *types: str) -> list[Event]:
    """Returns this ledger's own events of these types in order, including those from before a restore."""
    own = own_origins(log)
    events = (event for type in types for event in log.own_events(type))
    ours = (event for event in events if event.origin in own and event.intact_data())
    return sorted(ours, key=lambda event: event.position)


def record_exclusion(log: Log, folders: int) -> None:
    """Records the number of excluded folders, unless it is the number that the log already has."""
    ours = events_of_this_machine(log, ExclusionChanged.type)
    if folders != (ours[-1].payload().get("folders") if ours else 0):
        record(log, ExclusionChanged(folders=folders))
