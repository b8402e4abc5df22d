"""Puts a backup in the log's place. The log that it replaces is kept."""

import os
import sqlite3
import tempfile
import zlib
from contextlib import suppress
from typing import NamedTuple

from ...events.own import Erased
from ...events.store.backup import copy_database
from ...events.store.log import DamagedLog, Log
from ...events.store.maintenance import begin_new_origin, blank_erased
from ...events.store.own_events import record
from ...events.store.scrubbing import vacuum
from ...events.store.verify import Verification, verify
from ...events.system import layout
from ...events.system.clock import now
from ...events.system.errors import LedgerError
from ...events.system.files import FileLock, remove
from ...events.system.home import Home
from ...events.system.machine import new_origin
from ...hooks import faults
from ...hooks.worker.control import stop_worker
from ...migrations import open_log
from ...projections.ledger.erasing import finish_erasure
from ...projections.local_views import discard_views, views_lock


class Restored(NamedTuple):
    backup: Verification
    replaced: str | None
    """Where the old log went."""
    erasures_kept: bool
    """False if the old log could not tell what was forgotten since the backup."""


def restore(home: Home, backup: str) -> Restored:
    os.stat(backup)
    with tempfile.TemporaryDirectory(dir=home.make()) as scratch:
        staged = Home(scratch)
        try:
            copy_database(backup, staged.log)
            with open_log(staged) as log:
                result = verify(log)
                if result.ok:
                    # The old origin went on after the backup. Reusing its numbers would fork its chain.
                    begin_new_origin(log, *new_origin())
                    erasures_kept = _forget_again(home, log)
        except (sqlite3.DatabaseError, DamagedLog):
            raise LedgerError(f"{backup} is not a Hookledger backup, or is damaged. Nothing was changed.") from None
        if not result.ok:
            raise LedgerError(f"{backup} does not verify. {result.problem} Nothing was changed.")
        stop_worker(home)
        with suppress(LedgerError, sqlite3.Error), Log(home) as present:
            finish_erasure(present)
        # Hooks that come meanwhile find no log, and spool.
        with FileLock(home.path(layout.MIGRATE_LOCK)), views_lock(home):
            aside = (
                os.path.join(home.make(layout.BACKUPS), f"replaced-{now()}.db") if os.path.exists(home.log) else None
            )
            for suffix in ("", "-wal"):
                if aside and os.path.exists(home.log + suffix):
                    os.replace(home.log + suffix, aside + suffix)
            for suffix in ("-wal", "-shm"):
                remove(home.log + suffix)
            os.replace(staged.log, home.log)
            remove(home.path(layout.DAMAGED))
            remove(home.erasing)  # finishing it now would delete the log that was just set aside
            discard_views(home)
    faults.clear_faults(home)  # they were the old log's, and their breakers would keep hooks from the new one
    return Restored(result, aside, erasures_kept)


def _forget_again(home: Home, restored: Log) -> bool:
    """What was forgotten since the backup stays forgotten. False if the present log is gone or cannot be read."""
    try:
        with Log(home) as present:
            later = [event for event in present.own_events(Erased.type) if not restored.with_key(event.key)]
            erasures = [Erased.of(event.payload()) for event in later]
    except (LedgerError, sqlite3.Error, ValueError, zlib.error):
        return False
    forgotten = [one for one in erasures if one.by == "forget"]
    for erased in forgotten:
        record(restored, erased)
    if forgotten:
        blank_erased(restored)
        vacuum(restored.home.log)
    return True
