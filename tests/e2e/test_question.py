"""The real client, under a private tmux server, asks questions that are answered from outside."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress

import pytest
from playwright.sync_api import expect

from benchmarks.dashboard import dashboard
from hookledger.commands.menu.pane import Pane
from hookledger.commands.menu.screen import read_menu
from tests.e2e.dashboard.looking import expect_subagent_page
from tests.e2e.scripted_client import ScriptedModel, call, client_environment, skip_onboarding
from tests.support import wait_for

DATABASE = {
    "question": "Which database?",
    "header": "DB",
    "multiSelect": False,
    "options": [{"label": "SQLite", "description": "embedded"}, {"label": "Postgres", "description": ""}],
}
EXTRAS = {
    "question": "Which extras?",
    "header": "Extras",
    "multiSelect": True,
    "options": [{"label": label, "description": f"with {label}"} for label in ("Auth", "Cache", "Logs")],
}
NEEDS_APPROVAL = call("Bash", command="python3 -c \"open('approved', 'w')\"")
WAKE = """[SESSION IDENTITY]
agent_id: builder
tmux_session_name: builder-main
timestamp: {}Z

[TRIGGER]
type: ask_user_question

[ASK USER QUESTION]
Question: Which database?
Header: DB
Multi-select: no
Options:
  1. SQLite: embedded
  2. Postgres

[STATE HINT]
state: awaiting_user_input

