"""Tells from the log whether a compaction has cost the agent its "pulse", the summary of its project's rules."""

from ....events.own import PulseDue, PulseGiven
from ....events.store.envelope import Event
from ....events.store.speakers import recorded_here
from ..advice import Hook


def is_pulse_due(hook: Hook) -> bool:
    """True if the session has been compacted since its last pulse."""
    due = last_marker(hook, PulseDue.type) if hook.can.context else None
    given = last_marker(hook, PulseGiven.type) if due else None
    return due is not None and (given is None or given.position < due.position)


def last_marker(hook: Hook, type: str) -> Event | None:
    return next(iter(recorded_here(hook.log, type, session_id=hook.reading.session_id, last=1)), None)
