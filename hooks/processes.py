"""Starts Hookledger's background processes, detached so that the host never waits for one of them to end."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from ..events.system import flushing
from ..events.system.files import FileLock
from ..events.system.home import Home

HOOKS_FOLDER = os.path.dirname(os.path.abspath(__file__))
_started: list[int] = []


def command_for(role: str, home: Home, *arguments: str) -> list[str]:
    return [sys.executable, "-IS", os.path.join(HOOKS_FOLDER, "launch.py"), role, home.folder, *arguments]


def start_detached(role: str, home: Home, *arguments: str) -> None:
    command = command_for(role, home, *arguments)
    if sys.platform == "win32":
        import subprocess

        # Without any console, a virtual environment's launcher would open a window for the real Python.
        nothing, detached = subprocess.DEVNULL, subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, creationflags=detached)
    else:
        silence = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in (0, 1, 2)]
        reap()
        _started.append(os.posix_spawn(command[0], command, os.environ, file_actions=silence))


def hand_over_flushing(home: Home) -> bool:
    """Leaves what is not yet on the disk to a child, so that a hook can end at once. Nothing may be printed afterwards.

    Where it can, it forks, which costs a small part of starting Python. It then returns True in the child.
    """
    if not flushing.waiting:
        return False
    if sys.platform == "win32":
        start_detached("flush", home, *dict.fromkeys(flushing.waiting))
        return False
    # The host waits for its pipes to close, so the child must never hold them.
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
    if os.fork():
        return False
    leave_the_host()
    return True


def leave_the_host() -> None:
    """Lets go of the host's session, folder and file descriptors. Every background process calls this first."""
    if sys.platform != "win32":
        if os.getsid(0) != os.getpid() and os.getpgrp() != os.getpid():
            os.setsid()
        os.closerange(3, 1024)
    os.chdir(os.path.abspath(os.sep))
    os.umask(0o077)


def reap() -> None:
    """Collects the children that have ended, so that a long-lived parent leaves no zombies."""
    for pid in _started[:]:
        try:
            ended = os.waitpid(pid, os.WNOHANG)[0]
        except ChildProcessError:
            ended = pid
        if ended:
            _started.remove(pid)


def start_unless_running(role: str, home: Home) -> None:
    """Starts a process in this role, unless one is running and so holds the ledger's `ROLE.lock`."""
    if not FileLock(home.path(f"{role}.lock")).held_elsewhere():
        start_detached(role, home)


def create_ledger(home: Home) -> None:
    """Creates the log in another process and waits for it, so that the hook itself need not load Alembic."""
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):
        home.make()
        nothing = subprocess.DEVNULL
        subprocess.run(command_for("upkeep", home, "create"), stdin=nothing, stdout=nothing, stderr=nothing, timeout=5)


def wait_until(condition: Callable[[], object], seconds: float, pause: float = 0.05) -> bool:
    """Waits for something that another process does. Returns False if the time runs out first."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True
