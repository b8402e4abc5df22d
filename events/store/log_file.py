"""Opens the local log's SQLite file, notices if it is damaged, replaced or of another schema, and flushes commits."""

import errno
import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from ..system import layout
from ..system.errors import LedgerError
from ..system.files import flush, read_bytes, write_atomically
from ..system.flushing import flush_soon
from ..system.home import Home
from .connections import checkpoint, connect_as_able, is_busy, is_damage, is_read_only
from .log_reader import LogReader

SCHEMA_REVISIONS = ("0001", "0002", "0003", "0004")
"""Every revision in `migrations/versions`, oldest first."""
_CAN_WAIT = {"0002", "0003", "0004"}
"""A log that lacks only these is read and appended to as it is, so hooks do not wait for its upgrade."""
_WAL_BYTES = 4 << 20
"""A commit that leaves the write-ahead log larger makes a checkpoint. SQLite then cuts the file back to this size."""

# Closing any descriptor of a file drops the locks that SQLite holds on it, so these stay open while the file exists.
_probes: dict[tuple[int, int], int] = {}
_left_open: list[sqlite3.Connection] = []


class MigrationNeeded(LedgerError):
    """The log is missing, or older than this release."""


class NewerLedger(LedgerError):
    def __init__(self, place: str, revision: str) -> None:
        super().__init__(
            f"{place} was written by a newer Hookledger (schema {revision}). Upgrade Hookledger to use it."
        )


class DamagedLog(LedgerError):
    def __init__(self, path: str, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). It is left untouched, and new events wait in the spool. "
            "Run `hookledger restore BACKUP`, or move it aside with its -wal file to start a new log. "
            "Without a backup, the sqlite3 tool's `.recover` can salvage what is left."
        )


class LogFile(LogReader):
    """An open log. Opening never creates or migrates it: `migrations.open_log` does."""

    def __init__(self, home: Home, *, wait: float = 30.0, full_fsync: bool = False) -> None:
        self.home = home
        try:
            self.identity = _file_identity(home.log)
        except FileNotFoundError:
            raise MigrationNeeded(f"{home.log} does not exist yet") from None
        self.check_header()
        self.connection, self.read_only = connect_as_able(home.log, wait)
        self._wal = f"{os.path.realpath(home.log) if os.path.islink(home.log) else home.log}-wal"
        try:
            self.revision = self._usable_revision()
            self.run(f"PRAGMA synchronous = {'FULL' if full_fsync else 'NORMAL'}")
            if full_fsync:
                self.run("PRAGMA fullfsync = ON")  # macOS needs this to reach the disk
            self.run(f"PRAGMA journal_size_limit = {_WAL_BYTES}")
            self.origin = self.recording_origin()
        except BaseException:
            self.close()
            raise

    def check_header(self) -> None:
        """Raises DamagedLog if the file is no longer a database. SQLite would go on from its cache, and write to it."""
        if not self._has_header():
            raise DamagedLog(self.home.log, "it is not a database")

    def _has_header(self) -> bool:
        if not hasattr(os, "pread"):
            return True
        if self.identity not in _probes:
            for identity in [known for known, descriptor in _probes.items() if not os.fstat(descriptor).st_nlink]:
                os.close(_probes.pop(identity))
            _probes[self.identity] = os.open(self.home.log, os.O_RDONLY)
        return os.pread(_probes[self.identity], 16, 0) == b"SQLite format 3\0"

    def _usable_revision(self) -> str:
        if not self.run("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"):
            raise DamagedLog(self.home.log, "it holds no ledger")
        revision: str = self.run("SELECT max(version_num) FROM alembic_version")[0][0]
        if revision not in SCHEMA_REVISIONS:
            raise NewerLedger(self.home.log, revision)
        if not _CAN_WAIT.issuperset(SCHEMA_REVISIONS[SCHEMA_REVISIONS.index(revision) + 1 :]):
            raise MigrationNeeded(f"{self.home.log} has the older schema {revision}")
        return revision

    @property
    def is_current(self) -> bool:
        return self.revision == SCHEMA_REVISIONS[-1]

    def has_table(self, name: str) -> bool:
        """A log whose upgrade is waiting lacks the newer tables."""
        return self.is_current or bool(self.run("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def was_replaced(self) -> bool:
        try:
            return _file_identity(self.home.log) != self.identity
        except OSError:
            return True

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self.connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                raise self.condemn(error) from error
            raise

    def condemn(self, cause: object) -> DamagedLog:
        """Marks this very file as damaged, so that nothing more is written into it."""
        if not self.read_only:  # such a connection may hold no lock, and so mistake a change for damage
            with suppress(OSError):
                write_atomically(self.home.path(layout.DAMAGED), f"{self._signature()} {cause}".encode())
        return DamagedLog(self.home.log, cause)

    def _signature(self) -> str:
        status = os.stat(self.home.log)
        return f"{status.st_ino}:{status.st_mtime_ns}"

    def _known_damage(self) -> str:
        if not os.access(marker := self.home.path(layout.DAMAGED), os.F_OK):
            return ""
        with suppress(OSError):
            signature, _, cause = read_bytes(marker).decode().partition(" ")
            return cause if signature == self._signature() else ""
        return ""

    def require_writable(self) -> None:
        """Raises DamagedLog if the file is known to be damaged, or OSError if its disk is full."""
        self.check_header()
        if cause := self._known_damage():
            raise DamagedLog(self.home.log, cause)
        if self.read_only and not is_read_only(self.home.log):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.home.log)

    def after_commit(self) -> None:
        """Schedules a flush to disk within a second, and keeps the write-ahead log small."""
        flush_soon(self._wal)
        with suppress(OSError, sqlite3.OperationalError):  # the commit stands, and the next one tries again
            if os.stat(self._wal).st_size > _WAL_BYTES:
                self.write_back()

    def flush(self) -> None:
        """Waits until all that was committed is on the disk, as it would be anyway within a second."""
        flush(self._wal)

    def set_wait(self, seconds: float) -> None:
        """Sets how long a transaction waits for the write lock."""
        self.run(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")

    def write_back(self) -> None:
        """Moves what it can of the write-ahead log into the file, waiting for nobody."""
        try:
            if not self.was_replaced():
                checkpoint(self.home.log)
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                raise self.condemn(error) from error
            if not is_busy(error):
                raise

    def close(self) -> None:
        if (self.identity in _probes and not self._has_header()) or self._known_damage():
            _left_open.append(self.connection)  # closing would checkpoint into the damaged file
        else:
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _file_identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
