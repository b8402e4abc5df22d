"""One suite for both databases: the same log must give the same views and answers on SQLite and on PostgreSQL."""

import json
from functools import partial

import pytest
import sqlalchemy as sa

from hookledger.commands.demo.stage import scratch_home
from hookledger.commands.demo.week import play_week
from hookledger.events.importing.inputs import import_paths
from hookledger.events.store.maintenance import copy_database
from hookledger.events.store.verify import verify
from hookledger.events.system.clock import now
from hookledger.events.system.home import Home, find_home
from hookledger.events.team.connection import open_server
from hookledger.projections import sessions
from hookledger.projections.activity import view as activity
from hookledger.projections.engine import folding as engine
from hookledger.projections.engine.databases import views_of
from hookledger.projections.engine.refold import state_after, steps_from
from hookledger.projections.engine.selection import EVERYTHING, Selection
from hookledger.projections.engine.step_pages import PAGES
from hookledger.projections.engine.views import set_aside
from hookledger.projections.files.recorded_edits import Scope, describe, edits_of, former_names
from hookledger.projections.health import view as consciousness
from hookledger.projections.health.reducer import HEALTH
from hookledger.projections.insights.corrections import recurring_corrections
from hookledger.projections.insights.errors import recurring_errors
from hookledger.projections.insights.files import busy_files
from hookledger.projections.insights.models import compare_models
from hookledger.projections.insights.outputs import dearest_outputs
from hookledger.projections.insights.post_mortem import post_mortem
from hookledger.projections.insights.recap import recap
from hookledger.projections.insights.trend import weekly_trend
from hookledger.projections.ledger.team.pushing import push
from hookledger.projections.local_views import open_views
from hookledger.projections.memory import view as identity
from hookledger.projections.queries import audit
from hookledger.projections.queries.events import select_events
from hookledger.projections.queries.replay import replay
from hookledger.projections.registry import PROJECTIONS
from hookledger.projections.search.index import WORDS
from hookledger.projections.search.query import search
from hookledger.projections.sql.running import run_query
from hookledger.projections.sql.tables import TABLES as SQL_TABLES
from hookledger.projections.state import session_state
from hookledger.projections.team import folding
from hookledger.projections.team.reading import open_team_views
from hookledger.projections.usage.limits import latest_limits
from hookledger.projections.usage.view import FURTHER_GROUPS, usage
from hookledger.projections.view_updates import update_views
from hookledger.projections.vitals import view as vitals
from tests.builders import record, write_transcript
from tests.e2e.team.people import AWKWARD, TRANSCRIPTS, Person, ask
from tests.searching import QUERIES, SESSION, searchable
from tests.support import CAPTURES, DATA, captured_hooks

TABLES = [table for projection in PROJECTIONS for table in projection.tables]
RUNS = ("headless", "interactive")


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    """The demo's week, the two captured runs with their transcripts arriving late, and awkward text."""
    root = tmp_path_factory.mktemp("contract")
    with scratch_home() as user:
        play_week(user, find_home(), lambda done, total: None)
        Home(root / "ann").make()
        copy_database(find_home().log, Home(root / "ann").log)
    ann = Person(root, "ann", remote="")
    for payload in (payload for run in RUNS for payload in captured_hooks(run)):
        ann.hook(payload["hook_event_name"], **payload)
    import_paths(ann.log, [str(CAPTURES / run / "projects") for run in RUNS])
    import_paths(ann.log, [str(write_transcript(root / "searched.jsonl", searchable()))])
    for number, fault in enumerate(sorted((DATA / "faults").iterdir())):
        # They all name their sessions alike.
        records = (
            json.loads(line) for path in sorted(fault.glob("projects/*/*")) for line in path.read_text().splitlines()
        )
        renamed = [one | {"sessionId": f"{one['sessionId']}-{number}"} for one in records]
        import_paths(ann.log, [str(write_transcript(root / f"{fault.name}.jsonl", renamed))])
    import_paths(ann.log, [str(DATA / "faults/codex-revert")])
    named = [
        record("user", "Fix it", session="named"),
        {"type": "custom-title", "sessionId": "named", "customTitle": AWKWARD},
    ]
    import_paths(ann.log, [str(write_transcript(root / "named.jsonl", named))])
    ann.work(f"look at src/Über_module.py and https://docs.example.test/a?b=1 {AWKWARD}", calls=80)
    commit = {"tool_name": "Bash", "tool_input": {"command": "git commit -m x"}, "tool_use_id": "commit"}
    ann.hook("PostToolUse", **commit, tool_response={"stdout": "[main 1a2b3c4] x"})
    ann.own("ContextInjected", session_id=ann.session, text=AWKWARD)
    ann.own("LimitsSeen", host="claude", window_minutes=300, used_percent=23, resets_at=now())
    delivery = {"delivery": "d1", "sink": "chat", "kind": "alert", "project": ann.folder}
    ann.own("DeliveryQueued", **delivery)
    ann.own("DeliveryFailed", **delivery, attempt=1, error=AWKWARD)
    ann.session = "nul"
    ann.hook("UserPromptSubmit", prompt=AWKWARD, permission_mode=AWKWARD, cwd=f"/{AWKWARD}")
    for tool in ("Bash", "Edit", "Agent", "AskUserQuestion", "TodoWrite", AWKWARD):
        arguments = dict.fromkeys(("command", "file_path", "description", "prompt", AWKWARD), AWKWARD)
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": tool + AWKWARD}
        ann.hook("PreToolUse", **call)
        ann.hook("PostToolUse", **call, tool_response={"stdout": AWKWARD, "answers": {AWKWARD: AWKWARD}})
    ann.hook("PermissionRequest", **call)
    ann.hook("Notification", message=AWKWARD, notification_type=AWKWARD)
    ann.hook(f"NewEvent{AWKWARD}")
    return ann.log


