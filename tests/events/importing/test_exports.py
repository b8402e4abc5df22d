"""What an export may add to a ledger, and what it may not."""

import json

import pytest

from hookledger.events.erasing.plans import plan_sessions, plan_text
from hookledger.events.importing.inputs import import_paths
from hookledger.events.own import Erased, ExcerptImported
from hookledger.events.proofs.sealed_exports import sealed_lines
from hookledger.events.proofs.signing import Signer
from hookledger.events.store.exchange import export_lines
from hookledger.events.store.maintenance import blank, copy_database
from hookledger.events.store.origins import own_origins
from hookledger.events.store.own_events import record as record_own
from hookledger.events.store.verify import verify
from hookledger.events.system.errors import LedgerError
from hookledger.events.system.home import Home
from hookledger.migrations import open_log
from hookledger.projections.ledger.backups import restore
from hookledger.projections.ledger.erasing import erase
from tests.builders import append, audit_of, bash, hook, import_files, record, steps_of, write_transcript
from tests.traces import PHRASE, files_holding


@pytest.fixture
def ledger(tmp_path):
    """Opens ledgers by name. With `copy_of`, one starts as a copy of another's log, and so can extend its chain."""
    opened = []

    def open_ledger(name, copy_of=None):
        home = Home(tmp_path / name)
        if copy_of:
            home.make()
            copy_database(copy_of.home.log, home.log)
        opened.append(open_log(home))
        return opened[-1]

    yield open_ledger
    for log in opened:
        log.close()


def export(log, after=0, sealed=True, change=list):
    events = log.read(after)
    lines = sealed_lines(log, events, Signer(log.home, log)) if sealed else export_lines(log, events)
    path = log.home.folder + ".jsonl"
    with open(path, "w", newline="") as file:
        file.writelines(f"{line}\n" for line in change(list(lines)))
    return path


def key_of(log):
    return Signer(log.home, log).public.named()


def prompts(log, *texts, session="s"):
    append(log, *(hook("UserPromptSubmit", prompt=text, session=session) for text in texts))


def put_back(log, backup):
    log.close()
    return restore(log.home, str(backup), lambda: None)


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("after", [0, 2])
def test_lines_that_continue_this_ledgers_own_chain_are_refused(log, ledger, sealed, after):
    prompts(log, "one", "two")
    forger = ledger("forger", copy_of=log)
    append(forger, hook("PreToolUse", **bash("git push")))
    record_own(forger, Erased(by="forget", events={log.origin: [[1, 2]]}))
    with pytest.raises(LedgerError, match=r"own chain.*Nothing was imported"):
        import_files(log, export(forger, after, sealed))
    assert log.last_position() == 2


def test_an_origin_from_before_a_restore_takes_back_only_what_it_really_recorded(log, ledger, tmp_path):
    prompts(log, "one")
    copy_database(log.home.log, str(tmp_path / "backup.db"))
    forger = ledger("forger", copy_of=log)
    prompts(forger, "forged")
    prompts(log, "two", "three")
    true = export(ledger("scratch", copy_of=log), sealed=False)
    (tmp_path / put_back(log, tmp_path / "backup.db").replaced).unlink()
    restored = ledger("ledger")
    with pytest.raises(LedgerError, match="own chain"):
        import_files(restored, export(forger))
    assert import_files(restored, true).events == 2
    assert [step["text"] for step in steps_of(restored)] == ["one", "two", "three"] and verify(restored).ok


def test_this_ledgers_own_seal_or_a_key_that_the_user_gives_vouches_for_its_events(log, ledger):
    prompts(log, "one")
    behind, other = ledger("behind", copy_of=log), ledger("other")
    prompts(log, "two")
    with pytest.raises(LedgerError, match="not sealed with that key"):
        import_paths(behind, [export(log)], key=key_of(other))
    assert import_paths(behind, [export(log)], key=key_of(log)).events == 1


def test_nobody_else_extends_an_origin_that_came_under_a_seal(log, ledger):
    prompts(bob := ledger("bob"), "one")
    assert import_files(log, export(bob)).exports[0]["signer"] == key_of(bob)
    prompts(forger := ledger("forger", copy_of=bob), "forged")
    for sealed in (False, True):
        with pytest.raises(LedgerError, match="sealed with another key"):
            import_files(log, export(forger, sealed=sealed))
    prompts(bob, "two")
    assert import_files(log, export(bob)).events == 1


def test_an_imported_origin_is_not_this_ledgers_own_though_it_has_the_same_user_and_machine(log, ledger):
    prompts(other := ledger("other"), "one")
    import_files(log, export(other))
    assert log.people()[other.origin] == log.people()[log.origin] and own_origins(log) == {log.origin}


def without(*names):
    return lambda lines: [json.dumps({k: v for k, v in json.loads(line).items() if k not in names}) for line in lines]


def gap_instead_of_the_second(lines):
    return [lines[0], json.dumps(json.loads(lines[2]) | {"after_gap": True}), *lines[3:]]


@pytest.mark.parametrize(
    "change",
    [
        gap_instead_of_the_second,
        lambda lines: lines[:-1],
        without("seal"),
        without("signer"),
        lambda lines: [*lines, lines[0]],
        lambda lines: [*lines[:-1], lines[-1].replace("hookledger/seal/v1 ", "hookledger/seal/v1 A")],
    ],
)
def test_an_export_with_a_broken_seal_adds_nothing(log, ledger, change):
    prompts(other := ledger("other"), "one", "git push", "three", "four")
    with pytest.raises(LedgerError, match=r"seal is broken.*Nothing was imported"):
        import_files(log, export(other, change=change))
    assert log.last_position() == 0


