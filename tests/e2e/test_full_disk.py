"""Asking, erasing and judging on a small file system of the test's own."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from hookledger.events.erasing.plans import plan_text
from hookledger.migrations import open_log
from hookledger.projections.ledger import erasing
from hookledger.projections.ledger.pending_erasure import is_erasing
from tests.builders import append, hook
from tests.support import Machine, verdict
from tests.traces import PHRASE, files_holding


@pytest.fixture
def cramped(tmp_path):
    """A ledger of 4 MB, and a file that leaves 2 MB free."""
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("this user cannot mount a file system")
    try:
        machine = Machine(disk).create()
        with open_log(machine.home) as log:
            append(log, *(hook("Notification", session="bulk", pad=os.urandom(8000).hex()) for _ in range(400)))
            append(log, hook("UserPromptSubmit", prompt=PHRASE), hook("UserPromptSubmit", prompt="kept"))
        machine.run("sessions")
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 2_000_000))
        yield machine
        machine.settle()
    finally:
        subprocess.run(["umount", "-l", disk], check=True)


def test_it_refuses_first_and_the_ledger_stays_usable(cramped, tmp_path):
    assert "Nothing was erased" in cramped.run("forget", "--text", PHRASE, "--yes", code=1).stderr
    assert cramped.json("search", PHRASE) and cramped.json("backup", tmp_path)["events"] == 402


def test_a_disk_that_fills_midway_gets_its_space_back_and_the_erasure_is_finished_later(cramped, tmp_path, monkeypatch):
    monkeypatch.setattr(erasing, "room_missing", lambda *_: None)
    with open_log(cramped.home) as log, pytest.raises(erasing.TracesRemain, match="disk is full"):
        erasing.erase(log, plan_text(log, PHRASE))
    assert shutil.disk_usage(cramped.root).free > 1_500_000
    assert cramped.json("search", "kept") and not cramped.json("search", PHRASE) and cramped.json("backup", tmp_path)
    assert "an erasure is unfinished" in cramped.run("doctor", code=1).stdout
    (cramped.root / "filler").unlink()
    cramped.run("forget", "--text", PHRASE, "--yes")
    assert not is_erasing(cramped.home) and files_holding(cramped.ledger) == []


def test_the_end_of_a_payload_that_the_disk_has_no_room_for_is_still_judged(cramped):
    del cramped.env["HOOKLEDGER_WORKER"]
    cramped.warm()
    for command, expected in (("sudo id", "deny"), ("ls", None)):
        arguments = {"description": "a" * 3_000_000, "command": command}
        assert verdict(cramped.hook("PreToolUse", tool_name="Bash", tool_input=arguments)) == expected


def fill(disk, *, with_files=False):
    """Takes the last byte, and `with_files` also the last name."""
    with suppress(OSError), open(disk / "last", "ab", 0) as file:
        while True:
            file.write(bytes(4096))
    if with_files:
        subprocess.run(["mount", "-o", "remount,nr_inodes=200", disk], check=True)
        with suppress(OSError):
            for number in range(200):
                (disk / f"empty-{number}").touch()


@pytest.mark.parametrize("state", ["closed", "behind", "no views", "index lost", "no names left", "a little room"])
def test_questions_are_answered_and_a_backup_is_made_on_a_full_disk(cramped, tmp_path, state):
    cramped.call("Bash", {"command": "make first"})
    cramped.run("sessions")
    if state != "closed":
        cramped.call("Bash", {"command": "make second"})
    cramped.settle()
    if state == "no views":
        Path(cramped.home.views).unlink()
    if state in ("index lost", "no names left"):
        Path(f"{cramped.home.log}-shm").unlink()
    fill(cramped.root, with_files=state == "no names left")
    if state == "a little room":
        os.truncate(cramped.root / "filler", (cramped.root / "filler").stat().st_size - 70_000)
    commands = ["make first"] if state == "closed" else ["make first", "make second"]
    assert sorted(row["subject"] for row in cramped.json("audit")) == commands
    events = cramped.json("verify")["events"]
    assert events == 402 + 2 * len(commands) == cramped.json("backup", tmp_path / "copy.db")["events"]
    assert cramped.json("search", PHRASE)


def test_a_hook_on_a_full_disk_keeps_its_event_for_when_there_is_room(cramped):
    fill(cramped.root)
    assert verdict(cramped.hook("PreToolUse", tool_name="Bash", tool_input={"command": "sudo id"})) == "deny"
    cramped.settle()
    assert "1 spooled event" in cramped.run("audit").stderr
    assert "is full" in cramped.run("doctor", code=1).stdout
    (cramped.root / "filler").unlink()
    assert [row["subject"] for row in cramped.json("audit")] == ["sudo id"]
