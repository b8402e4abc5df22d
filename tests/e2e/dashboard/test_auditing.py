"""Whether the audit's pages say what can be trusted."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.hosts import Claude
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


def test_the_downloaded_report_verifies(machine, agent, page, visit):
    visit("/audit")
    with page.expect_download() as download:
        page.get_by_text("Download the signed report").click()
    download.value.save_as(path := machine.root / "report.zip")
    assert machine.json("verify", str(path), "--key", machine.json("checkpoint")["key"])["ok"]
