"""Keeps worker processes folding the log's next windows, while this process joins the finished ones into the views."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future

import sqlalchemy as sa

from ..events.store.log import Log
from ..events.store.speakers import Speakers
from ..events.system.home import Home
from ..events.system.workers import Workers
from .engine import shards
from .engine.shards import Shard
from .engine.views import Progress
from .engine.windows import Window, join_window, plan_window
from .registry import PROJECTIONS

SMALLEST_WINDOW, LARGEST_WINDOW = 3000, 20_000
"""In events. A window is held in memory and joined in one transaction."""


class ParallelFold:
    def __init__(self, log: Log, workers: Workers) -> None:
        self._log, self._workers = log, workers
        self._under_way: deque[tuple[Window, list[Future[Shard]]]] = deque()
        self._planned = self._erasures = 0
        self._is_possible = shards.ARE_AVAILABLE

    def has_work(self) -> bool:
        """True if `advance` would get something done without waiting."""
        return self._is_possible and (self._can_join() or self._can_plan(SMALLEST_WINDOW))

    def advance(self, connection: sa.Connection, reached: int, progress: Progress | None, *, to_the_end: bool) -> None:
        """Goes on from `reached`, where all views stand. The caller holds their lock, and folds what is left over."""
        # Since the last call, another process may have moved the views, or erased what a worker has read.
        is_stale = self._log.erasures() != self._erasures or self._log.was_replaced()
        if is_stale or not self._under_way or self._under_way[0][0].after != reached:
            self._start_again(reached)
        end = self._log.last_position()
        try:
            while self._is_possible:
                while self._planned < end and self._can_plan(1 if to_the_end and self._under_way else SMALLEST_WINDOW):
                    self._plan(end)
                if not self._under_way or not (to_the_end or self._can_join()):
                    break
                window, futures = self._under_way.popleft()
                join_window(connection, self._log, PROJECTIONS, window, [future.result() for future in futures])
                if progress:
                    progress(window.until - reached, end - reached)
        except BrokenExecutor:  # A worker was killed, so this process does the folding.
            self._is_possible = False

    def _start_again(self, reached: int) -> None:
        for _, futures in self._under_way:
            for future in futures:
                future.cancel()
        self._under_way.clear()
        self._planned, self._erasures = reached, self._log.erasures()

    def _can_join(self) -> bool:
        return bool(self._under_way) and all(future.done() for future in self._under_way[0][1])

    def _can_plan(self, fewest_events: int) -> bool:
        has_room = len(self._under_way) <= self._workers.size
        return has_room and self._log.last_position() - self._planned >= fewest_events

    def _plan(self, end: int) -> None:
        window = plan_window(self._log, self._planned, end, LARGEST_WINDOW)
        futures = [self._workers.pool.submit(_fold_shard, self._log.home, positions) for positions in window.apart]
        self._under_way.append((window, futures))
        self._planned = window.until


def _fold_shard(home: Home, positions: Sequence[int]) -> Shard:
    with Log(home) as log:
        return shards.fold_shard(PROJECTIONS, Speakers(log).attributed(log.at_positions(positions)))
