"""An erasure takes all that was named, and nothing else."""

import base64
import json
import os
from pathlib import Path

import pytest
from freezegun import freeze_time
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events.erasing.encoded_forms import EncodedForms
from hookledger.events.sources.claude_files import delivery_key
from hookledger.events.sources.cursor_hooks import twin_keys
from hookledger.events.store.exchange import export_lines
from hookledger.events.store.verify import verify
from hookledger.events.system.clock import now, to_iso
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.ledger.forgetting import plan_forgetting_sessions, plan_forgetting_text
from tests.builders import (
    NOON,
    SECOND,
    answer,
    append,
    audit_of,
    bash,
    hook,
    import_files,
    record,
    steps_of,
    tool_result,
    tool_use,
    write_transcript,
)
from tests.traces import PHRASE, files_holding

HOUR = 3600 * SECOND


def forget_text(log, text=PHRASE):
    erase(log, plan_forgetting_text(log, (), text, may_import=True))


def forget_session(log, name=None, project=None):
    erase(log, plan_forgetting_sessions(log, (), name, project, may_import=True))


def calls(count, at=NOON):
    for number in range(count):
        id = f"toolu_{number:020d}"
        yield from (tool_use(f"ls {number}", id, at=at + number), tool_result("ok", id, at=at + number))


@pytest.mark.parametrize("written", ["before", "after"])
def test_the_unread_rest_of_a_transcript_still_comes_in(log, tmp_path, written):
    path = write_transcript(tmp_path / "s.jsonl", [record("user", PHRASE)])
    import_files(log, path)
    rest = [*calls(20), record("user", "thanks", NOON + 99), answer("done", at=NOON + 100)]
    if written == "before":
        write_transcript(path, [answer(f"You said {PHRASE}", "msg-0"), *rest], "a")
    forget_text(log)
    if written == "after":
        write_transcript(path, rest, "a")
    import_files(log, path, write_transcript(tmp_path / "copy/s.jsonl", map(json.loads, path.read_text().splitlines())))
    assert len(audit_of(log)) == 20 and [step["text"] for step in steps_of(log)][-2:] == ["thanks", "done"]
    assert files_holding(log.home.folder) == []


@pytest.mark.parametrize("skew", [0, HOUR, -HOUR])
def test_a_hooks_twin_stays_out_whatever_its_date_and_the_other_calls_come_in(log, tmp_path, skew):
    secret_call = bash(f"echo {PHRASE}", id="toolu_0123456789abcdefghij")
    append(log, hook("UserPromptSubmit", prompt=f"use {PHRASE}"), hook("PreToolUse", **secret_call))
    forget_text(log)
    at = now() + skew
    twins = [record("user", f"use {PHRASE}", at), tool_use(f"echo {PHRASE}", secret_call["tool_use_id"], at=at)]
    import_files(log, write_transcript(tmp_path / "s.jsonl", [*twins, *calls(20, at)]))
    assert len(audit_of(log)) == 20 and files_holding(log.home.folder) == []


def test_a_project_stays_forgotten_when_the_clock_was_set_back(log, tmp_path):
    with freeze_time("2026-03-01T12:00:00Z", ignore=["pydantic", "sqlalchemy"]) as clock:
        append(log, hook("UserPromptSubmit", prompt="recorded"))
        unread = write_transcript(tmp_path / "t.jsonl", [record("user", PHRASE, now() - SECOND, session="t")])
        clock.tick(-3600)
        forget_session(log, project="/home/dev/app")
    assert import_files(log, unread).erased == 1


def test_an_erased_record_without_an_id_leaves_nothing_to_test_a_guess_against(log, tmp_path):
    queued = {"type": "queue-operation", "timestamp": to_iso(NOON), "sessionId": "s", "content": "the code is 4711"}
    title = {"type": "ai-title", "sessionId": "s", "aiTitle": "A title"}
    import_files(log, write_transcript(tmp_path / "s.jsonl", [queued, title]))
    digest = delivery_key(queued, {"session_id": "s"})
    forget_text(log, "is 4711")
    assert digest not in "".join(export_lines(log, log.read()))
    stored = Path(log.home.log).read_bytes()
    assert digest.encode() not in stored and bytes.fromhex(digest) not in stored
    again = import_files(log, write_transcript(tmp_path / "copy/s.jsonl", [queued, title]))
    assert (again.events, again.erased, again.known) == (0, 1, 1)


