"""Runs the worker, a long-lived process that takes hooks from `relay.sh` through FIFOs, and exits when idle."""

import gc
import os
import select
import signal
import sqlite3
import time
from contextlib import suppress

from ...events.facts import Reading
from ...events.store.log_file import DamagedLog
from ...events.system import layout
from ...events.system.files import FileLock, names_in, remove, write_atomically
from ...events.system.flushing import flush_waiting
from ...events.system.home import Home
from .. import faults
from ..advisers.health.watching import prepare_for_next_hook
from ..gate.judging import self_test
from ..handler import Handled, handle
from ..processes import HOOKS_FOLDER, leave_the_host
from ..recorder import Recorder
from ..status.lines import keep_fresh
from ..upkeep_triggers import wants_upkeep
from .follower import Follower
from .slots import has_room, read_slot, release_slot, remove_channels, slot_path, withdraw_slot

IDLE_SECONDS = 600
SLOTS = 40
LARGE_PAYLOAD = 256 << 10
"""A larger payload is handed back to a fresh interpreter, so that it holds up no other hook."""
_SLOW_SENDER_SECONDS = 0.25
_LOCK_WAIT_SECONDS = 0.4
_REPLY_DUE_MICROS = 700_000
"""A reply is due this many microseconds after the payload ends. The relay waits one second from its start."""
_LULL_SECONDS = 0.2
"""Folding in each lull keeps the views level, which is what makes the status line fast."""
_HOOKS_EXIT_SECONDS = 0.001
"""Working ahead waits this long, so that it takes no core from the hook that has just been answered."""
_QUIET_SECONDS = 2.0


def main(folder: str) -> None:
    leave_the_host()
    home = Home(folder)
    if not os.path.isdir(home.folder):
        return
    lock = FileLock(home.path(layout.WORKER_LOCK))
    if not lock.acquire_unless_owned():
        return
    try:
        Worker(home).serve()
    except Exception as error:
        if os.path.isdir(home.folder):
            faults.record_fault(home, "worker", faults.describe(error))
    flush_waiting()


