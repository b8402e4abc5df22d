import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.events.importing.record_files import parse_line
from hookledger.events.redaction.cleaning import Cleaner
from hookledger.events.sources.claude_transcript import TRANSCRIPT
from hookledger.events.sources.parsing import parse_or_salvage
from hookledger.events.sources.reader import HOOK
from hookledger.events.store.envelope import Draft
from hookledger.events.system.errors import LedgerError
from hookledger.events.system.home import Home
from hookledger.events.system.keys import new_key
from hookledger.migrations import open_log
from hookledger.projections.engine.databases import views_of
from hookledger.projections.engine.selection import Selection
from hookledger.projections.engine.views import set_aside
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.audit import AuditFilter, explain_call, list_audit, summarize_audit
from hookledger.projections.queries.replay import replay
from hookledger.projections.registry import PROJECTIONS
from hookledger.projections.search.query import search
from hookledger.projections.sessions import find_session, list_sessions
from hookledger.projections.state import session_state
from hookledger.projections.usage.prices import Price
from hookledger.projections.usage.view import usage
from tests.builders import NOON, SECOND, answer, append, audit_of, bash, hook, record, steps_of, tool_result, tool_use
from tests.support import CAPTURES, captured_hooks

CALL = bash("make")
ASKED = {key: value for key, value in CALL.items() if key != "tool_use_id"}
PRE, REQUEST, POST = hook("PreToolUse", **CALL), hook("PermissionRequest", **ASKED), hook("PostToolUse", **CALL)


def batch(response):
    return hook("PostToolBatch", tool_calls=[{**CALL, "tool_response": response}])


def decided(**decision):
    return tool_result("ok", permissionDecision=decision)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([PRE], ("unknown", "unknown", None, "none")),
        ([PRE, REQUEST], ("unknown", "unknown", None, "none")),
        ([PRE, batch("something new")], ("unknown", "unknown", None, "none")),
        ([PRE, POST], ("allowed", "host", None, "inferred")),
        ([POST], ("allowed", "unknown", None, "none")),
        ([PRE, REQUEST, POST], ("allowed", "user", None, "inferred")),
        ([PRE, REQUEST, batch("something new")], ("denied", "unknown", None, "none")),
        ([PRE, REQUEST, hook("Interrupt", reason="permission_denied")], ("denied", "user", None, "inferred")),
        ([PRE, hook("PermissionDenied", reason="risky", **CALL)], ("denied", "host", "classifier", "observed")),
        ([PRE, POST, batch("Permission to use Bash has been denied.")], ("allowed", "host", None, "inferred")),
        ([tool_use("make"), tool_result("ok")], ("allowed", "unknown", None, "none")),
        ([tool_use("make"), tool_result("The user doesn't want to proceed")], ("allowed", "unknown", None, "none")),
        (
            [tool_use("make"), tool_result("The user doesn't want to proceed", error=True)],
            ("denied", "user", None, "inferred"),
        ),
        (
            [tool_use("make"), decided(decision="accept", source="user_permanent")],
            ("allowed", "user", "permanently", "observed"),
        ),
        ([PRE, REQUEST, POST, decided(decision="accept", source="hook")], ("allowed", "host", "hook", "observed")),
    ],
)
def test_the_audit_says_who_decided_and_never_guesses(log, events, expected):
    append(log, *events)
    (row,) = audit_of(log)
    assert (row["outcome"], row["decided_by"], row["via"], row["evidence"]) == expected


def test_a_prompt_joins_the_right_one_of_parallel_calls_and_its_wait_is_kept_apart(log):
    other = bash("ls", "call-2")
    append(
        log,
        hook("PreToolUse", NOON, **CALL),
        hook("PreToolUse", NOON + 1, **other),
        hook("PermissionRequest", NOON + SECOND, **ASKED),
    )
    append(
        log,
        hook("PostToolUse", NOON + 2 * SECOND, **other),
        hook("PostToolUse", NOON + 9 * SECOND, duration_ms=500, **CALL),
    )
    assert [(row["decided_by"], row["wait_ms"]) for row in audit_of(log)] == [("user", 7500), ("host", None)]
    with open_views(log) as views:
        assert [event["position"] for event in explain_call(views, "call-1")["events"]] == [1, 3, 5]
        assert [row["subject"] for row in list_audit(views, only=AuditFilter(text="MAK"))] == ["make"]
        assert list_audit(views, only=AuditFilter(text="%")) == []
        assert [row["calls"] for row in summarize_audit(views)] == [1, 1]


