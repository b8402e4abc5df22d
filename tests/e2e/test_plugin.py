"""The real client installs Hookledger from a local marketplace."""

import json
import shutil
import subprocess
from collections import Counter

import pytest

from hookledger.hooks.hosts.claude import HOST
from tests.e2e.scripted_client import ScriptedModel, call, client_environment, run_headless
from tests.reference import DOCS


@pytest.fixture
def plugged_in(new_machine, client):
    machine = new_machine(worker=True)
    machine.use_the_default_ledger()
    market = machine.root / "market"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(DOCS.parent / folder, market / folder)
    (machine.user / ".local/bin").mkdir(parents=True)
    (machine.user / ".local/bin/hookledger").symlink_to(machine.bin / "hookledger")
    with ScriptedModel({}) as model:
        for words in (("marketplace", "add", market), ("install", "hookledger@hookledger")):
            environment = client_environment(model, machine.user)
            subprocess.run([client, "plugin", *words], cwd=machine.project, env=environment, check=True, timeout=120)
    return machine


def work(client, machine, prompt):
    with ScriptedModel({prompt: [call("Bash", command="ls"), call("Bash", command="sudo -V"), "Done."]}) as model:
        return run_headless(client, model, machine.project, machine.user, prompt, "--allowedTools", "Bash")


def test_the_plugin_hooks_every_event_that_init_does():
    listed = json.loads((DOCS.parent / "plugin/hooks/hooks.json").read_text())["hooks"]
    assert set(listed) == {*HOST.events, *HOST.newer_events}


def test_the_plugin_records_and_judges_and_with_init_each_event_is_stored_once(client, plugged_in):
    machine = plugged_in
    (machine.project / "CLAUDE.md").write_text("Be brief.\n")
    for prompt in ("With the plugin", "With both"):
        session = work(client, machine, prompt)["session_id"]
        types = Counter(event["type"] for event in machine.events() if event["session_id"] == session)
        assert [types[one] for one in ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")] == [1, 1, 2, 1]
        steps = machine.json("replay", session)
        assert [step["outcome"] for step in steps if step["kind"] == "tool_call"] == ["ok", "denied"]
        assert [step["text"] for step in steps if step["detail"] == "instructions_loaded"] == [
            f"Instructions loaded: {machine.project}/CLAUDE.md, session_start"
        ]
        assert machine.complaints() == []
        machine.run("init", "--host", "claude", env={"PATH": f"{client.parent}:/usr/bin:/bin"})


def test_the_plugins_retrospective_skill_reaches_the_tools_that_it_names(client, plugged_in):
    machine = plugged_in
    earlier = work(client, machine, "List the folder")["session_id"]
    machine.run("init", "--host", "claude", "--mcp", env={"PATH": f"{client.parent}:/usr/bin:/bin"})
    turns = [
        call("Skill", skill="hookledger:retrospective"),
        call("mcp__hookledger__sessions", sort="trouble"),
        call("mcp__hookledger__digest", session_id=earlier),
        "Nothing recurs.",
    ]
    with ScriptedModel({"Look back": turns}) as model:
        run_headless(
            client, model, machine.project, machine.user, "Look back", "--allowedTools", "Skill,mcp__hookledger"
        )
    sent = json.dumps(model.requests[-1]["messages"])
    assert all(words in sent for words in ("Call `digest`", "refusals 1", "refused: Bash", "List the folder"))


def test_without_the_program_the_plugin_stops_nothing(client, plugged_in):
    (plugged_in.user / ".local/bin/hookledger").unlink()
    with ScriptedModel({"Touch": [call("Bash", command="touch plain"), "Done."]}) as model:
        run_headless(client, model, plugged_in.project, plugged_in.user, "Touch", "--allowedTools", "Bash")
    assert (plugged_in.project / "plain").exists() and not plugged_in.ledger.exists()
