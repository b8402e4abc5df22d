import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from freezegun import freeze_time

from hookledger.events.store.envelope import Draft
from hookledger.events.store.spool import drain, refuges_of, spool, spooled
from hookledger.hooks import faults
from hookledger.hooks.hosts import host_named
from hookledger.hooks.processes import command_for
from hookledger.hooks.worker.server import Worker
from hookledger.hooks.worker.slots import slot_path
from hookledger.migrations import open_log
from tests.builders import audit_of, bash
from tests.support import verdict

FETCH = {"tool_name": "WebFetch", "tool_input": {"url": "https://example.com"}, "tool_use_id": "call-1"}


def recorded(machine, session="session-1"):
    with open_log(machine.home) as log:
        drain(log)
        return [
            event.payload()
            for event in log.read()
            if event.format == "hook" and event.labels.session_id in (session, None)
        ]


@contextmanager
def locked(machine):
    with closing(sqlite3.connect(machine.home.log, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_every_event_is_recorded_as_sent_and_unknown_ones_too(either_way):
    payloads = [
        either_way.payload(event, novel=[1]) for event in (*host_named("claude").events, "Interrupt", "FromTheFuture")
    ]
    for payload in payloads:
        assert verdict(reply if isinstance(reply := either_way.send(payload), dict) else None) is None
    assert recorded(either_way) == payloads


def test_a_denied_tool_travels_from_request_to_audit(either_way):
    either_way.configure('[gate]\ndeny_tools = ["WebFetch"]\n')
    assert verdict(either_way.hook("PreToolUse", **FETCH)) == "deny"
    assert either_way.hook("PermissionRequest", **FETCH)["hookSpecificOutput"]["decision"]["behavior"] == "deny"
    assert either_way.hook("PreToolUse", **bash("ls", "call-2")) is None
    denied, passed = either_way.json("audit")
    assert (denied["outcome"], denied["decided_by"], denied["evidence"]) == ("denied", "gate", "observed")
    assert "WebFetch" in denied["reason"] and denied["rule"]
    assert (passed["gate"], passed["policy"]) == ("abstain", denied["policy"])


def test_bad_input_never_stops_the_agent_and_is_kept(either_way):
    whole = json.dumps(either_way.payload("Notification", message="MARK")).encode()
    inputs = {
        b"\xef\xbb\xbf" * 2 + whole: "MARK",
        whole.replace(b"MARK", b"a\xff\xfeb"): "a\ufffd\ufffdb",
        whole.replace(b"MARK", b"a\\ud800b"): "a\ufffdb",
        whole.replace(b"MARK", b"a\0\0b"): "a\0\0b",
        whole[:-1] + b', "deep": ' + b"[" * 100_000 + b"]" * 100_000 + b"}": "MARK",
        whole[:-1] + b', "odd": [NaN, 1e999, ' + b"9" * 5000 + b"]}": "MARK",
    }
    for data in (b"", b" \n", *inputs, whole[:-9], b"[1, 2]"):
        assert either_way.send(data) is None
    *readable, truncated, not_an_object = recorded(either_way)
    assert [payload["message"] for payload in readable] == list(inputs.values())
    assert truncated["session_id"] == "session-1" and truncated["unreadable"]
    assert not_an_object["raw"] == "[1, 2]"


def test_a_folder_that_no_file_system_can_name_does_not_stop_the_gate(machine):
    assert verdict(machine.hook("PreToolUse", **bash("sudo ls"), cwd="/a\ud800b")) == "deny"
    cursor = {"cursor_version": "3", "conversation_id": "c", "workspace_roots": ["/a\ud800b"], "command": "sudo ls"}
    assert machine.hook("beforeShellExecution", **cursor)["permission"] == "deny"


def test_a_huge_result_is_capped_and_one_past_the_limit_leaves_a_marker(either_way):
    for megabytes in (10, 65):
        either_way.hook("PostToolUse", **bash("cat big"), tool_response={"stdout": "x" * (megabytes << 20)})
    capped, marker = recorded(either_way)
    assert str(10 << 20) in capped["tool_response"]["stdout"] and len(json.dumps(capped)) < 2_020_000
    assert "64 MiB" in marker["unreadable"] and marker["tool_use_id"] == "call-1"


def test_a_pipe_left_open_after_a_whole_object_is_answered(either_way):
    either_way.configure('[gate]\ndeny_tools = ["WebFetch"]\n')
    with either_way.start_hook() as hook:
        hook.stdin.write(json.dumps(either_way.payload("PreToolUse", **FETCH)).encode())
        hook.stdin.flush()
        assert hook.wait(60) == 0
        assert verdict(json.loads(hook.stdout.read())) == "deny"


def test_a_host_that_is_slow_to_write_is_waited_for(either_way):
    hook = either_way.start_hook()
    time.sleep(2.5)
    assert (
        verdict(
            json.loads(hook.communicate(json.dumps(either_way.payload("PreToolUse", **bash("sudo ls"))).encode())[0])
        )
        == "deny"
    )


def test_the_worker_hands_a_slow_host_over_before_the_relay_would_blame_it(machine):
    (machine.ledger / "worker.lock").touch()
    machine.home.make("run")
    running = Worker(machine.home)
    running._refill()
    key = min(running.slots)
    (machine.ledger / "run" / f"{key}.request").write_bytes(b"HOME=/home/dev\0\0")
    running.waiting[key] = 0
    with open(slot_path(machine.home, key, "fifo"), "r+b", 0) as replies:
        os.set_blocking(replies.fileno(), False)
        running._answer(key, 0.01)
        assert replies.read(100) is None
        running._answer(key, 0.6)
        assert replies.read(100) == b"direct\n"


def test_the_gate_sees_the_raw_call_and_the_log_only_the_redacted_one(either_way):
    either_way.configure("[redaction]\npatterns = ['ACME-\\d+', 'sudo']\n")
    assert verdict(either_way.hook("PreToolUse", **bash("sudo deploy ACME-42 --token=abc123def456"))) == "deny"
    everything = json.dumps(either_way.events())
    assert not any(secret in everything for secret in ("ACME-42", "abc123def456"))
    assert not list(either_way.ledger.glob("run/*.request"))


def test_hooks_started_together_on_a_missing_ledger_each_land_once(new_machine):
    machine = new_machine(worker=True)
    hooks = [machine.start_hook() for _ in range(32)]
    for number, hook in enumerate(hooks):
        hook.stdin.write(json.dumps(machine.payload("PreToolUse", **bash("ls", f"call-{number}"))).encode())
        hook.stdin.close()
    for hook in hooks:
        with hook:
            assert (hook.stdout.read(), hook.wait()) == (b"", 0)
    assert sorted(event["body"]["tool_use_id"] for event in machine.events()) == sorted(f"call-{n}" for n in range(32))
    assert machine.json("verify")["ok"]
    assert os.stat(machine.ledger).st_mode & 0o777 == 0o700


def test_recording_loads_no_third_party_package(machine):
    python, flags, *rest = command_for("hook", machine.home)
    payload = json.dumps(machine.payload("PostToolUse", **bash("ls")))
    done = subprocess.run(
        [python, flags, "-X", "importtime", *rest], input=payload, env=machine.env, capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()[1:]}
    assert "_sqlite3" in loaded and len(recorded(machine)) == 1
    assert not {name for name in loaded - sys.stdlib_module_names if not name.startswith("_")} - {
        "hookledger",
        "sitecustomize",
        "usercustomize",
        "nt",
        "org",
    }


def test_a_locked_log_spools_tells_once_and_still_gates(either_way):
    either_way.configure('[gate]\ndeny_tools = ["WebFetch"]\n')
    either_way.settle()
    with locked(either_way):
        first, second = (either_way.hook("PreToolUse", **FETCH | {"tool_use_id": id}) for id in "ab")
        assert (verdict(first), verdict(second)) == ("deny", "deny")
        assert "locked" in first["systemMessage"] and "systemMessage" not in second
        report = either_way.json("doctor", code=1)
    failing = {check["name"]: check for check in report["checks"] if not check["ok"]}
    assert failing["spool"]["detail"].startswith("2 ") and "locked" in failing["faults"]["detail"]
    assert all(check["remedy"] for check in failing.values())
    assert [(row["tool_use_id"], row["decided_by"]) for row in either_way.json("audit")] == [
        ("a", "gate"),
        ("b", "gate"),
    ]
    assert not faults.is_open(either_way.home, "log")


@pytest.mark.parametrize(
    "content", ["[]", "{", '[["hook", "key", 1, 7, null]]', '[["unknown", "key", 1, {}, {}]]', None]
)
def test_a_spool_file_that_cannot_be_stored_is_set_aside_and_holds_nothing_up(machine, content):
    path = Path(machine.home.make("spool")) / "0-bad.json"
    path.mkdir() if content is None else path.write_text(content)
    assert machine.hook("Notification") is None
    assert not spooled(machine.home) and len(recorded(machine)) >= 1


def test_a_drain_that_is_out_of_time_leaves_the_rest(log):
    for number in range(3):
        spool(log.home, [Draft("hook", f"key-{number}", number, {}, {})])
    assert (drain(log, seconds=0), len(spooled(log.home)), drain(log)) == (1, 2, 2)
    assert [event.key for event in log.read()] == ["key-0", "key-1", "key-2"]


def test_with_on_error_block_a_call_that_cannot_be_recorded_is_refused(machine):
    machine.configure('on_error = "block"\n')
    with locked(machine):
        reply = machine.hook("PreToolUse", **bash("ls", "a"))
    assert verdict(reply) == "deny" and "locked" in reply["hookSpecificOutput"]["permissionDecisionReason"]
    assert verdict(machine.hook("PreToolUse", **bash("ls", "b"))) is None
    assert verdict(machine.send(json.dumps(machine.payload("PreToolUse", **bash("ls", "c"))).encode()[:-1])) == "deny"
    with open_log(machine.home) as log:
        drain(log)
        assert [(row["outcome"], row["rule"]) for row in audit_of(log)][:2] == [
            ("denied", "on-error-block"),
            ("unknown", None),
        ]


@pytest.mark.parametrize("state", ["damaged", "newer"])
def test_an_unusable_log_is_left_alone_and_events_wait_for_a_good_one(machine, state):
    good = shutil.copy(machine.home.log, machine.root / "good.db")
    if state == "damaged":
        (machine.ledger / "log.db").write_bytes(b"garbage" * 1000)
    else:
        with closing(sqlite3.connect(machine.home.log)) as database, database:
            database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (machine.ledger / "log.db").read_bytes()
    assert state in machine.hook("PreToolUse", **bash("ls"))["systemMessage"]
    assert state in machine.run("sessions", code=1).stderr
    assert state in machine.run("doctor", code=1).stdout
    machine.settle()
    assert (machine.ledger / "log.db").read_bytes() == before
    machine.run("restore", good, "--yes")
    assert len(machine.json("audit")) == 1


def test_a_log_damaged_while_in_use_is_not_written_over(either_way):
    for _ in range(5):
        either_way.call("Bash", {"command": "ls"}, "output " * 500)
    with open(either_way.home.log, "r+b") as file:
        file.write(b"garbage!" * 4096)
    damaged = (either_way.ledger / "log.db").read_bytes()
    assert "damaged" in either_way.hook("PreToolUse", **bash("ls"))["systemMessage"]
    either_way.settle()
    assert (either_way.ledger / "log.db").read_bytes()[:32768] == damaged[:32768] and len(spooled(either_way.home)) == 1


def test_an_unwritable_ledger_folder_keeps_events_in_a_private_refuge(new_machine):
    machine = new_machine()
    machine.ledger.write_text("a file in the folder's place stops even root")
    replies = [machine.hook("PreToolUse", **bash("ls", id)) for id in "ab"]
    assert "systemMessage" in replies[0] and replies[1] is None
    assert os.stat(refuges_of(machine.home.folder)[0].folder).st_mode & 0o777 == 0o700
    machine.ledger.unlink()
    assert len(machine.json("audit")) == 2
    machine.run("doctor", "--clear", code=None)
    assert not os.path.exists(refuges_of(machine.home.folder)[0].folder)


@pytest.mark.parametrize(("on_error", "expected"), [("allow", None), ("block", "deny")])
def test_a_store_that_cannot_grow_does_not_stop_the_hook(machine, on_error, expected):
    machine.configure(f'on_error = "{on_error}"\n')
    done = subprocess.run(
        command_for("hook", machine.home),
        input=json.dumps(machine.payload("PreToolUse", **bash("ls"))).encode(),
        env=machine.env,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, verdict(json.loads(done.stdout))) == (0, expected)
    assert spooled(machine.home) and len(recorded(machine)) == 1


def test_broken_settings_are_told_once_and_the_last_good_ones_stay(machine):
    machine.configure('[gate]\ndeny_tools = ["WebFetch"]\n')
    machine.hook("PreToolUse", **FETCH)
    machine.configure("[gate]\ndeny_tools = [oops\n")
    first, second = (machine.hook("PreToolUse", **FETCH) for _ in range(2))
    assert verdict(first) == verdict(second) == "deny"
    assert first["systemMessage"].count("line 2") == 1 and "systemMessage" not in second


def test_the_breaker_opens_on_three_failures_or_one_timeout_and_closes_after_a_minute(log):
    home = log.home
    with freeze_time("2026-03-01") as clock:
        for _ in range(2):
            faults.record_fault(home, "part", "failed")
        faults.record_success(home, "part")
        opened = [faults.record_fault(home, "part", "failed") or faults.is_open(home, "part") for _ in range(3)]
        assert opened == [False, False, True]
        faults.record_fault(home, "other", "timed out", timeout=True)
        clock.tick(59)
        assert faults.is_open(home, "part") and faults.is_open(home, "other")
        clock.tick(2)
        assert not faults.is_open(home, "part") and not faults.is_open(home, "other")
