"""Identifies where a ledger lives, so that a copy can be told from it, and names a new origin (its chain of events)."""

import getpass
import os
import platform
from contextlib import suppress

from .errors import FileError
from .files import read_bytes
from .home import Home
from .keys import content_key


def place_id(home: Home) -> str:
    """Returns a key that changes when the ledger is moved or copied to another folder or machine."""
    machine = ""
    with suppress(OSError, FileError):
        machine = read_bytes("/etc/machine-id").hex()
    return content_key(platform.node(), machine, os.path.realpath(home.folder))


def new_origin() -> tuple[str, str, str]:
    """Returns a random name for a new origin, with the user's and the machine's names."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "unknown"
    return os.urandom(8).hex(), user, platform.node()
