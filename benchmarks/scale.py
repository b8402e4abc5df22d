"""A large ledger against a small one, and a worker's memory over a long life."""

import json
import os
import select
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from itertools import islice
from statistics import median

import orjson

from benchmarks.dashboard import dashboard, read_page
from benchmarks.harness import folder_megabytes, interleave, report, scratch_machine, timed, usage_of
from benchmarks.hooks import Sender
from benchmarks.workload import endless, fill
from hookledger.events.system.clock import from_iso, to_iso
from hookledger.events.system.files import names_in
from hookledger.migrations import open_log
from tests.repository import Repository
from tests.support import BIN, Machine

QUERIES = (
    *(
        "sessions",
        "replay last",
        "audit --tool Bash --decided-by user",
        "why last",
        "blame src/module_7.py --since {}",
    ),
    *(f"insights {name} --since {{}}" for name in ("errors", "corrections", "files", "trend")),
    "usage --by week,agent,tool,cause --since {}",
    *("checkpoint", "prove 500", "coverage --since {}"),
)
PAGES = (
    *("/", "/sessions", "/replay", "/replay/why", "/audit?project=app"),
    *(page + period for period in ("?since={}", "") for page in ("/audit", "/coverage", "/project", "/insights")),
)
COMMON_WORDS = ("refund", "total", "rounding of refunds")
"""Every prompt has the first, every call's output the second, and every prompt the third as a phrase."""
FULL_PAGES = 22_000
"""A thousand events are five sessions. So many fill every list, as a large ledger does."""


def large_against_small(events: int) -> None:
    with scratch_machine() as small, scratch_machine() as full, scratch_machine() as large:
        print(f"\nRebuild, of {events // 10:,} events and then {events:,}")
        each = []
        for size, seed in ((events // 10, 10), (events - events // 10, 11)):
            with open_log(large.home) as log:
                fill(log, str(large.project), size, seed)
                total = log.last_position()
                started = time.perf_counter()
                for event in log.read():
                    orjson.loads(event.data())
                reading = time.perf_counter() - started
            seconds, megabytes, _ = usage_of([BIN / "hookledger", "rebuild"], large.env)
            each.append(seconds / total)
        report("rebuild, with its verification", seconds, "s")
        report("/ reading and decoding the log", seconds / reading)
        report("time for each event / that at a tenth of the size", each[1] / each[0], most=1.2)
        report("peak memory", megabytes, "MB", most=300)
        report("ledger on disk", folder_megabytes(large.ledger), "MB")

        for machine, size in ((small, 1000), (full, FULL_PAGES)):
            with open_log(machine.home) as log:
                fill(log, str(machine.project), size)
        print(f"\nAt {events:,} events / at 1,000")
        both = {"small": small, "large": large}
        for machine in (small, full, large):
            # Sessions that ended long ago are closed first, as they would have been at the time.
            machine.send(machine.payload("Stop", session_id="warming"), env={"HOOKLEDGER_WORKER": "off"})
            machine.settle(3600)
        compare_queries(both)
        machines = {**both, "full": full}
        for machine in machines.values():
            machine.warm()
        # This also gives each the same latest session, for the pages to show.
        samples = interleave(150, {name: Sender(one, 2).until_pre_tool_use for name, one in machines.items()})
        report("warm PreToolUse, P50", median(samples["large"]) / median(samples["small"]), most=1.2)
        compare_pages(machines)


def search_at_scale(events: int) -> None:
    print(f"\nSearch at {events:,} events / at {FULL_PAGES:,}")
    with scratch_machine() as small, scratch_machine() as large:
        both = {"small": small, "large": large}
        for machine, size in ((small, FULL_PAGES), (large, events)):
            with open_log(machine.home) as log:
                fill(log, str(machine.project), size)
            usage_of([BIN / "hookledger", "sessions"], machine.env)
        for words in COMMON_WORDS:
            asking = {name: partial(timed, [BIN / "hookledger", "search", words], one) for name, one in both.items()}
            samples = interleave(7, asking)
            report(f"search {words}", (slow := median(samples["large"])) * 1000, "ms")
            report(f"  / at {FULL_PAGES:,}", slow / median(samples["small"]), most=1.5)


def _lately(machine: Machine) -> str:
    """The start of the ledger's last 1,000 seconds of work, which hold 1,000 events."""
    return to_iso((from_iso(machine.json("audit", "--limit", 1)[0]["at"]) or 0) - 1_000_000_000)


def compare_pages(machines: dict[str, Machine]) -> None:
    def fetch(address: str) -> float:
        started = time.perf_counter()
        read_page(address)
        return time.perf_counter() - started

    with ExitStack() as stack:
        links = {name: stack.enter_context(dashboard(one.env)) for name, one in machines.items()}
        since = {name: _lately(one) for name, one in machines.items()}
        for link in links.values():  # the chain is verified in the background, once in ten minutes
            while b"Verifying the hash chain" in read_page(link("/audit?since=today")):
                time.sleep(5)
        for page in PAGES:
            samples = interleave(15, {name: partial(fetch, links[name](page.format(since[name]))) for name in machines})
            report(page.format("TIME"), (large := median(samples["large"])) * 1000, "ms")
            report("  / at 1,000", large / median(samples["small"]), most=1.5)
            report(f"  / at {FULL_PAGES:,}", large / median(samples["full"]), most=1.5)


def compare_queries(both: dict[str, Machine]) -> None:
    since = {name: _lately(one) for name, one in both.items()}
    for machine in both.values():
        repository = Repository(machine)
        repository.write("src/module_7.py", "".join(f"y = {number}\n" for number in range(10)))
        repository.commit()
    for query in QUERIES:
        commands = {name: [BIN / "hookledger", *query.format(since[name]).split()] for name in both}
        samples = interleave(7, {name: partial(timed, commands[name], one) for name, one in both.items()})
        report(query.format("TIME"), median(samples["large"]) / median(samples["small"]), most=1.5)


def worker_memory(events: int) -> None:
    print("\nResident memory of the worker and its upkeep child")
    with scratch_machine() as machine:
        pid = machine.warm()
        payloads, readings = endless(str(machine.project), 3), []
        for quarter in range(1, 5):
            for payload in islice(payloads, events // 4):
                _relay_in_process(machine, json.dumps(payload).encode())
            sizes = {one: _resident(one) for one in machine.processes()}
            readings.append(sum(sizes.values()))
            report(
                f"after {events * quarter // 4:,} events (the worker alone: {sizes[pid]:.0f} MB)",
                readings[-1],
                "MB",
                most=120,
            )
        report("last / first", readings[-1] / readings[0], most=1.15)


def _relay_in_process(machine: Machine, data: bytes) -> None:
    """What relay.sh does, without starting a shell each time."""
    run = machine.ledger / "run"
    key = [name for name in names_in(str(run)) if name.endswith(".fifo")][-2].removesuffix(".fifo")
    (run / f"{key}.request").write_bytes(b"HOME=%b\0\0%b" % (bytes(machine.user), data))
    reply, wake = (os.open(run / name, os.O_RDWR) for name in (f"{key}.fifo", "wake"))
    os.write(wake, f"{key}\n".encode())
    if not select.select([reply], [], [], 30)[0]:
        raise TimeoutError("the worker did not answer")
    for descriptor in (reply, wake):
        os.close(descriptor)
    while (run / f"{key}.request").exists():
        time.sleep(0.0001)


def _resident(pid: int) -> float:
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True).stdout or 0) / 1000
