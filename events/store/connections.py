"""Opens SQLite files, even on a full disk, and writes back their write-ahead logs safely in any SQLite version."""

import os
import sqlite3
from contextlib import closing, suppress

_FIRST_READ = "PRAGMA schema_version"
_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"


def connect(path: str, wait: float, mode: str = "rw") -> sqlite3.Connection:
    """Opens an existing database, and never creates one."""
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    address = f"file:{escaped}?mode={mode}"
    connection = sqlite3.connect(address, timeout=wait, isolation_level=None, check_same_thread=False, uri=True)
    connection.execute("PRAGMA wal_autocheckpoint = 0")  # see `checkpoint`
    connection.execute("PRAGMA checkpoint_fullfsync = ON")  # macOS needs this to reach the disk
    connection.execute("PRAGMA temp_store = MEMORY")  # or else recorded text would spill into the temporary folder
    return connection


def connect_as_able(path: str, wait: float) -> tuple[sqlite3.Connection, bool]:
    """Returns a connection, and whether it can only read, because the file is read-only or its disk is full."""
    read_only = is_read_only(path)
    if (not read_only or os.path.exists(f"{path}-wal")) and (connection := _if_readable(connect(path, wait))):
        return connection, read_only
    return _connect_without_writing(path, wait), True


def _connect_without_writing(path: str, wait: float) -> sqlite3.Connection:
    """Connects so that SQLite keeps the write-ahead log's index in memory, rather than in the -shm file."""
    if not is_read_only(path):
        # Empty files need no room, and with them SQLite still notices a writer that comes later.
        for beside in (f"{path}-wal", f"{path}-shm"):
            with suppress(OSError):
                os.close(os.open(beside, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if connection := _if_readable(connect(path, wait, "ro&readonly_shm=1")):
            return connection
    # Those files cannot be made, so nobody is writing.
    if not os.path.exists(f"{path}-wal") or not os.path.getsize(f"{path}-wal"):
        return connect(path, wait, "ro&immutable=1")
    connection = connect(path, wait, f"ro&vfs={_WITHOUT_LOCKS}")
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def _if_readable(connection: sqlite3.Connection) -> sqlite3.Connection | None:
    """None if SQLite cannot set up the files beside the database. Damage is left for the caller to meet."""
    try:
        connection.execute(_FIRST_READ).fetchall()
    except sqlite3.DatabaseError as error:
        if is_unwritable(error):
            connection.close()
            return None
        if is_busy(error):  # the caller must not wait a second time
            connection.close()
            raise
    return connection


def checkpoint(path: str, mode: str = "PASSIVE", wait: float = 0, *, pause_writers: bool = False) -> bool:
    """Moves what it can of the write-ahead log into the database. False if others kept it from doing as `mode` says.

    Before 3.51.3, SQLite has the "WAL-reset bug": if a writer starts the write-ahead log afresh just as a checkpoint
    begins, the checkpoint marks the new pages as copied, and they are lost. TRUNCATE is no safer than PASSIVE, since
    it goes on without the write lock when it cannot get it.

    So a second connection keeps a transaction open meanwhile. If that reads from the write-ahead log, its lock stops
    any writer from starting the log afresh. If it reads only the database, its lock stops the checkpoint from copying
    or marking anything. The checkpoint that SQLite makes on closing is safe too: it runs only in the last connection,
    under an exclusive lock.
    """
    with closing(connect(path, wait)) as connection, closing(connect(path, wait)) as guard:
        guard.execute("BEGIN IMMEDIATE" if pause_writers else "BEGIN")
        guard.execute(_FIRST_READ).fetchall()
        return not connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()[0]


def is_read_only(path: str) -> bool:
    return not (os.access(os.path.dirname(path) or os.curdir, os.W_OK) and os.access(path, os.W_OK))


def is_damage(error: BaseException | None) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_busy(error: BaseException | None) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def is_unwritable(error: BaseException | None) -> bool:
    """True for the errors that a full disk gives. Which one it is depends on the file that SQLite was writing."""
    codes = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
    return isinstance(error, OSError) or _code(error) in codes


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
