import csv
import io
import re
import sqlite3
import zipfile

import pytest
from freezegun import freeze_time

from hookledger.commands.output import local_time
from hookledger.commands.web import chain, charts, visit
from hookledger.events.sources.reader import HOOK
from hookledger.events.store.envelope import Draft
from hookledger.events.system.clock import to_iso
from hookledger.migrations import open_log
from tests.builders import NOON, SECOND, answer, append, bash, hook
from tests.commands.web.browsing import MARKUP, elements, hostile_session, stuck_session, words
from tests.hosts import BrainFiles, Claude, Cursor
from tests.support import GUARDS, wait_for


def rows(page):
    return [one["href"] for one in elements(page) if "data-row" in one]


def verdict_on_chain(dashboard, **query):
    dashboard.get("/audit", **query)
    wait_for(lambda: not dashboard.site.chain.running)
    return words(dashboard.get("/audit"))


@pytest.mark.parametrize("path", ["/", "/sessions", "/audit", "/project"])
def test_an_empty_ledger_says_what_to_do(dashboard, path):
    assert "Run hookledger init" in words(dashboard.get(path))


def test_whoever_waits_comes_first_with_the_question(dashboard, machine):
    asking, working, over = Claude(machine, "asking"), Cursor(machine, "working"), Claude(machine, "over")
    asking.prompt("Set up storage")
    question = {"question": "Which database?", "options": [{"label": "SQLite", "description": "embedded"}]}
    asking.before(asking.call("AskUserQuestion", {"questions": [question]}))
    working.prompt("Run the suite")
    working.asks_to("Bash", command="make test")
    over.prompt("Say goodbye")
    over.send("SessionEnd", reason="other")
    shown = r"\(1\) Now.*Waiting for an answer.*Which database\? SQLite embedded.*Executing command.*make test"
    assert re.search(f"{shown}.*Earlier.*Say goodbye", words(dashboard.get("/")))


def test_sessions_are_filtered_sorted_and_searched(dashboard, machine):
    stuck_session(machine)
    Claude(machine, "calm", "/home/dev/site").prompt("Reword the landing page")

    def found(**query):
        return [re.search("session=([a-z]+)", link)[1] for link in rows(dashboard.get("/sessions", **query))]

    assert found() == ["calm", "stuck"]
    assert found(sort="trouble") == ["stuck", "calm"]
    assert found(project="site") == found(q="landing") == ["calm"]
    assert found(until="2020-01-01") == found(q='landing" OR *', project="app") == []
    assert "<mark>landing</mark>" in dashboard.get("/sessions", q="LANDING")


def test_the_audit_is_paged_and_its_csv_holds_every_match(dashboard, machine):
    with open_log(machine.home) as log:
        append(log, *(hook("PostToolUse", NOON + n * SECOND, **bash(f"=sum {n}", f"c{n}")) for n in range(70)))
    Claude(machine).asks_to("Bash", command="sudo ls")
    first, second = (rows(dashboard.get("/audit", outcome="allowed", skip=skip)) for skip in (None, 50))
    assert (len(first), len(second), len({*first, *second})) == (50, 20, 70)
    table = list(csv.DictReader(io.StringIO(dashboard.get("/audit.csv", outcome="allowed", skip=50))))
    assert [row["subject"] for row in table] == [f"'=sum {n}" for n in range(70)]
    denied = dashboard.get("/audit", outcome="denied")
    assert re.search(r"allowed \(70\) ?denied \(1\).*gate \(1\).*1 call, newest first", words(denied))
    evidence = words(dashboard.client.get(rows(denied)[0]).text)
    assert re.search("Decided bygate.*Evidenceobserved.*PreToolUse.*GateDecided", evidence)


def test_the_chain_is_verified_once_and_again_on_request_or_when_stale(dashboard, machine, monkeypatch):
    agent = Claude(machine)
    agent.run()
    assert "Chain verified 2 events" in verdict_on_chain(dashboard)
    agent.run()
    assert "2 newer, not yet checked" in verdict_on_chain(dashboard)
    assert "Chain verified 4 events" in verdict_on_chain(dashboard, verify=1)
    with sqlite3.connect(machine.home.log) as database:
        for (name,) in database.execute(GUARDS).fetchall():
            database.execute(f"DROP TRIGGER {name}")
        database.execute("UPDATE events SET recorded_at = 1 WHERE position = 2")
    later = dashboard.site.chain.last.finished + 601 * SECOND
    monkeypatch.setattr(chain, "now", lambda: later)
    assert "Verification failedPosition 2 was altered" in verdict_on_chain(dashboard)


