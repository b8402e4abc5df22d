"""Redacted events that wait in files until the log can take them."""

import json
import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from ..system import layout
from ..system.files import names_in, remove, write_atomically
from ..system.home import Home
from ..system.keys import new_key, sha256
from ..system.text import encode_json
from .envelope import Draft
from .log import Log


def refuge(home: Home) -> Home:
    """A private temporary folder, for when the ledger's own cannot be written."""
    return _refuge_of(home.folder)


@lru_cache(16)
def _refuge_of(folder: str) -> Home:
    name = f"hookledger-{_user()}-{sha256(os.fsencode(folder)).hexdigest()[:12]}"
    # Not $TMPDIR: a hook and a later command must agree on the place.
    return Home(os.path.join("/tmp" if os.name == "posix" else os.environ.get("TEMP", "."), name))


def safe_folders(home: Home, name: str) -> list[str]:
    """The subfolder `name` in the ledger and, if there is one, in its refuge."""
    spare = refuge(home)
    return [home.path(name), *([spare.path(name)] if _is_private(spare.folder) else [])]


def write_somewhere(home: Home, folder: str, name: str, data: bytes, *, sync: bool = False) -> None:
    try:
        write_atomically(os.path.join(home.make(folder), name), data, sync=sync)
    except OSError:
        spare = refuge(home)
        spare.make()
        if not _is_private(spare.folder):
            raise
        write_atomically(os.path.join(spare.make(folder), name), data, sync=sync)


def spool(home: Home, drafts: Sequence[Draft], *, sync: bool = False) -> None:
    """Keep one delivery and the events it caused."""
    late = [draft._replace(context={**draft.context, "spooled": True}) for draft in drafts]
    name = f"{drafts[0].recorded_at:020d}-{new_key()}.json"
    write_somewhere(home, layout.SPOOL, name, encode_json(late).encode(), sync=sync)


def spooled(home: Home, suffix: str = ".json") -> list[str]:
    paths = [
        os.path.join(folder, name)
        for folder in safe_folders(home, layout.SPOOL)
        for name in names_in(folder)
        if name.endswith(suffix)
    ]
    return sorted(paths, key=os.path.basename)


def drain(log: Log, most: int | None = None, seconds: float = float("inf")) -> int:
    """Move spooled events into the log, oldest first. Safe beside another drain: keys land once."""
    paths = spooled(log.home)[:most]
    if not paths:
        return 0
    deadline, count = time.monotonic() + seconds, 0
    for path in paths:
        count += 1
        try:
            with open(path, "rb") as file:
                log.append(*(Draft(*fields) for fields in json.load(file)))
            remove(path)
        except FileNotFoundError:
            pass
        except (ValueError, TypeError, LookupError, AttributeError, PermissionError, IsADirectoryError):
            # The fault is this file's, and it must not keep every later event out of the log.
            with suppress(FileNotFoundError):
                os.replace(path, f"{path}.broken")
        if time.monotonic() >= deadline:
            break
    tidy_refuge(log.home)
    return count


def tidy_refuge(home: Home) -> None:
    """Remove it once it is empty."""
    spare = refuge(home)
    for folder in [*map(spare.path, names_in(spare.folder)), spare.folder] if _is_private(spare.folder) else ():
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
