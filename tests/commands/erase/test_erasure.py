import os
from pathlib import Path

import pytest
from freezegun import freeze_time

from hookledger.events.erasing.plans import plan_sessions, plan_text
from hookledger.events.store.exchange import export_lines
from hookledger.events.store.maintenance import copy_database
from hookledger.events.store.verify import verify
from hookledger.events.system.clock import now
from hookledger.events.system.errors import UsageError
from hookledger.events.system.home import Home
from hookledger.hooks.background.retention import DAY, enforce_retention
from hookledger.migrations import open_log
from hookledger.projections.ledger import erasing
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.forgetting import plan_prune
from hookledger.projections.local_views import open_views
from hookledger.projections.sessions import list_sessions
from hookledger.projections.usage.view import usage
from hookledger.projections.view_updates import update_views
from tests.builders import (
    NOON,
    answer,
    append,
    audit_of,
    bash,
    hook,
    import_files,
    own_draft,
    record,
    steps_of,
    tool_result,
    tool_use,
    write_transcript,
)
from tests.support import CAPTURES, context
from tests.traces import PHRASE, files_holding


@pytest.mark.parametrize("how", ["--text", "--session", "--project"])
def test_a_forgotten_phrase_is_in_no_file_and_no_output_even_after_an_import(new_machine, how):
    machine = new_machine(worker=True).create()
    machine.warm()
    goal = f"Migrate the {PHRASE} billing tables to the new schema"
    machine.hook("UserPromptSubmit", prompt=goal)
    machine.call("Edit", {"file_path": str(machine.project / "billing.py"), "old_string": "a", "new_string": "b"})
    machine.hook("SessionEnd", reason="other")
    assert PHRASE in machine.run("state", "session-1", "--json").stdout
    assert PHRASE in context(machine.hook("SessionStart", session_id="successor", source="startup"))
    assert machine.json("search", PHRASE)
    machine.send(
        {"session_id": "unrelated", "cwd": "/elsewhere", "hook_event_name": "UserPromptSubmit", "prompt": "keep me"}
    )
    copy_database(machine.home.log, os.path.join(machine.home.make("backups"), "before-upgrade-1.db"))
    assert {"views.db", "before-upgrade-1.db"} <= {name.removesuffix("-wal") for name in files_holding(machine.ledger)}
    target = {"--text": PHRASE.upper(), "--session": "session-1", "--project": machine.project}[how]

    assert machine.json("forget", how, target, "--dry-run")["events"] >= 2
    machine.run("forget", how, target, input="n\n", code=1)
    assert machine.json("search", PHRASE)
    assert PHRASE not in machine.run("forget", how, target, "--yes").stdout.lower()
    twins = [
        record("user", goal, session="session-1"),
        {"type": "last-prompt", "lastPrompt": goal, "sessionId": "session-1"},
    ]
    assert machine.json("import", write_transcript(machine.root / "session-1.jsonl", twins))["erased"] == 2

    assert files_holding(machine.ledger) == []
    assert PHRASE not in machine.run("export", "--format", "jsonl").stdout
    assert PHRASE not in context(machine.hook("SessionStart", session_id="third", source="startup"))
    assert machine.json("search", "keep me") and machine.json("verify")["erased"] >= 2


def test_erasure_follows_causes_and_quotes_of_quotes(log):
    source, _ = log.append(hook("UserPromptSubmit", prompt=PHRASE), own_draft())
    quote, _ = log.append(own_draft("xylo…", [source.ref]))
    append(log, own_draft(quotes=[quote.ref]), own_draft("unrelated"))
    erase(log, plan_text(log, PHRASE))
    assert [event.labels.type for event in log.read()] == [None, None, None, None, "NotificationLogged", "Erased"]
    assert verify(log).ok


