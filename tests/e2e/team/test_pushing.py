"""Pushing to a real PostgreSQL server, and reading from it."""

import os
import socket
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module

import psycopg
import pytest
from starlette.testclient import TestClient

from hookledger.commands.exports import Request
from hookledger.commands.web.routes import build_routes
from hookledger.commands.web.site import Site
from hookledger.events.importing.inputs import import_paths
from hookledger.events.store.log import Log
from hookledger.events.store.maintenance import copy_database
from hookledger.events.store.verify import verify
from hookledger.events.system.errors import LedgerError
from hookledger.events.system.files import FileLock
from hookledger.events.team import sending
from hookledger.events.team.connection import open_team_log
from hookledger.hooks import faults
from hookledger.hooks.background.pusher import push_if_configured
from hookledger.projections.engine.selection import Selection
from hookledger.projections.ledger.team import pushing
from hookledger.projections.ledger.team.pushing import push
from hookledger.projections.ledger.team.setup import set_up
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.audit import list_audit
from hookledger.projections.queries.events import select_events
from hookledger.projections.sessions import list_projects, list_sessions
from hookledger.projections.state import session_state
from hookledger.projections.team import folding
from hookledger.projections.team.checking import compare_views
from hookledger.projections.team.reading import open_team_views
from tests.e2e.team.people import AWKWARD, PROJECT, TRANSCRIPTS, Person, ask, comparable, on_log, own_audit
from tests.e2e.team.postgres import PASSWORD, free_port
from tests.support import BIN, CAPTURES, wait_for


def test_three_pushing_at_once_and_one_killed_give_the_union_of_their_audits(database, machine, tmp_path):
    remotes = {
        "ann": "https://github.com/acme/api",
        "bob": "git@github.com:acme/api.git",
        "cy": "ssh://github.com/acme/api",
    }
    people = [Person(tmp_path, name, remote).work(calls=300) for name, remote in remotes.items()]
    urls = [database.login(person.name, "writer") for person in people]
    # The server stalls on the second batch of the first ledger, so that the kill lands in the middle of it.
    database.sql(f"""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END $$;
        CREATE TRIGGER stall BEFORE INSERT ON events FOR EACH ROW
        WHEN (NEW.origin = '{people[0].log.origin}' AND NEW.sequence = 600) EXECUTE FUNCTION stall()""")
    with psycopg.connect(database.url, autocommit=True) as holder:
        holder.execute("SELECT pg_advisory_lock(7)")
        pushers = [
            subprocess.Popen(
                [BIN / "hookledger", "push", url], env=machine.env | {"HOOKLEDGER_HOME": one.log.home.folder}
            )
            for one, url in zip(people, urls, strict=True)
        ]
        wait_for(lambda: holder.execute("SELECT 1 FROM pg_locks WHERE objid = 7 AND NOT granted").fetchall(), 120)
        pushers[0].kill()
        pushers[0].wait()
    assert [pusher.wait(120) for pusher in pushers] == [-9, 0, 0]
    assert on_log(database.url, verify).ok

    total = people[0].log.last_position()
    assert [push(people[0].log, urls[0]).events for _ in range(2)] == [total - sending.BATCH_EVENTS, 0]
    auditor = database.login("auditor", "reader")
    audit = machine.json("audit", "--db", auditor, "--limit", 0)
    assert len(audit) == 900
    assert comparable(audit) == own_audit(*people)
    assert {(row["project"], row["user"], row["machine"]) for row in audit} == {
        (PROJECT, name, f"{name}-laptop") for name in remotes
    }
    result = machine.json("verify", "--db", auditor, "--anchor", verify(people[1].log).head)
    assert (result["ok"], result["events"]) == (True, 3 * total)
    assert result["heads"] == {one.log.origin: verify(one.log).head for one in people}


def test_first_pushes_to_an_empty_database_may_race_each_other_and_themselves(cluster, ann, bob, monkeypatch):
    monkeypatch.setattr(sending, "BATCH_EVENTS", 2)
    monkeypatch.setattr(folding, "BATCH_EVENTS", 3)
    url = cluster.new_database().url

    def push_from(person):
        with Log(person.log.home) as log:
            return push(log, url).events

    with ThreadPoolExecutor(4) as pool:
        sent = sum(pool.map(push_from, [ann, bob, ann, bob]))
    assert sent == ann.log.last_position() + bob.log.last_position()
    assert comparable(ask(url, list_audit)) == own_audit(ann, bob)
    assert on_log(url, compare_views).ok


def test_the_server_computes_the_same_link_for_any_key_and_holds_any_label(database, ann):
    ann.own("Noted", key='\x01\b\t\n\f\r"\\/\x7f é \u2028 🙂')
    noise = "".join(chr(0x20000 + number * 7919 % 40_000) for number in range(2500))
    ann.own(noise, project=f"/{noise}", session_id=noise)
    ann.session = AWKWARD
    ann.work(AWKWARD)
    assert push(ann.log, database.url).head == verify(ann.log).head
    assert on_log(database.url, verify).ok


