"""Sends events from many senders while killing and freezing things, then checks that nothing was lost."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.chores import Chores
from benchmarks.harness import percentile, scratch_machine
from hookledger.events.sources.reader import HOOK
from hookledger.events.store.log_reader import Match
from hookledger.events.store.spool import refuges_of
from hookledger.hooks import faults
from hookledger.hooks.background.intake import sweep_abandoned
from hookledger.hooks.worker.control import worker_pid
from hookledger.migrations import open_log
from tests.support import Machine, dump_views, wait_for
from tests.traces import files_holding


class Storm:
    def __init__(self, machine: Machine, seed: int) -> None:
        self.machine, self.seed = machine, seed
        self.returned: dict[str, float] = {}
        self.problems: list[str] = []
        self.tally: Counter[str] = Counter()
        self.chores = Chores(machine, self.tally, self.problems)
        self.over = threading.Event()

    def send(self, number: int) -> None:
        chance, mark = random.Random(f"{self.seed}-{number}"), f"event-{number}"
        refused = chance.random() < 0.2
        event = "PreToolUse" if refused else chance.choice(["PreToolUse", "PostToolUse", "PostToolUse", "Stop"])
        call = {"tool_name": f"Denied{number}x" if refused else "Bash", "tool_input": {"command": f"echo {number}"}}
        payload = self.machine.payload(
            event, session_id=f"s{number // 400}-{number % 8}", tool_use_id=mark, mark=mark, **call
        )
        started, hook = time.perf_counter(), self.machine.start_hook()
        killer = threading.Timer(chance.random() * 0.05, hook.kill) if chance.random() < 0.02 else None
        if killer:
            killer.start()
        out, _ = hook.communicate(json.dumps(payload).encode(), 120)
        if hook.returncode == -signal.SIGKILL:
            self.tally["hooks killed"] += 1
            return
        self.returned[mark] = time.perf_counter() - started
        if hook.returncode or (b'"deny"' in out) != refused or (refused and call["tool_name"].encode() not in out):
            self.problems.append(f"{mark} got exit {hook.returncode} and the reply {out!r}")

    def harass_worker(self, chance: random.Random) -> None:
        pid = worker_pid(self.machine.home)
        if pid is None:
            return
        with suppress(ProcessLookupError):
            if chance.random() < 0.5:
                os.kill(pid, signal.SIGKILL)
                self.tally["worker kills"] += 1
            else:
                os.kill(pid, signal.SIGSTOP)
                self.tally["worker freezes"] += 1
                self.over.wait(chance.choice([0.1, 0.5, 2]))
                os.kill(pid, signal.SIGCONT)
        # Left to themselves the breakers would keep every hook away from the worker for a minute.
        for part in ("worker", "log"):
            faults.close_breaker(self.machine.home, part)

    def maintain(self, _: random.Random) -> None:
        self.chores.do_the_next()

    def repeat(self, action: Callable[[random.Random], None], pause: float) -> None:
        chance = random.Random(f"{self.seed}-{action.__name__}")
        while not self.over.wait(chance.random() * pause * 2):
            action(chance)

    def check(self) -> None:
        machine = self.machine
        machine.settle()
        with suppress(AssertionError):  # a killed relay's timer lives out its second; what stays is reported below
            wait_for(lambda: not _processes_naming(machine), 30)
        machine.settle()
        sweep_abandoned(machine.home, 0)
        traces = files_holding(machine.ledger)  # before a rebuild could remove any
        verified = machine.json("verify", code=None)
        with open_log(machine.home) as log:
            stored = Counter(event.payload().get("mark") for event in log.matching(Match(format=HOOK)))
            imported = sum(event.format == "claude-transcript" for event in log.read() if event.stored)
            incremental = dump_views(log)
            machine.run("rebuild", code=None)
            same = dump_views(log) == incremental
        machine.settle()
        leftovers = [*machine.ledger.glob("run/*"), *machine.ledger.glob("spool/*"), *machine.root.rglob("*.partial*")]
        leftovers += (path for spare in refuges_of(machine.home.folder) for path in Path(spare.folder).rglob("*"))
        findings = {
            "lost": [mark for mark in self.returned if not stored[mark]],
            "doubled": [mark for mark, count in stored.items() if mark and count > 1],
            "imported records missing": self.chores.records_imported - imported,
            "erased text is in": traces,
            "the chain does not verify": verified["problem"],
            "the views differ from a rebuild": not same,
            "processes left": _processes_naming(machine),
            "files left": leftovers,
        }
        self.problems += [f"{name}: {str(found)[:500]}" for name, found in findings.items() if found]


def _processes_naming(machine: Machine) -> list[str]:
    listing = subprocess.run(["ps", "-Aww", "-o", "args="], capture_output=True, text=True).stdout
    return [line for line in listing.splitlines() if str(machine.root) in line]


def stress(events: int, senders: int, seed: int, pause: float) -> Storm:
    with scratch_machine() as machine:
        machine.configure('[gate]\ndeny_tools = ["Denied*"]\n')
        machine.warm()
        storm = Storm(machine, seed)
        with ThreadPoolExecutor(2) as troubles, ThreadPoolExecutor(senders) as pool:
            running = [troubles.submit(storm.repeat, action, pause) for action in (storm.harass_worker, storm.maintain)]
            try:
                list(pool.map(storm.send, range(events)))
            finally:
                storm.over.set()
        for trouble in running:
            trouble.result()
        while storm.tally["chores"] < len(storm.chores.in_turn):  # a short run ends before each has had its turn
            storm.chores.do_the_next()
        storm.check()
    return storm


def main() -> None:
    parser = argparse.ArgumentParser(prog="make stress", description=__doc__)
    for name, default in (("--events", 20_000), ("--senders", 32), ("--seed", 1), ("--pause", 5.0)):
        parser.add_argument(name, type=type(default), default=default)
    started = time.perf_counter()
    storm = stress(**vars(parser.parse_args()))
    delays = list(storm.returned.values())
    print(f"{len(delays):,} hooks returned in {time.perf_counter() - started:.0f} s; {dict(storm.tally)}")
    print(
        f"delay: P50 {percentile(delays, 0.5):.2f} s, P99 {percentile(delays, 0.99):.2f} s, worst {max(delays):.2f} s"
    )
    print("\n".join(storm.problems) or "Nothing lost, doubled, misrouted or left behind.")
    sys.exit(bool(storm.problems))


if __name__ == "__main__":
    main()
