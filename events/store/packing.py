"""Saves space by compressing stored transcript records together in blocks. It can resume, and changes no hash."""

import time
from typing import NamedTuple

from ..sources.reader import HOOK, OWN
from ..system import layout
from .blocks import LARGEST_BODY
from .bookmarks import read_bookmark, write_bookmark
from .log import Log

_WINDOW = 1000
_MOST_BYTES = 2 << 20
"""One transaction packs no more than this, since hooks wait for it."""
# Hook events and own events stay loose, because hooks read them and cannot load the library for blocks.
_LOOSE = f"""
    SELECT position FROM events JOIN bodies USING (position) WHERE position > ? AND position <= ?
    AND format NOT IN ('{HOOK}', '{OWN}') AND typeof(data) = 'blob' ORDER BY 1 LIMIT ?"""


class Packed(NamedTuple):
    position: int = 0
    chain_hash: str = ""


def pack_loose_bodies(log: Log, until: int, seconds: float) -> bool:
    """Packs the bodies up to the position `until`. Returns False if the time ran out first."""
    path, deadline = log.home.path(layout.PACKED_SO_FAR), time.monotonic() + seconds
    done = read_bookmark(log, path, Packed).position
    while done < until:
        positions = [position for (position,) in log.run(_LOOSE, [done, until, _WINDOW])]
        done = _pack(log, positions) if positions else until
        write_bookmark(log, path, Packed(done))
        if time.monotonic() >= deadline:
            break
    return done >= until


def _pack(log: Log, positions: list[int]) -> int:
    """Packs the first few megabytes of these bodies, and returns the last position that it dealt with."""
    bodies, size = [], 0
    for event in log.at_positions(positions):
        # A damaged body stays as it is, for `verify` to report.
        if (data := event.intact_data()) and len(data) <= LARGEST_BODY:
            bodies.append((event.labels.session_id or "", event.position, data))
            size += len(data)
        if size >= _MOST_BYTES:
            break
    with log.maintenance():
        # An erasure, or another packer, may have come first.
        loose = {position for (position,) in log.run(_LOOSE, [positions[0] - 1, event.position, _WINDOW])}
        by_session = {position: data for _, position, data in sorted(bodies) if position in loose}
        log.connection.executemany("DELETE FROM bodies WHERE position = ?", [(position,) for position in by_session])
        log.insert_bodies(by_session)
    return event.position
