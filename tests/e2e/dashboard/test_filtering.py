"""Filters, as a person sets them."""

import re
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.hosts import Claude, Cursor


@pytest.fixture
def two_hosts(machine):
    for host, words in ((Claude, "Mend the cart"), (Cursor, "Mend the till")):
        agent = host(machine, words)
        agent.prompt(words)
        for _ in range(6):
            agent.run("make", fails=host is Claude)
        agent.send("SessionEnd")


def test_a_period_stays_a_date_picker_and_waits_for_a_whole_year(two_hosts, page, visit):
    visit("/audit?until=1h")
    expect(page.get_by_label("To", exact=True)).to_have_attribute("type", "datetime-local")
    page.get_by_role("link", name="7 days").click()
    start = page.get_by_label("From")
    expect(start).to_have_attribute("type", "date")
    expect(start).to_have_value(str(date.today() - timedelta(6)))
    page.wait_for_load_state()
    asked = []
    page.on("request", lambda request: asked.extend(re.findall(r"since=(\d+)", request.url)))
    start.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.type("2021", delay=400)
    expect(page).to_have_url(re.compile("since=2021-"))
    expect(page.locator("tbody tr")).to_have_count(12)
    assert min(asked) == "2021"
    page.get_by_label("To", exact=True).press_sequentially("04")
    page.get_by_label("Host").select_option("cursor")
    expect(page.locator("tbody tr")).to_have_count(6)


def test_a_chosen_host_holds_on_a_project_and_from_page_to_page(two_hosts, page, visit):
    visit("/project")
    expect(page.locator("#vitals")).to_contain_text("6 of the last 12 calls")
    page.get_by_label("Host").select_option("cursor")
    expect(page.locator("#snapshots li")).to_contain_text(["Mend the till"])
    expect(page.locator("#results")).not_to_contain_text("Mend the cart")
    expect(page.locator("#vitals")).to_contain_text("0 calm")
    visit("/?host=cursor")
    page.get_by_text("All sessions").click()
    expect(page.locator("h1")).to_have_text("Sessions")
    expect(page.locator("[data-row]")).to_have_text(["Mend the till"])
    page.locator("td.place a").click()
    expect(page.get_by_label("Host")).to_have_value("cursor")


def test_rows_of_the_last_filter_are_marked_until_the_new_ones_come(two_hosts, page, visit):
    visit("/audit")
    expect(page.locator("#chain")).to_contain_text("Chain verified")
    held = []
    page.route("**/audit?*", lambda route: held.append(route))
    page.get_by_text("Verify again").click()
    page.get_by_label("Host").select_option("cursor")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "true")
    page.unroute("**/audit?*")
    expect(page.locator("tbody tr")).to_have_count(6)
    expect(page.locator("#results[aria-busy]")).to_have_count(0)
    expect(page.get_by_label("Host")).to_have_value("cursor")


def test_projects_with_one_name_have_distinct_tabs(machine, page, visit):
    titles = set()
    for number in range(9):
        Claude(machine, f"s{number}", f"/home/dev/team-{number}/cli").prompt()
    for number in range(9):
        visit(f"/project?project=/home/dev/team-{number}/cli")
        titles.add(page.title())
    assert titles == {f"team-{number}/cli · Hookledger" for number in range(9)}
