"""Where a ledger keeps its files."""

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
        """Exists from the start of an erasure until it has reached every file."""

    def path(self, *parts: str) -> str:
        return os.sep.join((self.folder, *parts))

    def make(self, *parts: str) -> str:
        """The path of a private subfolder, created if need be."""
        path = self.path(*parts)
        if not os.path.isdir(path):
            for depth in range(len(parts) + 1):
                os.makedirs(self.path(*parts[:depth]), 0o700, exist_ok=True)
        return path


def find_home(environment: Mapping[str, str] = os.environ) -> Home:
    """`$HOOKLEDGER_HOME`, or the user's data folder. `hooks/relay.sh` follows the same rule."""
    if chosen := environment.get("HOOKLEDGER_HOME"):
        return Home(os.path.expanduser(chosen))
    data = environment.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_DATA_HOME")
    user = environment.get("HOME") or os.path.expanduser("~")
    return Home(os.path.join(data or os.path.join(user, ".local", "share"), "hookledger"))
