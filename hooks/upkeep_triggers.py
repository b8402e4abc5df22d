"""Decides whether a hook should start upkeep, the background process that appends late events and folds views."""

import os

from ..events.facts import Interrupted, SessionEnded, SubagentStopped, TurnEnded
from . import faults
from .handler import Handled
from .outbox.urgency import is_urgent
from .recorder import Recorder

_ENDINGS = (TurnEnded, Interrupted, SubagentStopped, SessionEnded)
FOLD_EVERY = 40
"""Upkeep starts once this many events are unfolded, because every hook must fold those in memory."""
FOLD_EVERY_WHEN_WARM = 400
"""The worker can wait longer: it remembers what it has folded, and starts upkeep in every lull anyway."""


def wants_upkeep(recorder: Recorder, handled: Handled, *, warm: bool = False) -> bool:
    home, reading = recorder.home, handled.reading
    if reading is None or faults.is_open(home, "upkeep"):
        return False
    if handled.position is None:
        return not faults.is_open(home, "log")
    turn_ended = any(isinstance(fact, _ENDINGS) for fact in reading.facts)
    if turn_ended or (not warm and not os.path.exists(home.views)) or is_urgent(home, reading, recorder.log):
        return True
    return handled.position - recorder.folded_position() >= (FOLD_EVERY_WHEN_WARM if warm else FOLD_EVERY)
