"""The loop that every background process runs: take the role's lock, work while there is need, and let go."""

import os
from collections.abc import Callable

from ...events.store.log import Log
from ...events.store.log_file import MigrationNeeded
from ...events.system.files import FileLock
from ...events.system.home import Home
from .. import faults


def run_while_needed(
    home: Home,
    lock: FileLock,
    is_needed: Callable[[Log], object],
    work: Callable[[Log], None],
    on_fault: Callable[[str], object],
    opener: Callable[[Home], Log] = Log,
) -> None:
    """Works under the lock for as long as there is need, or until a fault.

    Nobody starts a second process while this one holds the lock, so the need is looked at again after letting go.
    """
    try:
        while os.path.isdir(home.folder):
            with opener(home) as log:
                if not is_needed(log) or not lock.acquire_unless_owned():
                    return
                try:
                    work(log)
                finally:
                    lock.release()
    except Exception as error:
        if os.path.isdir(home.folder) and not isinstance(error, MigrationNeeded):  # or else the ledger was removed
            on_fault(faults.describe(error))