def test_repeated_prompts_pair_off_even_when_the_hooks_came_later(log):
    append(log, hook("UserPromptSubmit", NOON + 30, prompt="yes", prompt_id="third"))
    append(
        log, *(record("user", "yes", NOON + 10 * n, promptId=id) for n, id in enumerate(("first", "second", "third")))
    )
    assert [step["position"] for step in steps_of(log)] == [2, 3, 1]


def test_a_slash_command_is_one_prompt_however_each_source_words_it(log):
    tags = "<command-message>review</command-message>\n<command-name>/review</command-name>"
    tags += "\n<command-args>12</command-args>"
    append(log, hook("UserPromptSubmit", prompt="/review 12"), record("user", tags))
    assert [(step["kind"], step["text"]) for step in steps_of(log)] == [("prompt", "/review 12")]


@pytest.mark.parametrize(
    ("command", "output", "hidden"),
    [
        ("go test ./... 2>&1 | tail -5", "--- FAIL: TestAdd (0.00s)\nFAIL", True),
        ("cd api && python -m pytest | tail -1", "=== 2 failed, 30 passed in 1.2s ===", True),
        ("npm test | grep Tests", "Tests:       1 failed, 4 passed, 5 total", True),
        ("cargo build 2>&1 | head", "error[E0308]: mismatched types", True),
        ("npx tsc | head", "src/a.ts(3,1): error TS2304: Cannot find name", True),
        ("pytest | tail -1", "=== 32 passed, 1 xfailed in 1.2s ===", False),
        ("cargo test | tail -1", "test result: ok. 3 passed; 0 failed", False),
        ("bun test | tail", " 3 pass\n 1 fail", True),
        ("ruff check --fix | tail", "Found 2 errors (2 fixed, 0 remaining).", False),
        ("cat old.log", "--- FAIL: TestAdd (0.00s)", False),
    ],
)
def test_a_failure_behind_a_pipe_is_flagged_and_the_outcome_stays_ok(log, command, output, hidden):
    append(log, tool_use(command), tool_result(output))
    (step,) = steps_of(log)
    assert (step["outcome"], step["failed_in_output"]) == ("ok", hidden)


def test_a_call_cancelled_by_its_sibling_is_flagged(log):
    append(log, tool_use("ls"), tool_result("<tool_use_error>Sibling tool call errored</tool_use_error>", error=True))
    assert steps_of(log)[0]["cancelled"] is True


def test_state_is_as_it_was_known_then(log):
    append(log, hook("UserPromptSubmit", NOON, prompt="build"), hook("PreToolUse", NOON + SECOND, **CALL))
    append(log, hook("PostToolUseFailure", NOON + 5 * SECOND, error="Exit code 2", **CALL))
    with open_views(log) as views:
        for moment in ({"position": 2}, {"time": NOON + 2 * SECOND}):
            past = session_state(views, "s", **moment)
            assert (past["session"]["failures"], past["steps"][-1]["outcome"]) == (0, "unknown")
        assert session_state(views, "s", position=3)["audit"] == session_state(views, "s")["audit"]
        with pytest.raises(LedgerError, match="had not begun"):
            session_state(views, "s", time=NOON - 1)


