"""Opens the local log, first creating it or upgrading its schema if need be. Alembic loads only when it has work."""

import sqlite3
from contextlib import suppress

from ..events.config.tables import read_settings
from ..events.store.connections import is_unwritable
from ..events.store.log import Log
from ..events.store.log_file import DamagedLog, MigrationNeeded
from ..events.system import layout
from ..events.system.files import FileLock
from ..events.system.home import Home


def open_log(home: Home) -> Log:
    """Opens the log with the current schema. If its newest events have gone missing, that loss is recorded."""
    log = _open_current(home, read_settings(home)[0].full_fsync)
    if not log.read_only:
        with suppress(OSError, sqlite3.OperationalError, DamagedLog):  # it can still be read
            log.check_end()
    return log


def _open_current(home: Home, full_fsync: bool) -> Log:
    if log := _usable(home, full_fsync):
        if log.is_current or log.read_only:
            return log
        log.close()
    try:
        _migrate(home)
    except Exception as error:
        # A log that can be used as it is waits for its upgrade until the disk has room.
        if not (log and is_unwritable(getattr(error, "orig", error))):
            raise
    return Log(home, full_fsync=full_fsync)


def _migrate(home: Home) -> None:
    home.make()
    with FileLock(home.path(layout.MIGRATE_LOCK)):
        if log := _usable(home, False):
            log.close()
        if not (log and log.is_current):
            from .upgrade import create_or_upgrade

            # An upgrade that only adds to a log puts nothing at risk.
            create_or_upgrade(home, back_up=log is None)


def _usable(home: Home, full_fsync: bool) -> Log | None:
    try:
        return Log(home, full_fsync=full_fsync)
    except MigrationNeeded:
        return None
