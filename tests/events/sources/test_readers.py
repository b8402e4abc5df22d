import json

from hookledger.events import sources
from hookledger.events.facts import Prompted
from hookledger.events.sources import claude_hooks, interpret
from hookledger.projections.engine import checkpoints
from hookledger.projections.view_updates import lag
from tests import golden
from tests.builders import append, audit_of, bash, hook, steps_of
from tests.hosts import Claude


def test_every_reader_reads_its_samples_as_its_version_did():
    stored, present = json.loads(golden.GOLDEN.read_text()), golden.digests()
    assert golden.unannounced_changes(stored, present) == {}, "raise the reader's version, then run `make golden`"
    assert present == stored, "run `make golden`"


def test_a_changed_reader_is_noticed_until_its_version_is_raised(monkeypatch):
    stored = golden.digests()
    monkeypatch.setattr(claude_hooks, "read_prompt", lambda text: Prompted(text.upper()))
    assert golden.unannounced_changes(stored, golden.digests())["hook claude"] == ["UserPromptSubmit"]
    monkeypatch.setitem(
        sources.HOOK_READERS, "claude", claude_hooks.READER._replace(version=claude_hooks.READER.version + 1)
    )
    assert "hook claude" not in golden.unannounced_changes(stored, golden.digests())


def test_raising_a_readers_version_folds_every_view_again(log, monkeypatch):
    append(log, hook("UserPromptSubmit", prompt="mend it"), hook("PreToolUse", **bash("ls")))
    assert steps_of(log)[0]["text"] == "mend it"
    monkeypatch.setattr(claude_hooks, "read_prompt", lambda text: Prompted(text.upper()))
    assert not any(lag(log).values())
    monkeypatch.setattr(checkpoints, "READERS_VERSION", sources.READERS_VERSION + 1)
    assert set(lag(log).values()) == {2}
    assert steps_of(log)[0]["text"] == "MEND IT"


def test_a_payload_that_no_host_claims_is_kept_under_none(machine):
    host = Claude(machine, "stranger")
    assert host.send("AheadOfTool", tool_name="run") is None
    host.session, host.environment["CLAUDE_PROJECT_DIR"] = "newer-client", host.folder
    host.send("FromTheFuture")
    assert {row["session_id"]: row["host"] for row in machine.json("sessions")} == {
        "stranger": None,
        "newer-client": "claude",
    }
    assert [step["text"] for step in machine.json("replay", "stranger")] == ["AheadOfTool"]
    assert machine.json("verify")["ok"]


def test_what_the_first_release_filed_under_claude_code_stays_there(log):
    append(log, hook("BeforeTool"))
    assert [event.labels.host for event in log.read()] == ["claude"]


def test_facts_are_plain_data_that_compare_equal_and_can_be_written_as_json():
    first, second = ([fact for sample in golden.samples() for fact in interpret(*sample, 0).facts] for _ in range(2))
    assert first == second
    assert {"details", "data"} <= {key for fact in first for key in json.loads(json.dumps(fact._asdict()))}


def test_a_call_that_was_rewritten_and_then_refused_is_audited_as_rewritten(log):
    append(log, hook("PreToolUse", **bash("ls a")), hook("PermissionDenied", **bash("ls b"), reason="No."))
    assert [(row["subject"], row["reason"]) for row in audit_of(log)] == [
        ("ls b", "No. Rewritten after it was requested as: ls a")
    ]
