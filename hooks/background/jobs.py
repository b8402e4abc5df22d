"""Lists and runs the background maintenance ("upkeep") jobs, such as folding views and pruning old sessions."""

import os
from collections.abc import Callable
from contextlib import suppress

from ...events.store.log import Log
from ...projections.view_updates import lag, update_views
from ...projections.views_file import import_lock
from .. import faults
from ..advisers.health.actions import close_ended_sessions
from ..outbox.dispatch import forward
from .intake import take_in_late_events
from .packer import pack_settled_bodies
from .pusher import push_if_configured
from .retention import enforce_retention, expire_copies


def fold(log: Log) -> None:
    if import_lock(log.home).held_elsewhere():
        return
    if any(lag(log).values()) or not os.path.exists(log.home.views):
        update_views(log)


JOBS: dict[str, Callable[[Log], None]] = {
    "intake": take_in_late_events,
    "views": fold,
    "closing": close_ended_sessions,
    "outbox": forward,
    "team": push_if_configured,
    "retention": enforce_retention,
    "expiry": expire_copies,
    "packing": pack_settled_bodies,
}
"""The jobs run in this order. `doctor` shows their faults under these names."""


def run_jobs(log: Log) -> None:
    """Runs each job in turn. One that fails is recorded as a fault, and does not stop the others."""
    for part, job in JOBS.items():
        if log.was_replaced() or faults.is_open(log.home, part):
            continue
        try:
            job(log)
            faults.record_success(log.home, part)
        except Exception as error:
            with suppress(OSError):
                if not log.was_replaced():
                    faults.record_fault(log.home, part, faults.describe(error))