def test_replay_finds_what_touched_a_file(log):
    edit = {
        "tool_name": "Edit",
        "tool_input": {"file_path": "src/a.py", "old_string": "x", "new_string": "y"},
        "tool_use_id": "e",
    }
    append(
        log,
        hook("PostToolUse", **edit),
        hook("PostToolUse", **bash("cat src/a.py", "c")),
        hook("PostToolUse", **bash("cat data.py")),
    )
    with open_views(log) as views:
        for name in ("a.py", "src/a.py", "/home/dev/app/src/a.py"):
            assert [(step["tool_use_id"], step["diff"]) for step in replay(views, "s", name)] == [
                ("e", "-x\n+y"),
                ("c", None),
            ]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('foo-bar"', 1),
        ("FOO", 1),
        ("foo OR absent", 0),
        ("NEAR(", 0),
        ("text:foo", 0),
        ("*", 0),
        ("&&", 1),
        ("", 0),
        ("café", 1),
        ("boom", 1),
        ("テスト", 1),
    ],
)
def test_search_input_is_text(log, text, found):
    append(
        log,
        record("user", "fix foo-bar"),
        answer("Café is done 日本語のテストを直して"),
        tool_use("a && b"),
        tool_result("boom", error=True),
    )
    with open_views(log) as views:
        assert sum(hit["has_every_word"] for hit in search(views, text)) == found


def test_cost_is_the_hosts_or_the_tables_and_never_free(log):
    reported = {
        "type": "cost-state",
        "uuid": "c",
        "sessionId": "s",
        "modelUsage": {"own": {"inputTokens": 100, "outputTokens": 10, "costUSD": 2.5}},
    }
    append(
        log,
        answer("a", "1", 1000),
        answer("b", "2", model="own"),
        answer("c", "3", model="claude-sonnet-4-9"),
        reported,
    )
    append(log, answer("d", "4", model="<synthetic>"))
    with open_views(log) as views:
        result = usage(views, by=["model"])
        overridden = usage(views, prices={"claude-sonnet-4-9": Price(1000, 0)})
    assert [(row["cost"], row["cost_source"]) for row in result["rows"]] == [
        (2.5, "host"),
        (0.0153, "table"),
        (None, "unpriced"),
    ]
    assert result["unpriced_models"] == ["claude-sonnet-4-9"]
    assert overridden["totals"]["cost"] == pytest.approx(2.6153)


def test_a_session_is_named_by_id_prefix_or_last_and_latest_means_by_time(log):
    append(log, record("user", "new", NOON + 9, "abc-1"), record("user", "old", NOON, "abd-2"))
    with open_views(log) as views:
        assert [find_session(views, name) for name in ("last", "abd", "abc-1")] == ["abc-1", "abd-2", "abc-1"]
        assert [row["session_id"] for row in list_sessions(views, Selection(until=NOON + 5))] == ["abd-2"]
        for name, words in (("ab", "more than one"), ("%", "No session"), ("", "No session")):
            with pytest.raises(LedgerError, match=words):
                find_session(views, name)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8) | st.just(10**30),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "type", "id", "command", "\0"]), inner, max_size=2)
    ),
    max_leaves=4,
)
REAL = [(HOOK, payload) for run in ("headless", "interactive") for payload in captured_hooks(run)]
REAL += [
    (TRANSCRIPT, json.loads(line))
    for path in sorted(CAPTURES.glob("*/projects/*/*.jsonl"))
    for line in path.read_text().splitlines()
]


def mutated(value, chance, odd):
    if chance.random() < 0.08:
        return chance.choice(odd)
    if isinstance(value, dict):
        return {key: mutated(item, chance, odd) for key, item in value.items()}
    return [mutated(item, chance, odd) for item in value] if isinstance(value, list) else value


@settings(max_examples=12)
@given(st.randoms(use_true_random=True), st.lists(ANY_JSON, min_size=8, max_size=8))
def test_no_payload_or_record_of_any_shape_trips_a_view(tmp_path_factory, chance, odd):
    with open_log(Home(tmp_path_factory.mktemp("fuzz"))) as log:
        for format, real in REAL:
            payload = parse_or_salvage(
                json.dumps({key: mutated(value, chance, odd) for key, value in real.items()}).encode()
            )
            log.append(Draft(format, new_key(), NOON, Cleaner().clean(payload), {}))
        with views_of(PROJECTIONS, log, log.read()) as views:
            assert set_aside(views) == []
            for session in list_sessions(views):
                assert json.dumps(session_state(views, session["session_id"]), allow_nan=False)