@pytest.fixture(scope="module")
def expected(ledger):
    with views_of(PROJECTIONS, ledger, ledger.read()) as views:
        yield views


@pytest.fixture(scope="module", params=["sqlite", "sqlite rebuilt", "postgresql", "postgresql rebuilt"])
def store(request, ledger):
    """Opens views that were folded a few events at a time, or rebuilt at one go. PostgreSQL's as a mere reader."""
    rebuilt = "rebuilt" in request.param
    with pytest.MonkeyPatch.context() as patch:
        if not rebuilt:
            patch.setattr(engine, "_BATCH_EVENTS", 23)
            patch.setattr(folding, "BATCH_EVENTS", 23)
        if "sqlite" in request.param:
            update_views(ledger, afresh=True)
            return partial(open_views, ledger)
        database = request.getfixturevalue("cluster").new_database().set_up()
        writer = database.login("ann", "writer")
        push(ledger, writer)
        if rebuilt:
            with open_server(writer) as team:
                folding.rebuild(team)
        return partial(open_team_views, database.login("auditor", "reader"), pytest.fail)


@pytest.fixture
def views(store):
    with store() as views:
        yield views


def plain(value):
    """Only a server knows a login."""
    return json.loads(json.dumps(value, default=vars), object_hook=lambda row: row | {"login": None})


def test_the_log_is_the_same_and_verifies(views, ledger):
    def unpacked(log):
        return [event._replace(stored=event.stored and event.data()) for event in log.read()]

    assert unpacked(views.log) == unpacked(ledger)
    assert verify(views.log) == verify(ledger)
    assert verify(ledger).ok


def test_every_table_of_every_projection_has_the_same_rows(views, expected):
    assert set_aside(views) == []
    for table in (one for one in TABLES if one not in (WORDS, PAGES)):  # each database keeps those in its own way
        query = sa.select(*(column for column in table.c if column.name != "speaker"))  # a login, or the ledger
        found, wanted = (
            sorted(json.dumps(tuple(row), default=vars, sort_keys=True) for row in one.connection.execute(query))
            for one in (views, expected)
        )
        assert wanted, f"add events to the ledger that fill {table.name}"
        assert found == wanted, table.name


