import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from hookledger.events.importing import record_files
from hookledger.events.importing import streaming as importing
from hookledger.events.importing.transcript_tails import read_finished_turns
from hookledger.events.redaction.cleaning import WHOLE_CAP
from hookledger.events.sources.reader import HOOK
from hookledger.events.store.envelope import Draft
from hookledger.events.store.exchange import export_lines
from hookledger.events.store.verify import verify
from hookledger.events.system.clock import now
from hookledger.events.system.errors import LedgerError
from hookledger.events.system.home import Home
from hookledger.events.system.keys import new_key
from hookledger.events.system.workers import Workers
from hookledger.migrations import open_log
from hookledger.projections.local_views import open_views
from hookledger.projections.sessions import list_sessions
from hookledger.projections.usage.view import usage
from tests.builders import (
    NOON,
    answer,
    append,
    audit_of,
    hook,
    import_files,
    record,
    steps_of,
    tool_result,
    tool_use,
    write_transcript,
)
from tests.support import CAPTURES, captured_hooks

RIGHT_ANSWERS = {
    "headless": {
        "touch made.txt": ("allowed", "host"),
        "ls missing": ("allowed", "host"),
        "mkdir out": ("denied", "host"),
        "python3 -c 'print(1)'": ("denied", "host"),
        "touch gate-deny": ("denied", "host"),
    },
    "interactive": {
        "python3 -c 'print(1)'": ("allowed", "user"),
        "touch gate-ask": ("allowed", "user"),
        "python3 -c 'print(2)'": ("denied", "user"),
    },
}


@pytest.mark.parametrize("sources", ["hooks", "transcripts", "hooks transcripts", "transcripts hooks"])
@pytest.mark.parametrize(("run", "calls", "stops"), [("headless", 11, 2), ("interactive", 4, 0)])
def test_the_captured_runs_give_the_right_answers(log, run, calls, stops, sources):
    for source in sources.split():
        if source == "hooks":
            append(log, *(Draft(HOOK, new_key(), now(), payload, {}) for payload in captured_hooks(run)))
        else:
            import_files(log, CAPTURES / run / "projects")
        audit_of(log)
    rows = {row["subject"]: row for row in audit_of(log)}
    evidence = "inferred" if sources == "hooks" else "observed"
    for subject, expected in RIGHT_ANSWERS[run].items():
        assert (rows[subject]["outcome"], rows[subject]["decided_by"], rows[subject]["evidence"]) == (
            *expected,
            evidence,
        )
    with open_views(log) as views:
        (session,) = list_sessions(views)
    assert (session["prompts"], session["tool_calls"], session["project"]) == (1, calls, "/home/dev/app")
    steps = steps_of(log, session["session_id"])
    assert sum(step["kind"] == "stop" for step in steps) == stops
    if run == "headless":
        assert (session["subagents"], session["compactions"], session["failures"]) == (1, 1, 2)
        assert sorted(step["text"] for step in steps if step["kind"] == "message") == ["Done.", "Fixed.", "Two files."]
        assert rows["touch gate-deny"]["reason"] == "Canary rule"
        assert (rows["ls -a"]["prompt"], rows["mkdir out"]["permission_mode"]) == (
            "Fix the add function in calc.py",
            "acceptEdits",
        )
    elif sources == "transcripts":
        assert 2000 < rows["python3 -c 'print(1)'"]["wait_ms"] < 4000


def test_a_growing_file_resumes_and_a_second_import_adds_nothing(log, tmp_path):
    path = write_transcript(tmp_path / "s.jsonl", [record("user", "one"), {"type": "summary", "summary": "no uuid"}])
    line = json.dumps(record("user", "two")) + "\n"
    with path.open("a") as file:
        file.write(line[:30])
    first = import_files(log, path)
    assert (first.events, first.skipped, first.reasons[0]["line"]) == (2, 1, 3)
    assert "half-written" in first.reasons[0]["reason"]
    with path.open("a") as file:
        file.write(line[30:])
    second = import_files(log, path)
    assert (second.events, second.known, second.skipped) == (1, 0, 0)
    copy = tmp_path / "copy" / "s.jsonl"
    copy.parent.mkdir()
    copy.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert import_files(log, path, copy).events == 0


@pytest.mark.parametrize(
    ("between", "skipped"), [("\r", 0), ("", 0), ("\0\0\ufeff", 0), ('{"parentUuid":null,"message":{"content":"cu', 1)]
)
def test_records_that_share_a_line_are_all_read(log, tmp_path, between, skipped):
    first, second = (json.dumps({"parentUuid": None, **record("user", words)}) for words in ("one", "two"))
    (path := tmp_path / "s.jsonl").write_bytes(f"{first}{between}{second}\n".encode())
    report = import_files(log, path)
    assert [event.payload()["message"]["content"] for event in log.read()] == ["one", "two"]
    assert report.skipped == skipped


