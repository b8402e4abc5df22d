"""The local log: opening it safely and appending to it, with the standard library alone."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

from ..own import LogCutShort
from ..sources.reader import OWN
from ..system import layout
from ..system.clock import now
from ..system.driver import sqlite3
from ..system.errors import LedgerError
from ..system.files import flush, read_bytes, write_atomically
from ..system.flushing import flush_soon
from ..system.home import Home
from ..system.keys import new_key
from .connections import checkpoint, connect_as_able, is_busy, is_damage, is_read_only
from .envelope import BODY_VERSION, Draft, Event, Labels, chain_link, deflated, encode_body, is_plain, seal_body
from .high_water import Mark, loss_since, raise_mark, read_mark
from .log_reader import COLUMNS, LogReader, listed, placeholders
from .reading import label

SCHEMA_REVISIONS = ("0001", "0002", "0003")
"""Every revision in `migrations/versions`, oldest first."""
_ONLY_ADDING = {"0002", "0003"}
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


class Sealed(NamedTuple):
    """A draft with the slow work done, so that the write lock is held briefly."""

    format: str
    key: str
    recorded_at: int
    body_hash: bytes
    stored: bytes
    labels: Labels


def seal(draft: Draft, labels: Labels | None = None) -> Sealed:
    body_hash, stored = seal_body(encode_body(draft.payload, draft.context))
    labels = labels or label(draft.format, draft.payload, draft.context, draft.recorded_at)
    return Sealed(draft.format, draft.key, draft.recorded_at, body_hash, stored, labels)


def chained(log: LogReader, origin: str, batch: Iterable[Sealed]) -> list[Event]:
    """Returns the batch as the next events of that origin, with their positions and chain hashes."""
    position, (sequence, link) = log.last_position(), log.head(origin)
    events = []
    for format, key, recorded_at, body_hash, stored, labels in batch:
        position, sequence = position + 1, sequence + 1
        facts = (origin, sequence, recorded_at, format, BODY_VERSION, key, body_hash)
        link = chain_link(link, *facts)
        events.append(Event(position, *facts, link, labels, stored))
    return events


class Log(LogReader):
    """The local SQLite log. Opening never creates or migrates it: `migrations.open_log` does."""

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
        """SQLite would go on from its cache and write-ahead log, and write over a file that is no longer a database."""
        if not self._has_header():
            raise DamagedLog(self.home.log, "it is not a database")

    def _has_header(self) -> bool:
        if not hasattr(os, "pread"):
            return True
        if self.identity not in _probes:
            for identity in [one for one, descriptor in _probes.items() if not os.fstat(descriptor).st_nlink]:
                os.close(_probes.pop(identity))
            _probes[self.identity] = os.open(self.home.log, os.O_RDONLY)
        return os.pread(_probes[self.identity], 16, 0) == b"SQLite format 3\0"

    def _usable_revision(self) -> str:
        if not self.run("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"):
            raise DamagedLog(self.home.log, "it holds no ledger")
        revision: str = self.run("SELECT max(version_num) FROM alembic_version")[0][0]
        if revision not in SCHEMA_REVISIONS:
            raise NewerLedger(self.home.log, revision)
        if not _ONLY_ADDING.issuperset(SCHEMA_REVISIONS[SCHEMA_REVISIONS.index(revision) + 1 :]):
            raise MigrationNeeded(f"{self.home.log} has the older schema {revision}")
        return revision

    @property
    def is_current(self) -> bool:
        return self.revision == SCHEMA_REVISIONS[-1]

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

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self.check_header()
        if cause := self._known_damage():
            raise DamagedLog(self.home.log, cause)
        if self.read_only and not is_read_only(self.home.log):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.home.log)
        self.run("BEGIN IMMEDIATE")
        origin = self.origin
        try:
            if self.was_replaced():
                raise MigrationNeeded(f"{self.home.log} was replaced meanwhile, so run the command again")
            mark, loss = self._against_mark()
            if loss:
                self._record_loss(loss)
            yield
            self.run("COMMIT")
        finally:
            if self.connection.in_transaction:
                self.connection.rollback()
                self.origin = origin
        flush_soon(self._wal)
        self._raise_mark(mark)
        with suppress(OSError, sqlite3.OperationalError):  # the commit stands, and the next one tries again
            if os.stat(self._wal).st_size > _WAL_BYTES:
                self.write_back()

    def flush(self) -> None:
        """Waits until all that was committed is on the disk, as it would be anyway within a second."""
        flush(self._wal)

    def unrecorded_loss(self) -> LogCutShort | None:
        """What the log lacks of its high-water mark. The next transaction records that before anything else."""
        return self._against_mark()[1]

    def check_end(self) -> None:
        """Records a loss now, if there is one, and brings the high-water mark up to date."""
        mark, loss = self._against_mark()
        if loss:
            with self.transaction():
                self.origin = self.recording_origin()
        else:
            self._raise_mark(mark)

    def _has_mark(self) -> bool:
        """The mark in a folder speaks only of the file that is now that folder's log."""
        return self.home.log == self.home.path(layout.LOG) and not self.was_replaced()

    def _against_mark(self) -> tuple[Mark | None, LogCutShort | None]:
        loss = loss_since(self.home, self, mark := read_mark(self.home))
        return mark, loss if loss and self._has_mark() else None

    def _raise_mark(self, mark: Mark | None) -> None:
        with suppress(OSError, sqlite3.OperationalError):  # a mark that lags raises no false alarm
            if self._has_mark() and not self.connection.in_transaction:
                raise_mark(self.home, self, mark)

    def _record_loss(self, loss: LogCutShort) -> None:
        """Under a new origin, since the lost sequence numbers may have been signed, pushed or exported."""
        user, machine = self.people()[self.recording_origin()]
        self.run("UPDATE origins SET is_local = 0")
        self.run("INSERT INTO origins VALUES (?, ?, ?, 1)", [os.urandom(8).hex(), user, machine])
        self.chain([seal(Draft(OWN, new_key(), now(), loss.payload(), {}))])

    def append(self, first: Draft, *effects: Draft, labels: Labels | None = None) -> tuple[Event, bool]:
        """Store a delivery once, with the events it caused. Returns it as stored, and whether it was new."""
        sealed = seal(first, labels)
        with self.transaction():
            if earlier := self.with_key(first.key, *first.twins):
                return earlier, False
            (event,) = self.chain([sealed])
            if effects:
                self.append_new([seal(one._replace(context={**one.context, "cause": event.ref})) for one in effects])
        return event, True

    def append_new(self, batch: Sequence[Sealed]) -> list[Event]:
        """Store, in one transaction, those whose keys are new."""
        with self.transaction():
            known = self.known_keys([sealed.key for sealed in batch])
            fresh: dict[str, Sealed] = {}
            for sealed in batch:
                if sealed.key not in known:
                    fresh.setdefault(sealed.key, sealed)
            return self.chain(fresh.values())

    def chain(self, batch: Iterable[Sealed]) -> list[Event]:
        """Store them whatever their keys. Call inside a transaction."""
        self.origin = self.recording_origin()
        events = chained(self, self.origin, batch)
        self.insert(events)
        return events

    def insert(self, events: Sequence[Event]) -> None:
        """Store events that already have their position and link. Call inside a transaction."""
        self.connection.executemany(
            f"INSERT INTO events ({COLUMNS}) VALUES ({placeholders(range(14))})",
            [(*event[:9], *event.labels) for event in events],
        )
        self.insert_bodies({event.position: event.stored for event in events if event.stored is not None})

    def insert_bodies(self, bodies: Mapping[int, bytes]) -> None:
        """By position. Those that come plain go into blocks."""
        places = {}
        if plain := {position: body for position, body in bodies.items() if is_plain(body) and self.is_current}:
            from .blocks import write_blocks  # no hook writes a block

            places = write_blocks(self, plain)
        self.connection.executemany(
            "INSERT INTO bodies (position, data) VALUES (?, ?)",
            [(position, places.get(position) or deflated(body)) for position, body in bodies.items()],
        )

    def _unpack(self, places: list[int]) -> Mapping[int, bytes | None]:
        if not places:
            return {}
        from .blocks import read_blocks  # nor does one read a block

        return read_blocks(self, places)

    def places_in_blocks(self, positions: Sequence[int]) -> dict[int, int]:
        """Of those bodies that are packed, by position."""
        sql = f"SELECT position, data FROM bodies WHERE position IN ({listed(positions)}) AND typeof(data) = 'integer'"
        return dict(self.run(sql))

    def add_origin(self, origin: str, user: str | None, machine: str | None) -> None:
        """Another ledger, whose events are imported."""
        self.run("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, 0)", [origin, user, machine])

    def set_wait(self, seconds: float) -> None:
        """For the write lock."""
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

    @contextmanager
    def maintenance(self) -> Iterator[None]:
        """A transaction in which the triggers let labels change and bodies go. It is on the disk once it ends."""
        with self.transaction():
            self.run("INSERT INTO maintenance VALUES (1)")
            yield
            self.run("DELETE FROM maintenance")
        if not self.connection.in_transaction:
            self.flush()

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
