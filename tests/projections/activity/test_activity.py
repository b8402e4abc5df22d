import itertools
import os
import random
import subprocess
import sys
from contextlib import closing

import pytest

from hookledger.projections.activity.reducer import REDUCER, present
from hookledger.projections.activity.states import state_of_tool
from hookledger.projections.activity.view import ACTIVITY, live_sessions, phi_timestamps, session_activity, transitions
from hookledger.projections.engine.live import LiveViews
from hookledger.projections.engine.selection import Selection
from hookledger.projections.engine.views import set_aside
from hookledger.projections.local_views import open_views
from hookledger.projections.state import session_state
from hookledger.projections.view_updates import update_views
from tests.builders import NOON, SECOND, answer, append, hook, import_files, record, tool_result, tool_use
from tests.support import CAPTURES, captured_hooks

MINUTE, HOUR = 60 * SECOND, 3600 * SECOND
QUESTION = {"questions": [{"question": "Which database?"}]}


def at(second, event, **fields):
    return hook(event, NOON + round(second * SECOND), **fields)


def using(tool, id="call-1", **arguments):
    return {"tool_name": tool, "tool_input": arguments, "tool_use_id": id}


def prompt(second=0, **fields):
    return at(second, "UserPromptSubmit", prompt=f"Prompt {second}", **fields)


def history(log, agent="", session="s"):
    with open_views(log) as views:
        assert set_aside(views) == []
        found = transitions(views, session)
    return [((change.at - NOON) / SECOND, change.state) for change in found if change.agent_id == agent]


def live(log, now=NOON + MINUTE, **filters):
    with open_views(log) as views:
        return live_sessions(views, now, Selection(**filters))


def report(log, now=NOON + MINUTE, session="s"):
    with open_views(log) as views:
        return session_activity(views, session, now)


def test_the_states_that_chronos_names_are_kept_and_other_tools_get_their_own():
    chronos = {
        "reading-file": "Read",
        "writing-file": "Write",
        "editing-file": "Edit MultiEdit",
        "searching-files": "Glob",
        "searching-code": "Grep",
        "executing-command": "Bash",
        "planning-tasks": "TodoWrite TaskCreate TaskUpdate",
        "fetching-web-content": "WebFetch",
        "searching-web": "WebSearch",
        "running-background-agent": "Task Agent",
        "awaiting-user-input": "AskUserQuestion",
        "editing-notebook": "NotebookEdit",
        "unknown-tool": "Teleport",
    }
    for state, tools in chronos.items():
        assert {state_of_tool(tool) for tool in tools.split()} == {state}
    others = {state_of_tool(tool) for tool in ("Skill", "SlashCommand", "BashOutput", "KillShell", "mcp__db__query")}
    assert len(others - set(chronos)) == 5


def test_a_whole_session_keeps_the_wait_for_approval_apart_from_the_call(log):
    call = using("Bash", command="make")
    append(log, at(0, "SessionStart"), prompt(1), at(3, "PreToolUse", **call), at(4, "PermissionRequest", **call))
    assert [(row["state"], row["waiting"], row["subject"]) for row in live(log)] == [
        ("awaiting-permission", True, "make")
    ]
    append(log, at(20, "PostToolUse", **call, duration_ms=6000), at(22, "Stop"), at(30, "PreCompact", trigger="manual"))
    assert live(log)[0]["state"] == "compacting"
    append(log, at(34, "SessionStart", source="compact"), at(35, "PostCompact"), at(40, "SessionEnd"))
    assert history(log) == [
        *((0, "idle"), (1, "thinking"), (3, "executing-command"), (4, "awaiting-permission")),
        *((14, "executing-command"), (20, "thinking"), (22, "idle"), (30, "compacting"), (34, "idle"), (40, "ended")),
    ]
    found = report(log)
    assert {row["state"]: row["total_ms"] / 1000 for row in found["states"]} == {
        "idle": 15,
        "thinking": 4,
        "executing-command": 7,
        "awaiting-permission": 10,
        "compacting": 4,
    }
    assert [(row["p50_ms"], row["wait_p50_ms"]) for row in found["tools"]] == [(6000, 10000)]
    assert (live(log), found["ended_silently"]) == ([], False)
    with open_views(log) as views:
        assert session_state(views, "s", position=4)["activity"]["state"] == "awaiting-permission"


def test_percentiles_are_by_nearest_rank_and_leave_out_calls_that_never_ran(log):
    for number in range(1, 21):
        call = using("Read", f"call-{number}")
        append(log, at(number, "PreToolUse", **call), at(number + 0.5, "PostToolUse", **call, duration_ms=number * 10))
    append(log, at(21, "PreToolUse", **using("Read", "no")), at(50, "PermissionDenied", **using("Read", "no")))
    (row,) = report(log)["tools"]
    assert (row["calls"], row["p50_ms"], row["p95_ms"], row["total_ms"], row["waits"]) == (21, 100, 190, 2100, 0)


