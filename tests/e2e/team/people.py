"""Ledgers with a working day in them, for the tests of a team's server."""

from pathlib import Path

import pytest

from hookledger.events.sources.reader import HOOK, OWN
from hookledger.events.store.envelope import Draft
from hookledger.events.system.clock import now
from hookledger.events.system.home import Home
from hookledger.events.system.keys import new_key
from hookledger.events.team.connection import open_team_log
from hookledger.migrations import open_log
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.audit import list_audit
from hookledger.projections.team.reading import open_team_views
from tests.support import CAPTURES

AWKWARD = "50% of $1 is? 'quoted' \\ \0 \t 日本語 🙂"
PROJECT = "github.com/acme/api"
TRANSCRIPTS = [str(CAPTURES / "headless" / "projects")]


class Person:
    def __init__(self, root, name, remote="https://github.com/acme/api.git"):
        self.name, self.folder = name, f"/home/{name}/api"
        self.log = open_log(Home(Path(root, name)))
        self.log.run("UPDATE origins SET user_name = ?, machine = ?", [name, f"{name}-laptop"])
        self.context = {"start": self.folder, "git_root": self.folder, "remote": remote}
        self.session = f"{name}-1"

    def hook(self, event, **fields):
        payload = {"session_id": self.session, "cwd": self.folder, "hook_event_name": event, **fields}
        return self.log.append(Draft(HOOK, new_key(), now(), payload, self.context))[0]

    def own(self, type, key=None, **fields):
        return self.log.append(Draft(OWN, key or new_key(), now(), {"type": type, **fields}, {}))[0]

    def work(self, prompt="mend the parser", calls=3):
        self.hook("UserPromptSubmit", prompt=prompt)
        for number in range(calls):
            command = f"pytest tests/test_{self.name}.py -k case{number}"
            call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"toolu_{new_key()}"}
            self.hook("PreToolUse", **call)
            if number % 3 == 1:
                self.hook("PermissionRequest", tool_name="Bash", tool_input=call["tool_input"])
            if number % 3 == 2:
                self.hook("PostToolUseFailure", **call, error=f"Exit code 1\nFAILED {AWKWARD}")
            else:
                self.hook("PostToolUse", **call, tool_response={"stdout": "1 passed"}, duration_ms=12.5)
        self.hook("Stop", last_assistant_message="It is mended.")
        return self


def ask(url, query, *arguments):
    with open_team_views(url, tell=pytest.fail) as views:
        return query(views, *arguments)


def on_log(url, query):
    with open_team_log(url) as team:
        return query(team)


def own_audit(*people):
    rows = []
    for person in people:
        with open_views(person.log) as views:
            rows += list_audit(views)
    return comparable(rows)


def comparable(audit):
    """A team has positions of its own, and names a project by its remote."""
    return sorted(
        (row | dict.fromkeys(("position", "project", "login", "origin")) for row in audit),
        key=lambda row: row["tool_use_id"],
    )