def test_a_ledger_that_was_cut_short_or_rewritten_after_a_push_is_refused(database, ann, tmp_path):
    shared = copy_database(ann.log.home.log, str(tmp_path / "old.db"))
    head = push(ann.work().log, database.url).head
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.backup(ann.log.connection)
    os.unlink(ann.log.home.path("high-water"))  # as someone would who meant to hide it
    with pytest.raises(LedgerError, match=f"holds {2 * shared} of its events, and it has only {shared}"):
        push(ann.log, database.url)
    for calls in (0, 9):
        with pytest.raises(LedgerError, match=f"diverges from the server's at event {ann.log.origin}:{shared + 1}\\."):
            push(ann.work(calls=calls).log, database.url)
    assert on_log(database.url, verify).heads == {ann.log.origin: head}
    old = push(ann.log, database.url, anew=True).forked_from
    assert on_log(database.url, verify).heads == {old: head, ann.log.origin: verify(ann.log).head}


@pytest.mark.parametrize("change", ["DELETE FROM bodies", "UPDATE bodies SET data = x'00'"])
def test_a_damaged_body_is_never_sent(database, ann, change):
    for guard in ("bodies_stay", "bodies_keep_data"):
        ann.log.run(f"DROP TRIGGER {guard}")
    ann.log.run(f"{change} WHERE position = 3")
    with pytest.raises(LedgerError, match="position 3 is lost or altered"):
        push(ann.log, database.url)
    assert on_log(database.url, verify).ok


def test_clones_are_one_project_with_their_own_events_and_transcripts(database, ann, bob, tmp_path):
    loner = Person(tmp_path, "cy", remote="").work()
    ann.own("BrainRead", project=ann.folder, brain={})
    # The transcript's folder is gone, so only the session's hooks tell of its remote.
    bob.session = next((CAPTURES / "headless" / "projects").glob("*/*.jsonl")).stem
    bob.hook("SessionStart")
    import_paths(bob.log, TRANSCRIPTS)
    for person in (ann, bob, loner):
        push(person.log, database.url)
    assert ask(database.url, list_projects) == [loner.folder, PROJECT]
    assert database.sql("SELECT project FROM vitals_readings") == [(PROJECT,)]
    named = database.sql("SELECT DISTINCT step::json->>'project' FROM steps WHERE session_id <> 'cy-1'")
    assert named == [(PROJECT,)]
    past = ask(database.url, lambda views: session_state(views, "ann-1", position=3))
    assert past["session"]["project"] == PROJECT
    for project, origins in ((PROJECT, {ann.log.origin, bob.log.origin}), (loner.folder, {loner.log.origin})):
        with open_team_log(database.url) as team:
            assert {event.origin for event in select_events(team, Selection(project))} == origins


def test_a_transcript_that_two_people_import_counts_once(database, ann, bob):
    for person in (ann, bob):
        import_paths(person.log, TRANSCRIPTS)
        push(person.log, database.url)
    with open_views(ann.log) as views:
        (hers,) = list_sessions(views, Selection("/home/dev/app"))
    assert ask(database.url, list_sessions, Selection("/home/dev/app")) == [hers]


def test_a_teams_tables_say_whose_each_row_is(database, machine, ann, bob):
    for person in (ann, bob):
        push(person.log, database.url)
    team = ("--db", database.login("auditor", "reader"))
    for command in ("sessions", "audit", "audit --explain 2"):
        assert "ann@ann-laptop" in machine.run(*command.split(), "--session", "ann", *team).stdout
    assert machine.json("state", "ann", "--at", 3, *team)["session"]["tool_calls"] == 1
    assert len(machine.json("events", "--session", "bob", *team)) == bob.log.last_position()


def test_imported_origins_stay_behind(database, ann, bob):
    with ann.log.transaction():
        ann.log.insert([one._replace(position=one.position + ann.log.last_position()) for one in bob.log.read()])
    assert push(ann.log, database.url).foreign == bob.log.last_position()
    assert list(on_log(database.url, verify).heads) == [ann.log.origin]


