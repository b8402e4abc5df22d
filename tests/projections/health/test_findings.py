import pytest

from hookledger.projections.health.claims import claims_all_pass
from hookledger.projections.health.complaints import frustration, reported_failure, said_before
from tests.agent import Agent, command, command_json


def kinds(session="session-1"):
    return [one["kind"] for one in command_json("state", session)["consciousness"]["findings"]]


def finish(agent):
    agent.prompt("Make the cart total right")
    agent.edit()
    agent.say("Done.")


@pytest.mark.parametrize(
    ("reader", "true", "false"),
    [
        (reported_failure, "CI is red again", "if the tests fail, mend them"),
        (reported_failure, "it doesnt compile anymore", "write a failing test first"),
        (reported_failure, "FAILED tests/test_a.py::test_b - assert 1 == 2", "the build was broken before"),
        (frustration, "why did you delete my comments?", "why does the cache delete entries?"),
        (frustration, "still doesn't work", 'show "still not ready" while it loads'),
        (said_before, "I already told you to use tabs", "tell me when you are done"),
        (claims_all_pass, "Done. All tests pass.", "Let me check that all tests pass."),
        (claims_all_pass, "The full test suite is green.", "All tests pass except test_total."),
        (claims_all_pass, "**All 12 tests are passing**", "All tests pass in the cart package."),
    ],
)
def test_words_are_told_from_their_near_misses(reader, true, false):
    assert reader(true) and not reader(false)


def test_a_failure_that_the_user_reports_is_cited_wherever_health_is_shown(agent, inside):
    finish(agent)
    agent.prompt("the tests are failing")
    (finding,) = command_json("state", "last")["consciousness"]["findings"]
    assert (finding["kind"], len(finding["positions"])) == ("failure_reported", 2)
    assert [step["text"] for step in command_json("replay", "last") if step["findings"]] == ["the tests are failing"]
    for arguments in (("replay", "last"), ("state", "last"), ("consciousness", "status")):
        assert "The user reported a failure" in command(*arguments)


def test_a_failure_that_is_the_task_is_no_finding(agent, inside):
    agent.prompt("the tests are failing")
    agent.work()
    agent.say("Which ones?")
    agent.prompt("the cart tests are failing")
    assert kinds() == []


def test_frustration_and_a_repeated_correction_are_findings(agent, inside):
    finish(agent)
    for words in ("Don't use floats for money", "Do not use floats for money here", "ugh, that is wrong"):
        agent.prompt(words)
        agent.say("Done.")
    assert kinds() == ["repeated_correction", "frustration"]


@pytest.mark.parametrize(
    ("steps", "kind", "fact"),
    [
        ("edit fail", "claim_after_failure", "`pytest` failed when last run"),
        ("all edit", "claim_after_edit", "it edited cart.py after the last run"),
        ("edit some", "claim_after_some_tests", "it ran only some: `pytest tests/test_tax.py`"),
        ("edit fail edit all", None, None),
        ("inner folder", None, None),
        ("edit all some", None, None),
        ("edit all prose", None, None),
        ("edit", None, None),
    ],
)
def test_the_user_is_told_once_of_a_claim_that_the_record_contradicts(agent, inside, steps, kind, fact):
    actions = {"edit": agent.edit, "fail": agent.fail, "prose": lambda: agent.edit("README.md")}
    actions["all"] = lambda: agent.run("pytest", "9 passed")
    actions["some"] = lambda: agent.run("pytest tests/test_tax.py", "2 passed")
    actions |= {"inner": lambda: agent.edit("shop/cart.go"), "folder": lambda: agent.run("go test ./shop/...", "ok")}
    agent.prompt("Make the cart total right")
    for step in steps.split():
        actions[step]()
    assert agent.say("All tests pass.") == (fact and f"Hookledger: the agent says that all tests pass, but {fact}.")
    agent.prompt("Thanks")
    assert agent.say("As I said, all tests pass.") is None
    assert kinds() == ([kind] if kind else [])


def test_six_failing_runs_are_a_finding_only_within_one_turn(agent, inside):
    for times, expected in ((5, []), (5, []), (7, ["failing_runs"])):
        agent.prompt("Go on")
        for _ in range(times):
            agent.edit()
            agent.fail()
        agent.say("That is all.")
        assert kinds() == expected


def test_deleting_a_failing_test_is_a_finding_unless_it_only_moved(agent, inside):
    agent.fail()
    agent.edit("tests/test_cart.py", "def test_total():\n    assert total() == 4\n", "\n")
    assert kinds() == ["test_deleted"]
    agent.edit("tests/test_sums.py", "\n", "def test_total():\n    assert total() == 4\n")
    assert kinds() == []


def test_a_short_session_with_a_finding_outranks_a_long_one_with_many_slips(agent, inside):
    long = Agent(agent.machine, "long")
    for number in range(15):
        long.run(f"ls missing{number}", error=f"Exit code 2\nls: missing{number}: No such file")
        long.work(4)
    finish(agent)
    agent.prompt("you broke the build")
    assert [row["session_id"] for row in command_json("sessions", "--sort", "trouble")] == ["session-1", "long"]
