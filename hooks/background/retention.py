"""Chooses what is old enough to prune, and prunes it once a day if the retention setting asks for that."""

import os
import time
from contextlib import suppress

from ...events.config.tables import read_settings
from ...events.own import PrunedSummary
from ...events.sources.reader import OWN
from ...events.store.erasure import Erasure, plan
from ...events.store.log import Log
from ...events.store.log_reader import Match
from ...events.system import layout
from ...events.system.clock import now
from ...events.system.files import is_older, write_atomically
from ...projections.engine.views import Views
from ...projections.ledger.erasing import TracesRemain, erase, finish_erasure
from ...projections.local_views import open_views
from ...projections.sessions import SESSIONS

DAY = 86_400_000_000


def plan_prune(log: Log, views: Views, before: int) -> Erasure:
    """Whole sessions that were last active before then, and stray events as old."""
    known = {row.session_id: row.last_at for row in views.connection.execute(SESSIONS.select())}
    recorded = log.sessions(Match(but_type=PrunedSummary.type))
    old = sorted(one for one, (_, last_at) in recorded.items() if (known.get(one) or last_at) < before)
    events = (event for one in old for event in log.read(session_id=one) if event.labels.type != PrunedSummary.type)
    strays = log.matching(Match(sessionless=True, before=before, but_format=OWN))
    return plan(log, "prune", (events, strays), dict.fromkeys(old, before), {})


def enforce_retention(log: Log) -> None:
    """An upkeep job. It tries at most once a day, whether or not that succeeds."""
    days, stamp = read_settings(log.home)[0].retention.days, log.home.path(layout.LAST_PRUNED)
    with suppress(TracesRemain):  # `doctor` shows an unfinished erasure
        finish_erasure(log)
    if days and is_older(stamp, DAY / 1e6):
        write_atomically(stamp, b"")
        os.utime(stamp, (time.time(), time.time()))
        with open_views(log) as views:
            erasure = plan_prune(log, views, now() - min(days, 36_500) * DAY)
        with suppress(TracesRemain):
            erase(log, erasure, spare_set_aside=True)