class Worker:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.recorder = Recorder(home, _LOCK_WAIT_SECONDS)
        self.upkeep = Follower(home)
        self.scanners: dict[str, Follower] = {}
        self.generation, self.slots_made = os.urandom(8).hex(), 0
        self.slots: set[str] = set()
        self.waiting: dict[str, float] = {}
        self.status_outdated: dict[str, Reading] = {}
        self.stopping, self.has_unfolded = False, True  # the hook that started it left its event to be folded
        self.code = code_stamp()
        self.lock_file = os.stat(home.path(layout.WORKER_LOCK)).st_ino
        self.had_log = False
        self.busy_at = time.monotonic()

    def serve(self) -> None:
        wake = self._open()
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "stopping", True))
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        alarm, ring = os.pipe()
        os.set_blocking(ring, False)
        signal.set_wakeup_fd(ring)
        checked_at = time.monotonic()
        try:
            while not self.stopping:
                self._listen(wake, [alarm], 0.01 if self.waiting else _LULL_SECONDS if self.has_unfolded else 0.5)
                self._work_ahead(wake)
                if self.has_unfolded and time.monotonic() - self.busy_at >= _LULL_SECONDS:
                    self.has_unfolded = False
                    self.upkeep.nudge()
                if time.monotonic() - checked_at >= 0.5:
                    checked_at = time.monotonic()
                    self._check_periodically()
        finally:
            self._close(wake)

    def _open(self) -> int:
        os.chmod(self.home.make(layout.RUN), 0o700)
        remove_channels(self.home)
        # A relay that was on its way to the last worker may yet create a plain file under the final name.
        os.mkfifo(fresh := self.home.path(layout.RUN, self.generation), 0o600)
        wake = os.open(fresh, os.O_RDWR | os.O_NONBLOCK)
        os.replace(fresh, self.home.path(layout.RUN, "wake"))
        self._refill()
        _warm_up(self.home)
        write_atomically(self.home.path(layout.RUN, "pid"), f"{os.getpid()}\n".encode())
        return wake

    def _refill(self) -> None:
        """Keeps `SLOTS` slots ready for hooks to claim."""
        if not has_room(self.home):  # hooks then get their payloads through a pipe, without the worker
            self._withdraw_slots()
            return
        while len(self.slots) < SLOTS and not self.stopping:
            self.slots_made += 1
            key = f"{self.generation}-{self.slots_made:010d}"
            try:
                os.mkfifo(slot_path(self.home, key, "fifo"), 0o600)
            except OSError:
                return  # hooks run without the worker until there is room again
            self.slots.add(key)

    def _withdraw_slots(self) -> None:
        self.slots = {key for key in self.slots if not withdraw_slot(self.home, key)}

    def _listen(self, wake: int, others: list[int], seconds: float) -> None:
        if wake in select.select([wake, *others], [], [], seconds)[0]:
            with suppress(BlockingIOError):
                for key in os.read(wake, 1 << 16).decode("ascii", "replace").split():
                    if key in self.slots:
                        self.waiting.setdefault(key, time.monotonic())
        for key, since in list(self.waiting.items()):
            self._answer(key, time.monotonic() - since)

    def _answer(self, key: str, waited: float) -> None:
        try:
            with open(slot_path(self.home, key, "request"), "rb", 0) as file:
                large = os.fstat(file.fileno()).st_size > LARGE_PAYLOAD
                delivery, complete = (None, False) if large else read_slot(file.fileno(), key)
        except FileNotFoundError:  # its hook gave up on us, and has dealt with it
            self._forget(key)
            return
        handled = None
        if delivery and complete:
            handled = handle(delivery._replace(answer_by=delivery.received_at + _REPLY_DUE_MICROS), self.recorder)
        if handled is not None and not handled.too_late:
            self._reply(key, self._line_for(key, handled.reply))
            os.sched_yield()  # The hook was probably woken on this very core, and the tidying can wait.
            release_slot(self.home, key)
            self._forget(key)
            self._follow_up(handled)
        elif complete or large or waited > _SLOW_SENDER_SECONDS:
            self._reply(key, b"direct\n")
            self._forget(key)

    def _line_for(self, key: str, reply: str) -> bytes:
        """Returns the line for the relay: `=REPLY`, `file` if the reply is in a file, or `direct` to start Python."""
        line = f"={reply}\n".encode("utf-8", "replace")
        if len(line) <= select.PIPE_BUF and "\n" not in reply:
            return line
        try:
            write_atomically(slot_path(self.home, key, "reply"), line[1:])
        except OSError:
            return b"direct\n"
        return b"file\n"

    def _reply(self, key: str, line: bytes) -> None:
        path = slot_path(self.home, key, "fifo")
        with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as fifo:
            fifo.write(line)  # it fails if the hook is gone

    def _forget(self, key: str) -> None:
        remove(slot_path(self.home, key, "fifo"))
        self.slots.discard(key)
        del self.waiting[key]
        self.busy_at = time.monotonic()
        self._refill()

    def _follow_up(self, handled: Handled) -> None:
        for root in handled.to_scan:
            self.scanners.setdefault(root, Follower(self.home, "scan", root)).nudge()
        self.has_unfolded = not wants_upkeep(self.recorder, handled, warm=True)
        if self.slots_made == SLOTS + 1:
            faults.record_success(self.home, "worker")
        if not self.has_unfolded:
            self.upkeep.nudge()
        if handled.position and handled.reading:
            self.status_outdated[handled.reading.session_id] = handled.reading
        # The log is checkpointed here, between hooks, so that no commit has to pay for it.
        if self.slots_made % 64 == 0 and (log := self.recorder.log):
            with suppress(sqlite3.Error, DamagedLog):
                log.write_back()

    def _work_ahead(self, wake: int) -> None:
        """Works out what the host is about to ask for, such as the status lines. Hooks come first."""
        while self.status_outdated and not self.waiting and not select.select([wake], [], [], _HOOKS_EXIT_SECONDS)[0]:
            reading = self.status_outdated.pop(next(iter(self.status_outdated)))
            with suppress(Exception):  # whoever asks will work it out, and report what is wrong
                if views := self.recorder.views:
                    keep_fresh(views, reading)
                    prepare_for_next_hook(views, reading)

    def _check_periodically(self) -> None:
        """Stops the worker if it is idle, or its ledger or code has changed. Otherwise it tidies the slots."""
        quiet = time.monotonic() - self.busy_at
        self.stopping = self.stopping or quiet > IDLE_SECONDS or self._ledger_is_gone() or code_stamp() != self.code
        if self.stopping:
            return
        faults.record_failed_flushes(self.home)
        self.scanners = {root: scanner for root, scanner in self.scanners.items() if scanner.is_running()}
        present = set(names_in(self.home.path(layout.RUN)))
        self.stopping = "wake" not in present
        self.slots = {key for key in self.slots if f"{key}.fifo" in present or key in self.waiting}
        self._refill()
        if quiet > _QUIET_SECONDS:
            self.recorder.rest()
            if any(name.endswith((".request", ".reply")) for name in present):
                self.upkeep.nudge()

    def _ledger_is_gone(self) -> bool:
        had_log, self.had_log = self.had_log, os.path.exists(self.home.log)
        try:
            return not self._has_its_lock_file() or (had_log and not self.had_log)
        except OSError:
            return True

    def _has_its_lock_file(self) -> bool:
        return os.stat(self.home.path(layout.WORKER_LOCK)).st_ino == self.lock_file

    def _close(self, wake: int) -> None:
        self.stopping = True
        with suppress(OSError):
            if self._has_its_lock_file():
                remove(self.home.path(layout.RUN, "pid"))
                self._answer_last_callers(wake)
                remove(self.home.path(layout.RUN, "wake"))
        for follower in (self.upkeep, *self.scanners.values()):
            follower.stop()
        self.recorder.close()

    def _answer_last_callers(self, wake: int) -> None:
        self._withdraw_slots()
        deadline = time.monotonic() + 0.3
        while self.slots and time.monotonic() < deadline:
            self._listen(wake, [], 0.01)
        for key in self.slots:
            remove(slot_path(self.home, key, "fifo"))


def code_stamp() -> list[tuple[str, int]]:
    """Returns the path and time of every source file, so that the worker can tell when it has been upgraded."""
    package, stamp = os.path.dirname(HOOKS_FOLDER), []
    folders = [os.path.join(package, name) for name in ("events", "projections", "hooks", "migrations")]
    try:
        for folder in folders:
            for entry in os.scandir(folder):
                if entry.name.endswith((".py", ".sh")):
                    stamp.append((entry.path, entry.stat().st_mtime_ns))
                elif entry.name != "__pycache__" and entry.is_dir():
                    folders.append(entry.path)
    except OSError:
        return []
    return sorted(stamp)


def _warm_up(home: Home) -> None:
    """Loads now what the first hooks would otherwise wait for."""
    self_test(home)
    gc.freeze()