def test_a_project_shows_vitals_alerts_snapshots_and_usage(dashboard, machine):
    BrainFiles(machine.project).edit("inflammation: 0", "inflammation: 1")
    stuck_session(machine, "first")
    stuck_session(machine, "second")
    with open_log(machine.home) as log:
        append(log, answer("Done", session="first", output=1400))
    page = words(dashboard.get("/project", project="app"))
    for part in ("2sessions", "inflammation:1 The brain's notes", "Stress 3", "Goal Make the webhook", "Follows"):
        assert part in page
    assert re.search(r"claude-sonnet-4-5-20250929 ?100 ?1.4k ?0 ?0 \$0.02", page)


def test_recorded_markup_stays_text_on_every_page(dashboard, machine):
    hostile_session(machine)
    pages = [dashboard.get(path) for path in ("/", "/sessions", "/audit", "/project", "/replay.html")]
    pages += [dashboard.get("/replay", step=999), dashboard.get("/sessions", q="script")]
    pages += [dashboard.get("/audit", q=MARKUP, tool=MARKUP), dashboard.get("/project", 404, project=MARKUP)]
    pages += [dashboard.client.get(link).text for link in rows(pages[2])]
    for page in pages:
        assert "&lt;" in page and "<script>window" not in page and not re.search("[\x1b\u202e]", page)
        assert not [one for one in elements(page) if one["tag"] == "img" or "onerror" in one]


@pytest.mark.parametrize(
    "arguments",
    [{"questions": "none"}, {"questions": [7, {"options": 3}, {"question": ["a"], "options": [None, {}]}]}, {}],
)
def test_a_malformed_question_still_shows_its_session_waiting(dashboard, machine, arguments):
    agent = Claude(machine)
    agent.before(agent.call("AskUserQuestion", arguments))
    assert "Waiting for an answer" in dashboard.get("/")
    assert "AskUserQuestion" in dashboard.get("/replay")


@pytest.mark.parametrize(
    ("path", "query", "status", "message"),
    [
        ("/replay", {"session": "nobody"}, 404, "No session matches 'nobody'"),
        ("/replay", {"at": "-1"}, 400, "at takes a whole number"),
        ("/replay/steps", {"first": "9" * 30}, 400, "first takes a whole number"),
        ("/replay/state", {"next": "joy"}, 400, "take trouble, prompt or match"),
        ("/sessions", {"since": "soon"}, 400, "'soon' is not a time"),
        ("/sessions", {"q": "x" * 5000}, 400, "at most 4,096 characters"),
        ("/audit", {"project": "a\0"}, 400, "no NUL"),
        ("/call", {"call": "nothing"}, 404, "No call matches"),
        ("/static/missing.css", {}, 404, "no such page"),
    ],
)
def test_a_bad_link_names_its_fault(dashboard, machine, path, query, status, message):
    Claude(machine).run()
    assert message in words(dashboard.get(path, status, **query))


def test_erased_text_leaves_a_running_dashboard(dashboard, machine):
    stuck_session(machine)
    assert "webhook" in dashboard.get("/sessions")
    machine.run("forget", "--session", "stuck", "--yes")
    assert not [path for path in ("/", "/sessions", "/audit", "/project") if "webhook" in dashboard.get(path)]


def test_views_that_lost_a_table_are_rebuilt(dashboard, machine):
    stuck_session(machine)
    before = rows(dashboard.get("/audit"))
    with sqlite3.connect(machine.home.views) as database:
        database.execute("DROP TABLE audit_rows")
    assert rows(dashboard.get("/audit")) == before


def test_a_time_shows_its_year_only_when_that_is_not_this_one(dashboard, machine):
    with open_log(machine.home) as log:
        append(log, hook("UserPromptSubmit", NOON, prompt="Hello there"))
    with freeze_time("2026-12-01"):
        assert re.search(r"May 2\d, ", dashboard.get("/sessions"))
    with freeze_time("2027-01-05"):
        assert re.search(r"May 2\d 2026, ", dashboard.get("/sessions"))


def test_bars_stack_by_model_and_leave_gaps_for_idle_days():
    days = [("2026-03-01", "big", 30), ("2026-03-01", "small", 10), ("2026-03-10", "big", 20)]
    chart = charts.daily_bars(
        [dict(zip(("day", "model", "tokens"), row, strict=True)) for row in days], ["big", "small"]
    )
    assert [(bar["x"], bar["y"], bar["height"]) for bar in chart["bars"]] == [
        (1.5, 25, 75),
        (1.5, 0, 25),
        (91.5, 50, 50),
    ]


def test_subagents_that_overlap_get_separate_lanes():
    assert [lane["row"] for lane in charts.stack_lanes([("a", 0, 9), ("b", 4, 20), ("c", 10, 12)])] == [0, 1, 0]


