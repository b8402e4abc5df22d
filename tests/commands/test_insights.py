"""`why`, `insights`, and getting around."""

import pytest

from hookledger.commands.times import parse_time
from hookledger.events.store.log import Log
from hookledger.migrations import open_log
from tests.agent import Agent, command, command_json
from tests.builders import NOON, SECOND, answer, append, hook, record, tool_result, tool_use
from tests.repository import Repository

DAY = 86_400 * SECOND
pytestmark = pytest.mark.usefixtures("inside")


def missing(folder, line):
    return f"Exit code 1\n{folder}/cart.py:{line}: error: Name 'rates' is not defined\nFound 1 error"


def test_a_session_without_findings_is_never_said_to_have_gone_well(agent):
    agent.prompt("Make the cart total right")
    agent.fail()
    agent.edit()
    agent.run("pytest", "3 passed")
    agent.say("It is right now.")
    told = command_json("why", "last")
    assert (told["trouble_found"], told["went_well"], told["findings"]) == (False, None, [])
    said = " ".join(command("why").split())
    assert said.endswith("No trouble was found. The record has 0 interrupts, 0 refusals and 1 failed call.")


@pytest.mark.parametrize(
    ("prompt", "is_unread"),
    [
        ("幫我修正 checkout 的總額", True),
        ("analise o projeto e veja o que pode ser modularizado", True),
        ("Round the total of `商品` in src/carrinho/preço.py", False),
        ("commit", False),
    ],
)
def test_why_says_when_it_cannot_read_the_prompts(agent, prompt, is_unread):
    agent.prompt(prompt)
    assert ("another language" in " ".join(command("why").split())) == is_unread


def test_why_tells_only_the_last_check(agent):
    agent.fail(command="mypy .", error=missing("src", 1))
    assert "Its last check failed" in command("why")
    agent.run("pytest", "3 passed")
    assert [item["kind"] for item in command_json("why")["ended"]] == ["ending", "passed"]


def test_failed_calls_and_findings_count_the_same_everywhere(agent):
    agent.prompt("Make the cart total right")
    agent.fail(3)
    agent.run("pytest | tail", "1 failed in 1s")
    agent.hook(
        "PostToolUseFailure", **agent.request("Bash", {"command": "npm start"}), error="Stopped", is_interrupt=True
    )
    agent.say("All tests pass.")
    (session,), (week,), why = command_json("sessions"), command_json("insights", "trend"), command_json("why")
    assert session["failures"] == week["failures"] == len(command_json("replay", "last", "--failed")) == 4
    in_replay = [finding for step in command_json("replay", "last") for finding in step["findings"]]
    assert session["finding_count"] == week["findings"] == len(why["findings"]) == len(in_replay) == 2


def test_a_post_mortem_gives_loops_and_claims_in_order(agent):
    agent.prompt("Make the cart total right")
    agent.work(3)
    agent.fail(3)
    agent.say("All tests pass.")
    agent.prompt("No, use decimals for money")
    told = command_json("why", "session-1")
    assert [one["kind"] for one in told["findings"]] == ["loop", "claim_after_failure"]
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


