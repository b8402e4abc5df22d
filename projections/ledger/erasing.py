"""Carries out a planned erasure: deletes the events' text from the log, the views and every other file of the ledger.

It then vacuums the databases, so that no bytes remain. The file `erasing` holds the stage that was reached, so that an
interrupted erasure can be finished later.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress

import sqlalchemy as sa

from ...events.copies.removing import remove_unnamed
from ...events.erasing.kept_outside import erasures_kept_outside, keep_erasures_outside
from ...events.erasing.ledger_files import files_of
from ...events.erasing.other_logs import set_aside_logs, set_aside_paths
from ...events.erasing.plans import Erasure, record_erasure
from ...events.own import BY_DAMAGE, LogCutShort
from ...events.store.envelope import Event
from ...events.store.log import Log
from ...events.store.maintenance import blank_erased, positions_erased
from ...events.store.scrubbing import empty_write_ahead_log, room_missing, vacuum
from ...events.store.spool import spooled
from ...events.system import layout
from ...events.system.errors import FileError, LedgerError
from ...events.system.files import FileLock, is_older, read_bytes, remove, write_atomically
from ...events.system.home import Home
from ..engine.unfolding import CannotUnfold
from ..local_views import open_views
from ..queries.pruned_summary import record_summaries
from ..view_updates import take_out_of_views, update_views
from ..views_file import discard_views, views_lock
from .carrying import carry_erasures, erase_within
from .pending_erasure import TracesRemain

# What is still to do. Anything else, such as the empty file that the first release wrote, means all of it.
_ALL, _ROUTINE, _VACUUM, _VACUUM_LATER, _CHECKPOINT = "all", "sparing", "vacuum", "later", "checkpoint"
_ONLY_TRACES = (_VACUUM, _VACUUM_LATER, _CHECKPOINT)
_PATIENCE_SECONDS = 30
_RETRY_SECONDS = 600


def erase(log: Log, erasure: Erasure, files: Iterable[str] = (), *, is_routine: bool = False) -> None:
    """Carries out the plan and deletes `files`. Any LedgerError but TracesRemain means that no event was erased."""
    for path in files:
        remove(path)
    with FileLock(log.home.path(layout.ERASE_LOCK)), set_aside_logs(log.home) as others:
        _blank_if_cut_short(log, others)
        if erasure.events:
            require_room(log.home)
            with open_views(log) as views:
                record_summaries(log, views, erasure.sessions if erasure.by == "prune" else ())
            update_views(log)
            with views_lock(log.home):
                work = _ROUTINE if is_routine else _ALL
                _blank(log, others, keep_views=_record_and_unfold(log, erasure, work))
        try:
            _scrub(log.home, others, _PATIENCE_SECONDS)
        finally:
            if erasure.events:
                update_views(log)


def finish_erasure(log: Log) -> None:
    """Completes an erasure that was cut short. It waits for nothing once the bodies are gone. Raises TracesRemain."""
    _repeat_lost_erasures(log)
    home, lock = log.home, FileLock(log.home.path(layout.ERASE_LOCK))
    if (left := _work_left(home)) is None or (left == _VACUUM_LATER and not is_older(home.erasing, _RETRY_SECONDS)):
        return
    if lock.acquire(wait=left not in _ONLY_TRACES):
        try:
            with set_aside_logs(home) as others:
                _blank_if_cut_short(log, others)
                _scrub(home, others, 0)
        finally:
            lock.release()


def _repeat_lost_erasures(log: Log) -> None:
    """Erases again what came back when an older copy of the log was put back by hand, or the log lost its end."""

    def lost() -> list[Event]:
        return [event for event in erasures_kept_outside(log.home) if not log.with_key(event.key)]

    if log.own_events(LogCutShort.type, last=1) and lost():
        with FileLock(log.home.path(layout.ERASE_LOCK)), views_lock(log.home):
            _set_work_left(log.home, _ALL)
            carry_erasures(lost(), log)


def require_room(home: Home) -> None:
    if cause := _lack_of_room(home):
        raise LedgerError(f"Nothing was erased: {cause}. Free some space, and try again.")


def _lack_of_room(home: Home) -> str | None:
    if missing := room_missing(home.log, home.views, *set_aside_paths(home)):
        needed, free = (f"{size / 1e6:,.1f} MB" for size in missing)
        return f"rewriting the files takes {needed} of free space, and the disk of {home.folder} has {free}"
    return None


def copies_to_delete(home: Home) -> list[str]:
    """Returns Hookledger's own copies of events that can only be deleted whole, such as a broken spool file."""
    before_upgrades = [path for path in files_of(home, layout.DELETE) if path.startswith(home.path(layout.BACKUPS))]
    partial = [path for path in spooled(home, ".partial") if is_older(path, 5)]
    return [*before_upgrades, *spooled(home, ".broken"), *partial]


