"""The local log: opening it safely and appending to it, with the standard library alone."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

from ..system import layout
from ..system.driver import sqlite3
from ..system.errors import LedgerError
from ..system.files import read_bytes, write_atomically
from ..system.home import Home
from .envelope import BODY_VERSION, Draft, Event, Labels, chain_link, deflated, encode_body, is_plain, seal_body
from .log_reader import COLUMNS, LogReader, listed, placeholders
from .reading import label

SCHEMA_REVISIONS = ("0001", "0002", "0003")
"""Every revision in `migrations/versions`, oldest first."""
_ONLY_ADDING = {"0002", "0003"}
"""A log that lacks only these is read and appended to as it is, so hooks do not wait for its upgrade."""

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


class Log(LogReader):
    """The local SQLite log. Opening never creates or migrates it: `migrations.open_log` does."""

    def __init__(self, home: Home, *, wait: float = 30.0, full_fsync: bool = False) -> None:
        self.home = home
        try:
            self.identity = _file_identity(home.log)
        except FileNotFoundError:
            raise MigrationNeeded(f"{home.log} does not exist yet") from None
        self.check_header()
        self.read_only = _is_read_only(home.log)
        self.connection = connect_to_log(home.log, wait)
        try:
            self.revision = self._usable_revision()
            self.run(f"PRAGMA synchronous = {'FULL' if full_fsync else 'NORMAL'}")
            if full_fsync:
                self.run("PRAGMA fullfsync = ON")  # macOS needs this to reach the disk
            self.run("PRAGMA journal_size_limit = 8388608")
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
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self.connection.in_transaction:
                self.connection.rollback()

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
        position, self.origin = self.last_position(), self.recording_origin()
        sequence, link = self.head(self.origin)
        events = []
        for format, key, recorded_at, body_hash, stored, labels in batch:
            position, sequence = position + 1, sequence + 1
            facts = (self.origin, sequence, recorded_at, format, BODY_VERSION, key, body_hash)
            link = chain_link(link, *facts)
            events.append(Event(position, *facts, link, labels, stored))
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
        self.run("PRAGMA wal_checkpoint(PASSIVE)")

    @contextmanager
    def maintenance(self) -> Iterator[None]:
        """A transaction in which the triggers let labels change and bodies go."""
        with self.transaction():
            self.run("INSERT INTO maintenance VALUES (1)")
            yield
            self.run("DELETE FROM maintenance")

    def close(self) -> None:
        if (self.identity in _probes and not self._has_header()) or self._known_damage():
            _left_open.append(self.connection)  # closing would checkpoint into the damaged file
        else:
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(path: str, wait: float, mode: str = "rw") -> sqlite3.Connection:
    """Opens an existing database, and never creates one."""
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    address = f"file:{escaped}?mode={mode}"
    return sqlite3.connect(address, timeout=wait, isolation_level=None, check_same_thread=False, uri=True)


def connect_to_log(path: str, wait: float) -> sqlite3.Connection:
    # Reading a write-ahead log takes files beside it. With none, and no right to make them, nobody is writing.
    frozen = _is_read_only(path) and not os.path.exists(f"{path}-wal")
    return connect(path, wait, "ro&immutable=1" if frozen else "rw")


def _is_read_only(path: str) -> bool:
    return not (os.access(os.path.dirname(path) or os.curdir, os.W_OK) and os.access(path, os.W_OK))


def is_damage(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _file_identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
