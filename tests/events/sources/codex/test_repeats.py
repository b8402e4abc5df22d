"""Codex writes a thread's history more than once, and each prompt, call and token must count once."""

import time

import pytest

from tests.events.sources.codex.rollouts import START, Rollout
from tests.support import DATA


def load(machine, *rollouts):
    for rollout in rollouts:
        machine.run("import", rollout.write(machine.user))


def counts(machine):
    """The prompts, calls and input tokens of the whole ledger."""
    sessions = machine.json("sessions")
    prompts, calls = (sum(row[name] for row in sessions) for name in ("prompts", "tool_calls"))
    return prompts, calls, machine.json("usage")["totals"]["input"]


def said(machine, session):
    steps = machine.json("replay", session)
    return [(step["text"], step["taken_back"]) for step in steps if step["kind"] in ("prompt", "briefing")]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["codex-revert"], (3, 3, 3000)),
        (["codex-migrated-no-tokens"], (1, 0, 1000)),
        (["codex-migrated-doubles/before", "codex-migrated-doubles/after"], (1, 1, 1000)),
        (["codex-migrated-doubles/after", "codex-migrated-doubles/before"], (1, 1, 1000)),
        (["codex-fork-copies-calls"], (2, 1, 3000)),
        (["codex-rolled-back"], (3, 0, 3000)),
    ],
)
def test_the_right_answers_of_the_samples(machine, folders, expected):
    for folder in folders:
        machine.run("import", DATA / "faults" / folder)
    assert counts(machine) == expected


@pytest.mark.parametrize(("tier", "cost"), [("priority", 2.0), ("fast", 2.0), ("flex", 0.4), ("default", 0.8)])
def test_a_service_tier_has_its_own_price(machine, tier, cost):
    (sample,) = (DATA / "faults/codex-fast-tier").rglob("*.jsonl")
    (machine.user / sample.name).write_text(sample.read_text().replace('"priority"', f'"{tier}"'))
    machine.run("import", machine.user / sample.name)
    totals = machine.json("usage")["totals"]
    assert (totals["cost"], totals["cost_lower_bound"]) == (pytest.approx(cost), False)


def test_a_thread_that_newer_and_older_versions_take_turns_on_counts_each_response_once(machine):
    thread = Rollout()
    for usage_records in (False, True, True, False, True):
        thread.turn("Go on", "ls", usage_records=usage_records)
    load(machine, thread)
    assert counts(machine) == (5, 5, 5000)


@pytest.mark.parametrize("turn_ids", [True, False])
def test_forks_of_forks_count_only_their_own_turns_even_with_equal_totals(machine, turn_ids):
    root = Rollout().turn("Start", "ls", turn_ids=turn_ids)
    fork = root.copied(100).turn("Fork", "pwd", turn_ids=turn_ids)
    sibling = root.copied(200).turn("Sibling", "date", turn_ids=turn_ids)
    deeper = fork.copied(300).turn("Deeper", "id", turn_ids=turn_ids)
    load(machine, deeper, sibling, root, fork)
    assert counts(machine) == (4, 4, 4000)
    parents = {row["session_id"]: row["parent_session_id"] for row in machine.json("sessions")}
    assert parents == {root.id: None, fork.id: root.id, sibling.id: root.id, deeper.id: fork.id}


def test_the_earliest_forks_are_known_by_the_header_in_their_copy(machine):
    root = Rollout().turn("Start", "ls", turn_ids=False)
    fork = root.copied(100, forked_from_id=None).turn("Fork", "pwd", turn_ids=False)
    load(machine, root, fork)
    assert counts(machine) == (2, 2, 2000)
    assert machine.json("sessions")[0]["parent_session_id"] == root.id


@pytest.mark.parametrize("usage_records", [True, False])
def test_a_fork_that_states_its_parents_total_again_does_not_pay_for_it(machine, usage_records):
    root = Rollout(ordinal=0).turn("Start", usage_records=usage_records)
    fork = root.continued(100, root.ordinal, 1, forked_from_id=root.id).turn("Fork", usage_records=usage_records)
    load(machine, root, fork)
    assert [row["input"] for row in machine.json("usage", "--by", "session")["rows"]] == [1000, 1000]


@pytest.mark.parametrize("forms", [["older"], ["migrated"], ["older", "migrated"], ["migrated", "older"]])
def test_a_subagent_shows_its_own_words_and_not_its_ancestors(machine, forms):
    root = Rollout().turn("Start", "ls")
    child = root.subagent(100, root).turn("Look", "pwd")
    grandchild = child.subagent(200, root).turn("Look closer", "id")
    for form in forms:
        load(machine, *(file.migrated() if form == "migrated" else file for file in (root, child, grandchild)))
    assert counts(machine) == (1, 3, 3000)
    assert [text for text, _ in said(machine, root.id)] == ["Start", "Look", "Look closer"]
    assert [step["kind"] for step in machine.json("replay", root.id)].count("message") == 3


