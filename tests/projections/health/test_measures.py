import cmath
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.projections.health.bands import identity_status, state_name
from hookledger.projections.health.measures import order_parameter, suggested_action
from hookledger.projections.health.view import status, subagent_health
from hookledger.projections.queries.replay import replay
from tests.agent import FAILURE, Agent, folded

windows = st.text(".~x", min_size=13, max_size=13)


@settings(max_examples=60)
@given(windows)
def test_r_is_the_length_of_the_mean_of_the_documented_phasors(window):
    slips, setbacks = window.count("~"), window.count("x")
    angles = [0] * window.count(".") + [45 if n % 2 else -45 for n in range(slips)]
    angles += [90 + 360 * n / setbacks for n in range(setbacks)]
    assert order_parameter(window) == pytest.approx(abs(sum(cmath.rect(1, math.radians(a)) for a in angles)) / 13)


@settings(max_examples=60)
@given(windows.filter(lambda window: "." in window), st.sampled_from("~x"))
def test_a_worse_step_never_raises_r(window, worse):
    assert order_parameter(window.replace(".", worse, 1)) <= order_parameter(window) + 1e-9


def test_the_bands_have_the_published_edges():
    edges = {
        0.29: "Dormant",
        0.3: "Fragmented",
        0.5: "Emerging",
        0.8: "Conscious",
        0.95: "Conscious",
        0.96: "Hypersync",
    }
    assert {r: state_name(r) for r in edges} == edges
    assert [identity_status(ic) for ic in (0.49, 0.5, 0.69, 0.7)] == ["Critical", "Warning", "Warning", "Healthy"]
    cases = [(0.4, 0, 1), (1, 0.49, 0.51), (1, 0.49, 0.5), (1, 0.5, 0.5), (1, 0.5, 0.51)]
    actions = ["TriggerDream", "DirectRecall", "Consolidate", "Explore", "Investigate"]
    assert [suggested_action(*case) for case in cases] == actions


@pytest.mark.parametrize("hidden", [False, True])
def test_one_failing_command_is_a_crisis_by_its_fourth_run_and_clean_steps_end_it(agent, hidden):
    agent.work(20)
    for run in range(4):
        assert not agent.status()["in_crisis"]
        noisy = f"{FAILURE}\nerror in worker {run}"
        agent.run("pytest | tail", noisy) if hidden else agent.fail(error=noisy)
    (reason,) = agent.status()["reasons"]
    assert agent.status()["in_crisis"]
    assert reason["text"].startswith("the same test command failed 4 times")
    with folded(agent.machine) as views:
        assert reason["positions"] == [
            row["position"] for row in replay(views, agent.session) if row.get("tool") == "Bash"
        ]
    agent.fail(10)
    agent.work(13)
    assert (agent.status()["identity_status"], agent.status()["reasons"]) == ("Healthy", [])


def test_probing_between_the_repeats_does_not_hide_a_loop(agent):
    for _ in range(8):
        agent.fail()
        agent.work()
    assert agent.count("Identity Crisis Detected") == 1


def test_new_errors_after_edits_are_progress(agent):
    for number in range(15):
        agent.edit()
        agent.fail(error=f"Exit code 1\nFAILED tests/test_cart.py::test_{number} - assert False")
    assert agent.heard == []
    assert 0.7 <= agent.status()["ic"] < 1


def test_red_then_green_is_never_trouble(agent):
    for _ in range(8):
        agent.edit("test_cart.py")
        agent.fail()
        agent.edit()
        agent.run("pytest", "3 passed")
    assert agent.heard == []


def test_the_same_error_after_every_edit_is_a_crisis_in_the_end(agent):
    crises = []
    for number in range(6):
        agent.edit()
        agent.fail(error=f"Exit code 1\ncart.py:{number + 10}: error: no name 'total'\nFound 1 error in 0.{number}s")
        crises.append(agent.status()["in_crisis"])
    assert crises == [False] * 5 + [True]


def test_changes_of_subject_leave_health_untouched(agent):
    for subject in ("Fix the cart", "Write a poem about tides", "Explain Kubernetes", "Translate the menu"):
        agent.prompt(subject)
        agent.run("git status", "clean")
        agent.work(2)
    assert agent.status()["ic"] == 1


def test_a_batch_with_cancelled_siblings_counts_once(agent):
    calls = [{"tool_name": "Edit", "tool_input": {"file_path": f"/a/{n}"}, "tool_use_id": f"t{n}"} for n in range(7)]
    errors = ["File does not exist.", "File has not been read yet.", *["Sibling tool call errored"] * 5]
    results = [
        call | {"tool_response": f"<tool_use_error>{error}</tool_use_error>"}
        for call, error in zip(calls, errors, strict=True)
    ]
    agent.hook("PostToolBatch", tool_calls=results)
    assert agent.status()["r"] == round(math.hypot(12, 1) / 13, 2)