@given(st.binary(max_size=60) | st.text('{}[]":,\\ua0 \ufeff', max_size=40).map(str.encode))
def test_any_bytes_are_kept_by_a_hook_and_named_or_kept_by_an_import(data):
    assert json.dumps(Cleaner().clean(parse_or_salvage(data)), ensure_ascii=False, allow_nan=False).encode()
    try:
        assert all(isinstance(record, dict) for record in parse_line(data))
    except ValueError as error:
        assert str(error)


def test_a_call_stopped_while_running_was_not_refused(log):
    wording = "The user doesn't want to proceed with this tool use."
    stopped = tool_result(wording, error=True, toolDenialKind="user-rejected", toolCallEnded="stopped_during_run")
    append(log, PRE, REQUEST, hook("Interrupt", reason="stop"), tool_use("make"), stopped)
    assert [(row["outcome"], row["decided_by"], row["evidence"]) for row in audit_of(log)] == [
        ("allowed", "user", "inferred")
    ]
    assert steps_of(log)[0]["interrupted"]


def test_a_prompt_typed_during_a_turn_counts_once_and_so_does_the_stop(log):
    queued = {"type": "queued_command", "prompt": "also this", "commandMode": "prompt", "origin": {"kind": "human"}}
    append(
        log,
        *(hook("UserPromptSubmit", prompt=text, prompt_id="p") for text in ("go", "also this")),
        hook("Stop", prompt_id="p"),
    )
    append(
        log,
        record("user", "go", promptId="p"),
        record("attachment", "", attachment=queued),
        record("system", "", subtype="turn_duration"),
    )
    assert [(step["kind"], step["text"]) for step in steps_of(log)] == [
        ("prompt", "go"),
        ("prompt", "also this"),
        ("stop", None),
    ]


def test_a_fork_does_not_pay_for_its_parent_again(log):
    for session, runs in (("s", 1), ("fork", 2)):
        used = {"own": {"inputTokens": 100 * runs, "outputTokens": 10 * runs, "costUSD": 1.5 * runs}}
        append(
            log,
            answer("a", session, model="own", session=session),
            record("cost-state", "", session=session, startTime=7, modelUsage=used),
        )
    with open_views(log) as views:
        assert usage(views)["totals"]["cost"] == 3


def test_a_subagent_begins_before_its_steps_and_in_its_parents_mode(log):
    agent = record("assistant", [{"type": "tool_use", "id": "task", "name": "Agent", "input": {}}], NOON + 1)
    append(
        log,
        record("user", "go", permissionMode="plan"),
        agent,
        tool_result("ok", "task", at=NOON + 9, toolUseResult={"agentId": "a"}),
    )
    append(log, tool_use("ls", at=NOON + 5, isSidechain=True, agentId="a"))
    assert [step["kind"] for step in steps_of(log)] == ["prompt", "tool_call", "subagent", "tool_call"]
    assert [row["permission_mode"] for row in audit_of(log)] == ["plan", "plan"]


def test_a_call_that_another_hook_rewrote_is_audited_as_it_ran(log):
    append(log, PRE, hook("PostToolUse", **bash("make install")), batch("ok"), tool_use("make"))
    (row,) = audit_of(log)
    assert row["subject"] == "make install" and row["reason"].endswith("requested as: make")


def test_a_refusal_that_the_host_does_not_credit_to_a_person_is_not_the_users(log):
    refused = tool_result(
        "The user doesn't want to proceed", error=True, toolDenialKind="user-rejected", toolDenialBeforeRun=True
    )
    append(log, PRE, REQUEST, hook("Interrupt", reason="permission_denied"), refused)
    assert [(row["outcome"], row["decided_by"]) for row in audit_of(log)] == [("denied", "unknown")]
