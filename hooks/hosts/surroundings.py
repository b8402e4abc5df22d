"""Looks up what a payload does not say, in the host's files and its process. A failed lookup gives an empty answer."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ...events.sources.fields import table
from ...events.system.errors import FileError
from ...events.system.files import read_bytes
from ...events.system.text import Json, comments_blanked

_TAIL_BYTES = 1 << 18


def read_settings_file(path: str) -> Json:
    try:
        return table(json.loads(comments_blanked(read_bytes(path).decode("utf-8-sig", "replace"))))
    except (OSError, ValueError, RecursionError, FileError):
        return {}


def runs_hookledger(settings: Json) -> bool:
    return "hookledger" in str(settings.get("hooks"))


def first_record(path: str) -> Json:
    with suppress(OSError, ValueError, RecursionError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return table(json.loads(file.readline(1 << 22)))
    return {}


def last_records(path: str, holding: str) -> Iterator[Json]:
    """Yields the records near the end of a JSON Lines file that hold this text, the newest first."""
    if not holding or not os.path.isfile(path):
        return
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
        for line in reversed(file.read(_TAIL_BYTES).splitlines()):
            with suppress(ValueError, RecursionError):
                if holding.encode() in line:
                    yield table(json.loads(line))


def host_pid(environment: Mapping[str, str]) -> int | None:
    pid = environment.get("HOOKLEDGER_HOST_PID", "")
    return int(pid) if pid.isdecimal() else None


def is_at_a_terminal(pid: int | None) -> bool:
    """True if both the input and the output of the process are a terminal. Without /proc it is False."""
    with suppress(OSError):
        return all(os.readlink(f"/proc/{pid}/fd/{number}").startswith(("/dev/pts/", "/dev/tty")) for number in (0, 1))
    return False


def arguments_of(pid: object) -> list[str]:
    """Returns a process's arguments. Without /proc they come from `ps`, and are split at every space."""
    if not isinstance(pid, int) or os.name != "posix":
        return []
    if os.path.isdir("/proc/self"):
        with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
            return os.fsdecode(file.read()).split("\0")
        return []
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):
        return os.fsdecode(subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(pid)], timeout=0.5)).split()
    return []
