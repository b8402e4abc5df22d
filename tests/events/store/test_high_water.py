"""A log that loses its end says so, and one that does not is never said to."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hookledger.commands.app import build_app
from hookledger.commands.setup.doctor import examine
from hookledger.events.own import LogRestored
from hookledger.events.store.forking import fork
from hookledger.events.store.log import Log
from hookledger.events.store.maintenance import copy_database
from hookledger.events.store.own_events import record
from hookledger.events.system import layout
from hookledger.events.system.home import Home
from hookledger.events.system.machine import new_origin
from hookledger.migrations import open_log
from tests.builders import append, hook
from tests.support import GUARDS


def add(home, count):
    with open_log(home) as log:
        append(log, *(hook("Notification") for _ in range(count)))
        return log.origin


def recorded(home):
    with open_log(home) as log:
        return [
            (loss["origin"], loss["after"], loss["until"])
            for loss in (event.payload() for event in log.own_events("LogCutShort"))
        ]


def put_back(home, copy):
    for suffix in ("-wal", "-shm"):
        Path(home.log + suffix).unlink(missing_ok=True)
    shutil.copy(copy, home.log)


@pytest.fixture
def origin(machine):
    """Of a ledger that reached five events, and was put back to its first three."""
    origin = add(machine.home, 3)
    copy_database(machine.home.log, copy := str(machine.root / "older.db"))
    add(machine.home, 2)
    machine.run("checkpoint")
    machine.run("sessions")
    put_back(machine.home, copy)
    return origin


def test_a_loss_fails_verify_and_doctor_until_it_is_accepted_and_is_told_ever_after(machine, origin):
    for command in ("verify", "doctor"):
        assert "lost at least 2 events" in machine.run(command, code=1).stdout
    for command in (["checkpoint"], ["report", "-o", machine.root / "report.zip"]):
        assert "lost at least 2 events" in machine.run(*command, code=1).stderr
    assert "lost at least 2 events" in machine.run("verify", "--accept-loss").stdout
    assert [(loss["after"], loss["until"]) for loss in machine.json("verify")["losses"]] == [(3, 5)]
    assert not [check for check in machine.complaints() if check["name"] == "log"]
    machine.run("checkpoint")


def test_a_second_loss_needs_accepting_too(machine, origin):
    machine.run("verify", "--accept-loss")
    put_back(machine.home, machine.root / "older.db")
    machine.run("verify", code=1)


@pytest.mark.parametrize("knows", ["the mark", "the views"])
def test_hooks_that_take_the_lost_positions_neither_hide_the_loss_nor_reuse_its_numbers(machine, origin, knows):
    os.unlink(machine.home.views if knows == "the mark" else machine.home.path(layout.HIGH_WATER))
    for _ in range(3):
        machine.hook("Notification", message="later")
    assert recorded(machine.home) == [(origin, 3, 5)]
    with Log(machine.home) as log:
        assert (log.head(origin)[0], log.head(log.origin)[0]) == (3, 4)


@pytest.mark.real_processes
def test_a_lost_write_ahead_log_is_noticed(machine):
    origin = add(machine.home, 1)
    machine.run("sessions")
    machine.hook("Notification", message="only in the write-ahead log")
    machine.settle()
    os.unlink(f"{machine.home.log}-wal")
    assert recorded(machine.home) == [(origin, 1, 2)]


@pytest.mark.parametrize("replaced", [False, True])
def test_a_log_that_was_deleted_or_swapped_for_a_longer_one_is_noticed(machine, tmp_path, replaced):
    origin = add(machine.home, 2)
    os.unlink(machine.home.log)
    if replaced:
        add(other := Home(tmp_path / "other"), 5)
        put_back(machine.home, other.log)
    assert recorded(machine.home) == [(origin, 0, 2)]


def test_a_ledger_that_cannot_be_written_tells_its_loss(machine, origin, inside, monkeypatch):
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    before = Path(machine.home.log).read_bytes()
    result = CliRunner().invoke(build_app("verify"), ["verify"])
    assert result.exit_code == 1 and "cut short" in result.stdout
    assert any("cut short" in check.detail for check in examine(machine.home, str(machine.project)))
    assert Path(machine.home.log).read_bytes() == before


def test_a_restored_log_is_no_loss_but_an_old_copy_of_one_is(machine, tmp_path):
    first = add(machine.home, 2)
    copy_database(machine.home.log, (staged := Home(Home(tmp_path / "staged").make())).log)
    with open_log(staged) as log:
        log.begin_new_origin(*new_origin())
        record(log, LogRestored(origins=[first]))
    add(machine.home, 2)
    put_back(machine.home, staged.log)
    second = add(machine.home, 2)
    assert recorded(machine.home) == []
    put_back(machine.home, staged.log)
    assert recorded(machine.home) == [(second, 1, 3)]


def test_a_fork_a_rollback_and_a_mark_that_lags_or_is_torn_raise_no_alarm(machine):
    add(machine.home, 2)
    lagging = (mark := Path(machine.home.path(layout.HIGH_WATER))).read_bytes()
    with open_log(machine.home) as log:
        fork(log, 1)
        with pytest.raises(KeyError), log.transaction():
            append(log, hook("Notification"))
            raise KeyError
    for content in (mark.read_bytes(), lagging, lagging.replace(b"[2,", b"[9,"), b""):
        mark.write_bytes(content)
        assert recorded(machine.home) == []


def test_writers_at_once_raise_no_alarm_and_leave_the_mark_at_the_end(machine):
    with ThreadPoolExecutor(4) as pool:
        (origin,) = set(pool.map(add, [machine.home] * 4, [100] * 4))
    with closing(sqlite3.connect(machine.home.log)) as database:
        for (trigger,) in database.execute(GUARDS).fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
        database.executescript("DELETE FROM bodies WHERE position = 400; DELETE FROM events WHERE position = 400")
    assert recorded(machine.home) == [(origin, 399, 400)]


def test_other_logs_opened_through_one_scratch_folder_are_not_held_against_each_other(tmp_path):
    scratch = Home(Home(tmp_path / "scratch").make())
    for name in ("first", "second"):
        add(other := Home(tmp_path / name), 2)
        scratch.log = other.log
        add(scratch, 1)
        assert recorded(scratch) == recorded(other) == []
