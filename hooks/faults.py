"""Records Hookledger's own faults for `doctor`, and opens a circuit breaker that skips a part that keeps failing."""

import json
import os
import sqlite3
import time
from contextlib import suppress
from typing import NamedTuple

from ..events.store.spool import safe_folders, tidy_refuge, write_somewhere
from ..events.system import flushing, layout
from ..events.system.errors import LedgerError
from ..events.system.files import names_in, remove
from ..events.system.home import Home
from ..events.system.keys import content_key

BREAKER_SECONDS = 60
FAILURES_TO_OPEN = 3
SPELL_SECONDS = 600
_RETELL_SECONDS = 24 * 3600


class Fault(NamedTuple):
    part: str
    message: str
    times: int
    in_a_row: int
    last_at: float
    told_at: float
    first_at: float = 0
    """The time at which this spell of failures began."""


def describe(error: BaseException) -> str:
    cause = getattr(error, "orig", None) or error
    return (str(cause) if isinstance(cause, LedgerError | sqlite3.Error) else f"{type(cause).__name__}: {cause}")[:600]


def record_fault(home: Home, part: str, message: str, *, timeout: bool = False, can_tell: bool = False) -> bool:
    """Records a fault, and returns whether to tell the user. A timeout or three in a row opens the breaker."""
    earlier = _read(home, part) or Fault(part, "", 0, 0, 0, 0)
    now = time.time()
    tell = can_tell and abs(now - earlier.told_at) > _RETELL_SECONDS
    first_at = earlier.first_at if earlier.in_a_row and 0 <= now - earlier.last_at < SPELL_SECONDS else now
    counts = (earlier.times + 1, earlier.in_a_row + 1)
    fault = Fault(part, message, *counts, now, now if tell else earlier.told_at, first_at)
    if not _write(home, layout.FAULTS, f"{part}.json", json.dumps(fault)):
        return False  # the user would otherwise be told again on every call
    if timeout or fault.in_a_row >= FAILURES_TO_OPEN:
        _write(home, layout.BREAKERS, part, str(now))
    return tell


def record_failed_flushes(home: Home) -> None:
    while flushing.failures:
        record_fault(home, "log", f"events could not be flushed to the disk ({describe(flushing.failures.pop())})")


def record_success(home: Home, part: str) -> None:
    fault = _read(home, part)
    if fault and fault.in_a_row:
        for folder in safe_folders(home, layout.FAULTS)[1:]:
            remove(os.path.join(folder, f"{part}.json"))
        _write(home, layout.FAULTS, f"{part}.json", json.dumps(fault._replace(in_a_row=0)))
        close_breaker(home, part)
        tidy_refuge(home)


def is_open(home: Home, part: str) -> bool:
    """True if the part's circuit breaker is open, so that the part should be skipped for now."""
    for folder in safe_folders(home, layout.BREAKERS):
        if not os.access(f"{folder}/{part}", os.F_OK):
            continue
        try:
            with open(os.path.join(folder, part)) as marker:
                if 0 <= time.time() - float(marker.read()) < BREAKER_SECONDS:
                    return True
        except OSError:
            continue
        except ValueError:
            pass
        remove(os.path.join(folder, part))
    return False


def close_breaker(home: Home, part: str) -> None:
    for folder in safe_folders(home, layout.BREAKERS):
        remove(os.path.join(folder, part))


def first_time(home: Home, notice: str) -> bool:
    """True only the first time that it is given this notice, so that the user hears of each once."""
    name = content_key(notice)
    told = any(os.path.exists(os.path.join(folder, name)) for folder in safe_folders(home, layout.TOLD))
    return not told and _write(home, layout.TOLD, name, "")


def list_faults(home: Home) -> list[Fault]:
    names = {name for folder in safe_folders(home, layout.FAULTS) for name in names_in(folder)}
    parts = [name.removesuffix(".json") for name in sorted(names) if name.endswith(".json")]
    return [fault for part in parts if (fault := _read(home, part))]


def clear_faults(home: Home) -> None:
    for kind in (layout.FAULTS, layout.BREAKERS):
        for folder in safe_folders(home, kind):
            for name in names_in(folder):
                remove(os.path.join(folder, name))
    tidy_refuge(home)


def _read(home: Home, part: str) -> Fault | None:
    for folder in reversed(safe_folders(home, layout.FAULTS)):
        if os.access(path := f"{folder}/{part}.json", os.F_OK):
            with suppress(OSError, ValueError, TypeError), open(path) as file:
                return Fault(*json.load(file))
    return None


def _write(home: Home, folder: str, name: str, text: str) -> bool:
    try:
        write_somewhere(home, folder, name, text.encode())
    except OSError:
        return False
    return True