def _set_work_left(home: Home, left: str) -> None:
    write_atomically(home.erasing, left.encode(), sync=True)


def _work_left(home: Home) -> str | None:
    try:
        return read_bytes(home.erasing).decode("ascii", "replace")
    except (FileNotFoundError, FileError):
        return None


def _record_and_unfold(log: Log, erasure: Erasure, work: str) -> bool:
    """Appends the `Erased` event and takes its events out of the views. False if the views must be discarded."""
    earlier = _work_left(log.home)
    _set_work_left(log.home, work)
    try:
        erased = record_erasure(log, erasure)
    except sqlite3.OperationalError:  # nothing has happened, so no backup need go
        if earlier is None:
            remove(log.home.erasing)
        else:
            _set_work_left(log.home, earlier)
        raise
    if erasure.by == BY_DAMAGE:  # what the lost bodies put into the views is not known
        return False
    with suppress(sa.exc.SQLAlchemyError, sqlite3.Error, zlib.error, CannotUnfold):  # they can be folded afresh
        return take_out_of_views(log, set(positions_erased(log, [erased])), erased)
    return False


def _blank_if_cut_short(log: Log, others: Sequence[Log]) -> None:
    if _work_left(log.home) not in (None, *_ONLY_TRACES):
        with views_lock(log.home):
            _blank(log, others, keep_views=False)


def _blank(log: Log, others: Sequence[Log], *, keep_views: bool) -> None:
    """Removes the bodies and the files that quote them. The caller holds the views lock, so no fold reads one."""
    home = log.home
    if not keep_views:
        discard_views(home)
    is_routine = _work_left(home) == _ROUTINE
    keep_erasures_outside(log)
    blank_erased(log)
    disposable = (layout.DELETE, *(() if is_routine else [layout.DELETE_UNLESS_ROUTINE]))
    for path in {*files_of(home, *disposable), *copies_to_delete(home)}:
        remove(path)
    remove_unnamed(log, home, is_routine=is_routine)
    for other in others:
        erase_within(other, log)
    _set_work_left(home, _VACUUM)


def _scrub(home: Home, others: Sequence[Log], patience: float) -> None:
    """Rewrites the databases and empties their write-ahead logs, so that no byte of the erased text is left."""
    if (left := _work_left(home)) is None:
        return
    paths = [home.log, *(other.home.log for other in others)]
    if left != _CHECKPOINT:
        if cause := _lack_of_room(home):
            raise TracesRemain(cause)
        _scrub_views(home)
        try:
            for path in paths:
                vacuum(path)
        except sqlite3.OperationalError as error:
            _set_work_left(home, _VACUUM_LATER)
            raise TracesRemain(f"{os.path.basename(path)} could not be rewritten ({error})") from None
        _set_work_left(home, _CHECKPOINT)
    for path in paths:
        if not empty_write_ahead_log(path, patience):
            name = os.path.basename(path)
            raise TracesRemain(f"another program keeps reading {name}, so its write-ahead log cannot be emptied")
    remove(home.erasing)


def _scrub_views(home: Home) -> None:
    with views_lock(home):
        with suppress(sqlite3.Error):
            vacuum(home.views)
            if empty_write_ahead_log(home.views, 3):
                return
        discard_views(home)  # a query left open in a pager must not hold the erasure up
