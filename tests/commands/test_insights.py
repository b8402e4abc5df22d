"""`why`, `insights`, and getting around."""

import pytest

from hookledger.commands.times import parse_time
from hookledger.events.store.log import Log
from tests.agent import Agent, command, command_json
from tests.builders import NOON, SECOND, answer, append, record, tool_result, tool_use
from tests.repository import Repository

DAY = 86_400 * SECOND
pytestmark = pytest.mark.usefixtures("inside")


def missing(folder, line):
    return f"Exit code 1\n{folder}/cart.py:{line}: error: Name 'rates' is not defined\nFound 1 error"


def test_a_session_that_went_well_is_told_briefly(agent):
    agent.prompt("Make the cart total right")
    agent.fail()
    agent.edit()
    agent.run("pytest", "3 passed")
    agent.say("It is right now.")
    told = command_json("why", "last")
    assert (told["went_well"], told["findings"], told["first_wrong"]) == (True, [], None)
    assert len(command("why").splitlines()) < 10 and "It went well" in command("why")


def test_a_post_mortem_gives_loops_corrections_and_claims_in_order(agent):
    agent.prompt("Make the cart total right")
    agent.work(3)
    agent.fail(3)
    agent.say("All tests pass.")
    agent.prompt("No, use decimals for money")
    told = command_json("why", "session-1")
    assert [one["kind"] for one in told["findings"]] == ["loop", "claim_after_failure", "correction"]
    opened = command_json("replay", "last", "--from", str(told["first_wrong"]["position"]))
    assert opened[0] == command_json("replay", "last", "--failed")[0] and opened[0]["subject"] == "pytest"
    assert len(command_json("replay", "last", "--failed")) == 3
    assert "Make the cart total right" in command("why") and "The same error came 3 times" in command("why")


def test_time_adds_up_and_calls_that_run_together_count_once(machine):
    def at(seconds):
        return {"at": NOON + seconds * SECOND}

    with Log(machine.home) as log:
        append(
            log, record("user", "Build it", **at(0)), tool_use("make a", "a", **at(5)), tool_use("make b", "b", **at(5))
        )
        append(log, tool_result("", "a", **at(35)), tool_result("", "b", **at(45)), answer("Built.", **at(50)))
        append(log, record("user", "Thanks", **at(650)))
    spent = command_json("why", "s")["time"]
    assert [spent[f"{use}_ms"] / 1000 for use in ("total", "model", "tools", "between_turns")] == [650, 10, 40, 600]
    assert spent["slowest"][0]["subject"] == "make b"


def test_an_error_is_one_across_sessions_and_has_its_fix(machine):
    for number in range(3):
        agent = Agent(machine, f"s{number}")
        agent.run("mypy .", error=missing(f"src{number}", 10 + number))
        agent.run("grep -q x y", error="Exit code 1")
        agent.run("make", error=f"Exit code 2\nmake: no rule for {'abc'[number] * 3}")
        if number == 1:
            agent.edit("imports.py")
            agent.run("mypy .", "Success: no issues")
    (row,) = command_json("insights", "errors")
    assert (row["sessions"], row["fix"]["session_id"]) == (3, "s1") and "'rates' is not defined" in row["example"]
    assert "after Edit imports.py" in command("insights", "errors")
    assert command_json("insights", "errors", "--session", "s0") == []
    assert len(command_json("insights", "errors", "--min", "1")) == 4


def test_corrections_group_by_their_gist_and_erasure_reaches_them(machine):
    said = ["Don't use pip, use uv instead", "No, use uv, not pip", "Never touch the schema", "commit and push"]
    for number, words in enumerate([*said, *said[-1:] * 3]):
        agent = Agent(machine, f"s{number}")
        agent.prompt("Make the cart total right")
        agent.edit()
        agent.say("Done.")
        agent.prompt(words)
    (row,) = command_json("insights", "corrections")
    assert (row["sessions"], {one["text"] for one in row["places"]}) == (2, set(said[:2]))
    machine.run("forget", "--text", "not pip", "--yes")
    assert (
        command_json("insights", "corrections") == [] and b"not pip" not in (machine.ledger / "views.db").read_bytes()
    )


