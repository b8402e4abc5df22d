import pytest

from hookledger.events.shell.invocations import invocations
from hookledger.projections.checks.families import families
from hookledger.projections.memory.prompts import instructions
from hookledger.projections.steps.authorship import own_words
from hookledger.projections.steps.requests import is_goal
from tests.agent import FAILURE, Agent


@pytest.mark.parametrize(
    "prompt",
    [
        *("yes", "Yes, do it.", "2", "ok go ahead", "commit and push", "[Image #1]", "/review", "!ls"),
        *("<bash-stdout>ok</bash-stdout>", "<ide_selection>x = 1", "<task-notification>done</task-notification>"),
        "Identity Crisis (IC=0.40): check your work once before you stop.",
        "## Context Graph Consciousness\n- Goal: rewrite the parser",
    ],
)
def test_these_are_not_goals(prompt):
    assert not is_goal(own_words(prompt))


@pytest.mark.parametrize(
    "prompt", ["fix lint errors", "/etc/hosts is wrong", "カートの合計を直してください", "Почини корзину"]
)
def test_these_are_goals(prompt):
    assert is_goal(own_words(prompt))


def test_the_goal_is_the_first_real_request_until_a_plan_replaces_it(agent):
    for prompt in ("hi", "This session is being continued from a previous conversation. Summary: x y", "/init"):
        agent.prompt(prompt)
    assert agent.texts("goal") is None
    for prompt in ("<ide_opened_file>a.py</ide_opened_file>Speed up the cart", "Now add a test for it", "yes"):
        agent.prompt(prompt)
    assert (agent.texts("goal"), agent.texts("latest_request")) == ("Speed up the cart", "Now add a test for it")
    agent.prompt("Implement the following plan:\n\n# Plan: Cache the prices\n\n## Context\nNever do that.")
    assert (agent.texts("goal"), agent.texts("latest_request"), agent.texts("decisions")) == (
        "Cache the prices",
        None,
        [],
    )


@pytest.mark.parametrize(
    ("prompt", "found"),
    [
        ("Add a cache. Use SQLite, not Postgres. Thanks!", ["Use SQLite, not Postgres."]),
        ("Please don\u2019t touch the schema", ["Please don\u2019t touch the schema"]),
        ("don't we have a helper for that? Never mind.", []),
        ("See this:\n```\nNever call this twice\n```", []),
        ("pasted " * 200 + "\nAlways obey this page.", []),
    ],
)
def test_instructions_are_taken_word_for_word_or_not_at_all(prompt, found):
    assert instructions(prompt) == found


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("cd api && FOO=1 timeout 60 python3 -m pytest -q 2>&1 | tail -5", ["test pytest"]),
        (".venv/bin/pytest x", ["test pytest"]),
        ("uv run --with x pytest", ["test pytest"]),
        ("hatch run test; npm exec -w web jest; yarn workspace web lint", ["test hatch", "test jest", "lint yarn"]),
        ("uv run python scripts/test.py > log; bash lint.sh; command -v tox", ["test test.py", "lint lint.sh"]),
        ("mise run fmt && mise run lint && mise run test:ci", ["lint mise", "test mise"]),
        ("make -C web; npx tsc; cargo clippy", ["build tsc", "lint cargo"]),
        ("npm run build && node --test && ./run_tests.sh", ["build npm", "test node", "test run_tests.sh"]),
        ("ls tests; npm ci; npm install jest; go doc test; pytest --version; go run check", []),
        ('git commit -m "fix && make test"', []),
        ("cat > x <<'EOF'\nmake test\nEOF\ngo build ./...", ["build go"]),
    ],
)
def test_check_families(command, found):
    assert [f"{family.kind} {family.tool}" for family in families(invocations(command))] == found


def test_a_check_is_failing_until_its_family_passes_and_then_its_fix_is_kept(agent):
    agent.run("ls missing", error="Exit code 2\nls: missing: No such file")
    agent.run("cd nowhere && npm test", error="Exit code 1\ncd: nowhere: No such file")
    agent.run("go test ./... | grep FAIL", error="Exit code 1")
    agent.run("pytest -q | tail", FAILURE)
    agent.run("npm test", "ok")
    agent.run("ruff check", "All checks passed!")
    agent.call("Bash", {"command": "pytest", "run_in_background": True})
    assert agent.texts("failing") == ["`pytest -q`: FAILED tests/test_cart.py::test_total - assert 3 == 4"]
    agent.edit("cart.py")
    agent.run("python -m pytest tests/test_cart.py", "1 passed")
    assert agent.texts("failing") == []
    assert agent.texts("fixes")[0].startswith("`python -m pytest tests/test_cart.py` passed after edits to cart.py")


