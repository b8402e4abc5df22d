"""What each role can and cannot do to a team's ledger, erasure included."""

import psycopg
import pytest

from hookledger.events.erasing.plans import plan_sessions
from hookledger.events.importing.inputs import import_paths
from hookledger.events.store.envelope import GENESIS, Labels, link_of
from hookledger.events.store.exchange import export_lines
from hookledger.events.store.verify import verify
from hookledger.events.system.clock import now
from hookledger.events.system.errors import LedgerError
from hookledger.events.team import erasing
from hookledger.events.team.connection import open_server
from hookledger.hooks.background import retention
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.team.erasing import erase_on_server
from hookledger.projections.ledger.team.pushing import push
from hookledger.projections.ledger.team.status import team_status
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.audit import list_audit
from hookledger.projections.search.query import search
from hookledger.projections.sessions import list_projects, list_sessions
from hookledger.projections.team import folding
from hookledger.projections.team.checking import compare_views
from hookledger.projections.usage.view import usage
from tests.e2e.team.people import PROJECT, TRANSCRIPTS, ask, comparable, on_log, own_audit


def erase_requested(url):
    with open_server(url) as team:
        with team.reading():
            requests = erasing.chosen_requests(team)
            erasure = erasing.plan_positions(team, [at for one in requests for at in one.positions])
        erase_on_server(team, erasure, requests)


def test_the_server_itself_checks_the_chain_and_whose_origin_it_is(database, ann, bob):
    hers, his = database.login("ann", "writer"), database.login("bob", "writer")
    push(ann.log, hers)
    push(bob.log, his)
    previous = ann.log.head(ann.log.origin)[1]
    event = ann.hook("Stop")

    def insert(url, event):
        with open_server(url) as team, team.writing():
            team.insert([event])

    def relinked(event, previous=previous):
        return event._replace(chain_hash=link_of(event, previous))

    forged = (
        event._replace(recorded_at=1),
        event._replace(body_hash=bytes(32)),
        relinked(event, GENESIS),
        relinked(event._replace(sequence=event.sequence + 1)),
        relinked(event._replace(sequence=1), GENESIS),
    )
    for one in forged:
        with pytest.raises(LedgerError, match="diverges from the history held here"):
            insert(hers, one)
    with pytest.raises(LedgerError, match="does not belong to the role"):
        insert(his, event)
    with pytest.raises(LedgerError, match=f"belongs to the role {database.name}_ann"):
        push(ann.log, his)
    server = on_log(hers, lambda team: team.server_origin)
    with pytest.raises(LedgerError, match="does not belong to the role"):
        insert(hers, relinked(event._replace(origin=server, sequence=1), GENESIS))
    insert(hers, event)
    assert on_log(hers, verify).ok


def test_no_role_can_do_more_than_its_job(database, ann):
    urls = {job: database.login(f"a_{job}", job) for job in ("reader", "writer", "eraser")}
    push(ann.log, urls["writer"])
    nobody = (
        *("DELETE FROM events", "TRUNCATE bodies", "UPDATE bodies SET data = ''", "UPDATE events SET sequence = 0"),
        *("DELETE FROM bodies", "UPDATE events SET type = NULL", "UPDATE origins SET pushed_by = session_user"),
        *("DROP TABLE audit", "ALTER TABLE events DISABLE TRIGGER ALL", "CREATE TABLE mine ()"),
        "UPDATE checkpoints SET table_names = 'events'",
        "CREATE TEMP TABLE maintenance AS SELECT 1 AS active; DELETE FROM bodies",
        "INSERT INTO bodies VALUES (1000, '')",
    )
    erasers_only = ("INSERT INTO maintenance VALUES (1)", "INSERT INTO origins VALUES ('x', NULL, NULL, true)")
    refused = {
        "eraser": nobody,
        "writer": nobody + erasers_only,
        "reader": (*nobody, *erasers_only, "DELETE FROM audit"),
    }
    for job, statements in refused.items():
        for statement in statements:
            with pytest.raises(psycopg.Error, match=r"permission denied|must be owner|append-only|no body|an eraser"):
                database.sql(statement, urls[job])
    with pytest.raises(LedgerError, match=r"permission denied.*reader, writer or eraser"):
        push(ann.work().log, urls["reader"])
    assert on_log(urls["reader"], verify).ok


