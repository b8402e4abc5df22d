"""Each host's payloads for the same doings, sent to a handler in this process or through the installed command."""

import itertools
import json
from contextlib import closing, contextmanager

from hookledger.commands.file_changes import apply_changes
from hookledger.commands.setup.brain_files import plan_brain_files
from hookledger.hooks.recorder import Recorder
from hookledger.migrations import open_log
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.audit import list_audit
from hookledger.projections.queries.replay import replay
from tests import support
from tests.in_process import deliver, parse_reply

_numbers = itertools.count(1)


class Host:
    def __init__(self, machine, session="session-1", folder=None, installed=False):
        self.machine, self.session, self.installed = machine, session, installed
        self.folder = str(folder or machine.project)
        self.environment = {"HOME": str(machine.user)}

    def deliver(self, payload):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        if self.installed:
            return self.machine.send(data, env=self.environment, installed=True)
        with closing(Recorder(self.machine.home, 0.05)) as recorder:
            return parse_reply(deliver(data, self.environment, recorder).reply)

    def send(self, event, **fields):
        return self.deliver(self.payload(event, **fields))

    def call(self, tool, arguments):
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{next(_numbers)}\nfc_0"}

    def run(self, command="ls", fails=False):
        """A whole shell call. Returns the reply to its result."""
        call = self.call(self.shell, {"command": command})
        self.before(call)
        return self.after(call, fails)

    def asks_to(self, tool, **arguments):
        return self.verdict(self.before(self.call(self.shell if tool == "Bash" else tool, arguments)))

    def brain_lines(self, reply):
        return [line for line in self.context(reply).splitlines() if line.startswith(("_brain pulse", "BRAIN "))]

    @contextmanager
    def views(self):
        with open_log(self.machine.home) as log, open_views(log) as views:
            yield views

    def audit(self, *keys):
        with self.views() as views:
            return [tuple(row[key] for key in keys) for row in list_audit(views)]

    def calls(self, *keys):
        with self.views() as views:
            steps = replay(views, self.session)
        return [tuple(step[key] for key in keys) for step in steps if step["kind"] == "tool_call"]

    def stored(self, type=None):
        with open_log(self.machine.home) as log:
            return [event.payload() for event in log.read() if type in (None, event.labels.type)]


class Claude(Host):
    shell, mcp = "Bash", "mcp__db__"
    context, verdict = staticmethod(support.context), staticmethod(support.verdict)

    def payload(self, event, **fields):
        return {"session_id": self.session, "cwd": self.folder, "hook_event_name": event, **fields}

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="Carry on with the checkout page"):
        return self.send("UserPromptSubmit", prompt=text)

    def before(self, call):
        return self.send("PreToolUse", **call)

    def after(self, call, fails=False):
        if fails:
            return self.send("PostToolUseFailure", **call, error="Exit code 1")
        return self.send("PostToolUse", **call, tool_response={"stdout": ""})

    def compact(self):
        return self.send("PreCompact", trigger="auto")

    def message(self, reply):
        return (reply or {}).get("systemMessage", "")


class Cursor(Host):
    shell, mcp = "Shell", "MCP:"
    generation = "generation-0"

    def payload(self, event, **fields):
        common = {"conversation_id": self.session, "generation_id": self.generation, "model": "default"}
        last = {"hook_event_name": event, "cursor_version": "3.18.25", "workspace_roots": [self.folder]}
        return {**common, **last, "user_email": "dev@example.com", "transcript_path": None, **fields}

    def start(self):
        return self.send("sessionStart", session_id=self.session, is_background_agent=False, composer_mode="agent")

    def prompt(self, text="Carry on with the checkout page"):
        self.generation = f"generation-{next(_numbers)}"
        return self.send("beforeSubmitPrompt", prompt=text, attachments=[])

    def before(self, call):
        return self.send("preToolUse", **call, cwd="")

    def after(self, call, fails=False, output=""):
        result = json.dumps({"output": output, "exitCode": int(fails)})
        return self.send("postToolUse", **call, cwd="", tool_output=result, duration=12.5)

    def compact(self):
        return self.send("preCompact", trigger="auto", context_usage_percent=85, message_count=next(_numbers))

    def context(self, reply):
        return reply.get("additional_context", "")

    def verdict(self, reply):
        return None if reply["permission"] == "allow" else reply["permission"]

    def message(self, reply):
        return self.context(reply).partition("Tell the user: ")[2] or reply.get("user_message", "")


HOMEOSTASIS = """\
MINDSET: {mode: builder, caution: high, focus: checkout}
REFLEXES:
  sensory: [".env", "secrets/**"]     # may not be read
  motor: ["migrations/**"]            # may not be changed
  inhibition: ["drop database"]       # may not be run
"""
VITALS = """\
schema_version: 1
generated_at: "2026-02-10T08:15:30.1234567+00:00"    # seven digits occur; so does Z
scopes: {brain_md: {root: _brain_v1, include: ["**/*.md"], exclude: ["**/inf_*.md"]}, host_repo: null}
brain_vitals: {last_scan_at: "2026-02-10T08:15:30Z", md_files: 12, md_lines: 840, md_bytes: 51200}
chemical_state: {inflammation: 0, cortisol: 0, mode: rest_digest}    # 0-2; 0-3; or fight_flight, deep_focus
gates: {block_new_features: false, require_wbc: []}
"""


class BrainFiles:
    """A scaffolded brain with the two files above."""

    def __init__(self, workspace):
        apply_changes(plan_brain_files(str(workspace)))
        self.folder, self.cortex = workspace / "_brain_v1", workspace / ".cursor" / "cortex.yaml"
        self.homeostasis, self.vitals = self.folder / "homeostasis.yaml", self.folder / "4_evolution" / "vitals.yaml"
        self.homeostasis.write_text(HOMEOSTASIS)
        self.vitals.write_text(VITALS)

    def edit(self, old, new):
        (file,) = [file for file in (self.homeostasis, self.vitals) if file.exists() and old in file.read_text()]
        file.write_text(file.read_text().replace(old, new))
