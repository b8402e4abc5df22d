"""Opens the old logs that `hookledger restore` replaced and kept in `backups/`, so that they too can be searched."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..store.log import Log
from ..store.maintenance import check_file
from ..system import layout
from ..system.errors import LedgerError
from ..system.home import Home
from .ledger_files import files_of


def set_aside_paths(home: Home) -> list[str]:
    """Returns the main file of each such log, and each write-ahead log that has lost its database."""
    paths = files_of(home, layout.ERASE_WITHIN)
    return [path for path in paths if not path.endswith("-shm") and path.removesuffix("-wal") not in {*paths} - {path}]


@contextmanager
def set_aside_logs(home: Home) -> Iterator[list[Log]]:
    """Opens the replaced logs that can be read, oldest first. It checks every page of each, so reuse the list."""
    with ExitStack() as stack:
        logs = []
        for path in set_aside_paths(home):
            # A log keeps marks in its folder. Those of this one must not be taken for the ledger's.
            elsewhere = Home(stack.enter_context(tempfile.TemporaryDirectory()))
            elsewhere.log = path
            with suppress(LedgerError, sqlite3.Error):
                check_file(log := stack.enter_context(Log(elsewhere)))
                logs.append(log)
        yield logs
