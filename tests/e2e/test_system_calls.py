"""What reaches the disk, under which locks and in which folders, as strace sees the real processes do it."""

import json
import os
import re
import subprocess
from typing import NamedTuple

import pytest

from hookledger.events.store.spool import spool
from hookledger.hooks.processes import command_for
from hookledger.hooks.worker.control import worker_pid
from hookledger.migrations import open_log
from tests.builders import append, hook, record, write_transcript
from tests.support import wait_for
from tests.traces import PHRASE

WRITES, FLUSHES = ("write", "pwrite64", "ftruncate"), ("fsync", "fdatasync")
WATCHED = ",".join((*WRITES, *FLUSHES, "fcntl", "flock", "close", "execve", "/^(unlink|rename)"))
# The bytes of a -shm file that SQLite locks to write, to checkpoint, and to read.
WRITE_LOCK, CHECKPOINT_LOCK, READ_LOCKS = 120, 121, range(123, 128)


class Call(NamedTuple):
    thread: str
    name: str
    path: str
    rest: str


class Trace:
    def __init__(self, machine):
        self.machine, self.file = machine, machine.root / "trace"

    def start(self, *command, **options):
        strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-y", "-s0", "-e", f"trace={WATCHED}", "-o", self.file]
        return subprocess.Popen([*strace, *command], cwd=self.machine.project, env=self.machine.env, **options)

    def run(self, *command, input=b""):
        """It ends when every child has."""
        process = self.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.communicate(input, 300)
        assert process.returncode == 0
        return self.calls()

    def command(self, *arguments):
        return self.run(self.machine.bin / "hookledger", *arguments)

    def hook(self):
        payload = json.dumps(self.machine.payload("Notification", message="hello")).encode()
        return self.run("sh", "-c", self.machine.hook_command(), input=payload)

    def calls(self):
        pattern = r'(?m)^(\d+) +(\w+)\((?:AT_FDCWD[^,]*, )?(?:\d+<|")([^>"]*)(.*)'
        return [Call(*found) for found in re.findall(pattern, self.file.read_text())]


@pytest.fixture
def trace(machine):
    machine.hook("Notification", message="first")
    machine.run("sessions")
    machine.settle()
    return Trace(machine)


def places(calls, names, ending):
    return [place for place, call in enumerate(calls) if call.name.startswith(names) and call.path.endswith(ending)]


def flushed_by_another(calls, written, flushed=None):
    """Whether the last write is followed by a flush, and the thread that wrote did not wait for one."""
    last = places(calls, WRITES, written)[-1]
    threads = {calls[place].thread for place in places(calls, FLUSHES, flushed or written) if place > last}
    return bool(threads) and calls[last].thread not in threads


def test_a_hook_without_the_worker_leaves_its_event_to_a_child_that_flushes_it(trace):
    calls = trace.hook()
    assert flushed_by_another(calls, "log.db-wal") and flushed_by_another(calls, "high-water")


def test_the_worker_flushes_an_event_while_it_goes_on_running(trace, machine):
    del machine.env["HOOKLEDGER_WORKER"]
    worker = trace.start(*command_for("worker", machine.home))
    try:
        wait_for(lambda: worker_pid(machine.home))
        # On a busy machine a hook may give up on the worker, and record its event itself.
        wait_for(lambda: machine.hook("Notification", message="hi") or places(trace.calls(), WRITES, "log.db-wal"))
        wait_for(lambda: flushed_by_another(trace.calls(), "log.db-wal"))
    finally:
        machine.settle()
        worker.wait(60)


def test_a_spooled_event_is_flushed_with_its_name(trace, machine):
    with open_log(machine.home) as log, log.transaction():
        calls = trace.hook()
    renamed = next(place for place in places(calls, "rename", ".partial") if "/spool/" in calls[place].path)
    flushes = [call for call in calls[renamed:] if call.name in FLUSHES and call.thread != calls[renamed].thread]
    assert {"spool", "json"} <= {re.split("[/.]", call.path)[-1] for call in flushes}


