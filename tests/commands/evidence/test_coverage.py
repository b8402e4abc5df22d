import json

import pytest

from hookledger.hooks import faults
from tests.agent import command, command_json
from tests.builders import record, tool_result, tool_use, write_transcript

pytestmark = pytest.mark.usefixtures("inside")


def gaps(*filters):
    return [(row["kind"], row["host"], row["until"] is not None) for row in command_json("coverage", *filters)]


def test_work_between_uninstall_and_init_shows_as_a_gap(machine):
    machine.run("init", "--host", "claude")
    machine.run("init", "--host", "claude")
    assert gaps() == [] and len(machine.events("HooksInstalled")) == 1
    machine.run("uninstall")
    machine.run("uninstall")
    machine.run("init", "--host", "gemini")
    assert gaps() == [("uninstalled", "claude", False)]
    machine.run("init", "--host", "claude")
    assert gaps() == [("uninstalled", "claude", True)] and gaps("--since", "now") == []


def test_a_projects_hooks_leave_no_gap_while_the_users_remain(machine):
    for scope in ("user", "local"):
        machine.run("init", "--host", "claude", "--scope", scope)
    machine.run("uninstall", "--scope", "local")
    assert gaps() == []


def test_hooks_taken_out_by_hand_are_noticed(machine, agent):
    machine.run("init", "--host", "claude")
    agent.prompt("The last thing heard")
    (machine.user / ".claude/settings.json").write_text("{}")
    (row,) = command_json("coverage")
    assert (row["kind"], row["evidence"]) == ("uninstalled", "inferred")
    assert row["since"] == machine.events("UserPromptSubmit")[0]["recorded_at"]


def test_taking_out_only_the_gates_hook_is_noticed(machine, agent):
    machine.run("init", "--host", "claude")
    agent.work()
    settings = json.loads((path := machine.user / ".claude/settings.json").read_text())
    del settings["hooks"]["PreToolUse"]
    path.write_text(json.dumps(settings))
    agent.prompt("Other hooks go on")
    machine.run("init", "--host", "claude")
    (row,) = command_json("coverage")
    assert row["since"] == machine.events("PreToolUse")[0]["recorded_at"] and row["until"]


def test_observing_lasts_from_its_first_call_to_its_last(machine, agent):
    for mode, calls in (("enforce", 1), ("observe", 3), ("enforce", 1), ("observe", 1)):
        machine.configure(f'gate.mode = "{mode}"\n[team]\nurl = "postgresql://a:hunter2@db/x"\ncontinuous = false\n')
        agent.work(calls)
        found = command_json("coverage")
    assert [(row["kind"], row["calls"]) for row in found] == [("observing", 3), ("observing", 1)]
    changes = [event["body"] for event in machine.events("SettingsChanged")]
    assert [(one["names"], one["values"]["gate.mode"]) for one in changes] == [
        (["gate"], mode) for mode in ("observe", "enforce", "observe")
    ]


def test_a_spell_of_faults_is_one_stretch_and_outlives_their_clearing(machine):
    for _ in range(2):
        faults.record_fault(machine.home, "gate", "the parser is missing")
        command("coverage")
    faults.record_success(machine.home, "gate")
    machine.run("doctor", "--clear", code=None)
    (row,) = command_json("coverage")
    assert row["kind"] == "degraded" and row["since"] < row["until"] and "the parser is missing" in row["detail"]


def test_calls_known_only_from_a_transcript_are_told_apart(machine, agent, tmp_path):
    agent.work()
    for name in ("session-1", "imported"):
        records = [record("user", "Build it"), tool_use("make", f"call-{name}"), tool_result("", f"call-{name}")]
        machine.run(
            "import", write_transcript(tmp_path / f"{name}.jsonl", [one | {"sessionId": name} for one in records])
        )
    assert {(row["kind"], row["session_id"], row["calls"]) for row in command_json("coverage")} == {
        ("transcript_only", "imported", 1),
        ("unjudged", "session-1", 1),
    }
