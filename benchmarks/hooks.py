"""The installed command as a whole process, beside bare Python and the peers."""

import json
import shlex
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.harness import (
    BARE_PYTHON,
    PEERS,
    interleave,
    peer_environment,
    percentile,
    report,
    scratch_machine,
    timed,
)
from benchmarks.workload import burst, endless
from hookledger.commands.setup.hook_command import hook_command
from hookledger.hooks.worker.control import worker_pid
from tests.support import BIN, Machine, wait_for

WARM_GOAL = 0.4
BUDGETS = {
    "PreToolUse": (10, 30, 50),
    **dict.fromkeys(("PermissionRequest", "Stop", "SubagentStop", "Notification"), (20, 50, 80)),
    **dict.fromkeys(("UserPromptSubmit", "PreCompact"), (100, 300, 450)),
    **dict.fromkeys(("PostToolUse", "PostToolUseFailure", "PostToolBatch"), (100, 500, 2000)),
    "SessionStart": (500, 2000, 3000),
    "SessionEnd": (1000, 5000, 20000),
}


class Sender:
    """Plays whole sessions through the installed command, and times each hook."""

    def __init__(self, machine: Machine, seed: int = 1) -> None:
        self.machine, self.payloads = machine, endless(str(machine.project), seed)
        self.command = ["sh", "-c", hook_command(machine.home)]
        self.samples: dict[str, list[float]] = defaultdict(list)
        self.last = b""

    def until_pre_tool_use(self) -> float:
        while True:
            payload = next(self.payloads)
            self.last = json.dumps(payload).encode()
            time.sleep(0.003)  # a host never sends two hooks back to back
            self.samples[payload["hook_event_name"]].append(took := timed(self.command, self.machine, self.last))
            if payload["hook_event_name"] == "PreToolUse":
                return took

    def ask(self, command: str) -> float:
        """Times a quick command about the session being played."""
        session_id = json.loads(self.last)["session_id"]
        status = json.dumps({"session_id": session_id, "cwd": str(self.machine.project)}).encode()
        words = [BIN / "hookledger", *command.split()]
        return timed(words, self.machine, status, {"CLAUDE_CODE_SESSION_ID": session_id})


def against_peers(rounds: int) -> None:
    with scratch_machine() as warm, scratch_machine() as brain, scratch_machine(worker=False) as cold:
        brain.run("init", "--brain")
        warm.warm(), brain.warm()
        senders = {"warm": Sender(warm), "brain": Sender(brain), "off": Sender(cold)}
        (home := warm.root / "peer").mkdir()
        recorder = _agent_pd(home)
        gate = [PEERS / "node_modules/.bin/cc-safety-net", "hook", "--coding-cli"]

        def peer(command: list[str | Path]) -> float:
            return timed(
                ["sh", "-c", shlex.join(map(str, command))], warm, senders["warm"].last, peer_environment(home)
            )

        samples = interleave(
            rounds,
            {
                "python": lambda: timed(BARE_PYTHON, warm),
                "warm": senders["warm"].until_pre_tool_use,
                "agent-pd": lambda: peer(recorder),
                "brain": senders["brain"].until_pre_tool_use,
                "its status line": lambda: senders["brain"].ask("statusline"),
                "cc-safety-net": lambda: peer(gate),
            },
        )
        warm.settle(), brain.settle()
        off = interleave(rounds // 3, {"off": senders["off"].until_pre_tool_use, "agent-pd": lambda: peer(recorder)})
    p50 = {name: median(values) for name, values in samples.items()}
    print(f"\nEach hook, warm{'P50':>16}{'P95':>8}{'P99':>8}   budgets in ms")
    for name, budgets in BUDGETS.items():
        values = senders["warm"].samples[name]
        found = [percentile(values, share) for share in (0.5, 0.95, 0.99)] if values else []
        inside = all(value <= budget for value, budget in zip(found, budgets, strict=False))
        verdict = f"{'met' if inside else 'MISSED'} (n={len(values)})" if values else "not sampled"
        print(f"  {name:<21}{''.join(f'{value:8.1f}' for value in found)}   {budgets} {verdict}")
    print("\nPreToolUse, P50")
    for name, value in p50.items():
        report(name, value, "ms")
    report("warm / python -IS -c pass", p50["warm"] / p50["python"], most=WARM_GOAL)
    report("warm with a brain and a status line / python -IS -c pass", p50["brain"] / p50["python"], most=0.5)
    for name in ("agent-pd", "cc-safety-net"):
        report(f"{name} / warm", p50[name] / p50["warm"], least=20 if name == "agent-pd" else 15)
    for name in ("PreToolUse", "PostToolUse"):
        report(f"{name} with the worker off", median(senders["off"].samples[name]), "ms")
        report("  / agent-pd", median(senders["off"].samples[name]) / median(off["agent-pd"]), most=0.8)


def in_quick_succession(sessions: int = 8, calls: int = 60) -> None:
    """A new ledger and worker each time. There is no pause between the calls, and no command comes twice."""
    samples = defaultdict(list)
    for session in range(sessions):
        with scratch_machine() as machine:
            (home := machine.root / "peer").mkdir()
            command = ["sh", "-c", hook_command(machine.home)]
            recorder = ["sh", "-c", shlex.join(map(str, _agent_pd(home)))]
            start, *requests = (json.dumps(one).encode() for one in burst(str(machine.project), session, calls))
            timed(command, machine, start)
            wait_for(partial(worker_pid, machine.home))
            samples["warm"] += [timed(command, machine, request) for request in requests]
            machine.settle()  # the fold that follows must not slow the others
            samples["python"] += [timed(BARE_PYTHON, machine) for _ in range(calls // 2)]
            samples["agent-pd"] += [timed(recorder, machine, one, peer_environment(home)) for one in requests[:8]]
    p50 = {name: median(values) for name, values in samples.items()}
    print(f"\nPreToolUse, P50 of {calls} different Bash calls straight after a SessionStart")
    report("warm", p50["warm"], "ms")
    report("warm / python -IS -c pass", p50["warm"] / p50["python"], most=WARM_GOAL)
    report("agent-pd / warm", p50["agent-pd"] / p50["warm"], least=20)


def _agent_pd(home: Path) -> list[str | Path]:
    return [PEERS / "bin/python", "-m", "agent_pd.hook", "--audit-dir", home / "audit"]


def quick_commands(rounds: int) -> None:
    print("\nQuick commands / python -IS -c pass")
    for setting in ("", "with a brain", "with the worker off"):
        with scratch_machine(worker=setting != "with the worker off") as machine:
            if setting == "with a brain":
                machine.run("init", "--brain")
            _quick_commands_on(machine, rounds // 8, f"{setting}, " if setting else "")


def _quick_commands_on(machine: Machine, rounds: int, setting: str) -> None:
    sender = Sender(machine)
    for _ in range(10):
        sender.until_pre_tool_use()

    def measure(name: str, busy: bool) -> float:
        if busy:
            sender.until_pre_tool_use()
        return sender.ask(name)

    for busy in (False, True):
        contenders = {name: partial(measure, name, busy) for name in ("consciousness brief", "statusline")}
        samples = interleave(rounds, {**contenders, "python": lambda: timed(BARE_PYTHON, machine)})
        for name in contenders:
            goal = None if "off" in setting else 3
            when = "straight after a hook" if busy else "at rest"
            report(f"{name}, {setting}{when}", median(samples[name]) / median(samples["python"]), most=goal)