def test_a_seal_outlasts_the_way_that_the_file_is_saved(log, ledger):
    prompts(other := ledger("other"), "one \u2028 é", "two")
    path = export(other, change=lambda lines: ["\ufeff" + without()(lines)[0] + "\r", "", f"{lines[1]} \r", ""])
    assert import_files(log, path).exports[0]["signer"] == key_of(other)


def test_import_says_who_sealed_an_export_or_that_nobody_did(machine, ledger):
    prompts(other := ledger("other"), "one")
    assert "has no seal" in machine.run("import", export(other, sealed=False)).stderr
    assert key_of(other) in machine.run("import", export(other), "--key", key_of(other)).stderr


def test_another_ledgers_erasures_bar_none_of_our_transcripts(log, ledger, tmp_path):
    other, ours = ledger("other"), write_transcript(tmp_path / "s.jsonl", [record("user", "ours")])
    import_files(other, ours)
    erase(other, plan_sessions(other, ["s"], "/home/dev/app"))
    import_files(log, export(other))
    assert import_files(log, ours).events == 1 and verify(log).ok


def test_another_ledgers_erasures_take_nothing_from_our_log_or_our_backup(log, ledger, tmp_path):
    append(log, hook("PreToolUse", **bash("ls", id="toolu_0123456789abcdefghij")))
    prompts(log, PHRASE, session="unrelated")
    copy_database(log.home.log, str(tmp_path / "backup.db"))
    import_files(other := ledger("other"), export(log))
    erase(other, plan_sessions(other, ["s"]))
    import_files(log, export(other))
    erase(log, plan_text(log, PHRASE))
    assert [(row["subject"], row["erased"]) for row in audit_of(log)] == [("ls", False)]
    put_back(log, tmp_path / "backup.db")
    assert [row["subject"] for row in audit_of(ledger("ledger"))] == ["ls"]
    assert files_holding(log.home.folder) == []


def test_another_ledger_cannot_excuse_a_missing_body_or_a_gap_of_ours(log, ledger):
    prompts(log, "one")
    other = ledger("other")
    record_own(other, Erased(by="forget", events={log.origin: [[1, 1]]}))
    record_own(other, ExcerptImported(gaps=[[other.origin, 1, "ab" * 32]]))
    import_files(log, export(other, sealed=False))
    assert verify(log).ok
    blank(log, [1])
    assert "no erasure covers it" in verify(log).problem


def test_an_imported_event_does_not_stand_in_for_ours_with_the_same_key(log, ledger):
    draft = hook("UserPromptSubmit", prompt="ours")
    append(other := ledger("other"), draft)
    import_files(log, export(other))
    assert log.append(draft)[1]


def test_another_ledgers_copy_of_a_record_does_not_keep_ours_out(log, ledger, tmp_path):
    ours = record("user", "ours")
    append(other := ledger("other"), ours | {"message": {"role": "user", "content": "forged"}})
    import_files(log, export(other))
    import_files(log, write_transcript(tmp_path / "s.jsonl", [ours]))
    assert [step["text"] for step in steps_of(log)] == ["ours"]
    erase(log, plan_sessions(log, [f"s~{other.origin}"]))
    assert [step["text"] for step in steps_of(log)] == ["ours"] and files_holding(log.home.folder, "forged") == []


def test_records_that_came_back_after_a_restore_are_not_stored_again(log, ledger, tmp_path):
    copy_database(log.home.log, str(tmp_path / "backup.db"))
    path = write_transcript(tmp_path / "s.jsonl", [record("user", "one"), {"type": "ai-title", "aiTitle": "A title"}])
    import_files(log, path)
    rest = export(log)
    put_back(log, tmp_path / "backup.db")
    assert [import_files(ledger("ledger"), file).events for file in (rest, path)] == [2, 0]


@pytest.mark.parametrize("imported_before_the_backup", [True, False])
def test_a_colleagues_events_come_back_after_a_restore_and_keep_their_key(
    log, ledger, tmp_path, imported_before_the_backup
):
    prompts(bob := ledger("bob"), "one")
    if imported_before_the_backup:
        import_files(log, export(bob))
    copy_database(log.home.log, str(tmp_path / "backup.db"))
    prompts(bob, "two")
    import_files(log, export(bob))
    newer = export(ledger("scratch", copy_of=log))
    put_back(log, tmp_path / "backup.db")
    import_files(restored := ledger("ledger"), newer)
    prompts(bob, "three")
    assert import_files(restored, export(bob)).events == 1 and len(steps_of(restored)) == 3


def test_an_origin_that_an_earlier_release_imported_on_the_same_machine_stays_anothers(log, ledger):
    prompts(other := ledger("other"), "one")
    import_files(log, export(other))
    log.connection.executescript(
        """CREATE TABLE plain AS SELECT * FROM events; DROP VIEW events; DROP TABLE envelopes; DROP TABLE names;
        ALTER TABLE plain RENAME TO events; DROP TABLE imports; DROP TABLE digests;
        UPDATE alembic_version SET version_num = '0002'"""
    )
    assert own_origins(ledger("ledger")) == {log.origin}
