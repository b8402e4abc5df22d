"""Logs the parsed settings of a project's brain (its `_brain_v1/` folder) when they change or are deleted."""

import os
from collections.abc import Callable

from ....events.config.shapes import as_data
from ....events.own import BrainRead, OwnEvent
from ....events.store.envelope import Event
from ....events.store.log import Log
from ....events.store.own_events import cleaner_for
from ....events.store.speakers import recorded_here
from ....events.system.records import replace
from ....projections.vitals.brain_state import Brain
from ...brain import FOLDER
from ..advice import Hook

_WORKSPACES_TOLD_APART = 20


def record_if(log: Log, is_needed: Callable[[], bool], record: Callable[[], Event | None]) -> Event | None:
    """Records if that is needed. The check is repeated under the lock, so that of hooks run together only one does."""
    if not is_needed():
        return None
    with log.transaction():
        return record() if is_needed() else None


def record_reading(log: Log, read: BrainRead, brain: Brain, record: Callable[[OwnEvent], Event | None]) -> None:
    """Fills `read`, which names the project, with the brain, and passes it to `record` if the brain has changed."""
    read = replace(read, **cleaner_for(log.home).clean({"workspace": brain.workspace, "brain": as_data(brain)}))

    def has_changed() -> bool:
        # Each of a project's worktrees has its own files, and taking turns between them is no change.
        for event in reversed(recorded_here(log, BrainRead.type, project=read.project, last=_WORKSPACES_TOLD_APART)):
            earlier = BrainRead.of(event.payload())
            if earlier.workspace == read.workspace or earlier.brain is None:
                return earlier.brain != read.brain
        return True

    record_if(log, has_changed, lambda: record(read))


def record_removal(hook: Hook) -> None:
    """Records that a workspace has been deleted, which ends its alerts."""

    def is_gone() -> bool:
        last = BrainRead.of(recorded_here(hook.log, BrainRead.type, project=hook.project, last=1)[0].payload())
        return last.workspace is not None and not os.path.isdir(os.path.join(last.workspace, FOLDER))

    record_if(hook.log, is_gone, lambda: hook.record(BrainRead(read_at=hook.event.recorded_at)))
