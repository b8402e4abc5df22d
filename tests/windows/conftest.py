"""A scratch user of Windows, whose home has a space and an accent in its name. These tests run on Windows only."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

SETTINGS = {
    "claude": (".claude/settings.json", "PreToolUse"),
    "codex": (".codex/hooks.json", "PreToolUse"),
    "gemini": (".gemini/settings.json", "BeforeTool"),
    "copilot": (".copilot/hooks/hookledger.json", "preToolUse"),
    "cursor": (".cursor/hooks.json", "preToolUse"),
}


class User:
    def __init__(self, root):
        self.home = root / "Zoë Lee"
        self.project = self.home / "git" / "my app"
        self.temp = self.home / "AppData" / "Local" / "Temp"
        self.ledger = self.temp.parent / "hookledger"
        self.temp.mkdir(parents=True)
        (self.project / ".git").mkdir(parents=True)
        (self.project / ".git" / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        inherited = (
            "PATH",
            "PATHEXT",
            "SYSTEMROOT",
            "COMSPEC",
            "POWERSHELL_TELEMETRY_OPTOUT",
            "POWERSHELL_UPDATECHECK",
        )
        self.env = {name: os.environ[name] for name in inherited if name in os.environ}
        folders = {"USERPROFILE": self.home, "LOCALAPPDATA": self.temp.parent, "TEMP": self.temp, "TMP": self.temp}
        self.env |= {name: str(folder) for name, folder in folders.items()} | {"USERNAME": "Zoë Lee"}
        self.calls = 0

    def start(self, *words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(list(map(str, words)), cwd=self.project, env=self.env, **pipes | options)

    def execute(self, *words, input=b""):
        process = self.start(*words)
        out, errors = process.communicate(input, 180)
        return subprocess.CompletedProcess(words, process.returncode, out, errors)

    @property
    def program(self):
        return Path(sys.executable).with_name("hookledger.exe")

    def run(self, *arguments):
        done = self.execute(self.program, *arguments)
        assert done.returncode == 0, (done.stdout, done.stderr)
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def command_of(self, host):
        file, event = SETTINGS[host]
        (entry,) = json.loads((self.home / file).read_bytes())["hooks"][event]
        return entry.get("hooks", [entry])[0]["command"]

    def through_powershell(self, host, payload):
        words = ("pwsh", "-NoProfile", "-NonInteractive", "-Command", self.command_of(host))
        return self.execute(*words, input=json.dumps(payload, ensure_ascii=False).encode())

    def hook(self, event, **fields):
        """Sends one of Claude Code's hooks through the installed command, and returns the reply."""
        payload = {"session_id": "session-1", "cwd": str(self.project), "hook_event_name": event} | fields
        done = self.through_powershell("claude", payload)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    def call(self, tool, arguments, effect=lambda: None, **fields):
        self.calls += 1
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{self.calls}"} | fields
        reply = self.hook("PreToolUse", **call)
        effect()
        self.hook("PostToolUse", **call, tool_response={"stdout": ""})
        return reply

    def settle(self):
        """Waits for the processes that this user's hooks left running."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and any(
            str(self.ledger) in (process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"])
        ):
            time.sleep(0.1)


@pytest.fixture
def user(tmp_path):
    yield (user := User(tmp_path))
    user.settle()