[AVAILABLE ACTIONS]
hookledger menu builder-main choose <n>
hookledger menu builder-main type <text>
hookledger menu builder-main clear_then <command>
hookledger menu builder-main enter
hookledger menu builder-main esc
hookledger menu builder-main submit
hookledger menu builder-main snapshot"""


def ask(*questions):
    return call("AskUserQuestion", questions=list(questions))


class Terminal:
    def __init__(self, machine, folder, model):
        self.machine, self.socket, self.model = machine, f"{folder}/tmux", model
        self.env = client_environment(model, machine.user) | {"HOOKLEDGER_HOME": str(machine.ledger)}
        self.env["PATH"] = f"{machine.user}/bin:{self.env['PATH']}"
        # Should the ledger fail to name the server, tmux must still find no other.
        self.elsewhere = {"TMUX_TMPDIR": folder}

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self.socket, "-f", os.devnull, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p", "-t", "builder-main:0")

    def await_text(self, text):
        self._await(lambda screen: text in screen)

    def await_question(self, text):
        self._await(lambda screen: (menu := read_menu(screen)) and text in menu.question)

    def _await(self, condition):
        assert Pane(self.socket, "builder-main:0").wait_until(condition, 120), self.screen()

    def menu(self, *arguments, code=0):
        done = self.machine.run("menu", "builder-main", *arguments, code=None, env=self.elsewhere)
        assert done.returncode == code, (done.stdout, done.stderr, self.screen())
        return (done.stderr if code else done.stdout).strip()

    def answers(self):
        return [step["answers"] for step in self.machine.json("replay", "last") if step.get("answers")]


@pytest.fixture
def start(installed, client):
    @contextmanager
    def running(scripts, mode="default", **environment):
        skip_onboarding(installed.project, installed.user)
        with tempfile.TemporaryDirectory() as folder, ScriptedModel(scripts) as model:
            terminal = Terminal(installed, folder, model)
            terminal.env |= environment
            window = ("-s", "builder-main", "-x", 100, "-y", 40, "-c", installed.project)
            terminal.tmux("new-session", "-d", *window, client, "--permission-mode", mode, "Go on")
            try:
                yield terminal
            finally:
                terminal.tmux("kill-server")

    with ExitStack() as stack:
        yield lambda *arguments, **environment: stack.enter_context(running(*arguments, **environment))


@pytest.fixture
def openclaw(installed):
    """A stand-in that notes its arguments and then sleeps for longer than the test takes. Yields the file of notes."""
    notes, program = installed.user / "woken.json", installed.user / "bin" / "openclaw"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\nimport json, os, sys, time\n"
        f"open('{notes}.part', 'w').write(json.dumps([os.getpid(), *sys.argv[1:]]))\n"
        f"os.rename('{notes}.part', '{notes}')\ntime.sleep(600)\n"
    )
    program.chmod(0o755)
    agent = {"agent_id": "builder", "enabled": True, "openclaw_session_id": "s-1", "tmux_session_name": "builder-main"}
    (installed.user / "registry.json").write_text(json.dumps({"agents": [agent]}))
    installed.configure('[outbox.openclaw]\nregistry = "~/registry.json"\nattempts = 1\n')
    yield notes
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(json.loads(notes.read_text())[0], signal.SIGKILL)


@pytest.mark.parametrize("worker", ["on", "off"])
def test_a_question_wakes_openclaw_and_is_answered_from_outside(installed, openclaw, start, worker):
    terminal = start({"Go on": [ask(DATABASE), NEEDS_APPROVAL, "Done."]}, HOOKLEDGER_WORKER=worker)
    wait_for(openclaw.exists, 60)
    terminal.await_question("Which database?")
    pid, *arguments = json.loads(openclaw.read_text())
    asked_at = installed.events("PreToolUse")[0]["at"][:19]
    assert arguments == ["agent", "--agent", "builder", "--session-id", "s-1", "--message", WAKE.format(asked_at)]
    (session,) = installed.json("activity")
    assert (session["state"], session["question"]) == ("awaiting-user-input", "Which database?")

    assert terminal.menu("choose", 2) == "Chose 2. Postgres."
    terminal.await_text("Do you want to proceed?")
    assert terminal.answers() == [{"Which database?": "Postgres"}]
    os.kill(pid, 0)  # it is still asleep
    assert [(row["sink"], row["status"], row["attempts"]) for row in installed.json("outbox")] == [
        ("openclaw", "pending", 1)
    ]

    for late in (["choose", 1], ["type", "yes"], ["submit"]):
        assert "No question is on screen" in terminal.menu(*late, code=1)
    assert "--force" in terminal.menu("enter", code=1)
    assert "Do you want to proceed?" in terminal.menu("snapshot")
    wait_for(lambda: installed.json("activity")[0]["state"] == "awaiting-permission")  # the dialog precedes its hook
    assert not (installed.project / "approved").exists()
    terminal.menu("enter", "--force")
    wait_for((installed.project / "approved").exists)

    os.kill(int(terminal.tmux("display-message", "-p", "-t", "builder-main", "#{pane_pid}")), signal.SIGKILL)
    wait_for(lambda: installed.json("activity") == [])
    assert installed.json("activity", "last")["ended_silently"]


def test_free_text_multi_select_and_several_questions(installed, start):
    installed.run("init", "--host", "claude", "--statusline")
    turns = [ask(DATABASE), ask(EXTRAS), ask(DATABASE, EXTRAS), ask(EXTRAS, DATABASE), ask(DATABASE), "Done."]
    terminal = start({"Go on": turns, "Start afresh": ["Afresh it is."]})
    terminal.await_question("Which database?")
    terminal.tmux("new-window", "-t", "builder-main", "cat")  # the active pane is not the agent's
    assert "options 1 to 3" in terminal.menu("choose", 7, code=1)
    assert "one answer" in terminal.menu("choose", "1,2", code=1)
    terminal.menu("choose", 3)
    terminal.tmux("send-keys", "-t", "builder-main:0", "-l", "a draft that somebody left")
    terminal.await_text("somebody left")
    words = "2 of them; Enter C-c $(ls) é \\;"
    terminal.menu("type", words)

    terminal.await_question("Which extras?")
    terminal.tmux("copy-mode", "-t", "builder-main:0")
    assert terminal.menu("choose", "1,2") == "Ticked: Auth, Cache. `submit` confirms them."
    terminal.menu("type", "-v", "metrics")
    terminal.menu("choose", 2)
    terminal.menu("submit")

    terminal.await_question("Which database?")
    assert terminal.menu("choose", 1) == "Chose 1. SQLite. Now asking: Which extras?"
    terminal.menu("choose", 3)
    terminal.menu("submit")

    terminal.await_question("Which extras?")
    terminal.menu("choose", 2)
    assert terminal.menu("submit") == "Submitted. Now asking: Which database?"
    assert "`submit` sends" in terminal.menu("type", "long " * 100 + "\nanswer")
    terminal.menu("submit")

    terminal.await_question("Which database?")
    assert terminal.answers() == [
        {"Which database?": words},
        {"Which extras?": "Auth, -v metrics"},
        {"Which database?": "SQLite", "Which extras?": "Logs"},
        {"Which extras?": "Cache", "Which database?": "long " * 100 + "\nanswer"},
    ]
    terminal.menu("clear_then", "Start afresh")
    terminal.await_text("Afresh it is.")
    assert sorted(session["title"] for session in installed.json("sessions")) == ["Go on", "Start afresh"]
    terminal.await_text("idle | ")


def test_escape_dismisses_the_question(installed, start):
    terminal = start({"Go on": [ask(DATABASE), "Done."]})
    terminal.await_question("Which database?")
    terminal.menu("esc")
    wait_for(lambda: installed.json("activity")[0]["state"] == "idle")
    assert terminal.answers() == []


def test_a_plan_approved_with_clear_context_is_audited_as_approved(installed, start, page):
    path = installed.user / ".claude" / "settings.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"showClearContextOnPlanAccept": True}))

    def write_plan(request):
        return call(
            "Write", file_path=re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(request))[0], content="Say hello."
        )

    terminal = start({"Go on": [write_plan, call("ExitPlanMode")]}, mode="plan")
    terminal.await_text("clear context")
    for _ in range(20):  # the client ignores keys that come soon after a dialog opens, or after each other
        if Pane(terminal.socket, "builder-main:0").wait_until(lambda screen: "clear context" not in screen, 2):
            break
        terminal.tmux("send-keys", "-t", "builder-main:0", "Enter")
    wait_for(lambda: installed.run("import") and [row for row in installed.json("sessions") if row["link"] == "plan"])
    (row,) = installed.json("audit", "--tool", "ExitPlanMode")
    assert (row["outcome"], row["decided_by"]) == ("allowed", "user")
    (child,) = (one for one in installed.json("sessions") if one["link"] == "plan")
    with dashboard(installed.env) as link:
        page.goto(link(f"/replay?session={child['session_id']}"))
        page.locator("#about span", has_text="continues").locator("a").click()
        plan = page.locator(".call", has_text="ExitPlanMode")
        expect(plan.locator(".badge")).to_have_text("approved by user")
        plan.locator("summary").click()
        expect(plan.get_by_text("Say hello.").last).to_be_visible()


def test_the_dashboard_stops_waiting_when_a_question_is_dismissed_at_the_keyboard(installed, start, page):
    terminal = start({"Go on": [ask(DATABASE), "Done."]})
    terminal.await_question("Which database?")
    with dashboard(installed.env) as link:
        page.goto(link("/"))
        expect(page.locator(".question li")).to_contain_text(["SQLite", "Postgres"])
        terminal.tmux("send-keys", "-t", "builder-main:0", "Escape")
        expect(page.locator(".activity")).to_have_text("Idle")


def test_a_background_subagents_page_has_its_task_its_report_and_its_call(installed, start, page):
    launch = call("Agent", description="Look", prompt="Look around", subagent_type="Explore", run_in_background=True)
    terminal = start(
        {"Go on": [launch, "It is under way."], "Look around": [call("Bash", command="ls"), "All is well."]}
    )
    terminal.await_text("It is under way.")
    wait_for(lambda: installed.events("SubagentStop"))
    with dashboard(installed.env) as link:
        expect_subagent_page(page, link, "Look around", "All is well.")
