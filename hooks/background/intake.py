"""Appends what has not reached the log yet: events parked on disk, unanswered hooks, transcript tails, faults."""

from contextlib import closing

from ...events.importing.transcript_tails import read_finished_turns
from ...events.store.log import Log
from ...events.store.spool import drain
from ...events.system.files import remove_half_written
from ...events.system.home import Home
from .. import faults
from ..worker.slots import ABANDONED_SECONDS, abandoned_requests, tidy_after_dead_worker
from .conditions import record_faults, record_missed_hooks, record_settings


def take_in_late_events(log: Log) -> None:
    """Appends everything that is waiting. It runs in the background, and before every query."""
    if drain(log):
        faults.record_success(log.home, "log")
    sweep_abandoned(log.home)
    read_finished_turns(log)
    record_faults(log)
    record_missed_hooks(log)
    record_settings(log)


def sweep_abandoned(home: Home, age: float = ABANDONED_SECONDS) -> None:
    """Records the requests that a dead worker left unanswered, and removes half-written files."""
    for delivery in abandoned_requests(home, age):
        from ..handler import handle  # Queries seldom need the handler, which is slow to load.
        from ..recorder import Recorder

        with closing(Recorder(home, 5)) as recorder:
            handle(delivery, recorder)
    tidy_after_dead_worker(home)
    remove_half_written(home.folder, age)
