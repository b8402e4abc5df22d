"""Erasing and judging on a small file system of the test's own."""

import os
import shutil
import subprocess

import pytest

from hookledger.events.store.erasure import plan_text
from hookledger.migrations import open_log
from hookledger.projections.ledger import erasing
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
    assert not erasing.is_erasing(cramped.home) and files_holding(cramped.ledger) == []


def test_the_end_of_a_payload_that_the_disk_has_no_room_for_is_still_judged(cramped):
    del cramped.env["HOOKLEDGER_WORKER"]
    cramped.warm()
    for command, expected in (("sudo id", "deny"), ("ls", None)):
        arguments = {"description": "a" * 3_000_000, "command": command}
        assert verdict(cramped.hook("PreToolUse", tool_name="Bash", tool_input=arguments)) == expected
