"""A turn that the user rewound stays in the replay and the cost, and is neither remembered nor recalled."""

import pytest

from hookledger.migrations import open_log
from hookledger.projections.engine.selection import EVERYTHING
from hookledger.projections.local_views import open_views
from hookledger.projections.recall import questions
from tests.events.sources.codex.rollouts import Rollout
from tests.support import DATA


@pytest.fixture
def rolled_back(machine):
    machine.run("import", DATA / "faults/codex-rolled-back")
    return machine


def test_the_rule_of_a_turn_that_was_taken_back_is_not_remembered(rolled_back):
    remembered = str(rolled_back.json("state", "last")["identity"])
    assert "Add a test for the rounding" in remembered and "decimal" not in remembered


def test_an_agent_cannot_recall_it_though_a_person_can_search_for_it(rolled_back):
    assert len(rolled_back.json("search", "decimal")) == 1
    with open_log(rolled_back.home) as log, open_views(log) as views:
        found = (
            questions.search(views, EVERYTHING, word, newest_first=False, only_typed=False)
            for word in ("decimal", "cents")
        )
        assert [len(list(entries)) for entries in found] == [0, 1]


def test_the_replay_marks_every_step_of_it(rolled_back):
    marked = [line.partition("(taken back) ")[2] for line in rolled_back.run("replay").stdout.splitlines()]
    assert list(filter(None, marked)) == ["you: Never use the decimal module.", "agent: Understood.", "stop"]


@pytest.mark.parametrize(("format", "mark"), [("markdown", ", taken back)"), ("html", ">taken back<")])
def test_an_export_marks_them_too(rolled_back, format, mark):
    assert rolled_back.run("export", "--format", format, "--session", "last").stdout.count(mark) == 3


def test_its_cost_is_still_marked_after_pruning(rolled_back):
    before = rolled_back.json("usage", "--by", "cause")["rows"]
    rolled_back.run("prune", "--older-than", "1d", "--yes")
    assert all(step["pruned"] for step in rolled_back.json("replay"))
    assert rolled_back.json("usage", "--by", "cause")["rows"] == before
    assert [(row["cause"], row["input"]) for row in before] == [("turn", 2000), ("taken_back", 1000)]


def test_a_count_of_turns_passes_over_those_already_taken_back(machine):
    thread = Rollout().turn("A").turn("B").turn("C").event("thread_rolled_back", num_turns=1)
    thread.turn("D").event("thread_rolled_back", num_turns=2).turn("E").event("thread_rolled_back", num_turns=0)
    machine.run("import", thread.write(machine.user))
    steps = machine.json("replay")
    assert [step["text"] for step in steps if step["kind"] == "prompt" and not step["taken_back"]] == ["A", "E"]


def test_a_turn_whose_prompt_was_erased_is_not_made_up_for_by_an_earlier_one(machine):
    thread = Rollout().turn("Always use tabs").turn("Pasted zebrafish42").turn("Oops")
    thread.event("task_started").event("context_compacted").event("thread_rolled_back", num_turns=2).turn("Go on")
    machine.run("import", thread.write(machine.user))
    machine.run("forget", "--text", "zebrafish42", "--yes")
    prompts = [(step["text"], step["taken_back"]) for step in machine.json("replay") if step["kind"] == "prompt"]
    assert prompts == [("Always use tabs", False), ("Oops", True), ("Go on", False)]
