"""A local log stores each session's and project's name once, and shows its events through an SQL view."""

import os
import shutil
import sqlite3

import pytest

from hookledger.events.erasing.plans import plan_sessions
from hookledger.events.store.log import Log
from hookledger.events.store.log_file import LogFile
from hookledger.events.store.maintenance import blank
from hookledger.events.store.verify import verify
from hookledger.migrations import open_log
from hookledger.migrations.versions import r0004_shared_names
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.view_updates import update_views
from tests.agent import Agent
from tests.builders import NOON, append, bash, hook, import_files, record, write_transcript
from tests.support import DATA


class Stopped(Exception):
    pass


@pytest.fixture
def half_upgraded(machine, monkeypatch):
    """A log of format version 2, whose upgrade was stopped after two batches."""
    shutil.copy(DATA / "ledgers/0002.db", os.path.join(machine.home.make(), "log.db"))
    monkeypatch.setattr(r0004_shared_names, "_BATCH", 7)
    pauses = []

    def stop_at_second_pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 2:
            raise Stopped

    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(r0004_shared_names.time, "sleep", stop_at_second_pause)
        open_log(machine.home)
    with Log(machine.home) as log:
        assert (log.revision, log.run("SELECT count(*) FROM envelopes")) == ("0002", [(14,)])
        yield log


def test_a_stopped_upgrade_resumes_and_keeps_what_hooks_recorded_meanwhile(half_upgraded):
    append(half_upgraded, hook("Stop", session="meanwhile"))
    before = list(half_upgraded.read())
    with open_log(half_upgraded.home) as log:
        assert (log.is_current, list(log.read()), verify(log).ok) == (True, before, True)
    append(half_upgraded, hook("Stop", session="by a worker that had the log open"))
    assert verify(half_upgraded)[:2] == (True, len(before) + 1)


def test_what_is_erased_during_a_stopped_upgrade_does_not_come_back(half_upgraded):
    blank(half_upgraded, [1])
    with open_log(half_upgraded.home) as log:
        assert log.run("SELECT session_id, project, type FROM events WHERE position = 1") == [(None, None, None)]


def test_the_project_of_a_forgotten_session_is_in_no_file(log, tmp_path):
    records = [record("user", f"{number}", NOON + number, "gone", cwd="/home/dev/plum-orchard") for number in range(20)]
    import_files(log, write_transcript(tmp_path / "gone.jsonl", records))
    append(log, *(hook("UserPromptSubmit", prompt=f"kept {number}") for number in range(20)))
    erase(log, plan_sessions(log, ["gone"]))
    for path in (log.home.log, log.home.views):
        with open(path, "rb") as file:
            assert b"plum-orchard" not in file.read()
    with sqlite3.connect(log.home.views) as views:
        assert views.execute("SELECT session_id FROM session_numbers").fetchall() == [("s",)]
    assert verify(log).ok


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE names SET name = 'other' WHERE name = 's'",
        "DELETE FROM names",
        "REPLACE INTO names SELECT id, 'other' FROM names WHERE name = 's'",
        "UPDATE envelopes SET recorded_at = 0",
        "DELETE FROM envelopes",
    ],
)
def test_the_tables_behind_the_view_are_append_only_too(log, change):
    append(log, hook("Stop"))
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        log.run(change)


def test_no_statement_of_a_hook_does_more_work_in_a_longer_log(machine, monkeypatch):
    def work_of_one_turn(session):
        counted, run = [], LogFile.run

        def counting(log, *statement):
            log.connection.set_progress_handler(lambda: counted.append(1), 10)
            return run(log, *statement)

        with monkeypatch.context() as patch:
            patch.setattr(LogFile, "run", counting)
            agent = Agent(machine, session)
            agent.start(), agent.prompt("Mend it"), agent.run("ls"), agent.edit(), agent.fail(), agent.stop()
            agent.recorder.close()
        return len(counted)

    with open_log(machine.home) as log:
        work = []
        for size in (20, 3000):
            append(
                log,
                *(hook("PreToolUse", session=f"other {number % 9}", **bash("ls", number)) for number in range(size)),
            )
            update_views(log)
            work.append(work_of_one_turn(f"after {size}"))
    assert 0 < work[1] < work[0] * 1.5
