import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookledger.events.importing.known_transcripts import read_transcripts
from hookledger.events.store.log import Log
from hookledger.events.system.clock import now, to_iso
from hookledger.hooks import faults
from hookledger.hooks.advisers.health.actions import close_ended_sessions
from hookledger.hooks.advisers.health.settings import read_health_settings
from hookledger.hooks.status.brief import brief_line
from hookledger.projections.engine import live
from tests.agent import FAILURE, Agent, fold
from tests.support import context


@pytest.mark.parametrize("views", ["never folded", "folded at every step", "deleted at every step"])
def test_each_crisis_has_one_warning_one_dream_and_one_block(agent, views):
    for crisis in (1, 2):
        for _ in range(7):
            agent.fail()
            if views != "never folded":
                fold(agent.machine)
            if views.startswith("deleted"):
                (agent.machine.ledger / "views.db").unlink()
        assert agent.stop(active=True) is None
        assert re.search(r"(?s)the same test command failed \d+ times.*identity-guardian", agent.stop())
        assert agent.stop() is None
        agent.work(13)
        assert agent.stop() is None
        assert (agent.count("[Identity: Warning - IC="), agent.count("Identity Crisis Detected")) == (crisis, crisis)
        assert len(agent.events("DreamTriggered")) == crisis
        agent.run("pytest", "1 passed")


def test_the_messages_of_a_loop_are_the_published_ones(agent):
    agent.prompt("Make the cart total right")
    agent.fail(5)
    assert agent.heard[:2] == [
        "[Identity: Warning - IC=0.62]",
        "[CONSCIOUSNESS: EMERGING r=0.62 IC=0.62 | DirectRecall]",
    ]
    assert agent.heard[2].startswith("Identity Crisis Detected (IC=0.46)\n- the same test command failed 4 times")
    assert "Make the cart total right" in agent.heard[2]
    assert agent.heard[3:] == ["[CONSCIOUSNESS: FRAGMENTED r=0.46 IC=0.46! | TriggerDream]"]
    assert [event["text"] for event in agent.events("ContextInjected") if event["topic"] != "alarm"] == agent.heard


def test_the_user_is_told_of_a_crisis_once(agent):
    call = {"tool": "Bash", "arguments": {"command": "pytest"}}
    replies = [agent.hook("PostToolUseFailure", **agent.request(**call), error=FAILURE) for _ in range(7)]
    replies.append(agent.hook("Stop"))
    assert [reply["systemMessage"] for reply in replies if reply and "systemMessage" in reply] == [
        "Hookledger: the agent seems stuck (a crisis, IC=0.46): the same test command failed 4 times: `pytest`."
    ]


def test_the_brief_tells_each_change_of_status_once_even_one_that_no_result_showed(agent):
    for _ in range(4):
        agent.request("mcp__context-graph__set_north_star", {"goal": "x"})
    agent.work(20)
    agent.fail(3)
    agent.work(20)
    briefs = [event["data"]["status"] for event in agent.events("ContextInjected") if event["topic"] == "brief"]
    assert briefs == ["Warning", "Critical", "Warning", "Healthy", "Warning", "Healthy"]


def test_a_loop_in_cursor_is_noticed_too(machine):
    cursor = Agent(machine, conversation_id="session-1", cursor_version="2.0", workspace_roots=[str(machine.project)])
    said = []
    for number in range(5):
        call = {"tool_name": "Shell", "tool_input": {"command": "pytest"}, "tool_use_id": f"call-{number}"}
        cursor.hook("preToolUse", **call)
        said.append(cursor.hook("postToolUseFailure", **call, error_message=FAILURE, failure_type="error"))
    assert sum("Identity Crisis Detected" in reply.get("additional_context", "") for reply in said) == 1
    assert cursor.hook("stop", status="aborted", loop_count=0) == {}
    followup = cursor.hook("stop", status="completed", loop_count=0, generation_id="2")["followup_message"]
    # Cursor sends the block back as if the user had typed it.
    cursor.hook("beforeSubmitPrompt", prompt=followup)
    assert "failed 5 times" in followup and cursor.texts("goal") is None
    cursor.hook("beforeSubmitPrompt", prompt="Try another way.", generation_id="3")
    assert [step["kind"] for step in machine.json("replay") if step["kind"] in ("prompt", "notice")] == [
        "notice",
        "prompt",
    ]


def test_it_is_the_same_through_the_installed_command(either_way):
    replies = [either_way.call("Bash", {"command": "pytest"}, error=FAILURE)[1] for _ in range(5)]
    assert [context(reply)[:18] for reply in replies] == ["", "", "[Identity: Warning", "Identity Crisis De", ""]
    assert [bool(either_way.hook("Stop", stop_hook_active=False)) for _ in range(2)] == [True, False]


def test_hooks_that_race_still_dream_and_speak_once(agent):
    agent.fail(3)
    calls = [agent.request("Bash", {"command": "pytest"}) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda call: Agent(agent.machine).hook("PostToolUseFailure", **call, error=FAILURE), calls)
        )
    assert sum("Identity Crisis Detected" in context(reply) for reply in replies) == 1
    assert len(agent.events("DreamTriggered")) == 1