def test_calls_that_ran_together_and_failed_alike_count_once(agent):
    for call in [agent.request("Bash", {"command": f"lint {n}"}) for n in range(6)]:
        agent.hook("PostToolUseFailure", **call, error="Exit code 127\nlint: command not found")
    assert (agent.status()["r"], agent.heard) == (0.93, [])


def test_repeats_count_only_with_nothing_changed(agent):
    for number in range(4):
        agent.run("cat cart.py", "same")
        agent.edit()
        agent.run("gh run view", f"running for {number} minutes")
        agent.run("sleep 5", "")
    assert agent.status()["r"] == 1
    for _ in range(10):
        agent.run("cat cart.py", "same")
    assert agent.status()["in_crisis"]
    assert "repeated 9 times with nothing changed" in agent.status()["reasons"][0]["text"]


def test_an_edit_is_a_setback_only_when_it_goes_back_and_forth(agent):
    agent.edit(old="a", new="b")
    agent.prompt("Put that back as it was")
    agent.edit(old="b", new="a")
    agent.edit(old="a", new="b")
    assert agent.status()["r"] == 1
    agent.edit(old="b", new="a")
    for content in "1212":
        agent.call("Write", {"file_path": "/a/other.py", "content": content})
    assert [reason["text"] for reason in agent.status()["reasons"]] == [
        "an edit went back and forth: `other.py`",
        "an edit went back and forth: `cart.py`",
    ]


def test_steering_and_revising_a_plan_are_no_setbacks(agent):
    for number in range(4):
        agent.refused("ExitPlanMode", {"plan": f"Plan {number}"}, "also cover the refunds")
        agent.refused("Edit", {"file_path": "/a/cart.py", "new_string": str(number)}, f"call it total_{number}")
    assert (agent.status()["r"], agent.status()["reasons"]) == (1, [])


def test_different_edits_that_were_refused_are_not_called_the_same(agent):
    for number in range(4):
        agent.refused("Edit", {"file_path": "/a/cart.py", "new_string": str(number)})
    assert {reason["text"] for reason in agent.status()["reasons"]} == {"an Edit call was refused: `cart.py`"}


def test_only_a_persons_refusal_or_interrupt_or_a_compaction_turns_the_purpose(agent):
    agent.fail(2)
    assert agent.status()["ic"] == agent.status()["r"]
    agent.refused("Bash", {"command": "git push"})
    agent.hook("Interrupt", reason="permission_denied")
    assert (agent.status()["r"], agent.status()["ic"]) == (0.69, round(9 / 13 * math.cos(math.radians(10)), 2))
    agent.work(13)
    agent.hook("PreCompact", trigger="auto")
    assert agent.status()["ic"] < agent.status()["r"] == 1
    agent.hook("Interrupt", reason="stop")
    assert agent.status()["reasons"][0]["text"] == "the agent was interrupted"


def test_entropy_coherence_and_accuracy_follow_the_work(machine):
    focused, scattered = Agent(machine, "focused"), Agent(machine, "scattered")
    for number in range(13):
        focused.edit()
        scattered.call(
            "Read", {"file_path": f"/area{number}/file{number}.py"}, error="Gone" if number % 3 == 0 else None
        )
    one, other = focused.status(), scattered.status()
    assert (one["entropy"], one["suggested_action"], other["entropy"]) == (0, "DirectRecall", 1)
    assert one["coherence"] > 0.9 > 0.1 > other["coherence"]
    assert one["meta_accuracy"] > 0.95 > 0.8 > other["meta_accuracy"]


def test_each_subagent_has_its_own_health_and_the_state_stays_bounded(agent):
    agent.work()
    Agent(agent.machine, agent_id="stuck").fail(4)
    for number in range(40):
        helper = Agent(agent.machine, agent_id=f"helper-{number}")
        helper.recorder = agent.recorder
        helper.work()
    with agent.live() as session:
        assert len(json.dumps(session.health())) < 8000
    with folded(agent.machine) as views:
        helpers = {one["agent_id"]: one["identity_status"] for one in subagent_health(views, agent.session)}
        assert status(views, agent.session) == agent.status()
    assert (len(helpers), helpers["stuck"], helpers["helper-0"]) == (41, "Critical", "Healthy")
    assert agent.status()["ic"] == 1