def test_an_auditor_finds_views_that_a_writer_falsified(database, ann):
    writer = database.login("ann", "writer")
    push(ann.log, writer)
    database.sql("UPDATE audit SET decided_by = 'host' WHERE decided_by = 'user'", writer)
    found = on_log(database.login("auditor", "reader"), compare_views)
    assert (found.ok, found.differences) == (False, [{"table": "audit", "missing": 1, "unexpected": 1}])
    with open_server(writer) as team:
        folding.rebuild(team)
    assert on_log(writer, compare_views).ok


def test_an_auditor_finds_words_that_a_writer_hid_from_search(database, ann):
    writer = database.login("ann", "writer")
    push(ann.log, writer)
    database.sql("UPDATE search_words SET words = ts_delete(words, 'parser')", writer)
    assert on_log(writer, compare_views).differences == [{"table": "search_words", "missing": 1, "unexpected": 1}]


def test_what_a_writer_forgets_stays_until_an_eraser_agrees(database, ann, bob):
    writer, eraser = database.login("ann", "writer"), database.login("officer", "eraser")
    held, audit = push(ann.log, writer).held, own_audit(ann, bob)
    push(bob.log, writer)
    ann.hook("UserPromptSubmit", prompt="never sent")
    erase(ann.log, plan_sessions(ann.log, [ann.session]))
    assert push(ann.log, writer).events == 2
    assert comparable(ask(writer, list_audit)) == audit
    assert (len(ask(writer, search, "parser")), ask(writer, search, "never sent")) == (1, [])
    assert on_log(writer, verify)[::4] == (True, 1)
    assert [request["events"] for request in on_log(writer, team_status)["erasure_requests"]] == [held]

    with pytest.raises(LedgerError, match="takes the eraser role"):
        erase_requested(writer)
    erase_requested(eraser)
    assert comparable(ask(writer, list_audit)) == own_audit(bob)
    assert on_log(writer, verify)[::4] == (True, held + 1)
    assert on_log(writer, team_status)["erasure_requests"] == []
    record = on_log(writer, lambda team: team.own_events("Erased")[-1].payload())
    assert record["role"] == f"{database.name}_officer"
    for (table,) in database.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        assert not database.sql(f"SELECT 1 FROM {table} AS row WHERE row::text ~ 'parser|ann-1|/home/ann'"), table
    with pytest.raises(psycopg.Error, match="takes no body"):
        database.sql("INSERT INTO bodies VALUES (1, '')", writer)


def test_what_is_forgotten_after_a_restore_reaches_the_eraser_unless_another_role_pushed_it(
    database, ann, bob, tmp_path
):
    hers, his = database.login("ann", "writer"), database.login("bob", "writer")
    held = push(ann.log, hers).held
    push(bob.log, his)
    ann.log.begin_new_origin("restored", "ann", "new-laptop")
    (tmp_path / "bob.jsonl").write_text("\n".join(export_lines(bob.log, bob.log.read())))
    import_paths(ann.log, [str(tmp_path / "bob.jsonl")])
    erase(ann.log, plan_sessions(ann.log, [ann.session, bob.session]))
    push(ann.log, hers)
    assert [request["events"] for request in on_log(hers, team_status)["erasure_requests"]] == [held]
    erase_requested(database.login("officer", "eraser"))
    assert comparable(ask(hers, list_audit)) == own_audit(bob) and on_log(hers, verify).ok


def test_what_was_not_pushed_before_a_restore_is_pushed_after_it(database, ann):
    push(ann.log, hers := database.login("ann", "writer"))
    ann.work("not pushed yet").hook("UserPromptSubmit", prompt="forgotten", session_id="other")
    ann.log.begin_new_origin("restored", "ann", "ann-laptop")
    erase(ann.log, plan_sessions(ann.log, ["other"]))
    assert push(ann.log, hers).foreign == 0
    assert comparable(ask(hers, list_audit)) == own_audit(ann) and on_log(hers, verify).ok


