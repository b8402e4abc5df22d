"""Queues events in files (the spool) while the log is busy or unwritable, and later moves them into the log.

If the ledger's folder cannot be written either, the files go to a refuge: a private folder under /var/tmp or /tmp.
"""

import json
import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256

from ..system import layout
from ..system.files import names_in, remove, write_atomically
from ..system.flushing import flush_soon
from ..system.home import Home
from ..system.keys import new_key
from ..system.text import encode_json
from .envelope import Draft
from .log import Log


@lru_cache(16)
def refuges_of(folder: str) -> list[Home]:
    """Returns private folders for when the ledger's cannot be written. /tmp is last, since restarts empty it."""
    name = f"hookledger-{_user()}-{sha256(os.fsencode(folder)).hexdigest()[:12]}"
    # Not $TMPDIR: a hook and a later command must agree on the place.
    places = ("/var/tmp", "/tmp") if os.name == "posix" else (os.environ.get("TEMP", "."),)
    return [Home(os.path.join(place, name)) for place in places]


def _refuges_in_use(home: Home) -> list[Home]:
    return [spare for spare in refuges_of(home.folder) if _is_private(spare.folder)]


def safe_folders(home: Home, name: str) -> list[str]:
    """Returns the subfolder `name` of the ledger, and of each refuge that is in use."""
    return [place.path(name) for place in (home, *_refuges_in_use(home))]


def write_somewhere(home: Home, folder: str, name: str, data: bytes, *, sync: bool = False) -> Home:
    """Writes the file in the ledger, or failing that in a refuge, and returns which."""
    try:
        write_atomically(os.path.join(home.make(folder), name), data, sync=sync)
    except OSError:
        for spare in refuges_of(home.folder):
            with suppress(OSError):
                if _is_private(spare.make()):
                    write_atomically(os.path.join(spare.make(folder), name), data, sync=sync)
                    return spare
        raise
    return home


def spool(home: Home, drafts: Sequence[Draft], *, sync: bool = False) -> None:
    """Keeps one delivery, with the events that it caused, in a file."""
    late = [draft._replace(context={**draft.context, "spooled": True}) for draft in drafts]
    name = f"{drafts[0].recorded_at:020d}-{new_key()}.json"
    place = write_somewhere(home, layout.SPOOL, name, encode_json(late).encode(), sync=sync)
    # Each of the folders above the file may be new as well.
    flush_soon(place.path(layout.SPOOL, name), place.path(layout.SPOOL), place.folder, os.path.dirname(place.folder))


def spooled(home: Home, suffix: str = ".json") -> list[str]:
    paths = [
        os.path.join(folder, name)
        for folder in safe_folders(home, layout.SPOOL)
        for name in names_in(folder)
        if name.endswith(suffix)
    ]
    return sorted(paths, key=os.path.basename)


def drain(log: Log, most: int | None = None, seconds: float = float("inf")) -> int:
    """Moves spooled events into the log, oldest first. Two may run at once, since each key is stored once."""
    paths = spooled(log.home)[:most]
    if not paths:
        return 0
    deadline, count, stored = time.monotonic() + seconds, 0, []
    try:
        for path in paths:
            count += 1
            if _store(log, path):
                stored.append(path)
            if time.monotonic() >= deadline:
                break
    finally:
        if stored:
            log.flush()  # until then, the spooled file is the only copy that would survive a power cut
        for path in stored:
            remove(path)
    tidy_refuge(log.home)
    return count


def _store(log: Log, path: str) -> bool:
    try:
        with open(path, "rb") as file:
            log.append(*(Draft(*fields) for fields in json.load(file)))
    except FileNotFoundError:
        return False
    except (ValueError, TypeError, LookupError, AttributeError, PermissionError, IsADirectoryError):
        # The fault is this file's, and it must not keep every later event out of the log.
        with suppress(FileNotFoundError):
            os.replace(path, f"{path}.broken")
        return False
    return True


def tidy_refuge(home: Home) -> None:
    """Removes each refuge that has become empty."""
    for spare in _refuges_in_use(home):
        for folder in (*map(spare.path, names_in(spare.folder)), spare.folder):
            with suppress(OSError):
                os.rmdir(folder)


def _user() -> int:
    return os.getuid() if hasattr(os, "getuid") else 0


def _is_private(folder: str) -> bool:
    if not os.access(folder, os.F_OK):  # the usual case, without the cost of an exception
        return False
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    private = status.st_uid == _user() and not status.st_mode & 0o077
    return stat.S_ISDIR(status.st_mode) and (private or os.name != "posix")