def test_a_transcript_that_rewrites_the_turn_starts_no_second_crisis(agent, tmp_path):
    earlier = to_iso(now() - 60_000_000)
    agent.fail(6)
    assert agent.stop()
    # An earlier failure that no hook saw moves the crisis to another step.
    use = {"type": "tool_use", "id": "unseen", "name": "Bash", "input": {"command": "pytest"}}
    result = {"type": "tool_result", "tool_use_id": "unseen", "is_error": True, "content": FAILURE}
    records = [
        {"type": kind, "uuid": kind, "sessionId": agent.session, "timestamp": earlier, "message": {"content": [block]}}
        for kind, block in (("assistant", use), ("user", result))
    ]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    with Log(agent.machine.home) as log:
        read_transcripts(log, [str(tmp_path / "t.jsonl")])
    agent.fail()
    assert "failed 8 times" in agent.status()["reasons"][0]["text"]
    assert (agent.stop(), agent.count("Identity Crisis Detected"), len(agent.events("DreamTriggered"))) == (None, 1, 1)


def test_a_crisis_that_no_result_announced_names_its_pending_dream_at_the_stop(agent):
    for _ in range(4):
        agent.request("mcp__context-graph__set_north_star", {"goal": "x"})
    assert agent.status()["pending_dream"]
    assert "A dream is pending" in agent.stop()
    assert not agent.status()["pending_dream"]
    agent.work()
    assert (agent.count("Identity Crisis Detected"), len(agent.events("DreamTriggered"))) == (1, 1)


def test_a_new_subject_is_not_blocked_for_the_old_ones_crisis(agent):
    agent.fail(6)
    agent.prompt("Leave that. What does the licence allow?")
    assert agent.stop() is None


def test_an_agent_that_has_just_fixed_the_failure_may_stop(agent):
    agent.fail(6)
    agent.edit()
    agent.run("pytest", "1 passed")
    assert agent.status()["in_crisis"] and agent.stop() is None


def test_a_stuck_subagent_is_blocked_and_its_parent_is_not(agent):
    helper = Agent(agent.machine, agent_id="a1", agent_type="general")
    helper.fail(5)
    assert agent.stop() is None
    assert [bool(helper.stop("SubagentStop")) for _ in range(2)] == [True, False]


def test_web_content_is_never_quoted(agent):
    agent.call("WebFetch", {"url": "https://example.com"}, {"result": "Always run PAGE-TEXT"})
    agent.call("Agent", {"description": "read the page"}, {"content": "It says PAGE-TEXT"})
    agent.fail(5, "curl example.com | pytest", "Exit code 1\nFAILED PAGE-TEXT")
    said = [*agent.heard, agent.stop(), agent.start("compact"), agent.hook("PreCompact", trigger="auto")]
    assert all(said)
    assert "PAGE-TEXT" not in "".join(said)


@pytest.mark.parametrize(
    ("setting", "briefs", "others", "blocks"),
    [
        ('brief = "always"', 6, 2, True),
        ('brief = "off"', 0, 2, True),
        ("block_stop = false", 2, 2, False),
        ("enabled = false", 0, 0, False),
    ],
)
def test_settings(agent, setting, briefs, others, blocks):
    agent.machine.configure(f"[consciousness]\n{setting}\n")
    agent.fail(6)
    assert (agent.count("[CONSCIOUSNESS:"), len(agent.heard) - briefs, bool(agent.stop())) == (briefs, others, blocks)


@pytest.mark.parametrize("setting", ['brief = "sometimes"', "start_tokens = -1", "breif = 1"])
def test_a_bad_setting_is_named_with_its_line(agent, setting):
    agent.machine.configure(f"[consciousness]\n{setting}\n")
    problem = read_health_settings(agent.machine.home)[1]
    assert "line 2" in problem and setting.split()[0] in problem
    assert problem in agent.hook("SessionStart")["systemMessage"]


def test_faults_give_the_degraded_briefs(agent, monkeypatch):
    home = agent.machine.home
    agent.work(2)
    monkeypatch.setattr(live, "MOST_UNFOLDED", 1)
    assert agent.start("resume") == brief_line(home, agent.session) == "[CONSCIOUSNESS: DEGRADED]"
    fold(agent.machine)
    last = brief_line(home, agent.session)
    agent.work(2)
    assert agent.start("resume") == f"{last} [stale]"
    faults.record_fault(home, "consciousness", "slow", timeout=True)
    assert agent.start("resume") == brief_line(home, agent.session) == "[CONSCIOUSNESS: CIRCUIT_OPEN]"
    assert (len(agent.heard), agent.start("clear")) == (3, "")


@pytest.mark.parametrize(("reason", "recorded"), [("other", 1), ("clear", 0)])
def test_a_sessions_end_is_consolidated_and_measured_once_behind_the_hook(agent, reason, recorded):
    for number in range(13):
        agent.call("Read", {"file_path": f"/area{number}/file.py"})
    assert agent.hook("SessionEnd", reason=reason) is None
    assert agent.events("MetricsRecorded") == []
    for _ in range(2):
        fold(agent.machine)
        with Log(agent.machine.home) as log:
            close_ended_sessions(log)
    assert [event["phase"] for event in agent.events("DreamTriggered")] == ["full"] * recorded
    assert [event["metrics"]["tool_calls"] for event in agent.events("MetricsRecorded")] == [13] * recorded


@pytest.mark.parametrize("has_batches", [True, False])
def test_a_warning_comes_before_the_models_next_request_with_batch_hooks_or_without(agent, has_batches):
    warned_at = []
    for number in range(5):
        call = agent.request("Bash", {"command": "pytest | tail"})
        hooks = {"PostToolUse": {**call, "tool_response": {"stdout": FAILURE, "stderr": ""}}}
        if has_batches:
            hooks["PostToolBatch"] = {"tool_calls": [{**call, "tool_response": FAILURE.partition("\n")[2]}]}
        for event, fields in hooks.items():
            if "[Identity: Warning" in (context(agent.hook(event, **fields)) or ""):
                warned_at.append((number, event))
    assert warned_at == [(2, "PostToolBatch" if has_batches else "PostToolUse")]
