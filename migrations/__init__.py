"""Creates the log and keeps its schema current. Alembic loads only when it has work to do."""

from ..events.config.tables import read_settings
from ..events.store.log import Log, MigrationNeeded
from ..events.system import layout
from ..events.system.files import FileLock
from ..events.system.home import Home


def open_log(home: Home) -> Log:
    """The log, created or upgraded first if need be."""
    full_fsync = read_settings(home)[0].full_fsync
    if log := _usable(home, full_fsync):
        if log.is_current or log.read_only:
            return log
        log.close()
    home.make()
    with FileLock(home.path(layout.MIGRATE_LOCK)):
        if log := _usable(home, full_fsync):
            log.close()
        if not (log and log.is_current):
            from .upgrade import create_or_upgrade

            # An upgrade that only adds to a log puts nothing at risk.
            create_or_upgrade(home, back_up=log is None)
    return Log(home, full_fsync=full_fsync)


def _usable(home: Home, full_fsync: bool) -> Log | None:
    try:
        return Log(home, full_fsync=full_fsync)
    except MigrationNeeded:
        return None
