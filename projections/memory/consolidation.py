"""Decides when a session's remembered items are due for a cleanup, called a dream, and builds the event for one.

An `nrem` dream drops resolved and stale items. A `full` one also links items to those of earlier sessions.
"""

from typing import NamedTuple

from ...events.own import DreamTriggered
from ..health.measures import Status
from .items import pending_curation
from .state import Memory

_MOST_ENTROPY, _MOST_MINUTES, _MOST_PENDING = 0.7, 30, 10


class Need(NamedTuple):
    phase: str | None
    """None if no dream is due."""
    entropy: float
    minutes: int
    pending: int


def need_of(memory: Memory, status: Status, now: int) -> Need:
    """Says which dream is due, if any. Minutes are counted from the last dream, and only while the session is open."""
    since = memory["dreams"][-1]["at"] if memory["dreams"] else memory["started_at"]
    minutes = max(0, (now if memory["open"] else memory["last_at"]) - since) / 60e6
    pending, phase = len(pending_curation(memory)), None
    if status["pending_dream"] or (memory["worked_since_dream"] and status["entropy"] > _MOST_ENTROPY):
        phase = "full"
    elif pending > _MOST_PENDING or (memory["worked_since_dream"] and minutes > _MOST_MINUTES):
        phase = "nrem"
    return Need(phase, status["entropy"], int(minutes), pending)


def next_dream(memory: Memory, phase: str, reason: str, to_position: int) -> DreamTriggered:
    """Returns the event for a dream that covers the positions since the last dream."""
    start = (memory["dreams"][-1]["to_position"] or 0) + 1 if memory["dreams"] else memory["first_position"]
    start = min(start, to_position)
    words = f"{phase} dream ({reason}) over positions {start} to {to_position}"
    return DreamTriggered(phase=phase, reason=reason, from_position=start, to_position=to_position, text=words)
