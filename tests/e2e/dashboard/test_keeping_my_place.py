"""Whatever changes, the reader stays where they were."""

import re
import socket

import pytest
from playwright.sync_api import expect

from benchmarks.dashboard import dashboard, record_session
from tests.e2e.dashboard.looking import chosen_step, expect_step
from tests.hosts import Claude

TO_THE_TOP = "(step) => (conversation.scrollTop += step.getBoundingClientRect().top - conversation.offsetTop)"
LONG = "".join(f"Line {number} of what needs thought.\n" for number in range(120))


def test_scrolling_focus_and_selection_in_a_question_outlast_another_agents_work(machine, page, visit):
    asker, worker = Claude(machine, "asker"), Claude(machine, "worker")
    worker.prompt("Keep busy")
    asker.before(asker.call("AskUserQuestion", {"questions": [{"question": LONG, "options": [{"label": "Yes"}]}]}))
    visit("/")
    question = page.locator(".question")
    question.focus()
    question.evaluate("""(box) => {
      box.scrollTop = 500;
      const text = box.querySelector("p").firstChild;
      getSelection().setBaseAndExtent(text, 0, text, 6);
    }""")
    for number in range(3):
        worker.run(f"echo round-{number}")
        Claude(machine, f"newcomer-{number}").prompt("Join in")
        expect(page.locator(".live")).to_have_count(3 + number)
    expect(page.locator("#now")).to_contain_text("echo round-2")
    expect(question).to_be_focused()
    assert question.evaluate("(box) => [box.scrollTop, String(getSelection())]") == [500, "Line 0"]


@pytest.mark.parametrize(("tool", "name"), [("Bash", "command"), ("ExitPlanMode", "plan"), ("Write", "content")])
def test_all_of_what_awaits_approval_can_be_read(machine, page, visit, tool, name):
    agent = Claude(machine)
    arguments = {name: f"echo '{LONG * 3} the part that matters'"} | ({"file_path": "a.txt"} if tool == "Write" else {})
    agent.before(call := agent.call(tool, arguments))
    agent.send("PermissionRequest", **call)
    visit("/")
    expect(page.locator(".question")).to_contain_text(re.compile("(Line 119.*){3}the part that matters", re.S))


