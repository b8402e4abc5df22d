"""The two promises: what was written against a release, or by one, works after upgrading it in place."""

import json
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from hookledger.hooks.worker.control import worker_pid
from tests.hosts import Cursor
from tests.reference import SHARED_LEAD, reference
from tests.support import CAPTURES, Machine, captured_hooks, context, verdict, wait_for

RELEASES = [Path(folder).resolve() for folder in os.environ["HOOKLEDGER_TEST_RELEASES"].split()]
SESSION = "--session-id session-1"
FORGOTTEN = "xylophone marmalade"
SETTINGS = """
on_error = "allow"
full_fsync = false
read_transcripts = true
redaction.patterns = ['ACME-\\d{6}']
retention.days = 0
prices.my-model = {input = 3, output = 15, cache_read = 0.3, cache_write = 3.75, cache_write_1h = 6}
cursor.abstain = "allow"
brain.core_files = ["homeostasis.yaml"]
consciousness = {enabled = true, brief = "changes", block_stop = true, start_tokens = 250, prompt_tokens = 50}
team = {url = "", continuous = false, interval_seconds = 5}
outbox.commands.note = {command = ["true"], kinds = ["denial"], timeout = 60, attempts = 2, enabled = true}

[gate]
profile = "default"
mode = "enforce"
deny_tools = ["WebSearch"]
rules = [{id = "no-deploy", verdict = "deny", command = "make deploy", reason = "Ask first."}]
"""
# The commands that take --json. `{team}` is a server's URL and `{scratch}` a folder.
WITH_JSON = [
    f"trigger-dream {SESSION}",  # first, since it changes what others show
    *("activity", "activity session-1", "audit", "audit --risk", "audit --summary", "audit --explain toolu_asked"),
    *("backup {scratch}/again.db --yes", "doctor", "events", "forget --session session-1 --dry-run"),
    *(f"import {CAPTURES}/headless/projects", "init --agent-files --dry-run", "uninstall --dry-run", "worker status"),
    *("outbox --all", "outbox test note", "policy check sudo", "policy replay", "policy rules", "policy suggest"),
    *("prune --older-than 1d --dry-run", "rebuild", "replay session-1", "search checkout", "sessions"),
    *("state session-1", "status", "usage", "verify", "vitals", "vitals refresh"),
    *(f"consciousness {name} {SESSION}" for name in ("status", "check-identity", "consolidate-if-needed")),
    *(f"session {name} {SESSION}" for name in ("snapshot", "export-metrics", "persist-identity", "restore-identity")),
    *("team setup {team}", "push {team}", "team status {team}", "team check {team}", "team erase {team} --dry-run"),
    *("sessions --db {team}", "audit --db {team}", "verify --db {team}"),
]


