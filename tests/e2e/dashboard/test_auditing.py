"""Whether the audit's pages say what can be trusted."""

import csv
import sqlite3
from contextlib import closing
from zipfile import Path as ZipPath

import pytest
from playwright.sync_api import expect

from tests.builders import record, write_transcript
from tests.hosts import Claude, Cursor
from tests.support import GUARDS


@pytest.fixture
def agent(machine):
    agent = Claude(machine)
    agent.prompt()
    agent.run("ls")
    agent.run("curl https://files.example/a")
    agent.before(agent.call("Bash", {"command": "pwd"}) | {"permission_mode": "bypassPermissions"})
    return agent


def tamper(machine, *statements):
    with closing(sqlite3.connect(machine.home.log)) as database, database:
        for (name,) in database.execute(GUARDS).fetchall():
            database.execute(f"DROP TRIGGER {name}")
        for statement in statements:
            database.execute(statement)


def test_a_call_warns_of_an_altered_event(machine, agent, page, visit):
    first, second, _ = (row["position"] for row in machine.json("audit"))
    visit(f"/call?call={first}")
    expect(page.locator("#call")).to_contain_text("ls")
    expect(page.get_by_role("alert")).to_have_count(0)
    bodies = "SELECT data FROM bodies WHERE position"
    tamper(machine, f"UPDATE bodies SET data = ({bodies} = {second}) WHERE position = {first}")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text(f"Position {first} was altered")


def test_the_status_says_what_it_does_not_cover_and_uses_the_checkpoint(machine, agent, page, visit):
    visit("/audit")
    for words in ("No checkpoint is signed", "does not cover the rows below"):
        expect(page.locator("#chain")).to_contain_text(words)
    size = machine.json("checkpoint")["size"]
    page.get_by_text("Verify again").click()
    expect(page.locator("#chain")).to_contain_text(f"The last checkpoint signed {size} of them")
    tamper(machine, *(f"DELETE FROM {table} WHERE position > 3" for table in ("bodies", "events")))
    visit("/audit?verify=1")
    expect(page.locator("#chain")).to_contain_text("The log was cut short")


def test_risks_modes_users_and_gaps_can_be_asked_for(machine, agent, page, visit):
    assert visit("/audit?path=x&self=y").status == 200
    rows = page.locator("tbody tr")
    for menu, value, words in (("Risk", "network", "network: files.example"), ("Mode", "bypass", "pwd")):
        page.get_by_label(menu, exact=True).select_option(value)
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text(words)
        page.get_by_label(menu, exact=True).select_option("")
        expect(rows).to_have_count(3)
    visit("/audit?user=nobody-at-all")
    expect(page.locator("#results")).to_contain_text("Nothing matches")
    page.get_by_label("User").select_option(machine.json("audit")[0]["user"])
    expect(rows).to_have_count(3)
    agent.after(agent.call("Bash", {"command": "date"}))
    page.get_by_text("What was not recorded").click()
    expect(rows).to_contain_text("The gate did not see these calls")


def test_a_report_shows_progress_keeps_to_its_host_and_comes_with_the_command_that_checks_it(
    machine, agent, page, visit
):
    Cursor(machine, "other").run("date")
    visit("/audit?host=cursor")
    held = []
    page.route("**/report.zip?*", lambda route: held.append(route))
    page.get_by_text("Download the signed report").click()
    expect(page.locator("#report progress")).to_be_visible()
    with page.expect_download() as download:
        page.unroute("**/report.zip?*")
    download.value.save_as(path := machine.project / download.value.suggested_filename)
    expect(page.locator("#report")).to_contain_text("has 1 call.")
    _, verify, name, *options = page.locator("#report code").inner_text().split()
    assert name == path.name and machine.json(verify, str(path), *options)["ok"]
    assert [row["subject"] for row in csv.DictReader(ZipPath(path, "audit.csv").open())] == ["date"]


def test_coverage_is_a_link_away_when_a_period_has_no_calls(machine, agent, page, visit):
    visit("/audit?since=2020-01-01&until=2020-01-31")
    page.get_by_text("What was not recorded").click()
    expect(page.locator("tbody tr")).to_contain_text("No hooks are known to have been installed")


def test_now_warns_while_nothing_records_and_imported_sessions_are_one_gap(machine, page, visit, tmp_path):
    for name in "abc":
        machine.run("import", write_transcript(tmp_path / f"{name}.jsonl", [record("user", "Go", session=name)]))
    visit("/")
    expect(page.get_by_role("alert")).to_contain_text("New sessions are not being recorded")
    machine.run("init", "--host", "claude")
    expect(page.get_by_role("alert")).to_have_count(0)
    hooks = (settings := machine.user / ".claude/settings.json").read_text()
    for text, alerts in (("{}", 1), (hooks, 0), ("{}", 1)):
        settings.write_text(text)
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text(["Sessions of claude are not being recorded"] * alerts)
    page.get_by_text("What was not recorded").click()
    expect(page.locator("tr", has_text="Transcript only")).to_contain_text(["3 sessions were imported"])
    page.get_by_text("List them").click()
    expect(page.locator("tr", has_text="Transcript only")).to_have_count(3)