def test_an_erased_call_does_not_come_back_through_a_fork(log, tmp_path):
    append(log, hook("PreToolUse", NOON + 9, **bash(f"echo {PHRASE}")))
    erase(log, plan_sessions(log, ["s"]))
    fork = [
        tool_use(f"echo {PHRASE}", session="fork"),
        tool_result(PHRASE, session="fork"),
        record("user", "new", session="fork"),
    ]
    assert import_files(log, write_transcript(tmp_path / "fork.jsonl", fork)).events == 1


def test_an_export_carries_erasures_and_an_older_one_brings_nothing_back(log, tmp_path):
    append(log, hook("UserPromptSubmit", prompt=PHRASE), hook("Stop", session="other"))
    before, after = tmp_path / "before.jsonl", tmp_path / "after.jsonl"
    before.write_text("\n".join(export_lines(log, log.read())))
    erase(log, plan_text(log, PHRASE))
    after.write_text("\n".join(export_lines(log, log.read())))
    assert import_files(log, before).events == 0
    with open_log(Home(tmp_path / "elsewhere")) as elsewhere:
        import_files(elsewhere, after)
        assert (verify(elsewhere).ok, verify(elsewhere).erased, files_holding(elsewhere.home.folder)) == (True, 1, [])


def test_too_short_a_text_is_refused(log):
    with pytest.raises(UsageError, match="at least"):
        plan_text(log, " a ")


def totals(log):
    with open_views(log) as views:
        counts = [
            (row["session_id"], row["prompts"], row["tool_calls"], row["project"]) for row in list_sessions(views)
        ]
        return usage(views)["rows"], sorted(counts)


def prune(log, before):
    with open_views(log) as views:
        erasure = plan_prune(log, views, before)
    erase(log, erasure)
    return erasure


def test_prune_keeps_the_audit_and_token_totals_through_a_rebuild(log):
    import_files(log, CAPTURES / "headless/projects", CAPTURES / "interactive/projects")
    cutoff = 1_900_000_000_000_000
    append(log, hook("UserPromptSubmit", cutoff + 1, prompt="recent"))
    audit, counted, size = (
        audit_of(log),
        totals(log),
        os.path.getsize(log.home.log) + os.path.getsize(f"{log.home.log}-wal"),
    )
    assert len(prune(log, cutoff).sessions) == 2
    update_views(log, afresh=True)
    assert audit_of(log) == [row | dict.fromkeys(("subject", "reason", "prompt")) for row in audit]
    assert totals(log) == counted and steps_of(log)[0]["text"] == "recent"
    assert files_holding(log.home.folder, "calc.py") == [] and os.path.getsize(log.home.log) < size
    assert verify(log).ok and prune(log, cutoff).events == 0
    assert import_files(log, CAPTURES / "headless/projects").events == 0
    erase(log, plan_sessions(log, [audit[0]["session_id"]]))
    assert len(audit_of(log)) == 4, "forget leaves no residue"


def test_retention_is_off_by_default_and_then_runs_daily(log):
    append(log, record("user", PHRASE, NOON), answer("later", at=NOON + 10 * DAY, session="later"))
    with freeze_time("2026-01-01") as clock:
        clock.tick((NOON + 39 * DAY - now()) / 1e6 + 80_000)
        enforce_retention(log)
        assert verify(log).erased == 0
        Path(log.home.config).write_text("[retention]\ndays = 30\n")
        erased = []
        for seconds in (0, 20_000, 70_000):
            clock.tick(seconds)
            enforce_retention(log)
            erased.append(verify(log).erased)
    assert erased == [1, 1, 2]


def test_an_erasure_that_was_cut_short_is_finished_by_upkeep(log, monkeypatch):
    append(log, hook("UserPromptSubmit", prompt=PHRASE))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(erasing, "blank_erased", lambda log: 1 / 0)
        erase(log, plan_text(log, PHRASE))
    assert verify(log).ok and files_holding(log.home.folder)
    enforce_retention(log)
    assert verify(log).ok and files_holding(log.home.folder) == []


