"""Every page, on the demo's week, from its own ledger and from a team's."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from benchmarks.dashboard import dashboard
from hookledger.commands.demo.week import play_week
from tests.e2e.dashboard.looking import cut_off_parts, faint_texts
from tests.support import Machine

# A page, and what to follow on it.
PAGES = [
    *((path, ()) for path in ("/", "/sessions", "/sessions?q=redis", "/audit?risk=any", "/coverage", "/insights")),
    *((path, ()) for path in ("/cost", "/cost?by=tool", "/recap?since=30d", "/files")),
    ("/audit?outcome=denied", ("[data-row]",)),
    ("/project?project=warehouse", ("#by-day summary",)),
    ("/insights", ("#files [data-row]",)),
    ("/sessions?sort=trouble", ("[data-row]", "#told > p a")),
    ("/sessions?q=quantize", (".hit",)),
    ("/sessions?q=quantize", (".hit", "a.agent")),
]


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("week")).create()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in machine.env.items():
            patch.setenv(name, value)
        play_week(machine.user, machine.home, lambda *_: None)
    return machine


@pytest.fixture(scope="module", params=["own", "team"])
def link(week, request):
    with ExitStack() as stack:
        options = []
        if request.param == "team":
            database = request.getfixturevalue("cluster").new_database().set_up()
            stack.callback(database.drop)
            week.run("push", database.url)
            options = ["--db", database.url]
        yield stack.enter_context(dashboard(week.env, *options))


@pytest.mark.parametrize(("theme", "width"), [("light", 720), ("dark", 1280), ("dark", 375)])
def test_every_page_can_be_read(page, link, theme, width):
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 800})
    for path, clicks in PAGES:
        assert page.goto(link(path)).status == 200
        for target in clicks:
            page.locator(target).first.click()
            page.wait_for_load_state()
        expect(page.locator("#problem, .empty, [aria-busy=true]")).to_have_count(0)
        assert (path, clicks, faint_texts(page), cut_off_parts(page)) == (path, clicks, [], [])


def test_insights_lead_to_steps_and_to_blame_by_keyboard(page, link):
    page.goto(link("/"))
    page.keyboard.press("6")
    expect(page.locator("#causes")).to_contain_text("subagents")
    for part, words in (("errors", "dbt_utils"), ("corrections", "changelog")):
        page.locator(f"#{part} [data-row]", has_text=words).press("Enter")
        expect(page.locator(".step[aria-current]")).to_contain_text(words)
        page.go_back()
    page.locator("#files [data-row]", has_text="shop/cart.py").press("Enter")
    expect(page.locator(".blamed", has_text="subtotal = sum")).to_be_visible()
    page.wait_for_load_state()
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".step[aria-current] .diff")).to_contain_text("subtotal = sum")


def test_a_week_leads_to_what_its_money_went_on(page, link):
    page.goto(link("/insights"))
    week = page.locator("#trend tbody tr").last
    cost = week.locator("td").last.inner_text().strip()
    week.locator("[data-row]").click()
    expect(page.locator("#results h2")).to_have_text([f"{cost} in all", "By session", "By project", "By model"])
    page.wait_for_load_state()
    page.get_by_label("Split").select_option("agent")
    expect(page.locator("#results h2")).to_have_text([f"{cost} in all", "By agent"])
    page.get_by_role("link", name="Recap").click()
    asked = page.locator(".recap [data-row]").first
    words = asked.inner_text()[:30]
    asked.click()
    expect(page.locator(".step[aria-current]")).to_contain_text(words)


def test_what_recurs_and_what_was_found_list_their_members_as_links_with_times(page, link):
    page.goto(link("/insights"))
    members = page.locator("#errors .entry", has_text="dbt_utils").locator("li a")
    expect(members.nth(1)).to_have_text(re.compile(r"\w+ \d+( \d+)?, \d\d:\d\d"))
    expect(members.first).to_have_css("text-decoration-line", "underline")
    page.goto(link("/sessions?sort=trouble"))
    page.locator("[data-row]").first.click()
    member = page.locator("#told .cites a").nth(1)
    expect(member).to_have_css("text-decoration-line", "underline")
    member.click()
    expect(page.locator(".step[aria-current] .time")).to_have_text(member.inner_text())


def test_a_file_that_the_session_did_not_edit_is_not_shown(page, link):
    assert page.goto(link("/file?path=/etc/passwd")).status == 404


def test_the_week_has_a_second_host_and_a_session_that_continues_another(page, link):
    page.goto(link("/sessions"))
    page.get_by_label("Host").select_option("codex")
    expect(page.locator("[data-row]")).to_have_text(
        ["Which of our dependencies have known vulnerabilities? Change nothing."]
    )
    page.goto(link("/sessions"))
    page.locator("[data-row]", has_text="Charge once").click()
    page.locator("#about span", has_text="continues").locator("a").click()
    expect(page.locator("h1")).to_contain_text("Plan how to stop")


def test_a_period_that_ends_before_it_starts_is_told_of_in_place_of_the_rows(page, link):
    page.goto(link("/audit"))
    page.get_by_label("From").fill("2020-02-10")
    page.get_by_label("To", exact=True).fill("2020-02-01")
    expect(page.locator("#results")).to_contain_text("after it ends")
    expect(page.locator("[data-row]")).to_have_count(0)
    page.get_by_label("To", exact=True).fill("")
    expect(page.locator("[data-row]")).to_have_count(50)
