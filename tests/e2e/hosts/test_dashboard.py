"""What the dashboard shows of the real Codex."""

import json

import pytest
from playwright.sync_api import expect

from benchmarks.dashboard import dashboard
from tests.e2e.dashboard.looking import expect_subagent_page
from tests.e2e.hosts.clients import Codex


def function(name, arguments, **more):
    return [{"type": "function_call", "name": name, "arguments": json.dumps(arguments), **more}]


OPTIONS = [{"label": label, "description": "A database"} for label in ("SQLite", "Postgres")]
ASK = function(
    "request_user_input", {"questions": [{"id": "db", "header": "DB", "question": "Which one?", "options": OPTIONS}]}
)
# The default model has only this form, which returns at once.
LEAVE = function(
    "request_user_input_async", {"questions": [{"title": "Which one?", "options": ["SQLite", "Postgres"]}]}
)
SLEEP = function("sleep", {"duration_ms": 120_000}, namespace="clock")


@pytest.mark.parametrize(
    ("model", "turns"), [("gpt-5.5", [ASK]), (None, [LEAVE, SLEEP]), (None, [LEAVE, "I will wait."])]
)
def test_a_question_in_plan_mode_waits_for_an_answer(set_up, user, page, model, turns):
    client = set_up(Codex)
    client.script.turns["Plan it"] = list(turns)
    with client.app_server() as server, dashboard(user.env) as link:
        started, prompt = server.ask("thread/start"), [{"type": "text", "text": "Plan it"}]
        planning = {"mode": "plan", "settings": {"model": model or started["model"]}}
        server.ask("turn/start", threadId=started["thread"]["id"], input=prompt, collaborationMode=planning)
        page.goto(link("/"))
        expect(page.locator(".activity")).to_have_text("Waiting for an answer")
        expect(page.locator(".question p")).to_have_text("Which one?")
        expect(page.locator(".question li")).to_contain_text(["SQLite", "Postgres"])
        if isinstance(turns[-1], str):
            server.say(started["thread"]["id"], "SQLite")
            expect(page.locator(".activity")).to_have_text("Idle")


def test_a_subagents_page_has_its_task_its_report_and_its_call(set_up, user, page):
    client = set_up(Codex)
    client.script.turns["Look around"] = [[client.shell("ls")], "All is well."]
    with client.app_server() as server:
        server.say(server.open("start"), "Hand it on", *client.delegate("Look around"))
    with dashboard(user.env) as link:
        expect_subagent_page(page, link, "Look around", "All is well.")
