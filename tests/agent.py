"""A scripted agent whose hooks go through the real handler, in this process."""

import itertools
import json
import os
from contextlib import contextmanager

from hookledger.events.store.log import Log
from hookledger.hooks import faults
from hookledger.hooks.advisers.health.actions import Session, live_views
from hookledger.hooks.recorder import Recorder
from hookledger.projections.local_views import open_views
from hookledger.projections.memory.snapshot import snapshot_of
from tests.in_process import deliver, parse_reply, run_command
from tests.support import context

FAILURE = "Exit code 1\nFAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed in 0.21s"
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
_numbers = itertools.count()


class Agent:
    def __init__(self, machine, session="session-1", folder=None, **fields):
        self.machine, self.session, self.fields = machine, session, fields
        self.folder = folder or machine.project
        self.recorder = Recorder(machine.home, 5)
        self.heard = []

    def hook(self, event, **fields):
        payload = {"session_id": self.session, "cwd": str(self.folder), "hook_event_name": event}
        data = json.dumps(payload | self.fields | fields).encode()
        reply = parse_reply(deliver(data, self.machine.env, self.recorder).reply)
        if isinstance(reply, dict) and context(reply):
            self.heard.append(context(reply))
        return reply

    def start(self, source="startup", **fields):
        return context(self.hook("SessionStart", source=source, **fields))

    def prompt(self, text):
        return context(self.hook("UserPromptSubmit", prompt=text))

    def stop(self, event="Stop", active=False):
        return (self.hook(event, stop_hook_active=active) or {}).get("reason")

    def say(self, message):
        """Ends the turn with these words. Returns what the user is told."""
        return (self.hook("Stop", last_assistant_message=message) or {}).get("systemMessage")

    def request(self, tool, arguments):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{next(_numbers)}"}
        self.hook("PreToolUse", **call)
        return call

    def call(self, tool, arguments, response=None, error=None):
        call = self.request(tool, arguments)
        if error is not None:
            return context(self.hook("PostToolUseFailure", **call, error=error))
        return context(self.hook("PostToolUse", **call, tool_response=response or {}))

    def run(self, command, output="", error=None):
        return self.call("Bash", {"command": command}, {"stdout": output, "stderr": ""}, error)

    def fail(self, times=1, command="pytest", error=FAILURE):
        for _ in range(times):
            self.run(command, error=error)

    def work(self, times=1):
        for _ in range(times):
            self.call("Read", {"file_path": f"{self.folder}/notes/{next(_numbers)}.md"})

    def edit(self, name="cart.py", old=None, new=None):
        change = {"old_string": old or f"a{next(_numbers)}", "new_string": new or f"b{next(_numbers)}"}
        return self.call("Edit", {"file_path": f"{self.folder}/{name}", **change})

    def refused(self, tool, arguments, words=""):
        said = f" To tell you how to proceed, the user said:\n{words}" if words else ""
        self.hook("PostToolBatch", tool_calls=[{**self.request(tool, arguments), "tool_response": REFUSAL + said}])

    def answer(self, question, answer):
        self.call("AskUserQuestion", {"questions": [{"question": question}]}, {"answers": {question: answer}})

    @contextmanager
    def live(self):
        assert faults.list_faults(self.machine.home) == []
        with Log(self.machine.home) as log, live_views(log) as views:
            yield Session(views, self.session)

    def status(self):
        with self.live() as session:
            return session.status()

    def snapshot(self):
        with self.live() as session:
            return snapshot_of(session.memory())

    def texts(self, section):
        found = self.snapshot()[section]
        return [item["text"] for item in found] if isinstance(found, list) else found and found["text"]

    def events(self, type):
        with Log(self.machine.home) as log:
            return [event.payload() for event in log.own_events(type, session_id=self.session)]

    def count(self, words):
        return sum(words in text for text in self.heard)


@contextmanager
def folded(machine):
    with Log(machine.home) as log, open_views(log) as views:
        yield views


def fold(machine):
    with folded(machine):
        pass


def switch_branch(machine, name):
    (machine.project / ".git" / "HEAD").write_text(f"ref: refs/heads/{name}\n")


def command(*arguments):
    """Returns what the command prints, and lets its errors be raised. It needs the `inside` fixture."""
    return run_command(arguments, os.getcwd(), {**os.environ, "HOOKLEDGER_DEBUG": "1"}, "").stdout.strip()


def command_json(*arguments):
    return json.loads(command(*arguments, "--json"))
