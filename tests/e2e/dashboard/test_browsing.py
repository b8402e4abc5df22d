"""The dashboard in headless Chromium."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from benchmarks.dashboard import dashboard, record_session
from tests.commands.web.browsing import MARKUP, hostile_session, stuck_session
from tests.e2e.dashboard.looking import chosen_step, expect_step
from tests.hosts import Claude
from tests.support import Machine


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("dashboard")).create()
    record_session(machine.home, 900)
    stuck_session(machine)
    hostile_session(machine)
    return machine


@pytest.fixture(scope="module")
def link(recorded):
    with dashboard(recorded.env) as link:
        yield link


def test_the_scrubber_and_keys_move_through_a_long_session(page, link):
    page.goto(link("/replay?session=steps-900"))
    for key, index in [("ArrowRight", 1), ("Shift+ArrowRight", 11), ("p", 25), ("t", 35), ("End", 899), ("k", 898)]:
        page.keyboard.press(key)
        expect_step(page, index)
    plot = page.locator("#scrubber").bounding_box()
    page.mouse.move(plot["x"] + plot["width"] * 0.9, plot["y"] + 20)
    page.mouse.down()
    page.mouse.move(plot["x"] + plot["width"] * 0.5, plot["y"] + 20, steps=25)
    page.mouse.up()
    index = int(page.locator("#scrubber").input_value())
    assert 445 < index < 455
    expect_step(page, index)
    expect(page.locator("#identity")).to_contain_text(f"problem number {index // 25 * 25}")
    assert page.locator(".step").count() < 500
    page.keyboard.press("ArrowLeft")
    expect(page).to_have_url(re.compile(f"step={index - 1}&"))
    page.reload()
    expect_step(page, index - 1)


def test_scrolling_and_holding_a_key_load_more_steps(page, link):
    page.goto(link("/replay?session=steps-900&step=300"))
    expect_step(page, 300)
    page.locator('.step[data-step="270"]').scroll_into_view_if_needed()
    expect(page.locator('.step[data-step="210"]')).to_be_attached()
    expect(page.locator('.step[data-step="270"]')).to_be_in_viewport()
    start = chosen_step(page)
    for _ in range(85):
        page.keyboard.press("ArrowRight")
    expect_step(page, start + 85)


def test_the_panel_follows_the_step_and_cites_its_reasons(page, link):
    page.goto(link("/replay?session=stuck"))
    expect(page.locator("#health")).to_contain_text("Healthy")
    page.keyboard.press("End")
    expect(page.locator("#health")).to_contain_text("Critical")
    page.locator("#health li", has_text="failed 8 times").locator("a").first.click()
    expect(page.locator(".step[aria-current] .badge")).to_have_text("failed")
    page.locator(".marks .denial path").click()
    expect(page.locator(".step[aria-current]")).to_contain_text("denied by gate")


def test_filters_apply_as_they_change_and_reach_the_download(page, link):
    page.goto(link("/sessions"))
    page.keyboard.press("/")
    page.keyboard.type("webhook pass")
    expect(page.locator(".hit mark")).to_have_text(["webhook", "pass"])  # the first word alone also finds it
    for key in ("Escape", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".step[aria-current]")).to_contain_text("Make the webhook test pass")
    page.keyboard.press("4")
    expect(page.locator("tbody tr")).to_have_count(50)
    page.wait_for_load_state()  # the rows are there before the scripts
    page.get_by_label("Decided by").select_option("gate")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("#chain")).to_contain_text("Chain verified")
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text()))
    assert [(row["subject"], row["outcome"], row["decided_by"]) for row in rows] == [("sudo ls", "denied", "gate")]


def test_pages_update_as_an_agent_works(page, link, recorded):
    page.goto(link("/"))
    expect(page.locator("#connection")).to_have_text("Live")
    page.evaluate("window.sameDocument = true")
    agent = Claude(recorded, "live")
    agent.prompt("Set up storage")
    question = agent.call("AskUserQuestion", {"questions": [{"question": "Which database?"}]})
    agent.before(question)
    card = page.locator(".live", has_text="Set up storage")
    expect(card).to_contain_text("Which database?")
    assert page.evaluate("window.sameDocument")
    card.locator("h2 a").click()
    expect(page.locator(".step[aria-current]")).to_contain_text("no result")
    agent.send("PostToolUse", **question, tool_response={"answers": {"Which database?": "Postgres"}})
    agent.run("createdb shop")
    expect(page.locator(".answer")).to_contain_text("Postgres")
    expect(page.locator(".step[aria-current]")).to_contain_text("createdb shop")
    page.keyboard.press("Home")
    agent.run("psql shop")
    expect(page.locator("#steps")).to_contain_text("psql shop")
    expect_step(page, 0)


def test_a_recorded_script_stays_text_even_without_the_security_policy(browser, link):
    page = browser.new_page(bypass_csp=True)
    for path in ("/", "/sessions", "/sessions?q=mend+script", "/audit?q=script", "/sessions"):
        page.goto(link(path))
        expect(page.locator("main")).to_contain_text("<script>window.ran=1</script>")
        assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    page.get_by_text("Mend this").click()
    expect_step(page, 0)
    page.keyboard.press("End")
    expect(page.locator("#identity")).to_contain_text("<script>")
    expect(page.locator(".diff .added")).to_have_text(f"+{MARKUP}")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    page.close()


def test_a_browser_that_has_seen_the_token_is_still_refused_without_it(page, link):
    assert page.goto(link("/sessions")).status == 200
    assert page.goto(link("/sessions").partition("?")[0]).status == 403
    assert "webhook" not in page.content()
    assert page.context.cookies() == []


def test_an_exported_file_scrubs_and_links_without_a_server(page, recorded):
    file = recorded.root / "replay.html"
    recorded.run("export", "stuck", "--format", "html", "--output", file)
    page.goto(file.as_uri())
    expect(page.locator("#health")).to_contain_text("Healthy")
    page.keyboard.press("t")
    expect(page.locator(".step[aria-current]")).to_contain_text("denied by gate")
    page.keyboard.press("End")
    expect(page).to_have_url(re.compile(f"#at=[0-9]+&step={page.locator('#scrubber').input_value()}$"))
    page.reload()
    expect(page.locator("#health")).to_contain_text("Critical")
    expect(page.locator(".step[aria-current]")).to_be_in_viewport()
