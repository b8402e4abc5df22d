"""Finishes any interrupted erasure, erases sessions older than `retention.days`, and removes old copies of files."""

import os
import time
from contextlib import suppress

from ...events.config.tables import read_settings
from ...events.copies.removing import expire
from ...events.copies.store import Copies
from ...events.store.log import Log
from ...events.system import layout
from ...events.system.clock import now
from ...events.system.files import is_older, write_atomically
from ...projections.ledger.erasing import erase, finish_erasure
from ...projections.ledger.forgetting import plan_prune
from ...projections.ledger.pending_erasure import TracesRemain
from ...projections.local_views import open_views

DAY = 86_400_000_000


def enforce_retention(log: Log) -> None:
    """Finishes any interrupted erasure, and tries to prune old sessions at most once a day."""
    days, stamp = read_settings(log.home)[0].retention.days, log.home.path(layout.LAST_PRUNED)
    with suppress(TracesRemain):  # `doctor` shows an unfinished erasure
        finish_erasure(log)
    if days and is_older(stamp, DAY / 1e6):
        write_atomically(stamp, b"")
        os.utime(stamp, (time.time(), time.time()))
        with open_views(log) as views:
            erasure = plan_prune(log, views, now() - min(days, 36_500) * DAY)
        with suppress(TracesRemain):
            erase(log, erasure, is_routine=True)


def expire_copies(log: Log) -> None:
    expire(Copies(log.home, read_settings(log.home)[0].copies))