def test_a_question_keeps_its_options_while_a_subagent_works(machine, page, visit):
    agent = Claude(machine)
    agent.send("SubagentStart", agent_id="helper", agent_type="Explore")
    question = {"question": "Which database?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]}
    agent.before(agent.call("AskUserQuestion", {"questions": [question]}))
    for number in range(35):
        agent.after(agent.call("Bash", {"command": f"ls {number}"}) | {"agent_id": "helper"})
    visit("/")
    expect(page.locator(".question li")).to_contain_text(["SQLite", "Postgres"])


def scroll_to(page, index):
    while not page.locator(f'.step[data-step="{index + 20}"]').count():
        page.locator("#conversation").evaluate("(box) => (box.scrollTop += 300)")
    for top in (index - 50, index):
        page.locator(f'.step[data-step="{top}"]').evaluate(TO_THE_TOP)
        expect(page).to_have_url(re.compile(f"step={top}&"))


def test_a_replay_goes_on_from_where_it_was_scrolled_to(machine, page, visit):
    record_session(machine.create().home, 300)
    visit("/replay")
    scroll_to(page, 112)
    page.get_by_role("button", name="Whole outputs").click()
    expect_step(page, 112)
    page.reload()
    expect_step(page, 112)
    page.locator("#about").get_by_role("link", name="Audit").click()
    page.go_back()
    expect_step(page, 112)
    page.keyboard.press("ArrowRight")
    expect_step(page, 113)
    page.get_by_label("Next trouble").click()
    expect(page.locator(".step[aria-current] .badge")).to_have_text("failed")
    assert 113 < chosen_step(page) < 150


@pytest.mark.parametrize("pixels", [20, 400])
def test_scrolling_up_stops_following_a_live_session_until_the_end_is_reached_again(machine, page, visit, pixels):
    agent = Claude(machine)
    for number in range(45):
        agent.run(f"echo {number}")
    visit("/replay?step=999")
    agent.run("echo followed")
    expect(page.locator(".step[aria-current]")).to_contain_text("echo followed")
    conversation = page.locator("#conversation")
    top = conversation.evaluate("(box, pixels) => (box.scrollTop -= pixels)", pixels)
    for number in range(3):
        agent.run(f"echo later-{number}")
        expect(page.locator("#place")).to_contain_text(f"of {47 + number} ")
    expect(page.locator("#panel")).to_have_attribute("aria-busy", "false")
    assert conversation.evaluate("(box) => box.scrollTop") == top
    for _ in range(2):  # The first time brings the new steps.
        conversation.evaluate("(box) => (box.scrollTop = box.scrollHeight)")
        expect(page.locator("#steps")).to_contain_text("later-2")
    expect(page.locator(".step[aria-current]")).to_contain_text("later-2")
    agent.run("echo followed again")
    expect(page.locator(".step[aria-current]", has_text="followed again")).to_be_in_viewport()


def test_reading_down_a_long_last_message_is_not_interrupted(machine, page, visit):
    agent = Claude(machine)
    agent.prompt(LONG)
    visit("/replay")
    page.keyboard.press("w")
    top = page.locator("#conversation").evaluate("(box) => (box.scrollTop += 600)")
    agent.run("echo later")
    expect(page.locator("#place")).to_contain_text("of 2 ")
    expect(page.locator("#panel")).to_have_attribute("aria-busy", "false")
    assert page.locator("#conversation").evaluate("(box) => box.scrollTop") == top


def test_whole_outputs_opens_messages_even_those_that_come_later(machine, page, visit):
    agent = Claude(machine)
    agent.prompt(f"{LONG} the first ending")
    visit("/replay")
    expect(page.get_by_text("the first ending").last).to_be_hidden()
    page.keyboard.press("w")
    agent.send("Stop", last_assistant_message=f"{LONG} the second ending")
    for words in ("the first ending", "the second ending"):
        expect(page.locator("#steps").get_by_text(words)).to_be_visible()


def test_a_low_window_is_mostly_conversation_and_page_down_scrolls_it(machine, page, visit):
    record_session(machine.create().home, 300)
    page.set_viewport_size({"width": 1280, "height": 650})
    visit("/replay")
    assert page.locator("#conversation").bounding_box()["height"] > 480
    page.keyboard.press("PageDown")
    expect(page.locator('.step[data-step="0"]')).not_to_be_in_viewport()
    assert 5 < chosen_step(page) < 30
    page.get_by_role("button", name="Plot").click()
    expect(page.locator(".line.ic")).to_be_visible()


def test_a_copied_link_outlasts_a_restart_for_this_browser_and_no_other(machine, browser, page):
    record_session(machine.create().home, 100)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    guest = browser.new_page()
    with dashboard(machine.env, "--port", port) as link:
        page.goto(link("/replay?step=40"))
        expect_step(page, 40)
        copied = page.locator(".step[aria-current] .time").evaluate("(time) => time.href")
        assert guest.goto(copied).status == 200
        guest.goto("about:blank")
        expect(page.locator("html[data-has-pass]")).to_be_attached()
        assert page.evaluate("withPasses((passes) => passes.get('pass')).then((pass) => pass.extractable)") is False
    with dashboard(machine.env, "--port", port):
        expect(page).not_to_have_url(copied)  # The open page finds its own way back.
        expect(page.locator("#connection")).to_have_text("Live")
        expect_step(page, 40)
        page.goto("about:blank")
        page.goto(copied)
        expect_step(page, 40)
        assert guest.goto(copied).status == 403
        assert guest.evaluate("withPasses((passes) => passes.count())") == 0
        expect(guest.locator("body")).to_contain_text("open the link that hookledger ui printed")
    guest.close()
