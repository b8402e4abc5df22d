"""What hooks add to a call inside the real client: the time from the model's answer to the next request."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from threading import Semaphore

from benchmarks.harness import report, scratch_machine
from hookledger.events.system.text import Json
from tests.e2e.scripted_client import ScriptedModel, Turn, call, find_client, run_headless
from tests.support import Machine

_WARMING_CALLS = 8


class _TakingTurns:
    """Lets several clients make one call each in turn, so that a slow moment of the machine falls on all alike."""

    def __init__(self, clients: int) -> None:
        self._may_go = [Semaphore(not client) for client in range(clients)]
        self._answered_at = 0.0
        self.gaps: list[list[float]] = [[] for _ in range(clients)]

    def answer(self, client: int, number: int, calls: int, request: Json) -> Turn:
        if number:
            self.gaps[client].append((time.perf_counter() - self._answered_at) * 1000)
            self._may_go[(client + 1) % len(self._may_go)].release()
        if number == calls:
            return "Done."
        self._may_go[client].acquire(timeout=30)
        time.sleep(0.01)  # for the last client to come to rest
        self._answered_at = time.perf_counter()
        return call("Bash", command=f"echo {number}")


def main(calls: int = 100) -> None:
    binary, turns = find_client(Path(os.environ["HOOKLEDGER_TEST_CLIENT"]).resolve()), _TakingTurns(3)

    def run(client: int, machine: Machine) -> None:
        script = {"Go": [partial(turns.answer, client, number, calls) for number in range(calls + 1)]}
        with ScriptedModel(script) as model:
            run_headless(binary, model, machine.project, machine.user, "Go")

    with ExitStack() as stack, ThreadPoolExecutor(3) as threads:
        machines = _, with_cat, with_ours = [stack.enter_context(scratch_machine()) for _ in range(3)]
        _install_idle_hooks(with_cat)
        with_ours.run("init", "--host", "claude")
        with_ours.warm()
        list(threads.map(run, range(3), machines))
    rounds = list(zip(*turns.gaps, strict=True))[_WARMING_CALLS:]
    idle, ours = (median(gaps[client] - gaps[0] for gaps in rounds) for client in (1, 2))
    print("\nOne Bash call inside the real client, P50")
    report("without hooks", median(gaps[0] for gaps in rounds), "ms")
    report("added by three hooks that run `cat >/dev/null`", idle, "ms")
    report("added by Hookledger's hooks", ours, "ms")
    report("Hookledger's / cat's", ours / idle, most=1.6)


def _install_idle_hooks(machine: Machine) -> None:
    entry = [{"hooks": [{"type": "command", "command": "cat >/dev/null"}]}]
    hooks = dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolBatch"), entry)
    (machine.user / ".claude").mkdir(exist_ok=True)
    (machine.user / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
