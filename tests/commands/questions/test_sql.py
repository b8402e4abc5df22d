import csv
import json

import pytest

from hookledger.projections.sql import running
from hookledger.projections.sql.tables import TABLES, columns_of
from tests.agent import command, command_json
from tests.reference import DOCS
from tests.support import CAPTURES

pytestmark = pytest.mark.usefixtures("inside")


@pytest.fixture
def history(agent):
    agent.machine.run("import", CAPTURES / "headless" / "projects")
    agent.prompt("=1+1 \x1b[31mand more")
    agent.edit()
    agent.fail()
    return agent.machine


def value_of(query, *options):
    (row,) = command_json("sql", query, *options)
    return next(iter(row.values()))


def test_the_tables_agree_with_the_commands(history):
    sessions, totals = command_json("sessions"), command_json("usage")["totals"]
    assert value_of("select count(*) from calls") == len(command_json("audit", "--limit", "0"))
    assert value_of("select sum(failed) from calls") == sum(row["failures"] for row in sessions)
    assert value_of("select count(*) from PROMPTS") == sum(row["prompts"] for row in sessions)
    assert value_of("select sum(output) from usage") == totals["output"] > 0
    assert value_of("select sum(cost) from sessions") == pytest.approx(totals["cost"])
    joined = "select file from file_changes join sessions using (session_id) where title like '=1%';"
    assert value_of(joined) == "cart.py"
    assert value_of("select count(*) from calls", "--session", "session-1") == 2


def test_the_manual_lists_every_column():
    manual = (DOCS / "reference/sql.md").read_text()
    assert [column for table in TABLES for column in columns_of(table) if f"`{column}`" not in manual] == []


@pytest.mark.parametrize(
    "query",
    [
        "delete from calls",
        "with x as (select 1) insert into prompts (text) select 'a'",
        "create table mine (a)",
        "attach database 'stolen.db' as other",
        "vacuum into 'stolen.db'",
        "pragma writable_schema = on",
        "select 1; drop table calls",
        "select load_extension('x')",
        "select * from bodies",
        "select '",
        "",
    ],
)
def test_anything_but_reading_the_tables_is_refused_in_one_line(history, query):
    done = history.run("sql", query, code=None)
    assert done.returncode == 2 and done.stdout == "" and len(done.stderr.splitlines()) == 1
    assert not list(history.root.rglob("stolen.db"))


def test_recorded_text_stays_text_and_any_value_is_json(history):
    query = "select text, text, x'00ff' as bytes, 1e999 as huge from prompts where session_id = 'session-1'"
    header, row = csv.reader(command("sql", query, "--csv").splitlines())
    assert header == ["text", "text:2", "bytes", "huge"] and row[0].startswith("'=1+1 \\x1b")
    assert "\x1b" not in command("sql", query)
    assert list(json.loads(command("sql", query, "--json"), parse_constant=pytest.fail)[0].values())[2:] == [
        "00ff",
        None,
    ]
    assert value_of("select sum(value) from json_each('[1, 2]')") == 3


@pytest.mark.parametrize(("selected", "words"), [("count(*)", "stopped after"), ("n", "Add a LIMIT")])
def test_an_endless_query_is_stopped(monkeypatch, selected, words):
    monkeypatch.setattr(running, "MOST_ROWS" if selected == "n" else "MOST_SECONDS", 100 if selected == "n" else 0)
    with pytest.raises(Exception, match=words):
        command("sql", f"with recursive x(n) as (select 1 union all select n + 1 from x) select {selected} from x")
