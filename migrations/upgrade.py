"""Creates the log's file or upgrades its schema, by running Alembic."""

import os
from contextlib import closing
from functools import partial

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from ..events.store.connections import checkpoint, connect
from ..events.store.maintenance import copy_database
from ..events.system import layout
from ..events.system.clock import now
from ..events.system.errors import LedgerError
from ..events.system.files import flush, remove
from ..events.system.home import Home
from ..events.system.machine import new_origin
from .versions.r0004_shared_names import copy_ahead


def upgrade(connection: sa.Connection) -> None:
    """Brings a SQLite or PostgreSQL database to the newest schema, inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", os.path.dirname(__file__).replace("%", "%%"))
    command.upgrade(config, "head")


def create_or_upgrade(home: Home, *, back_up: bool) -> None:
    """Creates the log, or upgrades the one that is there. The caller holds the migration lock."""
    if os.path.exists(home.log):
        if back_up:
            home.make(layout.BACKUPS)
            copy_database(home.log, home.path(f"{layout.LOG_BEFORE_UPGRADE}{now()}.db"))
        with closing(connect(home.log, 30)) as connection:
            copy_ahead(connection, partial(checkpoint, home.log))
        _upgrade_file(home.log)
        return
    os.chmod(home.folder, 0o700)
    # A write-ahead log without its database would be replayed into the new one.
    if os.path.exists(f"{home.log}-wal"):
        home.make(layout.BACKUPS)
        os.replace(f"{home.log}-wal", home.path(f"{layout.ORPHANED_WAL}{now()}.db-wal"))
    remove(f"{home.log}-shm")
    # Built under another name, so that no hook ever sees half a schema.
    fresh = f"{home.log}.new"
    for suffix in ("", "-journal", "-wal", "-shm"):
        remove(fresh + suffix)
    os.close(os.open(fresh, os.O_CREAT | os.O_WRONLY, 0o600))
    _upgrade_file(fresh)
    with closing(connect(fresh, 30)) as connection:
        connection.execute("INSERT INTO origins VALUES (?, ?, ?, 1)", new_origin())
        if connection.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
            raise LedgerError(
                f"{home.folder} cannot hold a SQLite write-ahead log. Set HOOKLEDGER_HOME to a local disk."
            )
    os.replace(fresh, home.log)
    flush(home.folder)
    flush(os.path.dirname(home.folder))


def _upgrade_file(path: str) -> None:
    with sa.create_engine("sqlite://", creator=lambda: connect(path, 30), poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        upgrade(connection)
