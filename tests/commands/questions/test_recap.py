import pytest

from hookledger.events.store.log import Log
from tests.agent import Agent, command, command_json
from tests.builders import NOON, SECOND, answer, append, call_of, record, tool_result, tool_use

pytestmark = pytest.mark.usefixtures("inside")
DAY = 86_400 * SECOND


def test_a_recap_tells_what_was_asked_shipped_and_left_failing_by_project(agent):
    for words in ("Round the cart total", "yes", "And the refunds too"):
        agent.prompt(words)
    agent.run("git commit -am 'Round it'", "[main 1a2b3c4] Round it")
    agent.run("gh pr create", "https://example.com/app/pull/7")
    agent.fail()
    agent.run("mypy .", error="Exit code 1\ncart.py:1: error: no rate")
    Agent(agent.machine, "later").run("mypy .", "Success: no issues")
    Agent(agent.machine, "elsewhere", agent.machine.user / "payroll").prompt("Raise\n## the salaries")
    lines = command("recap").splitlines()
    start = lines.index("## app")
    assert lines[start + 1].startswith("2 sessions, 3 prompts; ")
    assert lines[start + 2 : start + 10] == [
        "Asked:",
        "- Round the cart total (and 1 more)",
        "Committed:",
        "- 1a2b3c4 Round it",
        "Opened:",
        "- pull request #7",
        "Failed when last run:",
        "- `pytest` on main: FAILED tests/test_cart.py::test_total - assert 3 == 4",
    ]
    assert [line for line in lines if line.startswith("#")] == ["## app", "## payroll"]


def test_only_the_part_of_a_session_within_the_period_counts(machine):
    with Log(machine.home) as log:
        for day in (0, 1):
            start = NOON + day * DAY
            question = call_of("AskUserQuestion", f"q{day}", {"questions": [{"question": "?"}]}, at=start + 40 * SECOND)
            append(
                log, record("user", f"Build part {day} now", at=start), tool_use("make", f"c{day}", at=start + SECOND)
            )
            append(log, tool_result("", f"c{day}", at=start + 30 * SECOND), question)
            append(log, tool_result("Yes", f"q{day}", at=start + 100 * SECOND))
            append(log, answer("Built.", f"m{day}", at=start + 105 * SECOND))
    period = ("--since", command_json("usage", "--by", "day")["rows"][-1]["day"])
    (project,) = command_json("recap", *period)["projects"]
    assert [request["text"] for request in project["asked"]] == ["Build part 1 now"]
    assert (project["active_ms"], project["waiting_ms"]) == (45_000, 60_000)
    assert project["cost"] == command_json("usage", *period)["totals"]["cost"] > 0
    assert command("recap", "--until", "2001-01").startswith("No work is recorded")
