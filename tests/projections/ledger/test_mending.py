"""One flipped byte in a block is told, costs only the bodies that it spoils, and is made good by an import."""

import os

import pytest

from hookledger.events.erasing.damage import damaged_events
from hookledger.events.erasing.plans import plan_sessions
from hookledger.events.store.maintenance import replace_body
from hookledger.events.store.verify import verify
from hookledger.events.system import layout
from hookledger.migrations import open_log
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.mending import record_loss
from tests.builders import NOON, append, audit_of, hook, import_files, tool_use, write_transcript
from tests.events.store.test_log import tamper
from tests.traces import PHRASE, files_holding

CALLS = 300


@pytest.fixture
def transcript(tmp_path):
    calls = [tool_use(f"echo {PHRASE} {n} {'x' * 900}", f"toolu_{n:020d}", at=NOON + n) for n in range(CALLS)]
    return write_transcript(tmp_path / "s.jsonl", [*calls, {"type": "ai-title", "sessionId": "s", "aiTitle": "Title"}])


def flip_a_byte(log, share=0.5):
    with log.maintenance():
        block, data = log.run("SELECT id, data FROM blocks ORDER BY id DESC")[0]
        at = int(len(data) * share)
        log.run(
            "UPDATE blocks SET data = ? WHERE id = ?", [data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :], block]
        )


@pytest.fixture
def damaged(machine, transcript):
    machine.run("import", transcript)
    with open_log(machine.home) as log:
        flip_a_byte(log)
    return machine


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_an_import_brings_back_what_was_lost_however_often(log, transcript, share):
    import_files(log, transcript)
    lost = 0
    for _ in range(2):
        flip_a_byte(log, share)
        found = damaged_events(log)
        record_loss(log, found)
        lost += len(found)
        assert found and (verify(log).ok, verify(log).lost) == (True, lost)
        assert [import_files(log, transcript).events for _ in range(2)] == [len(found), 0]
        assert len(audit_of(log)) == CALLS


def test_the_bodies_before_the_damage_are_kept(log, transcript):
    import_files(log, transcript)
    with log.maintenance():
        log.run("UPDATE blocks SET data = substr(data, 1, length(data) - 9)")
    assert 0 < len(damaged_events(log)) < CALLS // 2


def test_a_body_that_was_replaced_or_removed_is_not_passed_off_as_damage(log):
    append(log, hook("Stop"), hook("Stop"), hook("Stop"))
    tamper(log, "UPDATE bodies SET data = (SELECT data FROM bodies WHERE position = 2) WHERE position = 1")
    tamper(log, "DELETE FROM bodies WHERE position = 3")
    assert damaged_events(log) == [] and not verify(log).ok


def test_damage_is_told_until_rebuild_records_it(damaged, transcript):
    (complaint,) = [check for check in damaged.complaints() if check["name"] == "log"]
    assert "damage" in complaint["detail"] and "rebuild" in complaint["remedy"]
    assert "No backup was written" in damaged.run("backup", damaged.root / "saved.db", code=1).stderr
    assert not (damaged.root / "saved.db").exists()
    assert "lost to damage" in damaged.run("rebuild").stdout
    assert [check["name"] for check in damaged.complaints()] == ["hooks"]
    damaged.run("import", transcript)
    damaged.run("restore", damaged.json("backup", damaged.root)["path"], "--yes")
    assert len(damaged.json("audit", "--limit", 0)) == CALLS


def test_a_backup_from_before_the_damage_restores_whole(machine, transcript):
    machine.run("import", transcript)
    saved = machine.json("backup", machine.root)["path"]
    with open_log(machine.home) as log:
        flip_a_byte(log)
        record_loss(log, damaged_events(log))
    machine.run("restore", saved, "--yes")
    assert machine.json("verify")["erased"] == 0


def test_forget_leaves_no_text_in_a_damaged_block_or_its_views_and_no_import_brings_it_back(damaged, transcript):
    damaged.run("forget", "--text", PHRASE, "--yes")
    assert damaged.json("import", transcript)["events"] == 0
    assert damaged.json("search", PHRASE) == [] and files_holding(damaged.ledger) == []


def test_a_restore_brings_back_no_forgotten_text_that_had_been_lost_and_imported_again(machine, transcript):
    machine.run("import", transcript)
    saved = machine.json("backup", machine.root)["path"]
    with open_log(machine.home) as log:
        flip_a_byte(log, 0)
    machine.run("forget", "--text", PHRASE, "--yes")
    machine.run("restore", saved, "--yes")
    assert files_holding(machine.ledger) == []


def test_a_session_that_is_wholly_damaged_can_still_be_forgotten(machine, transcript):
    machine.run("import", transcript)
    with open_log(machine.home) as log:
        flip_a_byte(log, 0)
    machine.run("forget", "--session", "s", "--yes")
    assert machine.json("import", transcript)["events"] == 0


@pytest.mark.parametrize("has_a_copy", [True, False])
def test_a_damaged_erasure_is_mended_from_its_copy_or_else_recorded_as_lost(log, transcript, has_a_copy):
    import_files(log, transcript)
    erase(log, plan_sessions(log, ["s"]))
    replace_body(log, log.last_position(), b"damaged")
    if not has_a_copy:
        os.unlink(log.home.path(layout.ERASURES))
    record_loss(log, damaged_events(log))
    assert verify(log).ok and (verify(log).lost == 0) == has_a_copy


def test_a_damaged_log_restores_with_its_loss_on_record(damaged, new_machine):
    damaged.hook("UserPromptSubmit", prompt="newer")
    damaged.settle()
    scratch = new_machine("scratch")
    assert "lost to damage" in scratch.run("restore", damaged.home.log).stderr
    assert scratch.json("search", "newer") and scratch.json("verify")["lost"]
