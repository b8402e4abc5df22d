import json
import time

import pytest

from hookledger.events.importing.known_transcripts import read_transcripts
from hookledger.events.store.log import Log
from hookledger.projections.memory.view import list_snapshots
from tests.agent import Agent, fold, folded, switch_branch

GOAL = "Move the checkout to the new tax service"


@pytest.fixture(params=["folded", "not folded", "folded halfway"])
def earlier(request, agent):
    """A session that crashed: it has neither a Stop nor an end."""
    agent.start()
    agent.prompt(GOAL)
    if request.param == "folded halfway":
        fold(agent.machine)
    agent.answer("Which database?", "SQLite")
    agent.edit("tax.py")
    agent.fail()
    if request.param == "folded":
        fold(agent.machine)
    return agent


def test_a_startup_restores_the_earlier_session_as_dated_background(earlier):
    Agent(earlier.machine, "empty").start()
    successor = Agent(earlier.machine, "next")
    said = successor.start()
    assert said.startswith("## Context Graph Consciousness\n- State: ")
    assert f"Background from an earlier session ({time.strftime('%Y-%m-%d', time.gmtime())}, branch main)" in said
    assert all(words in said for words in (GOAL, "SQLite", "tax.py")) and "test_total" not in said
    assert successor.snapshot()["goal"] is None
    assert earlier.snapshot()["goal"]["ref"] in successor.events("ContextInjected")[0]["quotes"]


def test_a_compaction_and_a_resume_keep_the_sessions_own_and_a_clear_nothing(earlier):
    instructions = earlier.hook("PreCompact", trigger="manual")
    assert instructions.startswith("## Context Compaction Instructions\n- User-requested compaction")
    assert "User-requested" not in earlier.hook("PreCompact", trigger="auto")
    for said in (instructions, earlier.start("compact"), earlier.start("resume")):
        assert GOAL in said and "SQLite" in said and "Background" not in said
    assert Agent(earlier.machine, "next").start("clear") == ""


def test_another_branch_or_worktree_gets_one_line_and_another_project_nothing(earlier):
    machine = earlier.machine
    (machine.user / "other" / "app" / ".git").mkdir(parents=True)
    linked, git_folder = machine.user / "linked", machine.project / ".git" / "worktrees" / "linked"
    git_folder.mkdir(parents=True)
    linked.mkdir()
    (linked / ".git").write_text(f"gitdir: {git_folder}")
    (git_folder / "commondir").write_text("../..")
    (git_folder / "HEAD").write_text("ref: refs/heads/main")
    switch_branch(machine, "other")
    for folder, extra in (
        (machine.project, ["branch main"]),
        (linked, ["another worktree"]),
        (machine.user / "other" / "app", []),
    ):
        stranger = Agent(machine, f"in {folder}", folder)
        lines = stranger.start().partition("\n\n")[2].splitlines()
        assert len(lines) == len(extra) and all(words in lines[0] and GOAL not in lines[0] for words in extra)
        assert stranger.prompt("Remember which database the checkout uses?") == ""


def test_a_prompt_recalls_what_bears_on_it_once(earlier):
    successor = Agent(earlier.machine, "next")
    assert successor.prompt("database?") == successor.prompt("Paint the logo green") == ""
    said = successor.prompt("Set up the database connection")
    assert "SQLite" in said and GOAL not in said and len(said) <= 50 * 4
    assert successor.prompt("Now migrate the database") == ""
    said = successor.prompt("What was the goal before?")
    assert GOAL in said and len(said) <= 100 * 4


def test_what_was_just_said_is_not_said_back(agent):
    assert agent.prompt("Remember that we deploy on Fridays only") == ""
    agent.answer("Which database?", "SQLite")
    assert agent.prompt("Set up the database connection") == ""


def test_the_goal_outlives_a_session_that_only_carried_on(earlier):
    second = Agent(earlier.machine, "second")
    second.prompt("continue")
    second.edit("rates.py")
    second.run("pytest", "1 passed")
    for said in (second.start("compact"), Agent(earlier.machine, "third").start()):
        assert GOAL in said and "rates.py" in said and "test_total" not in said


def test_a_session_that_only_ran_a_check_is_passed_over(earlier):
    Agent(earlier.machine, "second").run("pytest", "1 passed")
    said = Agent(earlier.machine, "third").start()
    assert GOAL in said and "test_total" not in said


def test_a_fork_carries_on_from_its_parent_though_another_session_is_later(earlier, tmp_path):
    Agent(earlier.machine, "later").prompt("Paint the logo green")
    (tmp_path / "fork.jsonl").write_text(
        json.dumps({"sessionId": "fork", "forkedFrom": {"sessionId": earlier.session}})
    )
    fork = Agent(earlier.machine, "fork")
    assert GOAL in fork.start("fork", transcript_path=str(tmp_path / "fork.jsonl"))
    fork.work()
    assert GOAL in fork.start("compact")


def test_imported_history_is_restored_by_time_and_not_by_arrival(machine, tmp_path):
    for name, day in (("newer", "03"), ("older", "02")):
        record = {"type": "user", "uuid": name, "sessionId": name, "cwd": str(machine.project), "gitBranch": "main"}
        record |= {"timestamp": f"2026-01-{day}T10:00:00Z", "message": {"content": f"Build the {name} parser"}}
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(record) + "\n")
        with Log(machine.home) as log:
            read_transcripts(log, [str(tmp_path / f"{name}.jsonl")])
    said = Agent(machine).start()
    assert "2026-01-03" in said and "newer parser" in said and "older" not in said
    with folded(machine) as views:
        chain = [(one["session_id"], one["previous"]) for one in list_snapshots(views)]
    assert [(name, link and link["session_id"]) for name, link in chain] == [
        ("session-1", "newer"),
        ("newer", "older"),
        ("older", None),
    ]
    assert [link["cross_session_ic"] for _, link in chain[:2]] == [None, round(2 / 3, 2)]


@pytest.mark.parametrize("tokens", [250, 60, 20, 0])
def test_the_budget_holds_however_much_is_remembered(agent, tokens):
    agent.machine.configure(f"[consciousness]\nstart_tokens = {tokens}\n")
    agent.prompt("Rebuild " + "長い説明 " * 500)
    for number in range(15):
        agent.answer(f"Question {number} " * 50, "\x1b[31manswer\n" * 100)
        agent.edit("deep/" * 30 + f"{number}.py")
    for said in (agent.start("compact"), Agent(agent.machine, "next").start()):
        assert tokens * 2 <= len(said.encode()) <= tokens * 3.6
        assert "\x1b" not in said


def test_a_crisis_hands_over_the_earlier_fix_of_the_same_error(earlier):
    earlier.edit("rounding.py")
    earlier.run("pytest", "1 passed")
    switch_branch(earlier.machine, "other")
    stuck = Agent(earlier.machine, "stuck")
    stuck.fail(4)
    assert "Fixed before" in stuck.heard[-1] and "passed after edits to rounding.py" in stuck.heard[-1]
