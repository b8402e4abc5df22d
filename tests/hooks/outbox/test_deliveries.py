import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from freezegun import freeze_time

from hookledger.events.erasing.plans import plan_text
from hookledger.events.sources import interpret
from hookledger.events.store.exchange import export_lines
from hookledger.events.system.clock import now
from hookledger.hooks.outbox import dispatch
from hookledger.hooks.outbox.dispatch import queue_what_is_due
from hookledger.hooks.outbox.queue import Delivery, pending
from hookledger.hooks.outbox.sender import Sender
from hookledger.hooks.outbox.sinks import read_sinks
from hookledger.hooks.outbox.transports import problems
from hookledger.hooks.outbox.trial import try_sink
from hookledger.hooks.outbox.urgency import is_urgent
from hookledger.migrations import open_log
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.view_updates import update_views
from hookledger.projections.views_file import discard_views
from tests.builders import import_files, record, write_transcript
from tests.hosts import Claude, Cursor
from tests.sinks import QUESTIONS, ask, attempt_once, deliveries, send_all, write_program
from tests.support import wait_for

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def clock():
    with freeze_time(datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=30)) as clock:
        yield clock


def test_each_kind_is_sent_once_as_json(machine, log, host, server):
    machine.configure(server.settings('headers = {Authorization = "Bearer made-up"}'))
    host.prompt()
    question = ask(host)
    host.send("PermissionRequest", tool_name="AskUserQuestion", tool_input=QUESTIONS)
    host.send("Notification", notification_type="permission_prompt", message="Claude needs you")
    send_all(log)
    host.after(question)
    host.before(host.call("Bash", {"command": f"deploy <!channel> {SECRET}"}))
    host.send("PermissionRequest", tool_name="Bash", tool_input={"command": f"deploy <!channel> {SECRET}"})
    send_all(log)
    host.send("Interrupt", reason="permission_denied")
    send_all(log)
    assert host.asks_to("mcp__context-graph__set_north_star") == "deny"
    host.send("SessionEnd", reason="logout")
    send_all(log)
    assert server.got("kind", "tool", "decided_by") == [
        ("question", "AskUserQuestion", None),
        ("permission", "Bash", None),
        ("denial", "Bash", "user"),
        ("denial", "mcp__context-graph__set_north_star", "gate"),
        ("session_end", None, None),
    ]
    headers, first = server.requests[0]
    assert (headers["Authorization"], headers["Idempotency-Key"]) == ("Bearer made-up", first["id"])
    assert first["text"] == "Question in app (session-): Which database?"
    assert first["questions"][0]["options"][0] == {"label": "SQLite", "description": "embedded"}
    assert (first["content"], first["allowed_mentions"]) == (f"```\n{first['text']}\n```", {"parse": []})
    assert "&lt;!channel&gt;" in server.got("text")[1][0]
    assert SECRET not in json.dumps(server.got("text", "subject"))


def test_a_crisis_is_urgent_and_is_sent_once(machine, log, host, server):
    machine.configure(server.settings('kinds = ["crisis"]'))
    host.prompt()
    while not log.own_events("DreamTriggered"):
        assert log.last_position() < 200
        host.run("make test", fails=True)
    cause = log.find(log.own_events("DreamTriggered")[0].body()["context"]["cause"])
    assert is_urgent(machine.home, interpret(cause.format, cause.payload(), {}, cause.recorded_at))
    host.run("make test", fails=True)
    host.send("SessionEnd")
    send_all(log)
    assert server.got("kind") == [("crisis",)]


def test_cursors_denials_and_ends_are_sent_too(machine, log, server):
    machine.configure(server.settings())
    cursor = Cursor(machine)
    cursor.send("postToolUseFailure", **cursor.call("Shell", {"command": "ls"}), failure_type="permission_denied")
    cursor.send("sessionEnd", reason="completed")
    send_all(log)
    assert server.got("kind", "host") == [("denial", "cursor"), ("session_end", "cursor")]


def test_failures_are_retried_with_backoff_and_each_step_is_an_event(machine, log, host, server, clock):
    machine.configure(server.settings())
    server.statuses = [500, 429, 503]
    ask(host)
    attempts = []
    for _ in range(9):
        attempt_once(log, "chat")
        attempts.append(len(server.requests))
        clock.tick(1)
    assert attempts == [1, 2, 2, 3, 3, 3, 3, 4, 4]
    assert len(set(server.got("id"))) == 1
    told = [event["type"].removeprefix("Delivery") for event in host.stored() if "delivery" in event]
    assert told == ["Queued", *["Attempted", "Failed"] * 3, "Attempted", "Succeeded"]
    assert deliveries(log, "status", "attempts", "error") == [("sent", 4, None)]
    assert "hidden-part" not in json.dumps(host.stored())