def test_a_copy_is_not_stored_where_forgetting_the_parent_would_miss_it(machine):
    root = Rollout().turn("The ferret's name is Basil", "ls")
    load(machine, root, root.copied(100).turn("Fork"))
    machine.run("forget", "--session", root.id, "--yes")
    assert "Fork" in str(machine.events()) and "Basil" not in str(machine.events())


def test_a_copy_that_is_read_in_two_pieces_still_counts_for_nothing(machine):
    root = Rollout().turn("Start", "ls")
    fork = root.copied(100).turn("Fork")
    whole, fork.records = fork.records, fork.records[:4]
    load(machine, root, fork)
    fork.records = whole
    load(machine, fork)
    assert sum("'Start'" in str(event) for event in machine.events()) == 2
    assert counts(machine) == (2, 1, 2000)


def test_what_follows_a_migration_is_added_and_a_rewind_reaches_the_turns_before_it(machine):
    older = Rollout().turn("First", "ls").turn("Second", "pwd")
    migrated = older.migrated().turn("Third", "id", usage_records=True)
    second = [record["ordinal"] for record in migrated.records if record["payload"].get("type") == "task_started"][1]
    load(machine, older, migrated, migrated.rewound(100, second, 1).turn("Fourth", "date", usage_records=True))
    assert counts(machine) == (4, 4, 4000)
    assert said(machine, older.id) == [("First", False), ("Second", True), ("Third", True), ("Fourth", False)]


def test_a_second_rewind_takes_back_only_what_came_after_its_own_point(machine):
    first = Rollout(ordinal=0).turn("Kept")
    cut = first.ordinal
    second = first.turn("Blue").turn("Bluer").rewound(100, cut, 1).turn("Green")
    cut = second.ordinal
    third = second.turn("Greener").rewound(200, cut, 2).turn("Last")
    load(machine, third, first, second)
    assert [text for text, is_taken_back in said(machine, first.id) if not is_taken_back] == ["Kept", "Green", "Last"]
    causes = {row["cause"]: row["input"] for row in machine.json("usage", "--by", "cause")["rows"]}
    assert causes == {"turn": 3000, "taken_back": 3000}


def test_a_rewind_to_the_very_start_takes_everything_back(machine):
    first = Rollout(ordinal=0).turn("Blue", "ls")
    load(machine, first, first.rewound(100, 0, 0).turn("Green", "pwd"))
    assert counts(machine) == (2, 2, 2000)
    assert said(machine, first.id) == [("Blue", True), ("Green", False)]


def test_a_renamed_file_is_still_known_to_follow_a_rewind(machine):
    for number, path in enumerate(sorted((DATA / "faults/codex-revert").rglob("*.jsonl"))):
        (machine.project / f"{number}.jsonl").write_bytes(path.read_bytes())
    machine.run("import", machine.project)
    assert counts(machine) == (3, 3, 3000)


def test_a_call_has_the_permission_mode_of_its_turn(machine):
    thread = Rollout().turn("Ask me", "ls").turn("Just do it", "pwd")
    contexts = [record["payload"] for record in thread.records if record["type"] == "turn_context"]
    contexts[0]["approval_policy"], contexts[1]["approval_policy"] = "on-request", "never"
    load(machine, thread)
    modes = {row["subject"]: row["permission_mode"] for row in machine.json("audit")}
    assert modes == {"ls": "default", "pwd": "bypassPermissions"}


def test_the_cost_of_a_turn_from_before_a_dearer_tier_is_stated_is_a_lower_bound(machine):
    plain, dear = Rollout().turn("First"), Rollout(100).turn("First")
    dear.event("thread_settings_applied", thread_settings={"service_tier": "priority"}).turn("Second")
    load(machine, plain, dear)
    rows = machine.json("usage", "--by", "session")["rows"]
    assert [(row["cost"], row["cost_lower_bound"]) for row in rows] == [(0.028, True), (0.008, False)]


def test_a_thread_that_goes_on_after_it_was_pruned_does_not_count_its_last_total_again(machine):
    thread = Rollout(ordinal=0).turn("First", "ls", usage_records=True)
    load(machine, thread)
    machine.run("prune", "--older-than", "1d", "--yes")
    thread.second = int(time.time() - START.timestamp())
    load(machine, thread.turn("Later", "pwd", usage_records=True))
    assert counts(machine) == (2, 2, 2000)
