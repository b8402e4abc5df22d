"""Saves space in the background by compressing day-old transcript records together, rather than one by one."""

import math

from ...events.store.log import Log
from ...events.store.log_reader import Match
from ...events.store.packing import pack_loose_bodies
from ...events.system import layout
from ...events.system.clock import now
from ...events.system.files import is_older, write_atomically
from ...projections.view_updates import lag
from .retention import DAY

_EVERY_SECONDS = 3600
_TURN_SECONDS = 1
"""The job stops after this long, because the next fold waits for it."""


def pack_settled_bodies(log: Log, *, at_once: bool = False) -> None:
    """Compresses bodies into blocks, except the last day's and those not yet folded, which hooks must read."""
    stamp = log.home.path(layout.LAST_PACKED)
    if not at_once and not is_older(stamp, _EVERY_SECONDS):
        return
    folded = log.last_position() - max(lag(log).values())
    settled = log.positions(Match(recorded_before=now() - DAY, until=folded), newest=1)
    if not settled or pack_loose_bodies(log, settled[0], math.inf if at_once else _TURN_SECONDS):
        write_atomically(stamp, b"")
