"""Measures what a hook costs on Windows, against the programs that it starts. `make bench-windows` runs it in Wine."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.windows.conftest import User

ROUNDS = 7


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        user = User(Path(folder))
        user.run("init", "--host", "claude")
        shell = ("pwsh", "-NoProfile", "-NonInteractive", "-Command")
        ways = {
            "bare Python": (sys.executable, "-I", "-c", "pass"),
            "the hook": (sys.executable, "-I", "-m", "hookledger.hooks.launch", "hook", user.ledger),
            "bare PowerShell": (*shell, "exit 0"),
            "the hook in PowerShell": (*shell, user.command_of("claude")),
        }
        call = {"session_id": "s", "cwd": str(user.project), "hook_event_name": "PreToolUse", "tool_name": "PowerShell"}
        call["tool_input"] = {"command": "git status --short | Select-Object -First 5"}
        times = {name: [] for name in ways}
        for number in range(ROUNDS):
            for name, words in ways.items():
                payload, start = json.dumps(call | {"tool_use_id": f"{name}{number}"}).encode(), time.perf_counter()
                user.execute(*words, input=payload)
                times[name].append(time.perf_counter() - start)
                time.sleep(1)  # the hook leaves a process behind that flushes the log
        for name, measured in times.items():
            print(f"{name}: {statistics.median(measured) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
