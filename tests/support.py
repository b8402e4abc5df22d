"""A scratch machine for tests, with its own home, ledger and project."""

import json
import os
import sqlite3
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

from hookledger.commands.setup.hook_command import hook_command
from hookledger.events.system import layout
from hookledger.events.system.files import FileLock
from hookledger.events.system.home import Home
from hookledger.hooks.worker.control import stop_worker, worker_pid
from hookledger.migrations import open_log
from hookledger.projections.engine.step_pages import PAGES
from hookledger.projections.engine.stored_form import step_json
from hookledger.projections.engine.stored_steps import STEPS
from hookledger.projections.engine.views import sqlite_engine
from hookledger.projections.registry import PROJECTIONS
from hookledger.projections.view_updates import update_views
from tests.in_process import parse_reply, run_command, run_hook

DATA = Path(__file__).parent / "data"
CAPTURES = DATA / "claude-code-2.1.358"
GUARDS = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql LIKE '%append-only%'"
BIN = Path(sys.executable).parent


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


class Machine:
    """It runs the installed commands, or with `in_process` the same code inside this process.

    Only the installed hook command can reach a worker, so the hooks of a machine with one are always real processes.
    """

    def __init__(self, root, worker=False, in_process=False):
        self.commands_in_process, self.hooks_in_process = in_process, in_process and not worker
        self.root = Path(root)
        self.user = self.root / "home"
        self.project = self.user / "app"
        (self.project / ".git").mkdir(parents=True)
        (self.project / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        self.ledger = self.user / "ledger"
        self.home = Home(self.ledger)
        self.session = "session-1"
        self.bin = BIN
        self.env = {"HOME": str(self.user), "HOOKLEDGER_HOME": str(self.ledger), "PATH": "/usr/bin:/bin"}
        self.env |= {"TZ": "UTC", "LANG": "C.UTF-8"} | ({} if worker else {"HOOKLEDGER_WORKER": "off"})

    def use_the_default_ledger(self):
        del self.env["HOOKLEDGER_HOME"]
        self.ledger = self.user / ".local" / "share" / "hookledger"
        self.home = Home(self.ledger)

    def create(self):
        open_log(self.home).close()
        return self

    def configure(self, toml):
        self.home.make()
        Path(self.home.config).write_text(toml)

    def run(self, *arguments, code=0, input=None, cwd=None, env=None):
        """The `hookledger` command, which must exit with `code` unless that is None."""
        arguments, folder, environment = list(map(str, arguments)), cwd or self.project, self.env | (env or {})
        if self.commands_in_process:
            done = run_command(arguments, folder, environment, input or "")
        else:
            options = {"cwd": folder, "env": environment, "input": input or "", "timeout": 300}
            done = subprocess.run([self.bin / "hookledger", *arguments], capture_output=True, text=True, **options)
        assert code in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def hook_command(self):
        return hook_command(self.home)

    def start_hook(self, shell=("sh",), env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*shell, "-c", self.hook_command()]
        return subprocess.Popen(command, cwd=self.project, env=self.env | (env or {}), **pipes)

    def send(self, payload, env=None, shell=("sh",), installed=False):
        """Hands one payload to the hook, and returns its reply. With `installed`, the hook is always a real process."""
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        if self.hooks_in_process and not installed:
            return parse_reply(run_hook(data, self.project, self.env | (env or {})))
        hook = self.start_hook(shell, env)
        out, errors = hook.communicate(data, 60)
        assert (hook.returncode, errors) == (0, b"")
        return parse_reply(out.decode())

    def payload(self, event, **fields):
        return {"session_id": self.session, "cwd": str(self.project), "hook_event_name": event, **fields}

    def hook(self, event, env=None, **fields):
        return self.send(self.payload(event, **fields), env=env)

    def call(self, tool, arguments, output="", error=None, **fields):
        """A whole tool call. Returns the replies to its request and its result."""
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{uuid.uuid4().hex[:20]}", **fields}
        before = self.hook("PreToolUse", **call)
        if error is not None:
            return before, self.hook("PostToolUseFailure", **call, error=error)
        return before, self.hook("PostToolUse", **call, tool_response={"stdout": output, "stderr": ""})

    def events(self, type=None):
        return self.json("events", "--limit", 0, *(["--type", type] if type else []))

    def complaints(self):
        """What `doctor` finds wrong, but for a slow worker: on a busy machine any hook may wait out its second."""
        checks = self.json("doctor", code=None)["checks"]
        return [one for one in checks if not one["ok"] and "did not answer within a second" not in one["detail"]]

    def warm(self):
        """Starts the worker and returns its process id. From then on, hooks are real processes."""
        self.hooks_in_process = False
        self.env.pop("HOOKLEDGER_WORKER", None)
        self.send(self.payload("Notification", session_id="warming", message="hello"))
        return wait_for(lambda: worker_pid(self.home))

    def processes(self):
        """The ids of background processes that serve this ledger."""
        lines = {process.pid: " ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"])}
        return [pid for pid, line in lines.items() if "launch.py" in line and str(self.ledger) in line]

    def files_without_a_row(self):
        paths = (path.relative_to(self.ledger).as_posix() for path in self.ledger.rglob("*") if not path.is_dir())
        return [path for path in paths if not layout.row_of(path)]

    def settle(self, seconds=120):
        """Stop the worker, and wait for the background work to end."""

        def idle():
            if os.path.isdir(self.ledger):
                stop_worker(self.home)
            return not self.processes() and not FileLock(self.home.path("upkeep.lock")).held_elsewhere()

        wait_for(idle, seconds)


def verdict(reply):
    return (reply or {}).get("hookSpecificOutput", {}).get("permissionDecision")


def context(reply):
    return (reply or {}).get("hookSpecificOutput", {}).get("additionalContext", "")


def captured_hooks(run):
    return [json.loads(line) for line in (CAPTURES / run / "hooks.jsonl").read_text().splitlines()]


def dump_views(log):
    update_views(log)
    database = sqlite3.connect(log.home.views)
    names = [table.name for projection in PROJECTIONS for table in projection.tables if table is not PAGES]
    database.create_function("step_json", 2, step_json)
    database.execute(
        "CREATE TEMP VIEW steps AS "
        + str(STEPS.select().compile(sqlite_engine(None))).replace("FROM steps", "FROM main.steps AS steps")
    )
    database.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, search_index, instance)")
    names.append("words")
    try:
        return {name: sorted(database.execute(f"SELECT * FROM {name}"), key=repr) for name in names}
    finally:
        database.close()
