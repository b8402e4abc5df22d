"""Members who can only append, the owner's process that folds and cosigns, poolers, and cloned ledgers."""

import shutil
import subprocess
from contextlib import suppress

import psycopg
import pytest

from hookledger.events.erasing.plans import plan_sessions, plan_text
from hookledger.events.proofs.keys import private_key
from hookledger.events.proofs.notes import TreeHead, head_in, sign
from hookledger.events.store.envelope import Draft
from hookledger.events.store.log import Log
from hookledger.events.store.verify import verify
from hookledger.events.system.errors import LedgerError
from hookledger.events.team.connection import connect_to_server, open_server
from hookledger.events.team.erasing import pending_requests
from hookledger.events.team.sending import append_events
from hookledger.events.team.witness import submit_checkpoint
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.team.pushing import push
from hookledger.projections.queries.audit import list_audit
from hookledger.projections.team import folding
from hookledger.projections.team.checking import compare_views
from tests.agent import Agent
from tests.e2e.team.people import AWKWARD, Person, ask, comparable, on_log, own_audit
from tests.e2e.team.postgres import pooler
from tests.support import wait_for


def fold(url):
    with open_server(url) as team:
        folding.fold(team)


def test_a_pusher_can_read_nothing_and_change_nothing(database, ann, bob):
    hers, his = database.login("ann", "pusher"), database.login("bob", "pusher")
    push(ann.work(AWKWARD).log, hers)
    push(bob.log, his)
    fold(database.url)
    assert comparable(ask(database.url, list_audit)) == own_audit(ann, bob) and on_log(database.url, verify).ok
    database.sql("ANALYZE")
    for (table,) in database.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        for statement in ("SELECT count(*) FROM {}", "DELETE FROM {}", "INSERT INTO {} DEFAULT VALUES", "TRUNCATE {}"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                database.sql(statement.format(table), his)
    shown = ""
    for (name,) in database.sql("SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'v', 't', 'm')"):
        with suppress(psycopg.Error):
            shown += str(database.sql(f"SELECT one::text FROM {name} AS one", his))
    assert "pg_catalog" in shown and not any(word in shown for word in ("test_ann", "ann-laptop", ann.log.origin))

    server = on_log(database.url, lambda team: team.server_origin)
    # A temporary table must not stand in for the one that says whose an origin is.
    disguise = f"CREATE TEMP TABLE origins AS SELECT '{ann.log.origin}' origin, session_user pushed_by, false is_local;"
    with psycopg.connect(his, autocommit=True) as connection:
        connection.execute(disguise)
        assert connection.execute("SELECT * FROM own_head(%s)", [ann.log.origin]).fetchone()[:3] == (True, None, None)
    for origin in (ann.log.origin, server):
        with pytest.raises(LedgerError, match="does not belong"), connect_to_server(his) as team, team.writing():
            append_events(team, [ann.hook("Stop")._replace(origin=origin)], "ann", "")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            database.sql(f"SELECT submit_checkpoint('{origin}', 'x')", his)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        database.sql("SELECT own_head('x')", database.login("auditor", "reader"))


def test_a_pusher_waits_for_the_owner_to_upgrade_the_server_and_loses_nothing(database, ann):
    hers = database.login("ann", "pusher")
    push(ann.log, hers)
    # This is how release 312dde2 left a server.
    database.sql("DROP FUNCTION schema_revision; UPDATE alembic_version SET version_num = '0001'")
    with pytest.raises(LedgerError, match="owner must run `hookledger team setup"):
        push(ann.work().log, hers)
    database.set_up()
    assert push(ann.log, hers).held == ann.log.last_position()


def test_a_row_shows_the_login_that_sent_that_very_call(database, ann, bob):
    push(ann.log, database.login("ann", "pusher"))
    bob.log.run("UPDATE origins SET user_name = 'ann'")
    bob.session = ann.session
    push(bob.work().log, database.login("bob", "pusher"))
    fold(database.url)
    rows = [row for row in ask(database.url, list_audit) if row["session_id"] == ann.session]
    assert [(row["user"], row["login"].rpartition("_")[2]) for row in rows] == [("ann", "ann")] * 3 + [
        ("ann", "bob")
    ] * 3


def test_a_fold_asks_few_questions_however_many_events(database, ann, monkeypatch):
    push(ann.work(calls=1200).log, database.login("ann", "pusher"))
    asked, execute = [], psycopg.Cursor.execute
    monkeypatch.setattr(psycopg.Cursor, "execute", lambda *given, **more: asked.append(1) or execute(*given, **more))
    fold(database.url)
    assert len(asked) < ann.log.last_position() / 5 and on_log(database.url, compare_views).ok


def test_everything_works_behind_pgbouncer_in_transaction_mode(database, ann, bob):
    urls = [database.login("ann", "pusher"), database.login("bob", "writer"), database.url]
    with pooler(database, f"{database.name}_ann", f"{database.name}_bob") as port:
        hers, his, owners = (url.replace(f":{database.cluster.port}/", f":{port}/") for url in urls)
        for _ in range(3):
            push(ann.work(calls=300).log, hers)
            push(bob.work().log, his)
        assert comparable(ask(owners, list_audit)) == own_audit(ann, bob)
        assert on_log(owners, verify).ok and on_log(owners, compare_views).ok


@pytest.mark.parametrize("login", ["ann", "bob"])
@pytest.mark.parametrize("was_pushed", [True, False])
def test_a_cloned_ledger_gets_a_new_origin_and_loses_nothing(database, ann, tmp_path, login, was_pushed):
    urls = {name: database.login(name, "pusher") for name in ("ann", "bob")}
    if was_pushed:
        push(ann.log, urls["ann"])
    ann.log.run("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copytree(ann.log.home.folder, tmp_path / "clone")
    clone = Person(tmp_path, "clone")
    clone.work("a session to forget")
    erase(clone.log, plan_sessions(clone.log, [clone.session]))
    clone.session = "kept"
    secret = clone.hook("UserPromptSubmit", prompt="the launch is on Friday")
    clone.own("ContextInjected", session_id="later", text="it said: Fri", quotes=[secret.ref])
    before, old = own_audit(clone.work()), clone.log.origin
    push(ann.work().log, urls["ann"])
    with Log(clone.log.home) as worker:
        assert push(clone.log, urls[login]).forked_from == old
        clone.log, opened_before = worker, clone.log
        assert clone.work().hook("Stop").origin == opened_before.origin != old
        assert push(clone.log, urls[login]).forked_from is None and push(ann.work().log, urls["ann"]).events
        fold(database.url)
        held = {row["tool_use_id"] for row in own_audit(ann, clone)}
        assert sorted(row["tool_use_id"] for row in ask(database.url, list_audit)) == sorted(held)
        assert len(own_audit(clone)) == len(before) + 3 and verify(clone.log).ok and on_log(database.url, verify).ok
        assert on_log(database.url, pending_requests) == []
        assert plan_text(clone.log, "launch is on Friday").events == 2


def test_the_server_cosigns_only_what_extends_what_it_saw(database, new_machine, accepted_by_go, tmp_path):
    member, owner, url = new_machine("member").create(), new_machine("owner"), database.login("ann", "pusher")
    Agent(member).run("git push")
    command = [owner.bin / "hookledger", "team", "serve", database.url]
    with subprocess.Popen(command, env=owner.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            witness = server.stdout.readline().split()[-1]
            first = member.json("checkpoint")
            member.run("prove", "1", "-o", tmp_path / "proof")
            check = ("verify", tmp_path / "proof", "--key", first["key"], "--witness", witness)
            assert "did not cosign" in member.run(*check, code=1).stdout
            cosigned = wait_for(lambda: member.json("push", url)["cosigned"])
            assert accepted_by_go(cosigned, first["key"], member.events(), witness)
            Agent(member).run("make")
            member.run("prove", "1", "-o", tmp_path / "proof")
            assert member.json(*check)["checkpoints"][0]["witnessed_at"]
            member.configure(f'[team]\nurl = "{url}"\n')
            member.run("report", "-o", tmp_path / "report.zip")
            member.run("verify", tmp_path / "report.zip", *check[2:])
            wait_for(lambda: len(owner.json("audit", "--db", database.url, "--user", f"{database.name}_ann")) == 2)
        finally:
            server.terminate()

    last = head_in(member.json("checkpoint")["note"])
    forgeries = {
        "does not match": sign(TreeHead(*last[:3], bytes(32)).text, private_key(member.home, "signing")),
        "already cosigned": first["note"],
        "cannot be read": "nonsense",
    }
    for why, note in forgeries.items():
        with connect_to_server(url) as team:
            submit_checkpoint(team, last.origin, note)
        assert why in owner.run("team", "serve", database.url, "--once").stderr
        (origin,) = owner.json("team", "status", database.url)["origins"]
        assert origin["cosignature"] is None and why in origin["refusal"]


def test_a_time_beyond_the_calendar_spoils_nobodys_queries(database, ann, bob, machine):
    payload = {"session_id": "far", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "far"}
    bob.log.append(Draft("hook", "far", 1 << 61, payload, {}))
    for person in (ann, bob):
        push(person.log, database.login(person.name, "pusher"))
    assert "permission denied" in machine.run("team", "serve", database.login("r", "reader"), "--once", code=1).stderr
    machine.run("team", "serve", database.url, "--once")
    for query in ("audit", "sessions", "coverage", "events", "insights trend"):
        machine.run(*query.split(), "--db", database.url)
    assert machine.json("team", "status", database.url)["set_aside"] == 1