def test_a_rewritten_file_is_read_again(log, tmp_path):
    for words in ("first", "other"):
        assert import_files(log, write_transcript(tmp_path / "s.jsonl", [record("user", words)])).events == 1


def test_odd_lines_cost_only_themselves(log, tmp_path, monkeypatch):
    monkeypatch.setattr(record_files, "MAX_LINE_BYTES", 20_000)
    deep = '{"type":"future","value":' + "[" * 5000 + "]" * 5000 + "}"
    lines = [
        json.dumps(record("user", "lone \ud83d and \0")),
        "{broken",
        "",
        "[1]",
        deep,
        "x" * 30_000,
        json.dumps(answer("end")),
    ]
    path = tmp_path / "s.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    report = import_files(log, path)
    assert (report.events, [one["line"] for one in report.reasons]) == (3, [2, 4, 6])
    assert [step["text"] for step in steps_of(log)] == ["lone \ufffd and \N{SYMBOL FOR NULL}", "end"]
    assert verify(log).ok


@pytest.mark.parametrize("size", [50, 199, 1000])
def test_every_line_is_read_once_wherever_a_file_is_split(log, tmp_path, monkeypatch, size):
    monkeypatch.setattr(importing, "STRETCH_BYTES", size)
    texts = [f"prompt {number} " + "x" * (number * 37 % 400) for number in range(1, 40)]
    report = import_files(log, write_transcript(tmp_path / "s.jsonl", [record("user", text) for text in texts]))
    assert (report.known, report.skipped, [step["text"] for step in steps_of(log)]) == (0, 0, texts)


def test_helper_processes_give_the_same_events(log, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "STRETCH_BYTES", 500)
    monkeypatch.setattr(importing, "_PARALLEL_FROM_BYTES", 0)
    records = [record("user", f"prompt {number}") for number in range(200)]
    path = write_transcript(tmp_path / "s.jsonl", records)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        importing.import_transcripts(log, [str(path)], importing.Report(), importing.Bulk(Workers(pool, 2)))
    assert [event.payload() for event in log.read()] == records