def test_nor_does_a_hook_that_is_known_from_its_twin_by_a_digest(machine):
    def send():
        call = {"tool_name": "Shell", "tool_input": {"command": "unlock 4711"}, "tool_use_id": "call-1"}
        payload = {"hook_event_name": "preToolUse", "conversation_id": "c", "cursor_version": "2.0", **call}
        machine.send(payload), machine.send(payload)
        return twin_keys(payload, now())[0]

    digest = send()
    assert len(machine.events("preToolUse")) == 1
    machine.run("forget", "--text", "unlock 4711", "--yes")
    assert digest not in machine.run("export", "--format", "jsonl").stdout
    assert list(machine.ledger.glob("twin-salt*")) == []


@given(
    st.binary(max_size=7),
    st.text(min_size=4, max_size=9),
    st.binary(max_size=4),
    st.sampled_from(["utf-8", "utf-16-le"]),
)
def test_a_text_is_found_wherever_it_lies_in_base64(before, text, after, encoding):
    data = before + text.encode(encoding) + after
    forms = EncodedForms(text)
    assert forms.are_in(base64.encodebytes(bytes(54) + data).decode())
    assert forms.are_in(base64.urlsafe_b64encode(data).decode().rstrip("="))


@pytest.mark.parametrize("other", ["hunter3", "Hunter2", "iunter2"])
@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_the_base64_of_a_text_that_differs_in_one_bit_is_left(before, other):
    assert not EncodedForms("hunter2").are_in(base64.b64encode(f"{before}{other}!".encode()).decode())


def test_a_text_is_forgotten_as_base64_too(log):
    encoded = base64.b64encode(f"user:{PHRASE}\n".encode()).decode()
    append(log, hook("PostToolUse", **bash("base64 notes"), tool_response={"stdout": encoded}), hook("Stop"))
    forget_text(log)
    assert [event.labels.type for event in log.read()] == [None, "Stop", "Erased"]


def family(tmp_path, parent_goes_on=True):
    """The transcripts of a session and of its fork."""
    shared = [record("user", PHRASE, session="parent", parentUuid=None)]
    shared += [answer("ok", at=NOON + 1, session="parent", parentUuid=shared[0]["uuid"])]

    def file(session, *own_at):
        own = [record("user", f"in {session}", at, session, parentUuid=shared[1]["uuid"]) for at in own_at]
        return write_transcript(
            tmp_path / f"{session}.jsonl", [*(old | {"sessionId": session} for old in shared), *own]
        )

    return file("parent", *[NOON + 5] * parent_goes_on), file("fork", NOON + 9)


def test_a_forgotten_parent_leaves_no_copy_in_a_fork_that_was_read_first(log, tmp_path):
    parent, fork = family(tmp_path)
    import_files(log, fork), import_files(log, parent)
    parent.unlink()
    forget_session(log, "parent")
    assert files_holding(log.home.folder) == [] and [step["text"] for step in steps_of(log, "fork")] == ["in fork"]


def test_nor_does_one_that_only_hooks_had_recorded(log, tmp_path):
    parent, fork = family(tmp_path, parent_goes_on=False)
    append(log, hook("UserPromptSubmit", NOON, "parent", prompt=PHRASE, transcript_path=str(parent)))
    import_files(log, fork)
    forget_session(log, "parent")
    assert files_holding(log.home.folder) == [] and verify(log).ok


@pytest.mark.parametrize("parent_goes_on", [True, False])
def test_a_forgotten_fork_leaves_its_parent_whole(log, tmp_path, parent_goes_on):
    import_files(log, *family(tmp_path, parent_goes_on))
    before = [step["text"] for step in steps_of(log, "parent")]
    forget_session(log, "fork")
    assert [step["text"] for step in steps_of(log, "parent")] == before and PHRASE in before


def test_a_new_cache_does_not_escape_an_erasure(log):
    append(log, hook("UserPromptSubmit", prompt=PHRASE))
    Path(log.home.make("cache"), "of-a-later-feature").write_text(PHRASE)
    forget_text(log)
    assert files_holding(log.home.folder) == []


@pytest.mark.parametrize("how", ["--text", "--project"])
def test_the_copy_of_a_projects_settings_and_the_names_of_its_files_go_with_it(machine, how):
    settings = machine.project / ".claude/settings.local.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"permissions": {"allow": [f"Bash(deploy {PHRASE})"]}}))
    machine.run("init", "--scope", "local")
    path = write_transcript(machine.root / PHRASE / "s.jsonl", [record("user", PHRASE, cwd=str(machine.project))])
    machine.run("import", path)
    assert machine.json("forget", "--text", "something else", "--yes")["backups"] == 0
    assert machine.json("forget", how, PHRASE if how == "--text" else machine.project, "--yes")["backups"] == 1
    assert files_holding(machine.ledger) == [] and os.listdir(machine.ledger / "backups") == []