def test_parallel_calls_show_the_newest_until_all_have_ended(log):
    slow, quick = using("Bash", "slow", command="make"), using("Read", "quick")
    append(log, prompt(), at(1, "PreToolUse", **slow), at(2, "PreToolUse", **quick), at(3, "PostToolUse", **quick))
    assert live(log)[0]["state"] == "executing-command"
    append(log, at(9, "PostToolUse", **slow))
    assert history(log)[1:] == [
        (1, "executing-command"),
        (2, "reading-file"),
        (3, "executing-command"),
        (9, "thinking"),
    ]


def test_a_wait_for_a_person_shows_over_any_parallel_call(log):
    append(log, prompt(), at(1, "PreToolUse", **using("AskUserQuestion", "ask", **QUESTION)))
    append(log, at(2, "PreToolUse", **using("Read")), at(7, "Notification", notification_type="permission_prompt"))
    assert [(row["state"], row["question"]) for row in live(log)] == [("awaiting-user-input", "Which database?")]


def test_each_subagent_has_its_own_state_and_its_wait_is_the_sessions(log):
    inner = {**using("Bash", "inner", command="make"), "agent_id": "a1"}
    append(log, prompt(), at(1, "SubagentStart", agent_id="a1", agent_type="Explore"), at(2, "Stop"))
    append(log, at(3, "PreToolUse", **inner))
    (row,) = live(log)
    assert (row["state"], [(one["type"], one["state"]) for one in row["subagents"]]) == (
        *("idle", [("Explore", "executing-command")]),
    )
    append(log, at(4, "PermissionRequest", **inner))
    assert live(log)[0]["state"] == "awaiting-permission"
    append(log, at(6, "PostToolUse", **inner), at(8, "SubagentStop", agent_id="a1", agent_type="Explore"))
    assert (live(log)[0]["state"], live(log)[0]["subagents"]) == ("idle", [])
    assert history(log) == [(0, "thinking"), (2, "idle")]
    assert history(log, "a1")[-2:] == [(6, "thinking"), (8, "ended")]


def test_an_interrupt_ends_the_subagent_that_the_agent_was_waiting_for(log):
    append(log, prompt(), at(1, "PreToolUse", **using("Agent")), at(2, "SubagentStart", agent_id="a1"))
    append(log, at(9, "Interrupt", reason="stop"))
    assert (history(log, "a1")[-1][1], history(log)[-1]) == ("ended", (9, "idle"))


@pytest.mark.parametrize(
    ("ending", "fields"),
    [("Stop", {}), ("StopFailure", {}), ("Interrupt", {}), ("Notification", {"notification_type": "idle_prompt"})],
)
def test_a_call_with_no_result_ends_with_its_turn(log, ending, fields):
    append(log, prompt(), at(1, "PreToolUse", **using("Bash")), at(5, ending, **fields))
    assert history(log)[-1] == (5, "idle")


def test_a_dialog_that_only_a_notification_announces_lasts_until_the_call_ends(log):
    append(log, prompt(), at(1, "PreToolUse", **using("Bash")))
    append(log, at(7, "Notification", notification_type="permission_prompt", message="May I use the network?"))
    assert (live(log)[0]["state"], live(log)[0]["subject"]) == ("awaiting-permission", "May I use the network?")
    append(log, at(9, "PostToolUse", **using("Bash")))
    assert history(log)[-2:] == [(7, "awaiting-permission"), (9, "thinking")]


def test_those_waiting_come_first_and_the_idle_last(log):
    ask = using("AskUserQuestion", **QUESTION)
    append(log, at(9, "Stop", session="idle"), prompt(8, session="busy"), at(9, "SessionEnd", session="over"))
    append(log, at(5, "PreToolUse", session="asked", **ask), at(2, "PreToolUse", session="asked first", **ask))
    assert [row["session_id"] for row in live(log)] == ["asked first", "asked", "busy", "idle"]
    assert [row["session_id"] for row in live(log, limit=1)] == ["asked first"]
    assert live(log, project="/elsewhere") == []


def test_a_silent_session_ends_at_its_last_event_but_a_question_stays_longer(log):
    append(log, prompt(), at(5, "PreToolUse", **using("Bash")))
    append(log, at(5, "PreToolUse", session="asked", **using("AskUserQuestion", **QUESTION)))
    counts = [len(live(log, NOON + later)) for later in (29 * MINUTE, 31 * MINUTE, 11 * HOUR, 13 * HOUR)]
    assert counts == [2, 1, 1, 0]
    found = report(log, NOON + HOUR)
    assert (found["state"], found["ended_silently"]) == ("ended", True)
    assert sum(row["total_ms"] for row in found["states"]) == 5000