def test_secrets_and_file_copies_in_transcripts_never_reach_the_log(log, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    escaped = json.dumps(record("user", secret)).replace("ghp_", "\\u0067hp_")
    path = write_transcript(
        tmp_path / "s.jsonl", [tool_result("ok", toolUseResult={"originalFile": "the whole file"}), answer("ACME-7")]
    )
    path.write_text(path.read_text() + escaped + "\n")
    import_files(log, write_transcript(tmp_path / "plain.jsonl", [record("user", secret)]))
    (tmp_path / "ledger/config.toml").write_text("[redaction]\npatterns = ['ACME-\\d']")
    import_files(log, path)
    stored = json.dumps([event.payload() for event in log.read()])
    assert stored.count("[REDACTED]") == 3 and secret not in stored and "the whole file" not in stored


def test_subagents_count_however_they_were_written(log, tmp_path):
    nested = {"type": "progress", "uuid": "p", "sessionId": "s", "parentToolUseID": "task"}
    nested["data"] = {"type": "agent_progress", "agentId": "nested", "message": tool_use("ls", "a")}
    write_transcript(tmp_path / "s.jsonl", [record("user", "go"), nested, tool_use("ls", "b", isSidechain=True)])
    write_transcript(
        tmp_path / "s/subagents/agent-own.jsonl",
        [record("user", "brief", isSidechain=True), tool_use("ls", "c", isSidechain=True)],
    )
    import_files(log, tmp_path / "s.jsonl", tmp_path / "s")
    assert {row["tool_use_id"]: row["agent_id"] for row in audit_of(log)} == {
        "a": "nested",
        "b": "sidechain",
        "c": "own",
    }
    assert [step["text"] for step in steps_of(log) if step["kind"] == "prompt"] == ["go"]


def test_rows_copied_into_a_fork_count_once_at_their_largest(log, tmp_path):
    shared = [record("user", "go"), tool_use("ls"), answer("part", output=1), answer("whole", output=50)]
    write_transcript(tmp_path / "in/s.jsonl", shared)
    copied = [{**one, "sessionId": "fork"} for one in shared]
    write_transcript(tmp_path / "in/fork.jsonl", [*copied, answer("more", "msg-2", 7, session="fork", at=NOON + 5)])
    import_files(log, tmp_path / "in")
    with open_views(log) as views:
        totals = usage(views)["totals"]
    assert (totals["input"], totals["output"], len(audit_of(log))) == (200, 57, 1)


def test_a_turns_end_brings_in_the_transcripts_tail(log, tmp_path):
    path = write_transcript(tmp_path / "s.jsonl", [record("user", "go"), answer("thinking aloud")])
    append(log, hook("UserPromptSubmit", prompt="go", transcript_path=str(path)))
    read_finished_turns(log)
    assert log.last_position() == 1
    append(log, hook("Stop", last_assistant_message="done", transcript_path=str(path)))
    read_finished_turns(log)
    write_transcript(path, [answer("done", "msg-2")], "a")  # the host writes this after the hook
    read_finished_turns(log)
    assert [step["text"] for step in steps_of(log) if step["text"]] == ["go", "thinking aloud", "done"]
    assert log.last_position() == 5


@pytest.fixture
def elsewhere(tmp_path):
    with open_log(Home(tmp_path / "elsewhere")) as other:
        yield other


def export(log, path, **only):
    path.write_text("".join(f"{line}\n" for line in export_lines(log, log.read(**only))))
    return path


def test_an_export_verifies_on_another_machine_with_the_same_head(log, elsewhere, tmp_path):
    odd = record("user", "é\u2028\x7f\x1f", numbers=[1e-7, 1e16, 0.00001, 10**30, -0.0])
    import_files(log, CAPTURES / "headless/projects", write_transcript(tmp_path / "s.jsonl", [odd]))
    append(log, hook("Stop", numbers=odd["numbers"]))
    path = export(log, tmp_path / "all.jsonl")
    assert [import_files(elsewhere, path).events for _ in range(2)] == [log.last_position(), 0]
    assert verify(elsewhere, verify(log).head)[:3] == verify(log)[:3]
    assert audit_of(elsewhere) == [row | {"imported": True} for row in audit_of(log)]


def test_one_sessions_export_verifies_and_the_rest_can_follow(log, elsewhere, tmp_path):
    append(log, *(hook("UserPromptSubmit", session=session, prompt="go") for session in "ababa"))
    import_files(elsewhere, export(log, tmp_path / "b.jsonl", session_id="b"))
    assert verify(elsewhere).ok and len(steps_of(elsewhere, "b")) == 2
    assert import_files(elsewhere, export(log, tmp_path / "all.jsonl")).events == 3
    assert verify(elsewhere, verify(log).head).ok


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [lines[0], lines[1].replace("prompt 1", "prompt X"), lines[2]],
        lambda lines: [lines[0], lines[2], lines[1]],
        lambda lines: [lines[0], lines[2]],
        lambda lines: [lines[0], json.dumps({**json.loads(lines[1]), "body": None}), lines[2]],
        lambda lines: [lines[0], lines[1].replace('"recorded_at":1', '"recorded_at":2'), lines[2]],
    ],
)
def test_an_altered_export_adds_nothing(log, elsewhere, tmp_path, change):
    append(log, *(hook("UserPromptSubmit", prompt=f"prompt {number}") for number in range(3)))
    path = export(log, tmp_path / "all.jsonl")
    path.write_text("\n".join(change(path.read_text().splitlines())))
    with pytest.raises(LedgerError, match="Nothing was imported"):
        import_files(elsewhere, path)
    assert elsewhere.last_position() == 0


def test_a_heartbeat_is_left_out_only_if_the_next_of_its_call_repeats_it(log, tmp_path):
    def heartbeat(output, call="toolu_01Zq8Xw3Lk9Pv2Rt7Ym4Nb6H"):
        data = {"type": "bash_progress", "output": output[-3:], "fullOutput": output}
        return {**record("progress", "", data=data, parentToolUseID=call), "message": None}

    repeated = [heartbeat(""), heartbeat("a"), heartbeat("ab"), heartbeat("other")]
    cited = heartbeat("other")
    kept = [
        *(heartbeat("abc"), cited, heartbeat("other 1"), heartbeat("other 1" + "x" * WHOLE_CAP)),
        *(heartbeat("", "toolu_01Another9Pv2Rt7Ym4Nb6H"), heartbeat("", "Bash:0"), heartbeat("", "Bash:0")),
        record("user", "Stop that", parentUuid=cited["uuid"]),
    ]
    records = [*repeated[:3], kept[0], repeated[3], *kept[1:]]
    assert import_files(log, write_transcript(tmp_path / "s.jsonl", records)).heartbeats == len(repeated)
    assert [event.key for event in log.read()] == [one["uuid"] for one in kept]
