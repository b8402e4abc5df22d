"""Erases what the user has erased from another copy of the log too: a backup being restored, or a log it replaced."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ...events.erasing.plans import plan, record_erasure
from ...events.erasing.tombstones import Tombstones
from ...events.own import Erased, LogRestored, PrunedSummary
from ...events.store.absences import Erasures, asked_for
from ...events.store.envelope import Event
from ...events.store.log import Log
from ...events.store.log_reader import Match
from ...events.store.maintenance import blank_erased, positions_erased
from ...events.store.origins import Head, own_origins
from ...events.store.own_events import is_permanent, record
from ...events.system.errors import LedgerError
from ...events.system.machine import new_origin
from ..engine.databases import views_of
from ..queries.pruned_summary import record_summaries
from ..registry import PROJECTIONS


def go_on_under_a_new_origin(log: Log, also_own: Iterable[str] = (), left_behind: Iterable[Head] = ()) -> None:
    """Starts a new hash chain (origin) in this log, since another copy of the log may have extended the old one."""
    origins = sorted({*own_origins(log), *also_own})
    log.begin_new_origin(*new_origin())
    record(log, LogRestored(origins=origins, left_behind=[[*head] for head in sorted(left_behind)]))


def carry_erasures(erasures: Iterable[Event], target: Log) -> list[Event]:
    """Repeats the erasures in the target, and returns those that it lacked. Doing it twice changes nothing."""
    lacking = []
    for event in (event for event in erasures if not target.with_key(event.key)):
        if event.payload()["by"] == "prune":
            _summarise(target, target.sessions_at(positions_erased(target, [event])))
        record(target, Erased.of(event.payload()), event.key)
        blank_erased(target)
        lacking.append(event)
    return lacking


def erase_within(set_aside: Log, log: Log) -> None:
    """Takes out of a set-aside log whatever was erased from the ledger's."""
    if positions_erased(set_aside, asked_for(log)):
        go_on_under_a_new_origin(set_aside)
        carry_erasures(asked_for(log), set_aside)
        blank_erased(set_aside)


def erase_what_is_barred(restored: Log, erasures: Sequence[Event], later_logs: Sequence[Log]) -> None:
    """Erases the events that only the backup has, if the tombstones of these erasures bar them."""
    for by in ("prune", "forget"):
        tombstones = Tombstones(event for event in erasures if event.payload()["by"] == by)
        candidates = restored.matching(Match(but_type=PrunedSummary.type)) if by == "prune" else restored.read()
        barred = _unknown_to(later_logs, filter(tombstones.bars_event, candidates))
        if (erasure := plan(restored, by, barred)).events:
            _summarise(restored, erasure.sessions if by == "prune" else ())
            record_erasure(restored, erasure)
            blank_erased(restored)


def never_searched(restored: Log, erasures: Sequence[Event], later_logs: Sequence[Log]) -> int:
    """Returns how many events are older than a `forget`, and were in none of the logs that it could search."""
    last = max((event.recorded_at for event in erasures if event.payload()["by"] == "forget"), default=0)
    return len(_unknown_to(later_logs, restored.matching(Match(recorded_before=last))))


def _unknown_to(logs: Sequence[Log], events: Iterable[Event]) -> list[Event]:
    unknown = [event for event in events if event.stored and not is_permanent(event)]
    for log in logs:
        with suppress(LedgerError, sqlite3.Error):  # a log that is being replaced may well be damaged
            # A body that was lost to damage could not be searched there.
            erasures = Erasures(log)
            unknown = [event for event in unknown if not log.holds(event) or erasures.is_lost(event)]
    return unknown


def _summarise(log: Log, session_ids: Iterable[str]) -> None:
    """Records what `prune` keeps of these sessions. Such a log has no views, so they are folded in memory."""
    session_ids = sorted(filter(None, session_ids))
    positions = sorted(position for name in session_ids for position in log.positions(Match(session_id=name)))
    if positions:
        with views_of(PROJECTIONS, log, log.at_positions(positions)) as views:
            record_summaries(log, views, set(session_ids))