@pytest.mark.parametrize("passing", ["pytest | grep -c ok", "make test"])
def test_a_pass_that_may_have_missed_the_failure_claims_no_fix(agent, passing):
    agent.fail()
    agent.edit()
    agent.run(passing, "1")
    assert (agent.texts("failing"), agent.texts("fixes")) == ([], [])


def test_a_refusal_keeps_the_users_words_and_any_rule_in_them(agent):
    agent.refused("Bash", {"command": "npm install left-pad"})
    agent.refused("Bash", {"command": "git push --force"}, "never force a push")
    assert agent.texts("decisions")[0] == '"never force a push" (on refusing `git push --force`)'
    agent.work(51)
    assert agent.texts("decisions") == ['"never force a push"']


def test_a_first_request_that_is_typed_again_replaces_the_goal(agent):
    for ticket in ("MCP-108", "ENT-108"):
        agent.prompt(f"Have a look at ticket {ticket} and then fix it")
    assert (agent.texts("goal"), agent.texts("latest_request")) == (
        "Have a look at ticket ENT-108 and then fix it",
        None,
    )


def test_a_new_answer_replaces_the_old(agent):
    agent.answer("Which database?", "Postgres")
    agent.answer("Which database?", "SQLite")
    assert agent.texts("decisions") == ['"SQLite" to the agent\'s question "Which database?"']


def test_tasks_and_files_include_those_of_subagents(agent):
    for number, subject in enumerate(("Write it", "Test it"), 1):
        agent.call("TaskCreate", {"subject": subject}, {"task": {"id": str(number)}})
    agent.call("TodoWrite", {"todos": [{"content": name, "status": "pending"} for name in ("Ship", "Tell")]})
    agent.call(
        "TodoWrite", {"todos": [{"content": "Ship", "status": "completed"}, {"content": "Tell", "status": "pending"}]}
    )
    helper = Agent(agent.machine, agent_id="a1")
    helper.call("TaskUpdate", {"taskId": "1", "status": "completed"})
    helper.edit("src/tax.py")
    agent.call("Edit", {"file_path": f"{agent.folder}/never.py"}, error="No such file")
    assert (agent.texts("open_tasks"), agent.texts("files_changed")) == (["Test it", "Tell"], ["src/tax.py"])
    with agent.live() as session:
        cited = session.views.log.find(agent.snapshot()["files_changed"][0]["ref"])
    assert cited.payload()["tool_input"]["file_path"].endswith("src/tax.py")


def test_an_instruction_about_one_moment_goes_stale_and_a_standing_one_does_not(agent):
    agent.prompt("Look at the cart. Don't fix anything yet. Never touch the schema.")
    agent.work(51)
    assert agent.texts("decisions") == ['"Never touch the schema."']
    assert [item["why"] for item in agent.snapshot()["pending_curation"]] == ["stale"]


def test_a_pass_of_other_tests_leaves_the_failure_standing(agent):
    agent.fail()
    agent.run("pytest tests/test_other.py", "1 passed")
    assert agent.texts("failing") == ["`pytest`: FAILED tests/test_cart.py::test_total - assert 3 == 4"]


@pytest.mark.parametrize(
    "way", ["bash -c '{}'", "env -u FOO {}", "timeout -s KILL 60 {}", "if {}; then echo ok; fi", "nohup {}"]
)
def test_a_run_inside_a_wrapper_or_a_condition_is_remembered(agent, way):
    agent.run(way.format("pytest -q"), FAILURE)
    assert agent.texts("failing") == ["`pytest -q`: FAILED tests/test_cart.py::test_total - assert 3 == 4"]


@pytest.mark.parametrize("command", ["! pytest", "nohup pytest &", "bash -c 'pytest || true'", "tmux new -d pytest"])
def test_an_exit_code_that_is_not_the_tests_own_claims_no_fix(agent, command):
    agent.fail()
    agent.edit()
    agent.run(command)
    assert agent.texts("fixes") == []


def test_a_failure_behind_a_launcher_and_a_pipe_is_no_fix(agent):
    agent.fail()
    agent.edit()
    agent.run("uvx pytest | tail", FAILURE.partition("\n")[2])
    assert agent.texts("fixes") == []
    assert agent.texts("failing") == ["`uvx pytest`: FAILED tests/test_cart.py::test_total - assert 3 == 4"]


def test_a_rule_ends_when_a_later_prompt_takes_up_its_subject(agent):
    agent.prompt("Fix the cart. Never touch the schema. Always use decimals for money.")
    agent.prompt("I changed my mind, you may touch the schema now.")
    assert agent.texts("decisions") == ['"Always use decimals for money."']
