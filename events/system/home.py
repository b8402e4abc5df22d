"""Finds the ledger's folder, and gives the paths of the files in it."""

import os
import sys
from collections.abc import Mapping

from . import layout


class Home:
    """The private folder of one ledger."""

    def __init__(self, folder: "str | os.PathLike[str]") -> None:
        self.folder = os.path.abspath(folder)
        self.log = self.path(layout.LOG)
        self.views = self.path(layout.VIEWS)
        self.config = self.path(layout.CONFIG)
        self.erasing = self.path(layout.ERASING)
        """This file exists from the start of an erasure until it has reached every file."""

    def path(self, *parts: str) -> str:
        return os.sep.join((self.folder, *parts))

    def make(self, *parts: str) -> str:
        """Returns the path of a private subfolder, which is created if need be."""
        path = self.path(*parts)
        if not os.path.isdir(path):
            for depth in range(len(parts) + 1):
                os.makedirs(self.path(*parts[:depth]), 0o700, exist_ok=True)
        return path


def find_home(environment: Mapping[str, str] = os.environ) -> Home:
    """Returns the ledger at `$HOOKLEDGER_HOME`, or in the user's data folder. `hooks/relay.sh` has the same rule."""
    if chosen := environment.get("HOOKLEDGER_HOME"):
        return Home(os.path.expanduser(chosen))
    data = environment.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_DATA_HOME")
    user = environment.get("HOME") or os.path.expanduser("~")
    return Home(os.path.join(data or os.path.join(user, ".local", "share"), "hookledger"))
