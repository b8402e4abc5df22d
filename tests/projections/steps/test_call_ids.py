"""Different calls never merge, and copies never count twice."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.events.erasing.plans import plan_text, record_erasure
from hookledger.events.sources.fields import is_unique
from hookledger.events.system.home import Home
from hookledger.migrations import open_log
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.forgetting import plan_prune
from hookledger.projections.local_views import open_views
from hookledger.projections.sessions import list_sessions
from hookledger.projections.view_updates import update_views
from tests.builders import (
    NOON,
    SECOND,
    append,
    audit_of,
    bash,
    call_of,
    hook,
    import_files,
    record,
    steps_of,
    tool_result,
    tool_use,
    write_transcript,
)

RANDOM = "toolu_01A09q90qw90lq917835lq9x"


def calls(log, session="s"):
    return [(step["subject"], step["output"]) for step in steps_of(log, session) if step["kind"] == "tool_call"]


@pytest.mark.parametrize("id", [RANDOM, "msg_bdrk_01XFDUDYJgAACzvnptvVoYEL", "3dcb63f9-45c1-44df-b8d0-b35ae765bc04"])
def test_random_ids_are_known_as_such(id):
    assert is_unique(id)


@pytest.mark.parametrize(
    "id", ["Bash:0", "functions.mcp__linear__create_issue:12", "chatcmpl-123", "msg_" + "0" * 24, ""]
)
def test_counted_ids_are_known_as_such(id):
    assert not is_unique(id)


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from(["ls", "git push"]), st.sampled_from(["Bash:0", "Bash:1"]), st.booleans()), max_size=9
    ),
    st.sampled_from(["hooks", "transcript", "both"]),
)
def test_each_call_keeps_its_own_result_whatever_tells_of_it(tmp_path_factory, script, sources):
    with open_log(Home(tmp_path_factory.mktemp("ledger"))) as log:
        unread = []
        for number, (command, id, tail_is_read) in enumerate(script):
            at, output = NOON + number * 10 * SECOND, f"output {number}"
            if sources != "transcript":
                append(log, hook("PreToolUse", at + 1, **bash(command, id)))
                append(log, hook("PostToolUse", at + 2, **bash(command, id), tool_response={"stdout": output}))
                append(log, hook("PostToolBatch", at + 3, tool_calls=[{**bash(command, id), "tool_response": output}]))
            if sources != "hooks":
                unread += [tool_use(command, id, at=at), tool_result(output, id, at=at + 4)]
            if tail_is_read:
                append(log, *unread)
                unread.clear()
                update_views(log)
        append(log, *unread)
        assert calls(log) == [(command, f"output {number}") for number, (command, *_) in enumerate(script)]


def test_a_long_run_of_one_id_still_pairs_hooks_with_the_transcript(log):
    for number in range(120):
        call = bash(f"echo {number % 7}", "Bash:0")
        append(log, hook("PreToolUse", NOON + number * SECOND + 1, **call))
        append(log, hook("PostToolUse", NOON + number * SECOND + 2, **call, tool_response={"stdout": str(number)}))
    for number in range(120):
        at = NOON + number * SECOND
        append(log, tool_use(f"echo {number % 7}", "Bash:0", at=at), tool_result(str(number), "Bash:0", at=at + 3))
    assert calls(log) == [(f"echo {number % 7}", str(number)) for number in range(120)]


@pytest.mark.parametrize("id", ["Bash:0", RANDOM])
def test_calls_made_together_under_one_id_get_their_results_in_order(log, id):
    blocks = [{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": one}} for one in ("ls", "git push")]
    results = [{"type": "tool_result", "tool_use_id": id, "content": one} for one in ("a.txt", "pushed")]
    append(log, record("assistant", blocks), record("user", results, at=NOON + 1))
    assert calls(log) == [("ls", "a.txt"), ("git push", "pushed")]


def test_a_call_without_a_result_does_not_take_a_later_one(log):
    append(log, record("user", "one"), tool_use("ls", "Bash:0"), record("user", "two", at=NOON + 1))
    append(log, tool_use("git push", "Bash:0", at=NOON + 2), tool_result("pushed", "Bash:0", at=NOON + 3))
    assert calls(log) == [("ls", None), ("git push", "pushed")]


def test_a_hook_delivered_twice_is_one_call_and_a_refused_one_tried_again_is_two(machine):
    for command in ("ls", "ls", "sudo ls", "sudo ls"):
        machine.hook("PreToolUse", **bash(command, "Bash:0"))
    assert [row["subject"] for row in machine.json("audit")] == ["ls", "sudo ls", "sudo ls"]


def test_subagents_that_share_ids_stay_apart_under_their_own_calls_and_their_copies_count_once(machine):
    records, copies = [], []
    for number, agent in enumerate("ab"):
        at = NOON + number * 10 * SECOND
        inner = [tool_use(f"ls {agent}", "Bash:0", at=at + 1), tool_result(agent, "Bash:0", at=at + 2)]
        data = [{"type": "agent_progress", "agentId": agent, "message": one} for one in inner]
        records.append(call_of("Task", "Task:0", {"description": f"task {agent}"}, at=at))
        records += [record("progress", "", at=at + 3, data=one, parentToolUseID="Task:0") for one in data]
        records.append(tool_result("done", "Task:0", at=at + 4, toolUseResult={"agentId": agent}))
        copies += [one | {"agentId": agent, "isSidechain": True} for one in inner]
    machine.run("import", write_transcript(machine.root / "s.jsonl", records + copies))
    lines = [line.split()[2:] for line in machine.run("replay").stdout.splitlines() if " ok " in line]
    assert [(line[0], line[-1]) for line in lines] == [("Task", "a"), ("│", "a"), ("Task", "b"), ("│", "b")]


@pytest.mark.parametrize("id", ["Bash:0", RANDOM])
@pytest.mark.parametrize("own_result", [True, False])
def test_a_fork_cut_between_a_call_and_its_result_adds_no_call_and_names_its_parent(log, tmp_path, id, own_result):
    prompt = record("user", "go", parentUuid=None)
    call = tool_use("make", id, parentUuid=prompt["uuid"])
    parent = [prompt, call, *[tool_result("built", id, parentUuid=call["uuid"])] * own_result]
    ending = tool_result("built in the fork", id, at=NOON + SECOND, parentUuid=call["uuid"])
    fork = [one | {"sessionId": "fork"} for one in (prompt, call, ending, record("user", "on", at=NOON + 2 * SECOND))]
    for name, records in (("s", parent), ("fork", fork)):
        import_files(log, write_transcript(tmp_path / f"{name}.jsonl", records))
    assert [(row["session_id"], row["outcome"]) for row in audit_of(log)] == [("s", "allowed")]
    assert calls(log) == [("make", "built" if own_result else "built in the fork")]
    assert steps_of(log)[-1]["links"] == [{"relation": "forked_to", "session_id": "fork"}]
    assert steps_of(log, "fork")[0]["links"] == [{"relation": "forked_from", "session_id": "s"}]
    with open_views(log) as views:
        assert [(row["parent_session_id"], row["link"]) for row in list_sessions(views)] == [
            ("s", "fork"),
            (None, None),
        ]


def test_erasing_a_call_does_not_bar_others_with_its_id(log, tmp_path):
    append(log, hook("PreToolUse", **bash("echo the secret", "Bash:0")))
    record_erasure(log, plan_text(log, "the secret"))
    later = [tool_use("ls", "Bash:0", session="other", at=at) for at in (NOON, 2 * NOON)]
    assert import_files(log, write_transcript(tmp_path / "later.jsonl", later)).events == 2


def test_a_result_goes_to_the_request_that_it_names_and_progress_to_the_call_that_runs(log):
    first, second = (tool_use(one, "Bash:0", message={"id": "m"}) for one in ("sleep 20", "git push"))
    progress = record("progress", "", data={"type": "bash_progress"}, parentToolUseID="Bash:0")
    refusal = tool_result("The user doesn't want to proceed", "Bash:0", True, sourceToolAssistantUUID=second["uuid"])
    append(log, first, second, progress, refusal, tool_result("", "Bash:0", sourceToolAssistantUUID=first["uuid"]))
    assert [(row["subject"], row["outcome"]) for row in audit_of(log)] == [
        ("sleep 20", "allowed"),
        ("git push", "denied"),
    ]


def test_a_result_whose_request_is_missing_joins_no_other_call(log):
    append(log, tool_use("ls", "Bash:0"), tool_result("a.txt", "Bash:0"), tool_result("pushed", "Bash:0", at=NOON + 5))
    append(log, tool_use("pwd", "Bash:0", at=NOON + 9), tool_result("/app", "Bash:0", at=NOON + 10))
    assert calls(log) == [("ls", "a.txt"), ("", "pushed"), ("pwd", "/app")]


@pytest.mark.parametrize("pruned", [False, True])
def test_a_resumed_session_does_not_take_up_an_old_refusal(log, pruned):
    append(log, tool_use("git push", "Bash:0"), tool_result("The user doesn't want to proceed", "Bash:0", True))
    if pruned:
        with open_views(log) as views:
            erasure = plan_prune(log, views, NOON + SECOND)
        erase(log, erasure)
    append(log, *(hook(event, **bash("git push", "Bash:0")) for event in ("PreToolUse", "PostToolUse")))
    assert [row["outcome"] for row in audit_of(log)] == ["denied", "allowed"]


def test_a_random_looking_id_may_repeat_too(log):
    for number, output in enumerate(("first", "second")):
        append(
            log, tool_use("make", RANDOM, at=NOON + 9 * number), tool_result(output, RANDOM, at=NOON + 9 * number + 1)
        )
    assert calls(log) == [("make", "first"), ("make", "second")]


def test_the_original_is_read_before_its_fork_even_if_it_was_written_last(log, tmp_path):
    prompt = record("user", "go", parentUuid=None)
    for name, seconds in (("fork", 60), ("s", 1)):
        own = record("user", name, NOON + seconds * SECOND, parentUuid=prompt["uuid"])
        write_transcript(tmp_path / "all" / f"{name}.jsonl", [one | {"sessionId": name} for one in (prompt, own)])
    import_files(log, tmp_path / "all")
    assert [step["text"] for step in steps_of(log)] == ["go", "s"]
