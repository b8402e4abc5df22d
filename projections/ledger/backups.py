"""Writes a backup of the log, and restores one. The replaced log is kept, and what was erased since stays erased."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple

from ...events.erasing.damage import MENDING, damaged_events
from ...events.erasing.kept_outside import erasures_kept_outside
from ...events.erasing.other_logs import set_aside_logs
from ...events.store.absences import asked_for
from ...events.store.connections import connect
from ...events.store.envelope import Event
from ...events.store.high_water import read_mark
from ...events.store.log import Log
from ...events.store.log_file import DamagedLog
from ...events.store.maintenance import copy_database
from ...events.store.origins import Head, heads_left_behind, note_import, own_origins, signers_of_imports
from ...events.store.scrubbing import vacuum
from ...events.store.verify import Verification, verify
from ...events.system import layout
from ...events.system.clock import now
from ...events.system.errors import LedgerError, UsageError
from ...events.system.files import FileLock, flush, remove
from ...events.system.home import Home
from ...migrations import open_log
from ..views_file import discard_views, views_lock
from .carrying import carry_erasures, erase_what_is_barred, go_on_under_a_new_origin, never_searched
from .mending import record_loss

_LOCK_WAIT_SECONDS = 30


class Restored(NamedTuple):
    backup: Verification
    replaced: str | None
    """Where the old log went."""
    erasures_kept: bool
    """False if nothing could tell what was forgotten since the backup."""
    unsearched: int
    """How many of the backup's events the ledger did not hold when a text was forgotten."""


def backup_path(home: Home, given: str) -> str:
    """Returns the file to write. If a folder was given, that is a dated file in it."""
    name = time.strftime("hookledger-%Y%m%d-%H%M%S.db")
    path = os.path.abspath(os.path.join(given, name) if os.path.isdir(given) else given)
    if os.path.dirname(os.path.realpath(path)) == os.path.realpath(home.folder):
        raise UsageError("That is the ledger's own folder. Put the backup somewhere else.")
    if not os.path.isdir(os.path.dirname(path)):
        raise LedgerError(f"The folder {os.path.dirname(path)} does not exist.")
    return path


def write_backup(log: Log, path: str) -> int:
    """Verifies the log, copies it to `path`, and returns how many events the copy holds."""
    if problem := verify(log).problem:
        remedy = f" {MENDING}" if damaged_events(log) else ""
        raise LedgerError(f"{problem} No backup was written, since `restore` would refuse it.{remedy}")
    return copy_database(log.home.log, path)


def restore(home: Home, backup: str, stop_writers: Callable[[], object]) -> Restored:
    """Puts the backup in the log's place. `stop_writers` is called once the backup has proved sound."""
    os.stat(backup)
    home.make()
    with (
        FileLock(home.path(layout.ERASE_LOCK)),
        tempfile.TemporaryDirectory(prefix=layout.STAGING, dir=home.folder) as scratch,
    ):
        staged = Home(scratch)
        result = _stage(backup, staged)
        stop_writers()
        with open_log(staged) as log, _present_log(home) as present, set_aside_logs(home) as others:
            go_on_under_a_new_origin(log, *_lineage_of(home, present))
            _keep_signers(log, present)
            later_logs, kept = [*others, *filter(None, [present])], erasures_kept_outside(home)
            erasures = [*kept, *(event for later in later_logs for event in asked_for(later))]
            unsearched = _erase_again(log, erasures, later_logs)
        return Restored(result, _put_in_place(staged, home), bool(present or kept), unsearched)


def _stage(backup: str, staged: Home) -> Verification:
    """Copies the backup to a scratch ledger and verifies it there. Damaged bodies are recorded as lost."""
    try:
        copy_database(backup, staged.log)
        with open_log(staged) as log:
            result = verify(log)
            if not result.ok and (damaged := damaged_events(log)):
                go_on_under_a_new_origin(log)
                record_loss(log, damaged)
                result = verify(log)
    except (sqlite3.DatabaseError, DamagedLog):
        raise LedgerError(f"{backup} is not a Hookledger backup, or is damaged. Nothing was changed.") from None
    if not result.ok:
        raise LedgerError(f"{backup} does not verify. {result.problem} Nothing was changed.")
    return result


@contextmanager
def _present_log(home: Home) -> Iterator[Log | None]:
    """Opens the log that is being replaced. None if it is gone, or too damaged to tell its erasures."""
    with ExitStack() as stack:
        try:
            present = stack.enter_context(Log(home))
            present.erasures_in_force()
        except (LedgerError, sqlite3.Error):
            yield None
        else:
            yield present


def _lineage_of(home: Home, present: Log | None) -> tuple[set[str], set[Head]]:
    """Returns the origins that the ledger has recorded under, and how far each came in every log that it had."""
    origins: set[str] = set()
    heads: set[Head] = set()
    if (mark := read_mark(home)) and mark.origin == mark.own_origin:  # it outlasts a log that cannot be read
        origins.add(mark.origin)
        heads.add(Head(mark.origin, mark.sequence, mark.chain_hash.lower()))
    with suppress(LedgerError, sqlite3.Error):
        if present:
            ends = {origin: present.head(origin) for origin in own_origins(present)}
            origins.update(ends)
            heads.update(Head(origin, sequence, link.hex()) for origin, (sequence, link) in ends.items() if sequence)
            heads.update(heads_left_behind(present))
    return origins, heads


def _keep_signers(restored: Log, present: Log | None) -> None:
    """Carries over which key sealed each imported origin, including those imported after the backup."""
    with suppress(LedgerError, sqlite3.Error):
        own = own_origins(restored)
        for origin, signer in signers_of_imports(present).items() if present else ():
            if origin not in own:
                note_import(restored, origin, signer)


def _erase_again(restored: Log, erasures: Sequence[Event], later_logs: Sequence[Log]) -> int:
    """Repeats the erasures in the restored log. Returns how many events no `forget --text` could search."""
    carried = carry_erasures(erasures, restored)
    if not carried:
        return 0
    erase_what_is_barred(restored, carried, later_logs)
    vacuum(restored.home.log)
    return never_searched(restored, carried, later_logs)


def _put_in_place(staged: Home, home: Home) -> str | None:
    """Swaps the logs, and returns where the old one went. Hooks that come meanwhile find no log, and spool."""
    with FileLock(home.path(layout.MIGRATE_LOCK)), views_lock(home), _no_writers(home):
        aside = home.path(f"{layout.REPLACED_LOG}{now()}.db") if os.path.exists(home.log) else None
        for suffix in ("", "-wal"):
            if aside and os.path.exists(home.log + suffix):
                home.make(layout.BACKUPS)
                os.replace(home.log + suffix, aside + suffix)
        for suffix in ("-wal", "-shm"):
            remove(home.log + suffix)
        os.replace(staged.log, home.log)
        remove(home.path(layout.DAMAGED))
        discard_views(home)
    for folder in (home.path(layout.BACKUPS), home.folder):
        flush(folder)
    return aside


@contextmanager
def _no_writers(home: Home) -> Iterator[None]:
    """Holds the old log's write lock, if it can be had. A writer that gets it afterwards finds the log replaced."""
    with ExitStack() as stack:
        with suppress(sqlite3.Error):
            if os.name == "posix":  # Windows cannot move a file that is open
                stack.enter_context(closing(connect(home.log, _LOCK_WAIT_SECONDS))).execute("BEGIN IMMEDIATE")
        yield