@pytest.mark.parametrize(("statuses", "tries"), [([500] * 9, 2), ([404], 1), ([307], 1), ([302], 1)])
def test_it_gives_up_after_the_last_attempt_or_a_plain_refusal(machine, log, host, server, clock, statuses, tries):
    machine.configure(server.settings("attempts = 2"))
    server.statuses = list(statuses)
    host.send("SessionEnd")
    for _ in range(3):
        attempt_once(log, "chat")
        clock.tick(60)
    assert deliveries(log, "status", "attempts", "error") == [("failed", tries, f"the server answered {statuses[0]}")]
    assert len(server.requests) == tries


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (lambda host, call, clock: host.after(call), "it was answered meanwhile"),
        (lambda host, call, clock: host.send("Interrupt"), "it was answered meanwhile"),
        (lambda host, call, clock: clock.tick(13 * 3600), "its session is gone"),
        (lambda host, call, clock: clock.tick(25 * 3600), "it is more than a day old"),
        (lambda host, call, clock: host.machine.configure(""), "the settings no longer ask for it"),
    ],
)
def test_a_retry_is_dropped_once_it_is_pointless(machine, log, host, server, clock, meanwhile, reason):
    machine.configure(server.settings('kinds = ["question"]'))
    server.statuses = [500]
    call = ask(host)
    attempt_once(log, "chat")
    clock.tick(5)
    meanwhile(host, call, clock)
    attempt_once(log, "chat")
    assert (deliveries(log, "status", "reason"), len(server.requests)) == ([("dropped", reason)], 1)


def test_what_was_forgotten_is_not_sent_and_leaves_no_trace_in_a_complaint(machine, log, host, clock):
    program = write_program(machine.user / "complain", 'echo "refused: $1" >&2; exit 3')
    machine.configure(f'[outbox.commands.desk]\ncommand = ["{program}", "{{text}}"]')
    ask(host)
    attempt_once(log, "desk")
    assert deliveries(log, "error") == [
        ("complain exited with 3: refused: Question in app (session-): Which database?",)
    ]
    erase(log, plan_text(log, "embedded"))
    clock.tick(5)
    attempt_once(log, "desk")
    assert deliveries(log, "status", "attempts") == [("dropped", 1)]
    assert "Which database" not in json.dumps(host.stored())


def test_an_attempt_that_a_crash_cut_short_is_made_again(machine, log, host, server, clock):
    machine.configure(server.settings())
    ask(host)
    queue_what_is_due(log)
    (queued,) = pending(log, 0)
    Delivery(log, queued.key, queued.payload()).begin()
    shutil.rmtree(machine.ledger / "outbox")
    for _ in range(2):
        attempt_once(log, "chat")
        clock.tick(1)
    assert (deliveries(log, "status", "attempts"), len(server.requests)) == ([("sent", 2)], 1)


def test_only_what_follows_the_settings_is_sent_and_nothing_is_repeated(machine, log, host, server):
    with freeze_time(datetime.now(UTC) - timedelta(seconds=5)):
        ask(Claude(machine, "earlier"))
    machine.configure(server.settings())
    os.utime(machine.home.config, (0, 0))  # as a file restored from elsewhere has
    ask(host)
    send_all(log)
    discard_views(machine.home)
    shutil.rmtree(machine.ledger / "outbox")
    update_views(log, afresh=True)
    send_all(log)
    assert server.got("session_id") == [("session-1",)]


def test_nothing_imported_is_sent(machine, new_machine, log, server, tmp_path):
    other = new_machine("other").create()
    for one in (machine, other):
        one.configure(server.settings())
    ask(Claude(other, "theirs"))
    with open_log(other.home) as theirs:
        assert queue_what_is_due(theirs) == ["chat"]
        (tmp_path / "export.jsonl").write_text("\n".join(export_lines(theirs, theirs.read())))
    block = {"type": "tool_use", "id": "call-1", "name": "AskUserQuestion", "input": QUESTIONS}
    transcript = write_transcript(tmp_path / "s.jsonl", [record("assistant", [block], at=now())])
    assert import_files(log, tmp_path / "export.jsonl", transcript).events >= 3
    assert (queue_what_is_due(log), deliveries(log, "status")) == ([], [])


def test_a_projects_settings_cannot_add_a_sink(machine, log, host, server):
    (machine.project / ".hookledger.toml").write_text(server.settings())
    host.send("SessionEnd")
    assert queue_what_is_due(log) == []


def test_a_slow_delivery_holds_up_its_own_session_and_no_other(machine, log, host, server):
    machine.configure(server.settings())
    server.may_answer.clear()
    ask(host)
    host.send("PermissionDenied", **host.call("Bash", {"command": "ls"}))
    ask(Claude(machine, "other"))
    queue_what_is_due(log)
    runner = Sender(log, "chat")
    runner.advance()
    wait_for(lambda: len(server.requests) == 2)
    assert deliveries(log, "kind", "attempts") == [("question", 1), ("denial", 0), ("question", 1)]
    server.may_answer.set()
    while runner.advance():
        runner.collect(30)
    assert deliveries(log, "status") == [("sent",)] * 3


