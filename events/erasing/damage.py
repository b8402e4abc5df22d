"""Finds the event bodies that disk corruption has made unreadable, and drops them from their compressed blocks."""

import zlib
from collections.abc import Sequence

from ..store.absences import Erasures
from ..store.blocks import LINES, blank_lines
from ..store.envelope import Event
from ..store.log import Log

MENDING = "Restore a backup, or run `hookledger rebuild` to record the loss and `hookledger import` to make it good."


def damaged_events(log: Log) -> list[Event]:
    """Reads every body to find the damaged ones. One that was replaced or deleted with SQL is left to `verify`."""
    erasures = Erasures(log)
    unsound = [event for event in log.read() if not event.intact_data() and not erasures.covers(event)]
    # Unlike a body that is stored by itself, a block has no checksum, so damage to it may only show in the hashes.
    packed = log.places_in_blocks([event.position for event in unsound]) if unsound else {}
    return [event for event in unsound if event.position in packed or not _decompresses(event)]


def drop_unsound_lines(log: Log, damaged: Sequence[Event]) -> None:
    """Blanks all but the intact bodies in the damaged blocks, including stray lines that the damage has split off."""
    places = log.places_in_blocks([event.position for event in damaged])
    for block in {place // LINES for place in places.values()}:
        whole = range(block * LINES, (block + 1) * LINES)
        with log.maintenance():
            named = log.run("SELECT position, data FROM bodies WHERE data BETWEEN ? AND ?", [whole[0], whole[-1]])
            blank_lines(log, {*whole} - {place for position, place in named if position not in places})


def _decompresses(event: Event) -> bool:
    try:
        return event.stored is None or bool(event.data())
    except (zlib.error, TypeError):
        return False