def test_a_reader_is_answered_and_told_when_the_views_lag_or_have_another_version(database, ann, bob, monkeypatch):
    reader, writer, told = database.login("auditor", "reader"), database.login("ann", "writer"), []

    def audit():
        with open_team_views(reader, told.append) as views:
            return comparable(list_audit(views))

    push(ann.log, writer)
    with monkeypatch.context() as patch:
        patch.setattr(pushing, "fold", lambda *_: None)
        push(bob.log, writer)
    assert audit() == own_audit(ann)
    assert f"lack the newest {bob.log.last_position()} events" in told.pop()

    database.sql("UPDATE checkpoints SET version = '0.1' WHERE projection = 'audit'; DROP TABLE audit")
    assert "`audit` view has version 0.1" in push(ann.work().log, writer).unfolded[0]
    assert audit() == own_audit(ann, bob)
    assert "team setup" in told.pop()
    set_up(database.url)
    push(bob.work().log, writer)
    assert (audit(), told) == (own_audit(ann, bob), [])
    assert on_log(reader, compare_views).ok

    database.sql("UPDATE checkpoints SET version = '99.1' WHERE projection = 'audit'")
    assert audit() == own_audit(ann, bob)
    assert "Upgrading Hookledger" in told.pop()
    with pytest.raises(LedgerError, match="Upgrade Hookledger"):
        set_up(database.url)


def test_failures_are_one_line_that_names_the_cause_and_not_the_password(cluster, database, ann):
    crowded, newer = cluster.new_database(), cluster.new_database().set_up()
    crowded.sql("CREATE TABLE sessions AS SELECT 1 AS theirs")
    newer.sql("UPDATE alembic_version SET version_num = '9999'")
    stranger = database.login("stranger", "writer").rpartition("/")[0]
    causes = {
        database.url.replace(PASSWORD, f"{PASSWORD}-not"): "password authentication failed",
        f"{database.url}-absent": "does not exist",
        database.url.replace(f":{cluster.port}/", f":{free_port()}/"): "Connection refused",
        f"{database.url}?password=x&{PASSWORD}": "not a usable PostgreSQL URL",
        f"{stranger}/{crowded.name}": "team setup",
        crowded.url: "already has a table named sessions",
        newer.url: "newer Hookledger",
        cluster.new_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0").url: "with UTF8",
    }
    for url, cause in causes.items():
        with pytest.raises(LedgerError, match=cause) as failure:
            push(ann.log, url)
        assert PASSWORD not in str(failure.value)
        assert "\n" not in str(failure.value)
    assert crowded.sql("SELECT * FROM sessions") == [(1,)]


def test_hooks_reach_the_server_by_themselves(database, either_way):
    either_way.configure(f'[team]\nurl = "{database.login("dev", "writer")}"\ninterval_seconds = 0.1\n')
    for number in (1, 2):
        either_way.call("Bash", {"command": "ls"})
        either_way.hook("Stop")
        wait_for(lambda wanted=number: database.sql("SELECT count(*) FROM audit") == [(wanted,)], 90)
    either_way.settle()
    with Log(either_way.home) as log:
        assert all(PASSWORD not in str(event.body()) for event in log.read())


def test_a_server_that_never_answers_holds_up_nothing_and_shows_in_doctor(machine):
    with socket.create_server(("127.0.0.1", 0)) as silent, Log(machine.home) as log:
        silent.settimeout(60)
        url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/team?connect_timeout=60"
        machine.configure(f'[team]\nurl = "{url}"\n')
        push_if_configured(log)
        with silent.accept()[0]:
            assert FileLock(machine.home.path("push.lock")).held_elsewhere()
            assert faults.list_faults(machine.home) == []
    wait_for(lambda: faults.is_open(machine.home, "push"))
    report = machine.run("doctor", code=1).stdout
    assert "postgresql://ann@127.0.0.1" in report
    assert PASSWORD not in report


def test_a_reader_can_open_every_page_of_the_dashboard_and_write_every_export(database, machine, ann, bob, tmp_path):
    for person in (ann, bob):
        push(person.log, database.url)
    reader = database.login("auditor", "reader")
    call = ask(reader, list_audit)[-1]
    pages = {
        "/": "bob-1",
        "/sessions": "rename the gadget",
        "/sessions?q=parser": "mend the parser",
        "/replay?session=bob-1": "rename the gadget",
        "/replay/steps?session=bob-1": "case2",
        "/replay/state?session=bob-1&step=2": "",
        "/replay.html?session=bob-1": "case2",
        "/audit": "test_ann.py",
        "/audit.csv": "bob-laptop",
        f"/call?call={call['tool_use_id']}": "case2",
        f"/project?project={PROJECT}": PROJECT,
    }
    browser = TestClient(build_routes(Site("token", reader)))
    for path, words in pages.items():
        page = browser.get(path)
        assert (page.status_code, words in page.text, PASSWORD in page.text) == (200, True, False), path

    with open_team_views(reader) as views:
        for format in ("markdown", "csv", "html", "otlp", "parquet", "jsonl"):
            writer = import_module(f"hookledger.commands.exports.{format}")
            writer.write(views, Request(Selection(session_id="bob-1"), None, str(tmp_path / format)))
    with Log(machine.home) as log:
        import_paths(log, [str(tmp_path / "jsonl")])
        assert verify(log).heads[bob.log.origin] == verify(bob.log).head