def answers(views, moment):
    """Every query, with each kind of filter."""
    listed = sessions.list_sessions(views)
    projects = sorted(sessions.list_projects(views))
    yield projects
    week = Selection(since=moment - 4 * 86_400_000_000, until=moment, limit=7, offset=2)
    for selection in (Selection(), week, Selection(projects[0]), Selection(session_id="nul")):
        for query in (sessions.list_sessions, audit.list_audit, audit.summarize_audit, usage, identity.list_snapshots):
            yield query(views, selection)
        yield consciousness.sessions_with_health(views, selection, by_trouble=True)
        for words in ("fix the failing tests", "look at", '"50%"', "数据库连接", "SessionEnded"):
            yield [search(views, words, selection._replace(limit=9), only_typed=typed) for typed in (False, True)]
        yield [query(views, selection, {}) for query in (recap, compare_models, dearest_outputs)]
        yield [
            run_query(views, selection, {}, f"select * from {name} order by 1, 2, 3, 4, 5, 6") for name in SQL_TABLES
        ]
        yield list(audit.audited_steps(views, selection))
        yield [event.position for event in select_events(views.log, selection)]
    for only in ({"outcome": "denied"}, {"decided_by": "user", "tool": "Bash"}, {"text": "PYTEST"}, {"text": "50%"}):
        yield audit.list_audit(views, only=audit.AuditFilter(**only))
    for project in projects:
        yield vitals.project_vitals(views, project, selection=Selection(until=moment))["history"]
    for session_id in (row["session_id"] for row in listed):
        yield sessions.find_session(views, session_id), session_state(views, session_id)
        yield activity.transitions(views, session_id)
    yield sessions.find_session(views, "ann"), sessions.find_session(views, "last")
    call = audit.list_audit(views, Selection(session_id="ann-1"))[40]
    yield [audit.explain_call(views, name) for name in (call["tool_use_id"][:-2], str(call["position"]))]
    yield (
        session_state(views, "ann-1", position=call["position"]),
        replay(views, "ann-1", "tests/test_ann.py", whole=True),
    )
    yield (
        steps_from(views.connection, HEALTH, "ann-1", 66, 3),
        state_after(views.connection, HEALTH, "ann-1", 70),
    )
    yield identity.find_item(views, "none such"), latest_limits(views, moment)


@pytest.fixture(scope="module")
def expected_answers(expected):
    moment = now()
    return moment, list(answers(expected, moment))


def test_every_query_gives_the_same_answer(views, expected_answers):
    moment, all_wanted = expected_answers
    for found, wanted in zip(answers(views, moment), all_wanted, strict=True):
        assert plain(found) == plain(wanted)


def test_a_session_that_waits_is_live(views):
    assert "nul" in [row["session_id"] for row in activity.live_sessions(views, now())]


@pytest.mark.parametrize(
    ("text", "hits"),
    [
        *((text, 1) for text in ("LOOK src", "über_module.py", "modul", "docs.example.test", "case41 FAILED", "a?b=1")),
        *((text, 0) for text in ("look absent", "odule", "py.module", "look | absent", "", "!:*(")),
        *((text, 27) for text in ("日本語", "50%", "'quoted'", "🙂", "quoted \0", '"quoted')),
    ],
)
def test_search_finds_words_and_knows_no_operators(views, text, hits):
    assert len(search(views, text, Selection(session_id="ann-1"), newest_first=True)) == hits


@pytest.mark.parametrize(("text", "snippets"), QUERIES)
def test_search_covers_whole_texts_in_any_script(views, text, snippets):
    found = search(views, text, Selection(session_id=SESSION), newest_first=True)
    assert [part in hit["snippet"] for part, hit in zip(snippets, found, strict=True)] == [True] * len(snippets)


def test_the_analysts_questions_have_the_same_answers_on_the_server(database, ann):
    edit = {"file_path": f"{ann.folder}/cart.py", "old_string": "a = 1", "new_string": "total = sum(prices)"}
    ann.hook("PostToolUse", tool_name="Edit", tool_input=edit, tool_use_id="e", tool_response={})
    commit = {"tool_name": "Bash", "tool_input": {"command": "git commit -m x"}, "tool_use_id": "c"}
    ann.hook("PostToolUse", **commit, tool_response={"stdout": "[main 1a2b3c4] x"})
    for attempt in range(4):
        build = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": f"m{attempt}"}
        ann.hook("PostToolUseFailure", **build, error="make: *** No rule to make target 'cart.o'")
    ann.work("No, use decimals for money")
    import_paths(ann.log, TRANSCRIPTS)
    push(ann.log, database.url)

    def answers(views):
        scope = Scope("/elsewhere", None, EVERYTHING)
        edits = edits_of(views, scope, ["cart.py"], ["total = sum(prices)"])
        return [
            post_mortem(views, ann.session, {})["findings"],
            recurring_errors(views, EVERYTHING, 1),
            recurring_corrections(views, EVERYTHING, 1),
            [row["places"] for row in busy_files(views, Selection(session_id=ann.session))],
            weekly_trend(views, EVERYTHING, {}),
            usage(views, by=FURTHER_GROUPS)["rows"],
            [describe(views, edit)["position"] for edit in edits],
            former_names(views, scope, ["total = sum(prices)"], 1 << 62, lambda name: False),
            search(views, "1a2b3c4d")[0]["snippet"],
        ]

    with open_views(ann.log) as views:
        assert all(expected := answers(views)) and ask(database.url, answers) == expected