def test_a_command_gets_text_as_it_is_and_never_through_a_shell(machine, log, host):
    out = machine.user / "out"
    write_program(machine.user / "note", f'printf "%s\\n" "$@" > {out}; cat >> {out}')
    machine.configure('[outbox.commands.desk]\ncommand = ["../note", "{kind}", "{text}", "say {text}"]')
    words = f"$(touch {machine.user}/ran); é\x1b[2J"
    ask(host, {"questions": [{"question": words}]})
    send_all(log)
    kind, text, literal, document = out.read_text().splitlines()
    assert (kind, text.partition(": ")[2], literal) == ("question", words.replace("\x1b", "?"), "say {text}")
    assert json.loads(document)["questions"][0]["question"] == words
    assert not (machine.user / "ran").exists()


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ('["true"]', None),
        ('["sleep", "60"]\ntimeout = 0.1', "sleep did not finish within 0.1 seconds"),
        ('["no-such-program"]', "cannot run no-such-program: No such file or directory"),
    ],
)
def test_a_trial_reports_its_result_and_is_never_retried(machine, log, command, error):
    machine.configure(f"[outbox.commands.desk]\ncommand = {command}")
    assert try_sink(log, "desk") == {"sink": "desk", "ok": error is None, "error": error}
    assert deliveries(log, "kind", "status") == [("test", "failed" if error else "sent")]
    assert bool(problems(machine.home)) == ("no-such" in command)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ('[outbox.webhooks.a]\nurl = "file:///tmp/x"', "line 2: outbox.webhooks.a.url should be an http"),
        ('[outbox.webhooks.a]\nurl = "http://a.invalid"\nkinds = ["all"]', "line 3: outbox.webhooks.a.kinds should"),
        ('[outbox.webhooks.a]\nurl = "http://a.invalid"\nheaders = {a = "b\\nc"}', "line 3: outbox.webhooks.a.headers"),
        ('[outbox.commands.a]\ncommand = "notify-send hi"', "line 2: outbox.commands.a.command should be a list"),
        ("[outbox.commands.a]\ncommand = []", "line 2: outbox.commands.a.command should list a program"),
        ('[outbox.commands.a]\ncommand = ["{text}"]', "cannot take its program from the message"),
        ('[outbox.commands."../a"]\ncommand = ["true"]', "needs a name"),
        ('[outbox.commands.chronos]\ncommand = ["true"]', "has the name of another sink"),
        ('[outbox.commands.a]\ncommand = ["true"]\ntimeout = nan', "line 3: outbox.commands.a.timeout should"),
        ('[outbox.chronos]\nbus = "sesion"', "line 2: outbox.chronos.bus should"),
        ("[outbox.openclaw]\n", "outbox.openclaw.registry is required"),
        ("[outbox.slack]\n", "line 1: outbox.slack is not a known setting"),
    ],
)
def test_bad_settings_are_named_and_the_last_good_ones_stay(machine, settings, problem):
    machine.configure('[outbox.commands.good]\ncommand = ["true"]')
    assert problems(machine.home) == []
    machine.configure(settings)
    assert problem in problems(machine.home)[0]
    assert list(read_sinks(machine.home)[0]) == ["good"]


@pytest.mark.parametrize(
    ("settings", "urgent"),
    [
        ("", []),
        ("# [outbox.chronos]", []),
        ("[outbox.chronos]\nenabled = false", []),
        ('[recording]\nexclude = ["/outbox/chronos"]', []),
        ('[outbox.openclaw]\nregistry = "/chronos/commands.json"', ["AskUserQuestion"]),
        ('[outbox.commands.a]\ncommand = ["true"]', ["AskUserQuestion", "mcp__context-graph__define_goal"]),
        ("[outbox.chronos]", ["Read", "AskUserQuestion", "mcp__context-graph__define_goal"]),
    ],
)
def test_a_hook_hurries_upkeep_only_for_what_a_sink_may_want(machine, host, settings, urgent):
    machine.configure(settings)
    found = []
    for tool in ("Read", "AskUserQuestion", "mcp__context-graph__define_goal"):
        payload, at = host.payload("PreToolUse", **host.call(tool, {})), now()
        host.deliver(payload)
        found += [tool] * is_urgent(machine.home, interpret("hook", payload, {}, at))
    assert found == urgent


def test_a_hook_that_arrives_during_a_pass_has_its_change_of_state_queued_once(host, log, monkeypatch):
    host.machine.configure("[outbox.chronos]")
    host.prompt()
    open_views = dispatch.open_views
    with monkeypatch.context() as patch:
        patch.setattr(dispatch, "open_views", lambda log: (host.send("Stop"), open_views(log))[1])
        queue_what_is_due(log)
    queue_what_is_due(log)
    assert [one["state"] for one in host.stored("DeliveryQueued")] == ["thinking", "idle"]


def test_the_sinks_are_validated_once_so_that_later_hooks_load_no_parser(machine):
    machine.configure('[outbox.webhooks.chat]\nurl = "http://127.0.0.1/"')
    code = (
        "import sys\n"
        "from hookledger.events.system.home import find_home\n"
        "from hookledger.hooks.outbox import urgency\n"
        "print(*urgency.read_sinks(find_home())[0], 'pydantic' in sys.modules)"
    )
    said = [subprocess.check_output([sys.executable, "-c", code], env=machine.env, text=True) for _ in range(2)]
    assert said == ["chat True\n", "chat False\n"]