@pytest.mark.parametrize("path", ["/project", "/insights", "/coverage"])
def test_on_a_large_ledger_a_page_that_adds_up_opens_on_recent_sessions(dashboard, machine, monkeypatch, path):
    def start(**query):
        return next(one["value"] for one in elements(dashboard.get(path, **query)) if one.get("name") == "since")

    with open_log(machine.home) as log:
        append(
            log, *(answer("Done", f"m{day}", session=f"s{day}", at=NOON + day * 86_400 * SECOND) for day in range(3))
        )
    monkeypatch.setattr(visit, "RECENT_SESSIONS", 1)
    assert start() == ""
    monkeypatch.setattr(visit, "LARGE_LEDGER", 2)
    assert "this page starts at" in dashboard.get(path)
    assert (start(), start(since="2020-01-01")) == (
        local_time(to_iso(NOON + 86_400 * SECOND), "%Y-%m-%dT%H:%M"),
        "2020-01-01",
    )


def test_on_a_large_ledger_the_audit_offers_every_choice_and_counts_on_request(dashboard, machine, monkeypatch):
    agent = Claude(machine)
    for tool in ("Read", "Bash", "Bash", "mcp__tracker__close"):
        agent.before(call := agent.call(tool, {"command": "ls"}))
        agent.after(call)
    monkeypatch.setattr(visit, "LARGE_LEDGER", 2)
    page = dashboard.get("/audit")
    assert len(rows(page)) == 4
    assert re.search(r"Any tool\s*Bash\s*mcp__tracker__close\s*Read\s*All projects", words(page))
    assert "Calls, newest first. Count them" in words(page)
    for query in ({"count": 1}, {"since": "7d"}, {"session": "last"}):
        assert re.search(r"Bash \(2\).*4 calls, newest first", words(dashboard.get("/audit", **query)))


@pytest.mark.parametrize("path", ["/report.zip", "/coverage"])
def test_a_mistyped_project_gets_no_clean_record(dashboard, machine, path):
    Claude(machine).run("ls")
    assert "No session is recorded in" in dashboard.get(path, status=404, project="nope")


def test_the_report_of_one_host_holds_no_other_hosts_calls(dashboard, machine):
    Claude(machine).run("echo from-claude")
    Cursor(machine, "other").run("echo from-cursor")
    assert re.search(r'href="/report.zip\?[^"]*host=cursor', dashboard.get("/audit", host="cursor"))
    report = zipfile.ZipFile(
        io.BytesIO(dashboard.client.get(dashboard.site.link("/report.zip", host="cursor")).content)
    )
    everything = b"".join(map(report.read, report.namelist()))
    assert b"from-cursor" in everything and b"from-claude" not in everything


def test_a_plan_from_a_session_that_is_not_recorded_is_no_link(dashboard, machine):
    closing = "If you need specific details from before exiting plan mode, read the transcript at: /a/9ebafbbe-1.jsonl"
    Claude(machine).prompt(f"Implement the following plan:\n\n# Tidy up\n\n{closing}")
    page = dashboard.get("/replay")
    assert "continues 9ebafbbe, which is not recorded" in words(page) and "session=9ebafbbe" not in page


def test_the_audit_gives_no_counts_that_ignore_the_risk(dashboard, machine):
    agent = Claude(machine)
    for command in ("ls", "git push"):
        agent.run(command)
    assert "Bash (2)" in dashboard.get("/audit", outcome="ALLOWED")
    assert len(rows(page := dashboard.get("/audit", risk="push"))) == 1 and "(2)" not in page


def test_a_files_page_lists_its_edits_in_every_clone(dashboard, machine):
    with open_log(machine.home) as log:
        for name, remote in (("one", "shop"), ("two", "shop"), ("other", "blog")):
            folder, edit = f"/code/{name}", {"file_path": f"/code/{name}/a.py", "old_string": "x", "new_string": "y"}
            payload = {"session_id": name, "cwd": folder, "hook_event_name": "PostToolUse", "tool_name": "Edit"}
            place = {"start": folder, "git_root": folder, "worktree": folder, "remote": f"git@example.com:a/{remote}"}
            append(log, Draft(HOOK, name, NOON, payload | {"tool_input": edit, "tool_use_id": f"toolu_{name}"}, place))
    linked = " ".join(rows(dashboard.get("/file", session="one", path="a.py")))
    assert sorted(re.findall(r"session=(\w+)", linked)) == ["one", "two"]


def test_a_large_projects_audit_is_its_newest_calls(dashboard, machine):
    with open_log(machine.home) as log:
        for number in range(120):
            folder = f"/code/{'shop' if number % 2 else 'blog'}"
            call = {"tool_name": "Read", "tool_use_id": f"toolu_{number}", "hook_event_name": "PreToolUse"}
            payload = {"session_id": f"s{number}", "cwd": folder, **call}
            append(log, Draft(HOOK, f"key-{number}", NOON + number * SECOND, payload, {"start": folder}))
    linked = " ".join(rows(dashboard.get("/audit", project="shop")))
    assert re.findall(r"session=s(\d+)", linked) == [str(number) for number in range(119, 19, -2)]
