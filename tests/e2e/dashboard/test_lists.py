"""Sessions, Project and Now, as they are filtered and as they change."""

import re

from playwright.sync_api import expect

from hookledger.events.system.clock import now
from hookledger.migrations import open_log
from tests.builders import NOON, SECOND, answer, append, call_of, record, tool_result, tool_use, write_transcript
from tests.e2e.dashboard.looking import cut_off_parts
from tests.hosts import Claude, Cursor

DAY = 86_400 * SECOND
REFUSED = "The user doesn't want to proceed with this tool use."


def two_days(machine):
    """One session, with a prompt and a denial on each of 28 and 29 May 2026."""
    with open_log(machine.home) as log:
        for day in (0, 1):
            at = NOON + day * DAY
            append(log, record("user", "Mend the gadget", at), tool_use("make", f"call-{day}", at=at + 1))
            append(log, tool_result(REFUSED, f"call-{day}", True, at=at + SECOND))
            append(
                log,
                *(
                    answer("No", f"{day}{name}", 10**6, f"claude-{name}-4-5", at=at + 2 * SECOND)
                    for name in ("sonnet", "haiku")
                ),
            )


def test_a_period_is_kept_and_counts_as_the_audit_does(machine, page, visit):
    two_days(machine)
    visit("/sessions?until=2026-05-28")
    expect(page.get_by_label("To", exact=True)).to_have_value("2026-05-28")
    page.get_by_label("From").fill("2026-05-22")
    expect(page).to_have_url(re.compile("since=2026-05-22&until=2026-05-28"))
    expect(page.locator("#results")).to_contain_text("counts are of whole sessions")
    visit("/project")
    denied = page.locator(".figures a", has_text="denied")
    expect(denied).to_have_text("2denied")
    page.get_by_label("To", exact=True).fill("2026-05-28")
    expect(denied).to_have_text("1denied")
    denied.click()
    expect(page.locator("#results")).to_contain_text("1 call, newest first")


def test_each_day_of_usage_has_a_total(machine, page, visit):
    two_days(machine)
    visit("/project")
    page.get_by_text("By day", exact=True).click()
    expect(page.locator("#by-day tr.strong td:last-child")).to_have_text(["$20.00", "$20.00"])


def test_a_hit_has_its_own_day(machine, page, visit):
    two_days(machine)
    visit("/sessions?q=gadget")
    expect(page.locator(".hit")).to_contain_text(["May 29", "May 28"])


def test_the_project_page_fills_and_then_stays(machine, page, visit):
    visit("/project")
    expect(page.locator("main")).to_contain_text("Nothing is recorded yet")
    machine.run("import", str(write_transcript(machine.root / "s.jsonl", [record("user", "Mend the gadget")])))
    expect(page.locator("h1")).to_have_text("app")
    expect(page.locator("#connection")).to_have_text("Live")
    Claude(machine, "other", "/home/dev/shop").prompt()
    expect(page.get_by_label("Project")).to_contain_text("shop")
    expect(page.locator("h1")).to_have_text("app")


def test_projects_of_one_name_and_hosts_are_told_apart(machine, page, visit):
    for agent in (Claude(machine, "one", "/home/dev/work/api"), Cursor(machine, "two", "/home/dev/play/api")):
        agent.prompt()
        agent.run()
    for path in ("/", "/sessions", "/audit"):
        visit(path)
        listed = page.locator(".live, tbody tr")
        expect(listed).to_contain_text(["play/api", "work/api"])
        page.get_by_label("Host").select_option("claude")
        expect(listed).to_have_text([re.compile("work/api.*claude", re.DOTALL)])


def test_a_card_moves_on_once_the_transcript_shows_the_approved_command_running(machine, page, visit):
    agent, path = Claude(machine, "s"), write_transcript(machine.user / "s.jsonl", [])
    agent.prompt()
    call = agent.call("Bash", {"command": "make all"})
    agent.before(call)
    agent.send("PermissionRequest", tool_name="Bash", tool_input=call["tool_input"], transcript_path=str(path))
    visit("/")
    expect(page.locator(".live")).to_contain_text(re.compile("Waiting for approval.*it may be running now", re.DOTALL))
    running = record("progress", "", now(), data={"type": "bash_progress"}, parentToolUseID=call["tool_use_id"])
    write_transcript(path, [tool_use("make all", call["tool_use_id"], at=now()), running])
    expect(page.locator(".live .running")).to_contain_text("make all")
    expect(page).to_have_title("Now · Hookledger")


def test_a_long_question_is_whole_and_is_counted_in_a_hidden_tab(machine, page, visit):
    agent, words = Claude(machine), "Which of these?\n" + "A long line of context.\n" * 150 + "Or neither?"
    agent.prompt()
    page.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    visit("/")
    agent.before(agent.call("AskUserQuestion", {"questions": [{"question": words, "options": [{"label": "Both"}]}]}))
    expect(page).to_have_title("(1) Now · Hookledger")
    assert page.locator(".question p").inner_text() == words
    expect(page.locator(".question li")).to_have_text("Both")


def test_the_focus_stays_on_a_live_row(machine, page, visit):
    agent = Claude(machine)
    agent.prompt()
    for calls, path in enumerate(("/", "/sessions"), 1):
        visit(path)
        page.keyboard.press("j")
        agent.run()
        expect(page.locator(".live footer, [data-label=Calls]")).to_contain_text(re.compile(f"{calls} call|^{calls}$"))
        expect(page.locator("[data-row]")).to_be_focused()


def test_long_paths_and_large_sums_fit_a_phone(machine, page, visit):
    path = "/elsewhere/" + "a-long-folder/" * 8 + "gadget.py"
    with open_log(machine.home) as log:
        append(log, record("user", "Write the gadget", NOON))
        append(log, call_of("Write", "call", {"file_path": path, "content": "gadget\n"}, at=NOON + 1))
        append(log, tool_result("File created successfully", "call", at=NOON + SECOND))
        append(log, answer("Done", "dear", 888 * 10**6, "claude-sonnet-4-5", at=NOON + 2 * SECOND))
    page.set_viewport_size({"width": 375, "height": 800})
    for address in ("/project", "/insights", "/review"):
        visit(address)
        assert (address, cut_off_parts(page)) == (address, [])
    expect(page.locator(".behind a")).to_contain_text("Write")
    assert page.locator("#files .hit span", has_text=path).evaluate("one => one.scrollWidth <= one.clientWidth")
