"""Finding one's way in a replay."""

from playwright.sync_api import expect

from benchmarks.dashboard import record_session
from hookledger.events.system.clock import now
from hookledger.migrations import open_log
from tests.builders import SECOND, answer, append
from tests.commands.web.browsing import stuck_session
from tests.e2e.dashboard.looking import expect_step
from tests.hosts import Claude

CHOSEN = ".step[aria-current]"


def test_the_step_stays_when_a_transcript_adds_earlier_ones(machine, page, visit):
    agent, earlier = Claude(machine, "s"), now() - 600 * SECOND
    for number in range(4):
        agent.run(f"echo number-{number}")
    visit("/replay?session=s&step=2")
    expect_step(page, 2)
    with open_log(machine.home) as log:
        append(log, *(answer(f"Earlier {number}", f"m{number}", at=earlier + number) for number in range(70)))
    expect_step(page, 72)
    expect(page.locator(CHOSEN)).to_contain_text("number-2")


def test_a_word_is_found_in_a_session_and_in_its_exported_file(machine, page, visit):
    record_session(machine.create().home, 300)
    machine.run("export", "last", "--format", "html", "-o", str(path := machine.root / "replay.html"))
    for open_it in (lambda: visit("/replay"), lambda: page.goto(path.as_uri())):
        open_it()
        page.keyboard.press("/")
        page.keyboard.type("problem number 275")
        page.keyboard.press("Enter")
        expect(page.locator("#matches")).to_have_text("1 of 1")
        expect(page.locator(CHOSEN)).to_contain_text("problem number 275")
        expect(page.locator(CHOSEN)).to_be_in_viewport()
        page.keyboard.type(" zebra")
        page.keyboard.press("Enter")
        expect(page.locator("#matches")).to_have_text("No match")


def test_one_subagent_is_followed_from_its_task_to_its_report(machine, page, visit):
    agent = Claude(machine)
    agent.prompt()
    calls = {name: agent.call("Agent", {"description": name, "prompt": f"Look at {name}"}) for name in ("cart", "tax")}
    for name, call in calls.items():
        agent.before(call)
        agent.send("SubagentStart", agent_id=name, agent_type="Explore")
    for name in (*calls, *calls):
        agent.after(agent.call("Bash", {"command": f"ls {name}"}) | {"agent_id": name})
    for name, call in calls.items():
        agent.send("SubagentStop", agent_id=name)
        report = {
            "status": "completed",
            "agentId": name,
            "content": [{"type": "text", "text": f"All of {name} is well"}],
        }
        agent.send("PostToolUse", **call, tool_response=report)
    visit("/replay")
    page.get_by_title("Follow subagent tax alone").first.click()
    expect(page.locator(".call summary code")).to_have_text(["ls tax", "ls tax"])
    expect(page.locator("#work > section pre")).to_contain_text(["Look at tax", "All of tax is well"])
    page.wait_for_load_state()
    for key in ("j", "Enter", "w"):
        page.keyboard.press(key)
    expect(page.locator(".call[open]")).to_have_count(1)
    expect(page.locator("#whole")).to_have_attribute("aria-pressed", "true")


def test_a_replay_opens_with_its_why_marks_findings_and_shows_whole_outputs(machine, page, visit):
    agent = stuck_session(machine)
    agent.send("PostToolUse", **agent.call("Bash", {"command": "seq 200"}), tool_response={"stdout": "line\n" * 200})
    visit("/replay")
    expect(page.locator("#why")).to_contain_text("Go to the first finding")
    page.locator("#told > p a").click()
    expect(page.locator(f"{CHOSEN} .badge")).to_have_text("failed")
    expect(page.locator(f"{CHOSEN} .finding")).to_be_visible()
    flagged = page.locator(CHOSEN).get_attribute("data-step")
    page.keyboard.press("Home")
    page.locator(".marks .finding path").first.click()
    expect_step(page, int(flagged))
    page.keyboard.press("End")
    expect(page.locator(CHOSEN)).to_contain_text("seq 200")
    page.keyboard.press("o")
    output = page.locator(f"{CHOSEN} .result")
    assert output.bounding_box()["height"] < 300
    page.keyboard.press("w")
    assert output.bounding_box()["height"] > 3000


def test_why_stays_open_when_it_leads_to_a_far_step_and_is_in_sight_in_a_narrow_window(machine, page, visit):
    agent = Claude(machine)
    agent.prompt()
    with open_log(machine.home) as log:
        append(log, *(answer(f"Thought {one}", f"m{one}", session=agent.session, at=now()) for one in range(150)))
    for _ in range(4):
        agent.send("PostToolUseFailure", **agent.call("Bash", {"command": "make"}), error="No rule to make target")
    page.set_viewport_size({"width": 720, "height": 850})
    visit("/replay")
    expect(page.locator("#told > p a")).to_be_in_viewport()
    page.locator("#told > p a").click()
    expect(page.locator(f"{CHOSEN} .finding")).to_contain_text("The same error came 4 times")
    expect(page.locator(CHOSEN)).to_be_in_viewport()
    expect(page.locator("#why")).to_have_attribute("open", "")
    page.keyboard.press("y")
    expect(page.locator("#told")).to_be_hidden()


def test_a_match_deep_in_an_output_is_marked_and_in_sight(machine, page, visit):
    agent = Claude(machine)
    agent.prompt()
    output = {"stdout": "hay\n" * 900 + "a Needle\n" + "hay\n" * 50}
    agent.send("PostToolUse", **agent.call("Bash", {"command": "cat stack"}), tool_response=output)
    visit("/replay")
    page.keyboard.press("/")
    page.keyboard.type("needle")
    page.keyboard.press("Enter")
    expect(page.locator(f"{CHOSEN} .result")).to_be_visible()
    marked = "[...CSS.highlights.get('found')].map((one) => [String(one), one.getBoundingClientRect().top])"
    ((word, top),), box = page.evaluate(marked), page.locator(f"{CHOSEN} .result").bounding_box()
    assert word == "Needle" and box["y"] < top < box["y"] + box["height"]
