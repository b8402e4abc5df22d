"""Records the plan's limits that the status line was given. It is loaded only when they have changed."""

from contextlib import suppress

from ...events.own import LimitsSeen
from ...events.sources.claude_transcript import READER
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system.home import Home
from .plan_limits import Window


def record_limits(home: Home, windows: list[Window]) -> None:
    # The line is printed already. If the log is busy or broken, the next change is recorded in this one's place.
    with suppress(Exception), Log(home, wait=0.1) as log:
        for _, minutes, used, resets in windows:
            resets_at = resets * 1_000_000 or None
            record(log, LimitsSeen(host=READER.host, window_minutes=minutes, used_percent=used, resets_at=resets_at))