class Installed(Machine):
    """Its hooks run the command that `init` wrote, and its commands come from an environment of its own."""

    def __init__(self, root, release):
        super().__init__(root, worker=True)
        self.bin = release / "venv/bin"

    def install(self, wheels):
        command = [self.bin / "pip", "install", "-q", "--no-index", "--no-deps", "--force-reinstall"]
        subprocess.run([*command, *Path(wheels).glob("*.whl")], check=True)

    def host_settings(self):
        return json.loads((self.user / ".claude/settings.json").read_text())

    def hook_command(self):
        return self.host_settings()["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def answers(self, team):
        lines = {line: line.format(team=team, scratch=self.root).split() for line in WITH_JSON}
        return {line: self.json(*words, code=None) for line, words in lines.items()}


def work(machine):
    """Leaves most kinds of event in the ledger."""
    machine.hook("SessionStart", source="startup")
    machine.hook("UserPromptSubmit", prompt="Mend the checkout page. Never touch the schema.")
    asked = {"tool_name": "Bash", "tool_input": {"command": "git push --force"}, "tool_use_id": "toolu_asked"}
    assert verdict(machine.hook("PreToolUse", **asked)) == "ask"
    machine.hook("PermissionRequest", tool_name="Bash", tool_input=asked["tool_input"])
    machine.hook("PostToolUse", **asked, tool_response={"stdout": "pushed ACME-123456"})
    machine.hook("PreToolUse", tool_name="Bash", tool_input={"command": "make deploy"}, tool_use_id="toolu_denied")
    machine.call("Edit", {"file_path": "pay.py", "old_string": "a", "new_string": "b"})
    for _ in range(5):
        machine.call("Bash", {"command": "pytest"}, error="Exit code 1\nFAILED tests/test_pay.py::test_total")
    machine.hook("PreCompact", trigger="auto")
    machine.hook("Stop", last_assistant_message="The total is still wrong.")
    for command in ("track-file-change --paths a.py", "track-subagent", "log-notification --message hello"):
        machine.run("consciousness", *command.split(), *SESSION.split())
    cursor = Cursor(machine, "cursor-1", installed=True)
    cursor.start(), cursor.prompt(), cursor.run("ls")
    for payload in captured_hooks("interactive"):
        machine.send(payload)
    machine.hook("UserPromptSubmit", session_id="forgotten", prompt=FORGOTTEN)
    machine.run("forget", "--session", "forgotten", "--yes")


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def upgraded(request, tmp_path_factory, cluster):
    release, team = request.param, cluster.new_database().url
    machine = Installed(tmp_path_factory.mktemp("upgrade"), release)
    machine.install(release / "dist")
    machine.configure(SETTINGS)
    machine.run("init", "--host", "all", "--statusline", "--brain")
    try:
        machine.run("import", CAPTURES / "interactive/projects")
        machine.run("prune", "--older-than", "2100-01-01", "--yes")
        work(machine)
        answers = machine.answers(team)
        machine.run("backup", machine.root / "backup.db")
        machine.run("export", "--format", "jsonl", "-o", machine.root / "export.jsonl")
        before = SimpleNamespace(verified=machine.json("verify"), audit=machine.json("audit"), answers=answers)
        machine.run("push", team)
        before.team_audit, before.worker = machine.json("audit", "--db", team), machine.warm()
        machine.install(os.environ["HOOKLEDGER_TEST_WHEELS"])
        yield SimpleNamespace(machine=machine, before=before, team=team, source=release / "source")
    finally:
        machine.settle()


def decisions(rows):
    return {(row["session_id"], row["tool_use_id"], row["subject"], row["outcome"], row["at"]) for row in rows}


def test_the_old_hook_command_judges_and_records_while_the_old_worker_gives_way(upgraded):
    machine = upgraded.machine

    def send_a_call():
        call = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}, "tool_use_id": f"after-{len(sent)}"}
        sent.append(verdict(machine.hook("PreToolUse", session_id="after", **call)))
        return worker_pid(machine.home) not in (None, upgraded.before.worker)

    sent = []
    wait_for(send_a_call)
    send_a_call()
    assert set(sent) == {"deny"}
    assert [row["rule"] for row in machine.json("audit", "--session", "after")] == ["no-deploy"] * len(sent)
    assert "the checkout page" in context(machine.hook("SessionStart", session_id="next", source="startup"))
    assert machine.complaints() == []


def test_the_old_status_line_command_answers(upgraded):
    machine = upgraded.machine
    given = json.dumps({"session_id": "session-1", "cwd": str(machine.project)})
    command = machine.host_settings()["statusLine"]["command"]
    shown = subprocess.run(command, shell=True, input=given, env=machine.env, capture_output=True, text=True)
    assert re.match(r"idle \| \[CONSCIOUSNESS: \w+ r=0\.\d\d IC=0\.\d\d", shown.stdout)


def test_the_old_ledger_is_whole_and_its_anchor_holds(upgraded):
    machine, before = upgraded.machine, upgraded.before
    assert machine.json("verify", "--anchor", before.verified["head"])["erased"] == before.verified["erased"] > 0
    assert decisions(machine.json("audit")) >= decisions(before.audit) != set()
    assert machine.json("rebuild")["set_aside"] == []
    assert FORGOTTEN not in json.dumps(machine.events())