def test_a_backup_restores_and_the_replaced_log_is_kept(either_way, new_machine):
    machine = either_way
    machine.hook("UserPromptSubmit", prompt="before")
    saved = machine.json("backup", machine.root)
    machine.hook("UserPromptSubmit", prompt="after")
    (machine.root / "junk.db").write_text("junk" * 100)
    assert "Nothing was changed" in machine.run("restore", machine.root / "junk.db", "--yes", code=1).stderr
    assert len(machine.json("replay", "session-1")) == 2
    restored = machine.json("restore", saved["path"], "--yes")
    machine.hook("UserPromptSubmit", prompt="since")
    assert [step["text"] for step in machine.json("replay", "session-1")] == ["before", "since"]
    other = new_machine("other")
    assert other.json("restore", restored["replaced"])["events"] > saved["events"]
    other.run("export", "--format", "jsonl", "--output", machine.root / "lost.jsonl")
    machine.run("import", machine.root / "lost.jsonl")
    assert machine.json("search", "after") and machine.json("verify")["ok"]


def test_a_forks_copies_of_the_conversation_are_not_kept(log, tmp_path):
    injected = {"type": "hook_additional_context", "content": [PHRASE]}
    copies = [
        record("api-request-blob", PHRASE),
        {"type": "last-prompt", "lastPrompt": PHRASE},
        record("attachment", "", attachment=injected, rendered=[PHRASE]),
        record("attachment", "", attachment={"type": "hook_success", "command": "hookledger hook", "stdout": PHRASE}),
    ]
    assert import_files(log, write_transcript(tmp_path / "fork.jsonl", copies)).events == 4
    assert files_holding(log.home.folder) == []


def test_restoring_a_backup_does_not_undo_a_forget(machine):
    machine.hook("UserPromptSubmit", prompt=PHRASE)
    saved = machine.json("backup", machine.root)["path"]
    machine.hook("UserPromptSubmit", prompt=f"{PHRASE} again")
    machine.run("forget", "--text", PHRASE, "--yes")
    machine.run("restore", saved, "--yes")
    machine.hook("UserPromptSubmit", prompt="since")
    assert files_holding(machine.ledger) == []
    assert machine.json("verify")["erased"] == 1 and machine.json("search", "since")


def test_damage_inside_the_log_stops_writes_and_spares_the_last_backup(machine):
    with open_log(machine.home) as log:
        append(log, *(hook("UserPromptSubmit", prompt=os.urandom(400).hex()) for _ in range(60)))
        page = log.run("SELECT rootpage FROM sqlite_master WHERE name = 'bodies'")[0][0]
    saved = Path(machine.json("backup", machine.root)["path"])
    good = saved.read_bytes()
    with open(machine.home.log, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xa5" * 4096)
    damaged = Path(machine.home.log).read_bytes()
    for command in (["verify"], ["backup", saved, "--yes"]):
        assert "damaged" in machine.run(*command, code=1).stderr
    machine.hook("UserPromptSubmit", prompt="kept aside")
    machine.settle()
    assert (saved.read_bytes(), Path(machine.home.log).read_bytes()) == (good, damaged)
    machine.run("restore", saved, "--yes")
    assert machine.json("search", "kept aside")


def test_restoring_over_a_damaged_log_warns_that_erasures_are_unknown_and_ends_its_faults(machine):
    machine.hook("UserPromptSubmit", prompt="first")
    machine.settle()
    saved = machine.json("backup", machine.root / "saved.db")["path"]
    assert machine.run("restore", saved, "--yes").stderr == ""
    with open(machine.home.log, "r+b") as file:
        file.write(b"damage" * 10)
    machine.hook("Stop")
    machine.settle()
    assert "disk space" not in machine.run("doctor", code=1).stdout
    assert "`forget` it again" in machine.run("restore", saved, "--yes").stderr
    assert [event["type"] for event in machine.events()] == ["UserPromptSubmit", "LogRestored", "Stop"]
    assert [check["name"] for check in machine.complaints()] == ["hooks"]
