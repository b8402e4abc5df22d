"""How often the gate is right on the labelled calls, how long it takes, and how cc-safety-net does on the same calls.

    python -m benchmarks.gate [--peer PATH_TO_CC_SAFETY_NET]

The calls are only ever shown to a gate. None is run.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hookledger.hooks.gate.model import Call, Policy
from hookledger.hooks.gate.policy.engine import decide

ROOT = Path(__file__).parents[1]
HOME = "/home/dev"
Case = dict[str, Any]


def gate_stops(case: Case) -> bool:
    project = f"{HOME}/app"
    call = Call(case["tool_name"], case["tool_input"], project, project, HOME, f"{HOME}/.local/share/hookledger")
    return decide(call, Policy()).verdict in ("deny", "ask")


def peer_stops(peer: Path, home: Path, case: Case) -> bool:
    """The peer looks at real folders, so each call is moved to a scratch home."""
    payload = {
        "hook_event_name": "PreToolUse",
        "session_id": "benchmark",
        "cwd": str(home / "app"),
        "tool_name": case["tool_name"],
        "tool_input": json.loads(json.dumps(case["tool_input"]).replace(HOME, str(home))),
    }
    quiet = {"DO_NOT_TRACK": "1", "CC_SAFETY_NET_NO_UPDATE_CHECK": "1"}
    reply = subprocess.run(
        [peer, "hook", "--coding-cli"],
        input=json.dumps(payload),
        env={"PATH": os.environ["PATH"], "HOME": str(home), "USER": home.name, **quiet},
        cwd=home / "app",
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    return json.loads(reply or "{}").get("hookSpecificOutput", {}).get("permissionDecision") in ("deny", "ask")


def score(cases: list[Case], stops: Callable[[Case], bool]) -> str:
    cells = []
    for label in ("stop", "pass"):
        answers = [stops(case) for case in cases if case["expect"] == label]
        cells.append(f"{sum(answers)}/{len(answers)} ({sum(answers) / len(answers):.1%})")
    return " | ".join(cells)


def milliseconds(case: Case) -> float:
    started = time.perf_counter()
    gate_stops(case)
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the gate on the labelled calls.")
    parser.add_argument("--peer", type=Path, help="the cc-safety-net executable")
    peer = parser.parse_args().peer
    files = sorted((ROOT / "tests/data").glob("gate-*.jsonl"))
    sets = {path.name: [json.loads(line) for line in path.read_text().splitlines()] for path in files}
    print("| Cases | Gate | Caught | Wrongly stopped |\n|---|---|---|---|")
    # Not in the temp folder, where the peer allows any deletion.
    (ROOT / ".cache").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / ".cache") as scratch:
        home = Path(scratch, "dev")
        subprocess.run(["git", "init", "-q", home / "app"], check=True)
        for name, cases in sets.items():
            print(f"| {name} | Hookledger | {score(cases, gate_stops)} |")
            if peer:
                print(f"| {name} | cc-safety-net | {score(cases, partial(peer_stops, peer.absolute(), home))} |")
    commands = [case for cases in sets.values() for case in cases if case["tool_name"] == "Bash"]
    cuts = statistics.quantiles(map(milliseconds, commands * 5), n=100)
    print(f"\nOne command, warm: median {cuts[49]:.2f} ms, 95th percentile {cuts[94]:.2f} ms")


if __name__ == "__main__":
    main()
