"""Restoring a backup undoes no erasure, and erasing costs no set-aside event that was not named."""

import os
import shutil
from pathlib import Path

import pytest

from hookledger.events.erasing.other_logs import set_aside_logs
from hookledger.events.store.exchange import export_lines
from hookledger.events.store.log import Log
from hookledger.events.store.log_file import MigrationNeeded
from hookledger.events.store.maintenance import copy_database
from hookledger.events.store.verify import verify
from hookledger.events.system import layout
from hookledger.events.system.files import FileLock
from hookledger.events.system.home import Home
from hookledger.hooks.background.retention import enforce_retention
from hookledger.migrations import open_log
from hookledger.projections.engine.selection import Selection
from hookledger.projections.ledger.backups import restore
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.forgetting import plan_forgetting_sessions, plan_forgetting_text, plan_prune
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.coverage import coverage
from tests.builders import NOON, append, audit_of, bash, hook, import_files, record, steps_of, write_transcript
from tests.traces import PHRASE, files_holding

LONG_AGO = NOON - 10**14


class Ledger:
    """One whose log is opened again after each restore."""

    def __init__(self, folder):
        self.folder, self.log = folder, open_log(Home(folder / "ledger"))

    def say(self, text, session="s", at=None):
        append(self.log, hook("UserPromptSubmit", at, session, prompt=text))

    def backup(self, name):
        copy_database(self.log.home.log, str(self.folder / name))

    def restore(self, name):
        self.log.close()
        restored = restore(self.log.home, str(self.folder / name), lambda: None)
        self.log = open_log(self.log.home)
        return restored

    def forget(self, how):
        log = self.log
        with set_aside_logs(log.home) as others:
            if how == "text":
                erasure = plan_forgetting_text(log, others, PHRASE, may_import=True)
            elif how == "prune":
                with open_views(log) as views:
                    erasure = plan_prune(log, views, LONG_AGO + 10)
            else:
                erasure = plan_forgetting_sessions(log, others, "secret", None, may_import=True)
            erase(log, erasure)

    def is_clean(self):
        return files_holding(self.log.home.folder) == [] and verify(self.log).ok

    def gaps(self):
        with open_views(self.log) as views:
            return [row["kind"] for row in coverage(views, Selection())]

    def texts(self):
        return [step["text"] for step in steps_of(self.log)]


@pytest.fixture
def ledger(tmp_path):
    made = Ledger(tmp_path)
    made.say("first")
    made.backup("first.db")
    append(made.log, hook("PreToolUse", LONG_AGO, "secret", **bash(f"echo {PHRASE}")))
    made.say("newer")
    made.backup("second.db")
    yield made
    made.log.close()


@pytest.mark.parametrize("how", ["text", "session", "prune"])
def test_an_erasure_reaches_into_the_set_aside_log_whose_other_events_can_still_come_back(ledger, how):
    aside = ledger.restore("first.db").replaced
    ledger.forget(how)
    assert ledger.is_clean() and os.path.exists(aside)
    with set_aside_logs(ledger.log.home) as (other,):
        assert verify(other).ok
        (ledger.folder / "rest.jsonl").write_text("\n".join(export_lines(other, other.read())))
    assert "restored" in ledger.gaps()
    import_files(ledger.log, ledger.folder / "rest.jsonl")
    assert "restored" not in ledger.gaps()
    assert ledger.texts() == ["first", "newer"] and ledger.is_clean()


@pytest.mark.parametrize("how", ["text", "session", "prune"])
@pytest.mark.parametrize("restored_first", [True, False])
def test_no_series_of_restores_brings_back_what_was_erased(ledger, how, restored_first):
    if restored_first:
        ledger.restore("first.db")
    ledger.forget(how)
    for name in ("first.db", "second.db", "first.db", "second.db"):
        assert ledger.restore(name).unsearched == 0 and ledger.is_clean()
    assert ledger.texts() == ["first", "newer"]
    assert [(row["tool"], row["subject"]) for row in audit_of(ledger.log)] == [("Bash", None)] * (how == "prune")


@pytest.mark.parametrize("how", ["session", "prune"])
def test_an_erased_session_loses_also_the_events_that_only_a_backup_has(ledger, how):
    ledger.say(f"{PHRASE} again", "secret", LONG_AGO + 1)
    ledger.say("unseen")
    ledger.backup("third.db")
    os.unlink(ledger.restore("second.db").replaced)
    ledger.forget(how)
    assert ledger.restore("third.db").unsearched == (how == "session")
    assert ledger.is_clean() and ledger.texts() == ["first", "newer", "unseen"]


