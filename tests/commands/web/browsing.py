"""Reads the dashboard in this process, and the sessions that its tests look at."""

import html
import re
from html.parser import HTMLParser

from starlette.testclient import TestClient

from hookledger.commands.web.guard import Guard, Secrets
from hookledger.commands.web.routes import build_routes
from hookledger.commands.web.site import Site
from tests.hosts import Claude

TOKEN, PRINTED_TOKEN, PASS = "the-token", "the-printed-token", "the-pass"
MARKUP = """"'></pre></template></script><script>window.ran=1</script><img src=x onerror="window.ran=1">{{7*7}}"""


class Dashboard:
    def __init__(self, db=None):
        self.site = Site(TOKEN, db)
        self.guard = Guard(build_routes(self.site), Secrets(PRINTED_TOKEN, TOKEN, PASS))
        self.client = TestClient(self.guard, base_url="http://127.0.0.1:7337", follow_redirects=False)

    def get(self, path, /, status=200, **query):
        reply = self.client.get(self.site.link(path, **query))
        assert reply.status_code == status, words(reply.text)
        return reply.text


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def elements(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append({"tag": tag, **dict(attributes)})
    parser.feed(page)
    return found


def step_indexes(page):
    return [int(one["data-step"]) for one in elements(page) if one["tag"] == "li" and "data-step" in one]


def stuck_session(machine, session="stuck"):
    agent = Claude(machine, session)
    agent.start()
    agent.prompt("Make the webhook test pass")
    agent.asks_to("Bash", command="sudo ls")
    for _ in range(8):
        agent.run("pytest tests/test_webhook.py", fails=True)
    agent.send("Stop", last_assistant_message="I am stuck.")
    return agent


def hostile_session(machine):
    """Markup in every field that a page shows."""
    agent = Claude(machine, MARKUP, f"/home/dev/{MARKUP.replace('/', '')}")
    agent.start()
    agent.prompt(f"Mend this {MARKUP} \x1b[31m \u202e \ud800")
    edit = agent.call("Edit", {"file_path": f"/home/dev/{MARKUP}", "old_string": "a", "new_string": MARKUP})
    agent.after(edit)
    for call in (agent.call("Bash", {"command": f"pytest {MARKUP}"}), agent.call(MARKUP, {MARKUP: MARKUP})):
        agent.before(call)
        agent.send("PostToolUseFailure", **call, error=f"{MARKUP}\ud800")
    agent.send("SubagentStart", agent_id=MARKUP, agent_type=MARKUP)
    agent.send("Stop", last_assistant_message=MARKUP)
    question = {"question": MARKUP, "options": [{"label": MARKUP, "description": MARKUP}]}
    agent.before(agent.call("AskUserQuestion", {"questions": [question]}))
    return agent
