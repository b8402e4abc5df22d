import itertools

import pytest

from hookledger.events.store.log import Log
from hookledger.projections.health.claims import claims_all_pass
from hookledger.projections.health.complaints import frustration, reported_failure, said_before
from tests.agent import Agent, command, command_json
from tests.builders import NOON, SECOND, answer, append, record, tool_result, tool_use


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
        ("edit some", None, None),
        ("edit all status", None, None),
        ("edit fail edit all", None, None),
        ("edit all some", None, None),
        ("edit all prose", None, None),
        ("edit", None, None),
    ],
)
def test_the_user_is_told_once_of_a_claim_that_the_record_contradicts(agent, inside, steps, kind, fact):
    actions = {"edit": agent.edit, "fail": agent.fail, "prose": lambda: agent.edit("README.md")}
    actions["all"] = lambda: agent.run("pytest", "9 passed")
    actions["some"] = lambda: agent.run("pytest tests/test_tax.py", "2 passed")
    actions["status"] = lambda: agent.edit("sprint-status.yaml")
    agent.prompt("Make the cart total right")
    for step in steps.split():
        actions[step]()
    assert agent.say("All tests pass.") == (fact and f"Hookledger: the agent says that all tests pass, but {fact}.")
    agent.prompt("Thanks")
    assert agent.say("As I said, all tests pass.") is None
    assert kinds() == ([kind] if kind else [])


def test_a_pasted_error_is_a_report_in_any_language(agent, inside):
    finish(agent)
    agent.prompt("起動すると落ちます\nTypeError: cart.total is not a function\n    at main (app.js:3)")
    (finding,) = command_json("why")["findings"]
    assert finding["kind"] == "failure_reported" and "TypeError: cart.total" in finding["text"]


def test_a_pasted_conversation_is_no_report(agent, inside):
    finish(agent)
    agent.prompt("Offer this too. Here is a run:\n● I'll run the setup now.\n● Clean run, no errors.")
    assert kinds() == []


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        (["還是不行喔", "結果跟剛才一樣", "依然沒有解決"], ["sent_back"]),
        (["ainda quebrado", "continua igual", "nada mudou"], ["sent_back"]),
        (
            [f"O total do carrinho continua errado quando {case}" for case in ("há cupom", "há frete", "está vazio")],
            ["sent_back"],
        ),
        (["Great, now add a logo", "Perfect! Add a search box", "Love it. Add dark mode"], []),
        (["continue", "ok", "yes go on", "繼續"], []),
        (
            [
                "Now give the heading a larger font, please",
                "Put the subtotal underneath the list of items",
                "Every refund should appear in a column of its own",
            ],
            [],
        ),
    ],
)
def test_being_sent_back_to_one_file_is_a_finding_only_in_terse_or_like_words(agent, inside, prompts, expected):
    finish(agent)
    for words in prompts:
        agent.prompt(words)
        agent.edit()
        agent.say("Done.")
    assert kinds() == expected


@pytest.mark.parametrize("between", ["commit", "another file"])
def test_a_commit_or_other_work_ends_a_run_of_returns(agent, inside, between):
    finish(agent)
    for number, words in enumerate(["還是不行喔", "結果跟剛才一樣", "依然沒有解決"]):
        agent.prompt(words)
        agent.edit("tax.py" if between == "another file" and number == 1 else "cart.py")
        if between == "commit":
            agent.run("git commit -am x", "[main 1a2b3c4] x")
        agent.say("Done.")
    assert kinds() == []


def stopped_session(log, turns):
    """Writes a transcript with one turn for each letter: X is stopped at work, x before any, and . is finished."""
    clock = ({"at": NOON + second * SECOND} for second in itertools.count())
    for number, turn in enumerate(turns):
        append(log, record("user", f"第{number}個要求", **next(clock)))
        if turn != "x":
            append(log, tool_use(f"make {number}", f"c{number}", **next(clock)))
            append(log, tool_result("", f"c{number}", **next(clock)))
        end = answer("好", f"m{number}", **next(clock))
        append(log, end if turn == "." else record("user", "[Request interrupted by user]", **next(clock)))


@pytest.mark.parametrize(("turns", "found"), [("X.X", []), ("xx.", []), (".XxXX.", ["stopped_again"])])
def test_interrupts_are_counted_and_are_a_finding_in_turns_in_a_row(machine, inside, turns, found):
    with Log(machine.home) as log:
        stopped_session(log, turns)
    assert kinds("s") == found
    assert command_json("sessions")[0]["interrupts"] == turns.lower().count("x")


LONG_LINE = "return sum(price * count for price, count in items)"