def test_time_away_is_not_the_models(machine):
    hour = 3600 * SECOND
    with Log(machine.home) as log:
        append(log, record("user", "<command-name>/exit</command-name>"))
        append(log, record("user", "<local-command-stdout>Bye</local-command-stdout>", at=NOON + 1))
        append(log, tool_use("make", at=NOON + hour // 2), tool_result("", at=NOON + hour // 2 + 1))
        append(log, answer("Built.", at=NOON + 11 * hour))
    assert command_json("why", "s")["time"]["model_ms"] == 0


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
    assert "after an edit of imports.py" in command("insights", "errors")
    assert command_json("insights", "errors", "--session", "s0") == []
    assert len(command_json("insights", "errors", "--min", "1")) == 4


def fix_after(agent, failing, error, *steps):
    """Returns the changes that are given as the fix. A step is a file to edit, or a command after a `$`."""
    agent.run(failing, error=f"Exit code 1\n{error}")
    for step in steps:
        agent.run(step[1:], "3 passed") if step[0] == "$" else agent.edit(step)
    fix = command_json("insights", "errors", "--min", "1", "--all")[0]["fix"]
    return fix and [change["subject"].rpartition("/")[2] for change in fix["changes"]]


A_TEST = "FAILED tests/test_cart.py::test_total - assert 3 == 4"
NO_MODULE = "ModuleNotFoundError: No module named 'yaml'"


@pytest.mark.parametrize(
    ("failing", "error", "steps", "fix"),
    [
        ("pytest", A_TEST, ("README.md", "logo.py", "$git add .", "cart.py", "$pytest -q"), ["cart.py"]),
        ("pytest", A_TEST, ("$cat rates.py", "rates.py", "$pytest"), ["rates.py"]),
        ("pytest", A_TEST, ("rates.py", "logo.py", "$pytest"), None),
        ("pytest", A_TEST, ("rates.py", "tests/test_cart.py", "$pytest"), None),
        ("pytest", A_TEST, ("cart.py", "$git reset --hard", "$pytest"), None),
        ("pytest", A_TEST, ("$git checkout -- cart.py", "$pytest"), None),
        ("pytest", A_TEST, ("cart.py", "$pytest tests/test_tax.py"), None),
        ("pytest", A_TEST, ("$pytest",), None),
        ("python a.py", NO_MODULE, ("$python -V", "$pip install pyyaml", "$python a.py"), ["pip install pyyaml"]),
        ("python a.py", NO_MODULE, ("$pip install pyyaml", "$python b.py"), None),
        ("python a.py", NO_MODULE, ("$pip install pyyaml", "$python a.py | tail"), None),
        ("ls bills", "ls: cannot access 'bills': No such file", ("$mkdir bills", "$ls bills"), ["mkdir bills"]),
        ("pytest", A_TEST, ("cart.py", "$git switch other", "$pytest"), None),
        ("python a.py", "cart.py:3: ValueError: no rate", ("cart.py", "$python a.py"), ["cart.py"]),
        ("python a.py", "cart.py:3: ValueError: no rate", ("cart.py", "$hg revert cart.py", "$python a.py"), None),
        ("python a.py", "cart.py:3: ValueError: no rate", ("$bat cart.py", "$python a.py"), None),
        ("deploy", "error: 'work' is in the way", ("$rm -rf work", "$deploy"), None),
    ],
)
def test_a_fix_is_what_bears_on_the_error_before_the_same_command_succeeds(agent, failing, error, steps, fix):
    assert fix_after(agent, failing, error, *steps) == fix


def test_an_edit_that_was_taken_back_is_no_fix(agent):
    agent.fail()
    agent.edit(old="x = 1", new="x = 2")
    agent.edit(old="x = 2", new="x = 1")
    agent.run("pytest", "3 passed")
    assert command_json("insights", "errors", "--min", "1")[0]["fix"] is None


def test_routine_slips_are_listed_only_on_request(machine):
    for number in range(2):
        agent = Agent(machine, f"s{number}")
        agent.call("Edit", {"file_path": "a.py"}, error="File has not been read yet. Read it first.")
        agent.run("go build ./...", error="Exit code 1\ncart.go:3:2: undefined: rates")
        agent.run("go vet ./... | tail", "1 issues:")
        agent.run("docker ps", error="Exit code 1\nCannot connect to the Docker daemon")
    assert [row["subject"] for row in command_json("insights", "errors")] == ["docker ps"]
    assert len(command_json("insights", "errors", "--all")) == 3


def say_in_sessions(machine, *sayings):
    for number, words in enumerate(sayings):
        agent = Agent(machine, f"s{number}")
        agent.edit()
        agent.say("Done.")
        agent.prompt(words)


def test_a_shared_word_or_address_makes_no_group(machine):
    address = "https://example.com/shop/app/pull/7"
    say_in_sessions(machine, f"Don't merge {address}", f"Don't close {address}", "Never rename the schema tables")
    say_in_sessions(machine, "Never cache the schema tables")
    assert command_json("insights", "corrections") == []


def test_requests_are_kept_apart_and_shown_with_their_members(machine):
    say_in_sessions(
        machine, "open a draft PR", "Open a draft PR please", "open the draft PR", *["幫我更新說明文件"] * 3
    )
    assert command_json("insights", "corrections") == []
    assert [row["sessions"] for row in command_json("insights", "corrections", "--requests")] == [3, 3]
    assert "Open a draft PR please" in command("insights", "corrections", "--requests")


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


def test_a_files_latest_edit_is_the_newest_and_not_the_last_to_be_imported(machine):
    with open_log(machine.home) as log:
        for name, at in (("new", NOON + DAY), ("old", NOON)):
            edit = {"file_path": "/home/dev/app/cart.py", "old_string": "a", "new_string": "b"}
            call = {"tool_name": "Edit", "tool_input": edit, "tool_use_id": f"toolu_{name}", "tool_response": {}}
            append(log, hook("PostToolUse", at, session=name, **call))
    (row,) = command_json("insights", "files")
    assert [place["session_id"] for place in row["places"]] == ["new", "old"]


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


def test_a_position_without_a_call_is_not_taken_for_the_start_of_an_id(machine, agent):
    agent.hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id="99f3a7c1d2e4b5a6978812345678")
    assert "No call matches" in machine.run("audit", "--explain", "99", code=1).stderr
    assert command_json("audit", "--explain", "99f")["subject"] == "ls"
