"""Bodies that are compressed together, and the way there from a log of the first schema."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from hookledger.events.erasing.plans import plan_text
from hookledger.events.store import blocks, packing
from hookledger.events.store.exchange import export_lines
from hookledger.events.store.log import Log
from hookledger.events.store.verify import verify
from hookledger.events.system.home import Home
from hookledger.hooks.background.packer import pack_settled_bodies
from hookledger.migrations import open_log
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.view_updates import update_views
from tests.builders import append, hook, import_files, record, write_transcript
from tests.events.store.test_log import tamper
from tests.support import DATA, context
from tests.traces import PHRASE, files_holding

RELEASED = json.loads((DATA / "ledgers/0001.json").read_text())


def packed(log):
    return sorted(log.places_in_blocks(range(log.last_position() + 1)))


@pytest.fixture
def three(log, tmp_path):
    import_files(log, write_transcript(tmp_path / "s.jsonl", [record("user", one) for one in ("one", PHRASE, "two")]))
    assert (packed(log), log.run("SELECT count(*) FROM blocks")) == ([1, 2, 3], [(1,)])
    return log


@pytest.fixture
def old(new_machine):
    machine = new_machine()
    shutil.copy(DATA / "ledgers/0001.db", os.path.join(machine.home.make(), "log.db"))
    return machine


def test_one_body_is_erased_from_a_block_that_others_share(three):
    assert files_holding(three.home.folder)
    erase(three, plan_text(three, PHRASE))
    assert [event.payload().get("message", {}).get("content") for event in three.read(0, 3)] == ["one", None, "two"]
    assert verify(three).ok and files_holding(three.home.folder) == []


def test_a_body_too_large_for_a_block_is_stored_by_itself(log, tmp_path):
    records = [record("user", "short"), record("user", "x " * blocks.LARGEST_BODY)]
    import_files(log, write_transcript(tmp_path / "s.jsonl", records))
    assert (packed(log), [event.payload() for event in log.read()]) == ([1], records)


@pytest.mark.parametrize(
    "statement", ["UPDATE blocks SET data = x'00'", "DELETE FROM blocks", "REPLACE INTO blocks VALUES (1, x'00')"]
)
def test_blocks_are_append_only(three, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        three.run(statement)


@pytest.mark.parametrize(
    ("statement", "position", "words"),
    [
        ("UPDATE blocks SET data = substr(data, 1, 99)", 1, "does not match"),
        ("UPDATE blocks SET data = 'text'", 1, "does not match"),
        ("DELETE FROM blocks", 1, "no erasure covers"),
        ("UPDATE bodies SET data = data + 1 WHERE position = 2", 2, "does not match"),
        ("UPDATE bodies SET data = data + 9 WHERE position = 2", 2, "no erasure covers"),
    ],
)
def test_verify_finds_a_changed_block(three, statement, position, words):
    tamper(three, statement)
    result = verify(three)
    assert result.position == position and words in result.problem


def test_packing_an_old_log_can_be_cut_short_anywhere_and_changes_no_export_or_anchor(old, monkeypatch):
    monkeypatch.setattr(packing, "_WINDOW", 7)
    with Log(old.home) as unmigrated:
        exported = list(export_lines(unmigrated, unmigrated.read()))
    with open_log(old.home) as log:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Log, "insert_bodies", lambda *_: 1 / 0)
            packing.pack_loose_bodies(log, RELEASED["events"], 0)
        counts = []
        while not packing.pack_loose_bodies(log, RELEASED["events"], 0):
            assert verify(log, RELEASED["head"]).ok
            append(log, hook("Stop"))
            counts.append(len(packed(log)))
        assert counts[:3] == [7, 14, 21]
        assert list(export_lines(log, log.read(0, RELEASED["events"]))) == exported
        formats = {event.format for event in log.read() if event.stored and event.position not in packed(log)}
    assert formats == {"hook", "hookledger"}


def test_hooks_write_to_an_old_log_before_it_is_upgraded(old):
    with Log(old.home) as log:
        assert (log.revision, log.append(hook("Stop"))[0].position) == ("0001", RELEASED["events"] + 1)
    with open_log(old.home) as log:
        assert log.is_current and verify(log, RELEASED["head"]).ok


def test_upkeep_packs_only_what_is_folded_and_a_day_old(log, clock):
    append(log, record("user", "old"), hook("Stop"))
    update_views(log)
    append(log, record("user", "old, but not folded"))
    clock.tick(2 * 86_400)
    pack_settled_bodies(log)
    assert packed(log) == [1]
    append(log, record("user", "new"))
    update_views(log)
    pack_settled_bodies(log, at_once=True)
    assert packed(log) == [1, 3]


def test_a_hook_that_meets_an_unfolded_block_loads_no_library_and_reports_no_fault(machine, tmp_path):
    with open_log(machine.home) as log:
        import_files(log, write_transcript(tmp_path / "s.jsonl", [record("user", "Mend it", session=machine.session)]))
    script = (
        "import sys; from hookledger.hooks import direct; direct.start_unless_running = lambda *_: None; "
        "direct._flush_in_background = lambda _: "
        "print([name for name in sys.modules if 'zstd' in name], file=sys.stderr); "
        "direct.main()"
    )
    payload = json.dumps(machine.payload("SessionStart", source="resume"))
    done = subprocess.run(
        [sys.executable, "-c", script], input=payload, env=machine.env, capture_output=True, text=True
    )
    assert done.stderr == "[]\n" and "CONSCIOUSNESS" in context(json.loads(done.stdout))
    assert not os.path.exists(Home(machine.ledger).path("faults"))
