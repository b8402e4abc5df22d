"""Erasure beside hooks and readers, and on a disk that is nearly full."""

import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from hookledger.events.erasing.plans import plan_sessions, plan_text
from hookledger.events.store.verify import verify
from hookledger.events.system.errors import LedgerError
from hookledger.hooks import faults
from hookledger.hooks.background.retention import enforce_retention
from hookledger.migrations import open_log
from hookledger.projections.ledger import erasing
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.pending_erasure import TracesRemain, is_erasing
from hookledger.projections.view_updates import update_views
from tests.builders import NOON, append, hook, record, steps_of
from tests.support import dump_views
from tests.traces import PHRASE, files_holding


@pytest.fixture
def two(log):
    append(log, hook("UserPromptSubmit", prompt=PHRASE), hook("UserPromptSubmit", prompt="kept"))
    update_views(log)
    return log


def reading(path):
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.execute("BEGIN")
    connection.execute("SELECT * FROM sqlite_master")
    return connection


def test_it_outwaits_a_reader_of_the_log(two):
    reader = reading(two.home.log)
    threading.Timer(1, reader.close).start()
    erase(two, plan_text(two, PHRASE))
    assert files_holding(two.home.folder) == []


def test_a_reader_that_stays_costs_no_second_vacuum_or_fold(two, monkeypatch):
    monkeypatch.setattr(erasing, "_PATIENCE_SECONDS", 0.1)
    with closing(reading(two.home.log)):
        with pytest.raises(TracesRemain, match="another program"):
            erase(two, plan_text(two, PHRASE))
        monkeypatch.delattr(erasing, "vacuum"), monkeypatch.delattr(erasing, "discard_views")
        enforce_retention(two)
        assert is_erasing(two.home) and [step["text"] for step in steps_of(two)] == ["kept"]
    enforce_retention(two)
    assert not is_erasing(two.home) and files_holding(two.home.folder) == []


def test_a_query_that_stays_open_does_not_keep_the_text_in_the_views(two):
    with closing(reading(two.home.views)):
        erase(two, plan_text(two, PHRASE))
        assert files_holding(two.home.folder) == [] and [step["text"] for step in steps_of(two)] == ["kept"]


def test_without_room_it_refuses_before_it_erases_and_retention_waits_a_day(two, monkeypatch):
    usage = shutil.disk_usage(two.home.folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=100_000))
    with pytest.raises(LedgerError, match=r"Nothing was erased.*has 0\.1 MB"):
        erase(two, plan_text(two, PHRASE))
    append(two, record("user", "old", NOON - 10**14, session="old"))
    Path(two.home.config).write_text("[retention]\ndays = 30\n")
    with pytest.raises(LedgerError, match="Nothing was erased"):
        enforce_retention(two)
    enforce_retention(two)
    assert (verify(two).erased, is_erasing(two.home)) == (0, False)


@pytest.mark.real_processes
def test_a_hook_spools_quietly_while_an_erasure_holds_the_log(machine):
    with open_log(machine.home) as log, log.transaction():
        Path(machine.home.erasing).write_text("vacuum")
        assert machine.hook("UserPromptSubmit", prompt="meanwhile") is None
        assert "log" not in [fault.part for fault in faults.list_faults(machine.home)]
    assert machine.json("search", "meanwhile")


def test_a_policy_outlives_the_session_that_first_used_it(machine):
    machine.configure('[gate]\ndeny_tools = ["WebSearch"]\n')
    machine.call("Bash", {"command": "ls"})
    machine.call("Bash", {"command": "pwd"}, session_id="later")
    machine.run("forget", "--session", "session-1", "--yes")
    (loaded,), (row,) = machine.events("PolicyLoaded"), machine.json("audit")
    assert loaded["body"]["policy"] == row["policy"]


def test_a_projects_policy_goes_with_it_and_is_stored_again_when_next_in_force(machine):
    (machine.project / ".hookledger.toml").write_text(f'[gate]\ndeny_tools = ["{PHRASE}"]\n')
    machine.call("Bash", {"command": "ls"})
    machine.settle()
    machine.run("forget", "--project", machine.project, "--yes")
    assert files_holding(machine.ledger) == []
    machine.call("Bash", {"command": "pwd"}, session_id="later")
    assert [one["body"]["policy"] for one in machine.events("PolicyLoaded")] == [machine.json("audit")[0]["policy"]]


def test_an_erasure_that_cannot_start_leaves_the_work_of_the_last_one(two, monkeypatch):
    def locked(*_):
        raise sqlite3.OperationalError("database is locked")

    Path(two.home.erasing).write_text("vacuum")
    monkeypatch.setattr(erasing, "record_erasure", locked)
    with pytest.raises(sqlite3.OperationalError):
        erase(two, plan_text(two, PHRASE))
    assert Path(two.home.erasing).read_text() == "vacuum"


def test_the_words_of_a_damaged_body_leave_the_index_too(two):
    with two.maintenance():
        two.run("DELETE FROM bodies WHERE position = 1")
        two.run("INSERT INTO bodies VALUES (1, x'00')")
    erase(two, plan_sessions(two, [next(two.read()).labels.session_id]))
    assert dump_views(two)["words"] == []