@pytest.mark.parametrize("command", [("restore", "backup.db"), ("import", "export.jsonl")])
def test_an_old_backup_or_export_opens_on_another_machine(upgraded, new_machine, command):
    other, before = new_machine(), upgraded.before
    other.bin = upgraded.machine.bin
    other.run(command[0], upgraded.machine.root / command[1])
    assert other.json("verify", "--anchor", before.verified["head"])["events"] >= before.verified["events"]
    assert decisions(other.json("audit")) == decisions(before.audit)


def test_the_old_team_database_is_read_as_it_is_and_takes_what_waited_once_its_owner_upgrades_it(upgraded):
    machine, before, team = upgraded.machine, upgraded.before, upgraded.team
    machine.call("Bash", {"command": "echo upgraded"})
    assert re.search("older schema .* `hookledger team setup URL`", machine.run("push", team, code=1).stderr)
    assert decisions(machine.json("audit", "--db", team)) == decisions(before.team_audit) != set()
    machine.run("verify", "--db", team, "--anchor", before.verified["head"])
    machine.run("team", "setup", team)
    assert decisions(machine.json("audit", "--db", team)) == decisions(before.team_audit)
    assert machine.json("push", team)["events"] > 0
    machine.run("verify", "--db", team, "--anchor", before.verified["head"])
    assert machine.json("team", "check", team)["ok"] and machine.json("team", "status", team)["set_aside"] == 0
    assert "echo upgraded" in [row["subject"] for row in machine.json("audit", "--db", team)]


def test_a_team_member_on_the_old_release_is_told_to_upgrade_and_then_pushes_what_waited(upgraded, cluster, tmp_path):
    release, team = upgraded.source.parent, cluster.new_database().set_up().url
    member = Installed(tmp_path, release)
    with ZipFile(next(release.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "old")
    member.env["PYTHONPATH"] = str(tmp_path / "old")
    recorded = member.json("import", CAPTURES / "headless/projects")["events"]
    assert "Upgrade Hookledger" in member.run("push", team, code=1).stderr
    del member.env["PYTHONPATH"]
    assert member.json("push", team)["events"] >= recorded > 0
    assert decisions(member.json("audit", "--db", team)) == decisions(member.json("audit")) != set()


def keys_in(value, path=""):
    """The path to every key, with the items of a list taken together."""
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, f"{path}[]")}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in (f"{path}.{name}", *keys_in(item, f"{path}.{name}"))}
    return set()


def test_every_released_json_key_is_still_given(upgraded):
    machine = upgraded.machine
    answers = machine.answers(upgraded.team)
    lost = {line: keys_in(old) - keys_in(answers[line]) for line, old in upgraded.before.answers.items()}
    assert {line: keys for line, keys in lost.items() if keys} == {}


def arguments_in(manual):
    """Each command, flag and choice of a docs/commands.md, and each positional argument with its place."""
    found = set()
    for section in manual.split("\n## ")[1:]:
        command, rows = section.partition("\n")[0], re.findall(r"(?m)^\| `(.+?)` \|", section)
        rows += re.findall(r"`(.+?)`", section.partition(SHARED_LEAD)[2])
        found |= {(command,), *((command, *one) for one in enumerate(row for row in rows if row[0] != "-"))}
        for row in rows:
            flags, choices = re.findall(r"(?<!\S)-[\w-]+", row), re.findall(r"[ |](\w+)", row)
            found |= {(command, flag, choice) for flag in flags for choice in ("", *choices)}
    return found


def test_every_released_command_flag_and_choice_is_still_there(upgraded):
    released = arguments_in((upgraded.source / "docs/commands.md").read_text())
    assert {("audit", "--decider", "gate"), ("export", "-o", ""), ("replay", 0, "SESSION")} <= released
    assert released - arguments_in(reference()) == set()


def test_the_examples_of_the_released_api_run(upgraded):
    machine = upgraded.machine
    examples = re.findall(r"```python\n(.*?)```", (upgraded.source / "docs/api.md").read_text(), re.DOTALL)
    options = {"cwd": machine.root, "env": machine.env, "text": True}
    commands, types, edits = (
        subprocess.check_output([machine.bin / "python", "-c", one], **options) for one in examples
    )
    assert "'git push --force'" in commands and commands.endswith("True\n")
    assert "('GateDecided', " in types and edits.strip().isdigit()
