"""Reads and tidies the slots through which `relay.sh` passes hooks to the worker, in the ledger's `run` folder.

A slot is a FIFO for the reply, and a hook claims it by creating a request file of the same name: its delivery key.
A request is the hook's environment as NUL-terminated NAME=VALUE entries, an empty entry, the payload,
and once the host has closed stdin: NUL, the key, a space, the copy's exit status and a newline.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from ...events.sources.parsing import MAX_PAYLOAD_BYTES, is_whole_object
from ...events.system import layout
from ...events.system.files import FileLock, names_in, remove
from ...events.system.home import Home
from ..hosts.host import KEPT_WITHOUT_MEMORY, Delivery, cut_short

ABANDONED_SECONDS = 15


def slot_path(home: Home, key: str, suffix: str) -> str:
    return os.path.join(home.folder, layout.RUN, f"{key}.{suffix}")


def read_slot(descriptor: int, key: str) -> tuple[Delivery, bool]:
    """Returns what has arrived in a request file so far, and whether the payload is complete."""
    with suppress(MemoryError):
        return _read_slot(descriptor, key, MAX_PAYLOAD_BYTES + (1 << 20))
    return cut_short(_read_slot(descriptor, key, KEPT_WITHOUT_MEMORY)[0]), True


def _read_slot(descriptor: int, key: str, most: int) -> tuple[Delivery, bool]:
    status = os.fstat(descriptor)
    data = os.pread(descriptor, min(status.st_size, most), 0)
    header, _, data = data.partition(b"\0\0")
    pairs = (os.fsdecode(entry).partition("=") for entry in header.split(b"\0"))
    environment = {name: value for name, _, value in pairs if value}
    mark = f"\0{key} ".encode()
    ending = os.pread(descriptor, 100, max(0, status.st_size - 100))
    ended = mark in ending and ending.endswith(b"\n")
    problem = ""
    if ended:
        data = data[:cut] if (cut := data.rfind(mark, -100)) >= 0 else data
        problem = "" if ending.endswith(b" 0\n") else "its payload could not be copied; the disk may be full"
    delivery = Delivery(data, key, status.st_mtime_ns // 1000, environment, problem)
    return delivery, ended or len(data) > MAX_PAYLOAD_BYTES or is_whole_object(data)


def has_room(home: Home) -> bool:
    """True if the disk has room for the largest payload. A partial copy would hide part of a command from the gate."""
    try:
        disk = os.statvfs(home.folder)
    except OSError:
        return False
    return (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize > MAX_PAYLOAD_BYTES


def withdraw_slot(home: Home, key: str) -> bool:
    """Claims a slot so that no hook can, and removes it. Returns False if a hook has already claimed it."""
    try:
        os.close(os.open(slot_path(home, key, "request"), os.O_CREAT | os.O_EXCL, 0o600))
    except OSError:
        return False
    release_slot(home, key)
    return True


def release_slot(home: Home, key: str) -> None:
    # The FIFO goes first, or another relay could claim the slot again.
    remove(slot_path(home, key, "fifo"))
    remove(slot_path(home, key, "request"))


def _channels(home: Home) -> list[str]:
    """Returns the files that a worker made so that hooks can reach it. Requests and replies belong to the hooks."""
    names = names_in(home.path(layout.RUN))
    return [home.path(layout.RUN, name) for name in names if not name.endswith((".request", ".reply"))]


def remove_channels(home: Home) -> None:
    """Removes a worker's FIFOs and pid file. The caller must hold the worker's lock, shared or not."""
    for path in _channels(home):
        remove(path)


def tidy_after_dead_worker(home: Home) -> None:
    """Removes the FIFOs that a killed worker left behind, since no new worker may come to replace them."""
    lock = FileLock(home.path(layout.WORKER_LOCK))
    if _channels(home) and lock.acquire(wait=False, shared=True):
        try:
            remove_channels(home)
        finally:
            lock.release()


def abandoned_requests(home: Home, age: float) -> Iterator[Delivery]:
    """Yields the payloads whose hook and worker both died. Each is removed once the caller has dealt with it."""
    for name in names_in(home.path(layout.RUN)):
        key, _, suffix = name.partition(".")
        if suffix not in ("request", "reply"):
            continue
        try:
            with open(home.path(layout.RUN, name), "rb") as file:
                if abs(time.time() - os.fstat(file.fileno()).st_mtime) < age:
                    continue
                delivery = read_slot(file.fileno(), key)[0]
        except FileNotFoundError:
            continue
        if suffix == "request":
            yield delivery._replace(abandoned=True)
            release_slot(home, key)
        remove(slot_path(home, key, "reply"))