@pytest.mark.parametrize("how", ["text", "session", "prune"])
def test_an_erasure_outlasts_the_log_that_recorded_it(ledger, how):
    ledger.forget(how)
    ledger.log.close()
    os.unlink(ledger.log.home.log)
    assert ledger.restore("second.db").erasures_kept
    assert ledger.is_clean() and ledger.texts() == ["first", "newer"]


def test_an_old_copy_that_was_put_back_by_hand_loses_what_was_erased_since(ledger, machine):
    ledger.forget("text")
    ledger.log.close()
    shutil.copytree(ledger.log.home.folder, machine.ledger, dirs_exist_ok=True)
    shutil.copy(ledger.folder / "second.db", machine.home.log)
    assert machine.json("search", PHRASE) == [] and files_holding(machine.ledger) == []


def test_no_import_brings_forgotten_text_into_the_log_that_replaces_a_deleted_one(ledger):
    path = write_transcript(ledger.folder / "t.jsonl", [record("user", PHRASE, session="t")])
    import_files(ledger.log, path)
    ledger.forget("text")
    ledger.log.close()
    os.unlink(ledger.log.home.log)
    ledger.log = open_log(ledger.log.home)
    assert import_files(ledger.log, path).erased == 1


def test_a_transcript_that_was_read_again_before_the_newer_events_came_back_counts_once(ledger):
    path = write_transcript(ledger.folder / "t.jsonl", [record("user", "once", session="t")])
    import_files(ledger.log, path)
    (ledger.folder / "all.jsonl").write_text("\n".join(export_lines(ledger.log, ledger.log.read())))
    ledger.restore("first.db")
    import_files(ledger.log, path), import_files(ledger.log, ledger.folder / "all.jsonl")
    assert [step["text"] for step in steps_of(ledger.log, "t")] == ["once"] and verify(ledger.log).ok


def test_a_writer_that_had_the_old_log_open_adds_nothing_to_it_after_a_restore(ledger):
    with Log(ledger.log.home) as late:
        ledger.restore("first.db")
        with pytest.raises(MigrationNeeded):
            append(late, hook("Stop"))


def test_retention_reaches_the_set_aside_log_but_spares_a_session_that_went_on(ledger):
    ledger.say("began long ago", "goes on", LONG_AGO)
    ledger.backup("third.db")
    ledger.restore("third.db")
    ledger.say("and today", "goes on")
    Path(ledger.log.home.config).write_text("[retention]\ndays = 1\n")
    enforce_retention(ledger.log)
    assert ledger.is_clean() and len(steps_of(ledger.log, "goes on")) == 2


def test_forget_keeps_and_names_a_set_aside_log_that_it_cannot_read(machine):
    machine.hook("UserPromptSubmit", prompt=PHRASE)
    junk = Path(machine.home.make("backups"), "replaced-1.db")
    junk.write_text("junk" * 100)
    assert f"{junk} is damaged" in machine.run("forget", "--text", PHRASE, "--yes").stderr and junk.exists()


def test_forget_finds_a_session_that_only_a_set_aside_log_has(ledger, machine):
    ledger.restore("first.db")
    ledger.log.close()
    shutil.copytree(ledger.log.home.folder, machine.ledger, dirs_exist_ok=True)
    assert "1 event from session secret" in machine.run("forget", "--session", "sec", "--yes").stdout
    assert files_holding(machine.ledger) == []


def test_erasing_and_restoring_wait_for_locks_only_in_the_layouts_order(ledger, monkeypatch):
    held, pairs = [], set()
    acquire, release = FileLock.acquire, FileLock.release

    def acquiring(lock, **options):
        folder, name = os.path.split(lock.path)
        if folder == ledger.log.home.folder and options.get("wait", True):
            pairs.update((os.path.basename(earlier.path), name) for earlier in held)
            held.append(lock)
        return acquire(lock, **options)

    def releasing(lock):
        held[:] = [other for other in held if other is not lock]
        release(lock)

    monkeypatch.setattr(FileLock, "acquire", acquiring)
    monkeypatch.setattr(FileLock, "release", releasing)
    ledger.restore("first.db")
    ledger.forget("text")
    assert (layout.ERASE_LOCK, layout.VIEWS_LOCK) in pairs
    assert [pair for pair in pairs if layout.LOCK_ORDER.index(pair[0]) >= layout.LOCK_ORDER.index(pair[1])] == []
