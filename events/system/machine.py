"""Whose ledger this is, and how to tell it from a copy in another place."""

import getpass
import os
import platform
from contextlib import suppress

from .errors import FileError
from .files import read_bytes
from .home import Home
from .keys import content_key


def place_id(home: Home) -> str:
    machine = ""
    with suppress(OSError, FileError):
        machine = read_bytes("/etc/machine-id").hex()
    return content_key(platform.node(), machine, os.path.realpath(home.folder))


def new_origin() -> tuple[str, str, str]:
    """A ledger's name, with its user and machine."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "unknown"
    return os.urandom(8).hex(), user, platform.node()
