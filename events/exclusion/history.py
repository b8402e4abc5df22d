"""Logs each change in how many folders the user excludes from recording, so that `coverage` can show those periods."""

from ..own import ExclusionChanged
from ..store.log import Log
from ..store.own_events import record


def record_exclusion(log: Log, folders: int) -> None:
    """Records the number of excluded folders, unless it is the number that the log already has."""
    ours = log.recorded_by_us(ExclusionChanged.type)
    if folders != (ours[-1].payload().get("folders") if ours else 0):
        record(log, ExclusionChanged(folders=folders))