def test_a_pruned_session_is_counted_once_before_and_after_the_eraser_acts(database, ann):
    def figures():
        counts = [(row["prompts"], row["tool_calls"]) for row in ask(database.url, list_sessions)]
        return sorted(counts), ask(database.url, usage)["totals"]

    import_paths(ann.log, TRANSCRIPTS)
    push(ann.log, database.url)
    before, audit = figures(), ask(database.url, list_audit)
    with open_views(ann.log) as views:
        pruning = retention.plan_prune(ann.log, views, now() * 2)
    erase(ann.log, pruning)
    push(ann.log, database.url)
    assert (figures(), ask(database.url, list_audit)) == (before, audit)
    erase_requested(database.url)
    assert figures() == before
    assert comparable(ask(database.url, list_audit)) == own_audit(ann)
    assert PROJECT in ask(database.url, list_projects)
    assert ask(database.url, search, "parser") == []


def test_a_writers_notes_excuse_nothing_of_another_origin(database, ann, bob):
    push(ann.log, database.login("ann", "writer"))
    bob.own("Erased", events={ann.log.origin: [[1, 1000]]})
    bob.own("ExcerptImported", gaps=[[ann.log.origin, 1, "00" * 32]])
    bob.own("Erased", events={bob.log.origin: [[-(1 << 63), 0], [1000, 1 << 63]]})
    bob.own("Erased", events="everything")
    with open_server(database.url) as team, team.writing():
        team.run("INSERT INTO origins (origin, is_local) VALUES (?, false)", [bob.log.origin])
        team.insert(list(bob.log.read()))
    assert on_log(database.url, verify)[::4] == (True, 0)
    assert on_log(database.url, team_status)["erasure_requests"] == []
    database.sql("INSERT INTO maintenance VALUES (1); DELETE FROM bodies WHERE position = 2; DELETE FROM maintenance")
    assert on_log(database.url, verify).problem == "Position 2 has lost its body, and no erasure covers it."


def test_an_eraser_can_write_off_or_mend_whatever_a_writer_spoilt(database, machine, ann):
    writer, eraser = database.login("ann", "writer"), database.login("officer", "eraser")
    events = list(ann.log.read())
    events[1] = events[1]._replace(stored=b"junk", labels=Labels(1, type="Erased"))
    events[2:5] = [event._replace(stored=None) for event in events[2:5]]
    events[6] = events[6]._replace(labels=events[6].labels._replace(session_id="hidden"))
    with open_server(writer) as team, team.writing():
        team.run("INSERT INTO origins (origin, is_local) VALUES (?, false)", [ann.log.origin])
        team.insert(events)
    for position, erased in ((2, 1), (3, 3)):
        assert on_log(writer, verify).position == position
        assert machine.json("team", "erase", eraser, "--position", position, "--yes")["events"] == erased
    assert on_log(writer, verify).mislabelled
    assert "index columns of 1 events" in machine.run("team", "rebuild", eraser).stdout
    assert on_log(writer, verify)[::4] == (True, 4)


def test_the_commands_as_a_team_would_use_them(cluster, machine, ann, bob):
    database = cluster.new_database()
    database.roles = machine.json("team", "setup", database.url)["roles"]
    for person in (ann, bob):
        push(person.log, database.url)
    (machine.project / ".git" / "config").write_text('[remote "origin"]\nurl = ssh://git@github.com/acme/api\n')
    machine.configure(f'[team]\nurl = "{database.login("officer", "eraser")}"\ncontinuous = false\n')
    assert len(machine.json("sessions", "--db", "team", "--project", ".")) == 2
    assert "ann-laptop" in machine.run("team", "status").stdout
    assert "Nothing was changed" in machine.run("team", "erase", "--session", "ann", code=1).stderr
    for chosen, left in ((("--text", "THE gadget"), 2), (("--session", "ann"), 1), (("--project", "api"), 0)):
        assert machine.json("team", "erase", *chosen, "--yes")["events"] > 0
        assert len(ask(database.url, list_sessions)) == left
        assert ask(database.url, search, "gadget") == []
    assert machine.json("team", "check")["ok"]
    assert on_log(database.url, verify).ok