def test_reports_of_failing_checks_are_one_lesson(machine):
    for number, words in enumerate(("linting is failing now", "the build fails")):
        agent = Agent(machine, f"s{number}")
        agent.edit()
        agent.say("Done.")
        agent.prompt(words)
    assert [(row["kind"], row["sessions"]) for row in command_json("insights", "corrections")] == [("failure", 2)]


def test_clones_count_together_by_remote_or_else_by_folder_name(machine):
    remotes = {
        "one": "git@example.com:shop/app.git",
        "app": "https://example.com/shop/app",
        "two": "git@example.com:x/y",
    }
    for name, remote in remotes.items():
        Repository(machine, machine.user / name).git("remote", "add", "origin", remote)
    for number, folder in enumerate([*remotes, "gone/app", "gone/app/.worktrees/fix"]):
        agent = Agent(machine, f"s{number}", machine.user / folder)
        agent.edit("src/cart.py")
        agent.call("Edit", {"file_path": "/tmp/plan.md", "old_string": "a", "new_string": "b"})
    agent.edit("tax.py")
    agent.run("pytest", error="Exit code 1\ntax.py:3: error: no rate\n1 failed")
    rows = command_json("insights", "files")
    assert [(row["repository"], row["path"], row["sessions"], row["edits"]) for row in rows] == [
        ("example.com/shop/app", "src/cart.py", 4, 4),
        ("example.com/shop/app", "tax.py", 1, 1),
        ("example.com/x/y", "src/cart.py", 1, 1),
    ]
    assert [(row["path"], row["failures"]) for row in command_json("insights", "files", "--sort", "failures")] == [
        ("tax.py", 1)
    ]


def test_each_step_counts_in_its_own_week(machine):
    with Log(machine.home) as log:
        for number, days in enumerate((0, 0, 14)):
            at = NOON + days * DAY + number
            append(
                log, tool_use("make", f"c{number}", at=at), tool_result("Exit code 2", f"c{number}", number == 0, at=at)
            )
            append(log, answer("Done.", f"m{number}", at=at))
    rows = command_json("insights", "trend")
    assert [(row["week"], row["tool_calls"], row["per_100_calls"]["failures"]) for row in rows] == [
        ("2026-05-25", 2, 50),
        ("2026-06-08", 1, 0),
    ]
    assert sum(row["cost"] for row in rows) == pytest.approx(command_json("usage")["totals"]["cost"])
    assert command_json("insights", "trend", "--since", "2026-06") == rows[1:]
    assert command_json("insights", "trend", "--until", "2026-05") == rows[:1]


def test_a_month_runs_to_the_first_of_the_next():
    assert parse_time("2026-12", end=True) == parse_time("2027-01") == parse_time("2027-01-01")
    assert parse_time("2026-02", end=True) == parse_time("2026-03-01")


@pytest.mark.parametrize("query", ["1a2b3c4", "1A2B3C4D5E" + "0" * 30, "#42", "https://example.com/app/pull/42"])
def test_a_session_is_found_by_its_commit_or_pull_request(agent, query):
    Agent(agent.machine, "reader").run("git log --oneline", "1a2b3c4d Round the total (#42)")
    agent.run('git commit -m "Round the total"', "[main 1a2b3c4d] Round the total")
    agent.run("gh pr create", "https://example.com/app/pull/42")
    hit = command_json("search", query)[0]
    assert hit["session_id"] == "session-1" and hit["kind"] in ("commit", "pull_request")
    assert f"✓ {hit['snippet']}" in command("replay", "session-1")


def test_help_is_grouped_by_job():
    text = command("--help")
    assert (
        text.index("Set up:") < text.index("  init") < text.index("Look:") < text.index("  why") < text.index("Audit:")
    )
