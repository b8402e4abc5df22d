"""Which session is `last`."""

import pytest

from hookledger.events.system.clock import now
from hookledger.migrations import open_log
from tests.builders import NOON, SECOND, append, hook, record

HOUR = 3600 * SECOND


@pytest.fixture
def log(machine):
    with open_log(machine.home) as log:
        yield log


def prompt(machine, session, at, **context):
    draft = hook("UserPromptSubmit", at, session, prompt=f"work on {session}", cwd=str(machine.project))
    return draft._replace(context={"start": str(machine.project), **context})


def test_the_last_session_is_the_last_in_the_log_when_the_clock_was_set_back(machine, log):
    append(log, prompt(machine, "before", now()), prompt(machine, "after", now() - HOUR))
    append(
        log, record("user", "an old session", NOON, "imported"), prompt(machine, "late", now() - 2 * HOUR, spooled=True)
    )
    assert machine.json("consciousness", "status")["session_id"] == "after"
    machine.run("forget", "--session", "last", "--yes")
    assert {row["session_id"] for row in machine.json("sessions")} == {"before", "imported", "late"}


def test_a_newer_transcript_is_still_the_last_session(machine, log):
    append(log, record("user", "a new session", now(), "imported"), prompt(machine, "hooked", now() - HOUR))
    assert machine.json("replay", "last")[0]["text"] == "a new session"
