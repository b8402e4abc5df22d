"""A body that fails its hash is never shown as fact, and never stops a command."""

import sqlite3
import zlib
from contextlib import closing

import pytest

from hookledger.migrations import open_log
from hookledger.projections.engine.selection import Selection
from hookledger.projections.local_views import open_views
from hookledger.projections.recall.questions import search, stretch
from hookledger.projections.view_updates import update_views
from tests.agent import command
from tests.builders import append, bash, hook

CHANGES = {
    "altered": lambda data: zlib.compress(zlib.decompress(data).replace(b"3 failed", b"9 forged")),
    "damaged": lambda data: data[:20] + bytes(20) + data[40:],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("was_folded", [True, False])
def test_every_way_of_showing_a_body_says_that_it_fails_its_hash(machine, inside, change, was_folded):
    with open_log(machine.home) as log:
        append(log, hook("UserPromptSubmit", prompt="why are 3 failed?"), hook("PreToolUse", **bash("pytest")))
        append(log, hook("PostToolUse", **bash("pytest"), tool_response={"stdout": "3 failed"}))
        if was_folded:
            update_views(log)
    with closing(sqlite3.connect(machine.home.log)) as database, database:
        database.execute("DROP TRIGGER bodies_keep_data")
        for position, data in database.execute("SELECT * FROM bodies WHERE position IN (1, 3)").fetchall():
            database.execute("UPDATE bodies SET data = ? WHERE position = ?", [CHANGES[change](data), position])
    for asked in ("replay s", "replay s --full", "export s --format html", "export s --format md", "events --json"):
        shown = " ".join(command(*asked.split()).split())
        assert "forged" not in shown and shown.count("altered or damaged") == 2, asked
    for asked in (
        "events",
        "audit --explain 2",
        "search forged --json",
        "state s",
        "export --format csv --view events",
    ):
        assert "9 forged" not in command(*asked.split())
    with open_log(machine.home) as log, open_views(log) as views:
        recalled = str(
            [
                *search(views, Selection(), "pytest", newest_first=False, only_typed=False),
                *stretch(views, Selection(), "s", None, 0),
            ]
        )
    assert "forged" not in recalled and "damaged" in recalled