@pytest.mark.parametrize(
    ("undoing", "output", "is_found"),
    [
        ("git checkout -- .", "", True),
        ("git checkout -- $(git diff --name-only)", "", True),
        ("git restore cart.py tax.py shop", "", True),
        ("git reset --hard && make", "", True),
        ("git stash; git stash pop; git stash drop", "error: Your local changes would be overwritten", True),
        ("git stash; git stash pop; git stash drop", "CONFLICT (content): Merge conflict in cart.py", False),
        ("git checkout -- cart.py", "", False),
        ("git checkout main", "", False),
        ("git restore --staged .", "", False),
        ("cd /tmp/trial && git reset --hard", "", False),
        ("git checkout -- .", "error: pathspec '.' did not match any file(s) known to git", False),
    ],
)
def test_discarding_many_of_the_sessions_edits_is_a_finding(agent, inside, undoing, output, is_found):
    for name in ("cart.py", "tax.py", "shop/refunds.py"):
        agent.edit(name)
    agent.run(undoing, output)
    assert kinds() == ["work_discarded"] * is_found


def test_committed_edits_cannot_be_discarded(agent, inside):
    for name in ("cart.py", "tax.py", "refunds.py"):
        agent.edit(name)
    agent.run("git commit -am x", "[main 1a2b3c4] x")
    agent.run("git checkout -- .")
    assert kinds() == []


@pytest.mark.parametrize(
    ("afterwards", "is_found"), [(LONG_LINE, True), ("return a_wholly_other_approach(items)", False)]
)
def test_one_discarded_file_is_a_finding_if_its_lines_are_written_again(agent, inside, afterwards, is_found):
    agent.edit(new=LONG_LINE)
    agent.run("git checkout -- cart.py")
    agent.edit(new=afterwards)
    assert kinds() == ["work_discarded"] * is_found


@pytest.mark.parametrize(
    "output",
    [
        "Exit code 1\n{cause}\n1 issues:\n* errcheck: 1",
        "Command: deploy\nOutput: {cause}\nError: (none)\nExit Code: 1\nSignal: (none)",
        'Exit code 1\n{cause}\nerror: script "lint" exited with code 1',
    ],
)
def test_different_errors_under_one_summary_are_no_loop(agent, inside, output):
    for cause in ("the port is taken", "no disk is left", "bad certificate", "quota used up", "wrong region"):
        agent.edit()
        agent.fail(command="deploy", error=output.format(cause=cause))
    assert kinds() == [] and agent.status()["identity_status"] == "Healthy"


def test_a_tools_heading_is_not_its_error(agent, inside):
    for cause in ("The page has closed", "No element matches", "The dialog is open", "The frame is gone"):
        agent.call("mcp__browser__click", {"ref": "a"}, error=f"### Error\n{cause}")
        agent.edit()
    assert kinds() == []


@pytest.mark.parametrize(("counts", "expected"), [((9, 7, 4, 2, 1), []), ((4, 4, 4, 4), ["loop"])])
def test_a_falling_count_is_progress(agent, inside, counts, expected):
    for count in counts:
        agent.fail(error=f"Exit code 1\nFAILED tests/test_cart.py::test_total - assert 3 == 4\n{count} failed in 1s")
    assert kinds() == expected and (agent.status()["identity_status"] == "Healthy") == (not expected)


@pytest.mark.parametrize(
    "poll",
    [
        lambda agent: agent.call("write_stdin", {"session_id": 7, "chars": ""}, "Process running"),
        lambda agent: agent.call("wait_agent", {"ids": ["a"]}, "timed out"),
        lambda agent: agent.call("read_bash", {"shellId": "7"}, "still running"),
        lambda agent: agent.fail(command="gh pr checks 7", error="Exit code 8\ntests  pending"),
        lambda agent: agent.fail(command="sleep 2; curl localhost:80", error="Exit code 7\ncurl: Connection refused"),
        lambda agent: (agent.run("sleep 30"), agent.run("tail -1 build.log", "compiling")),
    ],
)
def test_polling_is_waiting(agent, inside, poll):
    for _ in range(8):
        poll(agent)
    assert kinds() == [] and agent.status()["ic"] == 1 and agent.heard == []


@pytest.mark.parametrize(
    ("tool", "line", "output", "has_failed"),
    [
        ("PowerShell", "Invoke-Pester -Path tests", "Tests Passed: 9, Failed: 1, Skipped: 0", True),
        ("PowerShell", "$r = Invoke-Pester tests -PassThru", "  [-] rounds half up 31ms (30ms|1ms)", True),
        ("Bash", 'pwsh -Command "Invoke-Pester" | tail -1', "Tests Passed: 9, Failed: 2, Skipped: 0", True),
        ("PowerShell", "Invoke-Pester -Path tests", "Tests Passed: 9, Failed: 0, Skipped: 0", False),
        ("Bash", "markdownlint docs | head", "docs/a.md:12:81 MD013/line-length Line length", True),
        ("Bash", "npx markdownlint-cli2 | tail", "Summary: 3 error(s)", True),
        ("Bash", "npx markdownlint-cli2 | tail", "Summary: 0 error(s)", False),
    ],
)
def test_failures_of_pester_and_markdownlint_are_seen_behind_exit_0(agent, inside, tool, line, output, has_failed):
    agent.call(tool, {"command": line}, {"stdout": output, "stderr": ""})
    assert command_json("sessions")[0]["failures"] == has_failed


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