def test_a_spooled_file_goes_only_once_its_event_is_on_the_disk(trace, machine):
    spool(machine.home, [hook("Notification")])
    calls = trace.hook()
    (removed,) = [place for place in places(calls, "unlink", ".json") if "/spool/" in calls[place].path]
    assert places(calls[:removed], FLUSHES, "log.db-wal")[-1] > places(calls[:removed], WRITES, "log.db-wal")[-1]


def test_an_import_is_flushed_though_another_process_keeps_the_log_open(trace, machine):
    path = write_transcript(machine.root / "s.jsonl", [record("user", "hello")])
    with open_log(machine.home):
        calls = trace.command("import", path)
    assert places(calls, FLUSHES, "log.db-wal")[-1] > places(calls, WRITES, "log.db-wal")[-1]


def test_an_erasure_is_on_the_disk_before_each_note_of_its_progress(trace, machine):
    with open_log(machine.home) as log:
        append(log, hook("UserPromptSubmit", prompt=PHRASE))
        calls = trace.command("forget", "--text", PHRASE, "--yes")
    notes = [place for place, call in enumerate(calls) if call.name.startswith(("rename", "unlink"))]
    _, *later = [place for place in notes if re.search(r"/erasing(\.\w+\.partial)?$", calls[place].path)]
    assert later
    for note in later:
        assert places(calls[:note], FLUSHES, "log.db-wal")[-1] > places(calls[:note], WRITES, "log.db-wal")[-1]


def add_bulk(machine):
    """More than SQLite keeps in memory, and more than a write-ahead log holds before its checkpoint."""
    with open_log(machine.home) as log:
        append(log, *(hook("Notification", pad=os.urandom(8000).hex()) for _ in range(600)))
        append(log, hook("UserPromptSubmit", prompt=PHRASE))


def test_an_erasure_writes_nothing_outside_the_ledger(trace, machine):
    add_bulk(machine)
    calls = trace.command("forget", "--text", PHRASE, "--yes")
    written = {call.path for call in calls if call.name == "pwrite64"}
    assert written and [path for path in written if not path.startswith(str(machine.ledger))] == []


def checkpoints_in(calls):
    """For each checkpoint, its file and whether the process held a lock that rules out the WAL-reset bug."""
    held, found = set(), []
    for call in calls:
        if call.path.endswith("views.lock") and call.name in ("flock", "close"):
            (held.add if call.name == "flock" else held.discard)((call.thread, "views.lock"))
        elif lock := re.search(r"F_SETLK, \{l_type=F_(\w+), l_whence=SEEK_SET, l_start=(\d+), l_len=(\d+)", call.rest):
            kind, start, length = lock[1], int(lock[2]), int(lock[3])
            if not call.path.endswith("-shm") or "EAGAIN" in call.rest:
                continue
            if (kind, start, length) == ("WRLCK", CHECKPOINT_LOCK, 1):
                guards = {(call.thread, call.path, byte) for byte in (WRITE_LOCK, *READ_LOCKS)}
                guards |= {(call.thread, "views.lock")} if "views.db" in call.path else set()
                found.append((os.path.basename(call.path), bool(guards & held)))
            locked = {(call.thread, call.path, byte) for byte in range(start, start + length)}
            held = held - locked if kind == "UNLCK" else held | locked
    return found


def test_no_checkpoint_begins_while_a_writer_could_start_the_write_ahead_log_afresh(trace, machine):
    add_bulk(machine)
    for _ in range(600):
        spool(machine.home, [hook("Notification", pad=os.urandom(8000).hex())])
    with open_log(machine.home):
        of_commits = checkpoints_in(trace.command("sessions"))
        assert os.path.getsize(f"{machine.home.log}-wal") < 5 << 20
        of_erasing = checkpoints_in(trace.command("forget", "--text", PHRASE, "--yes"))
    assert ("log.db-shm", True) in of_commits and ("views.db-shm", True) in of_erasing
    assert [name for name, is_guarded in of_commits + of_erasing if not is_guarded] == []
