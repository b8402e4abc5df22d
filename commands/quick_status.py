"""Runs `status --quick`, which checks that the log opens and can be written, without loading Typer."""

import os
import sqlite3
import sys

from ..events.store.log import Log
from ..events.store.log_file import MigrationNeeded
from ..events.system.errors import LedgerError
from ..events.system.home import Home, find_home


def run(arguments: list[str]) -> int | None:
    return None if arguments else report(find_home())


def report(home: Home) -> int:
    problem = ledger_problem(home)
    print(f"hookledger: {problem}" if problem else "ok", file=sys.stderr if problem else sys.stdout)
    return 1 if problem else 0


def ledger_problem(home: Home) -> str:
    if not os.path.exists(home.log):
        return f"There is no ledger in {home.folder}. Run `hookledger init`."
    if not os.access(home.log, os.W_OK) or not os.access(home.folder, os.W_OK):
        return f"The ledger in {home.folder} cannot be written. Check its permissions."
    try:
        with Log(home, wait=1) as log:
            log.last_position()
            if log.read_only:
                return f"The ledger in {home.folder} cannot be written. Its disk may be full."
    except MigrationNeeded:
        pass  # the next use upgrades it
    except LedgerError as error:
        return str(error)
    except (sqlite3.Error, OSError) as error:
        return f"The ledger in {home.folder} cannot be used: {error}. `hookledger doctor` says what to do."
    return ""