def test_a_session_lives_and_dies_with_its_process(log):
    gone = subprocess.Popen([sys.executable, "-IS", "-c", "pass"])
    gone.wait()
    for session, pids in {"alive": [os.getpid()] * 2, "killed": [gone.pid] * 2, "wrapped": [2, gone.pid]}.items():
        for second, pid in enumerate(pids):
            append(log, prompt(second, session=session)._replace(context={"host_pid": pid}))
    assert [row["session_id"] for row in live(log)] == ["alive", "wrapped"]
    assert [row["session_id"] for row in live(log, NOON + 20 * HOUR)] == ["alive"]
    assert live(log, NOON + 25 * HOUR) == []


def test_the_time_between_a_crash_and_a_resume_is_not_work(log):
    append(log, prompt(), at(5, "PreToolUse", **using("Bash")), at(600, "SessionStart", source="resume"))
    assert history(log)[-2:] == [(5, "ended"), (600, "idle")]


def test_a_transcript_without_stop_markers_is_idle_between_turns(log):
    append(log, record("user", "Build it"), tool_use("make", at=NOON + SECOND), tool_result("ok", at=NOON + 3 * SECOND))
    append(log, answer("Built.", at=NOON + 4 * SECOND), record("user", "Thanks", at=NOON + 90 * SECOND))
    assert history(log) == [(0, "thinking"), (1, "executing-command"), (3, "thinking"), (4, "idle"), (90, "thinking")]


def test_the_real_clients_run_gives_its_states_and_ticks_that_only_grow(log):
    payloads = captured_hooks("interactive")
    session = payloads[0]["session_id"]
    append(log, *(at(second, "")._replace(payload=payload) for second, payload in enumerate(payloads)))
    found = report(log, session=session)
    approved = ["executing-command", "awaiting-permission", "executing-command", "thinking"]
    assert [one["state"] for one in found["transitions"]][:12] == [
        *("idle", "thinking", "awaiting-user-input", "thinking", *approved, *approved)
    ]
    stamps = list(phi_timestamps(found["transitions"], found["host"]))
    assert stamps[2] == "2026-05-28T20:26:42.000000000Z::claude-code::awaiting-user-input::TICK-0000000003"
    assert all(first[-10:] < second[-10:] for first, second in itertools.pairwise(stamps))


def test_a_subagent_known_only_from_its_transcript_ends(log):
    import_files(log, CAPTURES / "headless" / "projects")
    session = captured_hooks("headless")[0]["session_id"]
    states = [state for _, state in history(log, "ad474c25b29a5fe8b", session)]
    assert states == ["thinking", "executing-command", "thinking", "ended"]


def random_events(chance, session):
    names = (
        "PreToolUse PreToolUse PostToolUse PostToolUse PermissionRequest UserPromptSubmit Stop Interrupt Notification "
        "SubagentStart SubagentStop PreCompact PostCompact SessionStart SessionEnd"
    )
    extras = {"prompt": "Go", "source": "resume", "notification_type": "permission_prompt", "duration_ms": 500}
    second = 100
    for index in range(chance.randrange(3, 30)):
        second += chance.choice([-3, 0, 1, 2, 4000])
        tool, agent = chance.choice(["Bash", "Agent", "AskUserQuestion"]), chance.choice(["", "", "a1"])
        call = using(tool, f"{tool}{agent}{index // 8}")
        yield at(second, chance.choice(names.split()), session=session, agent_id=agent, **call, **extras)


def test_any_events_give_one_orderly_history_however_they_are_folded(log):
    chance = random.Random(8)
    sessions = {f"s{number}": list(random_events(chance, f"s{number}")) for number in range(60)}

    def stored():
        with open_views(log) as views:
            assert set_aside(views) == []
            rows = {row.session_id: row for row in views.connection.execute(ACTIVITY.select())}
            return {name: (row.state, row.agents, transitions(views, name)) for name, row in rows.items()}

    append(log, *(event for events in sessions.values() for event in events[: len(events) // 2]))
    update_views(log)
    append(log, *(event for events in sessions.values() for event in events[len(events) // 2 :]))
    with closing(LiveViews(log)) as views, views.snapshot():
        unfolded = {name: present(views.session(name).state(REDUCER)) for name in sessions}
    stepwise = stored()
    update_views(log, afresh=True)
    assert stored() == stepwise
    assert len(stepwise) > 50
    for name, (state, agents, changes) in stepwise.items():
        assert (unfolded[name]["state"], unfolded[name]["agents"]) == (state, agents)
        for agent in agents:
            own = [one for one in changes if one.agent_id == agent["id"]]
            assert own[-1].state == agent["state"]
            assert all(first.state != second.state for first, second in itertools.pairwise(own))
