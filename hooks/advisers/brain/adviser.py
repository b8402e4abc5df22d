"""Adds to a hook's reply a summary (the "pulse") of the project's `_brain_v1/` folder of rules for the agent."""

from collections.abc import Iterator

from ....events.facts import CompactionStarted, Prompted, Reading, SessionStarted
from ....events.own import BrainRead
from ....events.store.speakers import recorded_here
from ....events.system.home import Home
from ...brain import find_workspace
from ..advice import Advice, Hook
from .markers import is_pulse_due


def advise(hook: Hook) -> Iterator[Advice]:
    if not (hook.can.context or hook.can.message or _has(hook.reading, CompactionStarted)) or hook.reading.agent_id:
        return
    workspace = find_workspace(hook.reading.context)
    if workspace and (_has(hook.reading, SessionStarted, Prompted, CompactionStarted) or is_pulse_due(hook)):
        from .pulse import advise_on_workspace

        yield from advise_on_workspace(hook, workspace)
    elif _has(hook.reading, SessionStarted) and recorded_here(hook.log, BrainRead.type, project=hook.project, last=1):
        from .readings import record_removal

        record_removal(hook)


def when_degraded(home: Home, reading: Reading, breaker_open: bool) -> str:
    """Returns the pulse from the workspace's files alone, so that a session starts with one even if the log fails."""
    if not _has(reading, SessionStarted) or not (workspace := find_workspace(reading.context)):
        return ""
    from .pulse import pulse_of_files

    return pulse_of_files(home, workspace, reading.at or 0)


def _has(reading: Reading, *kinds: type) -> bool:
    return any(isinstance(fact, kinds) for fact in reading.facts)
