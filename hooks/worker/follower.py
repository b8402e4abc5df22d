"""Keeps a child process that folds views and does other maintenance when nudged, outside the parent's GIL."""

import os
import subprocess
from contextlib import suppress

from ...events.system.home import Home
from ..processes import command_for


class Follower:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._child: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._child is None or self._child.poll() is not None:
            command, nothing = command_for("upkeep", self._home, "follow"), subprocess.DEVNULL
            self._child = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=nothing, stderr=nothing)

    def nudge(self) -> None:
        self.start()
        if self._child and self._child.stdin:
            os.set_blocking(self._child.stdin.fileno(), False)
            with suppress(OSError):
                os.write(self._child.stdin.fileno(), b".")

    def stop(self, patience: float = 1) -> None:
        if self._child and self._child.stdin:
            self._child.stdin.close()
            try:
                self._child.wait(patience)
            except subprocess.TimeoutExpired:
                self._child.kill()  # its work commits in batches, and resumes from there
                self._child.wait()
