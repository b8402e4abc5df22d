import json
import time

import pytest

from tests.agent import command, command_json
from tests.builders import write_transcript

pytestmark = pytest.mark.usefixtures("inside")
LATER = int(time.time()) + 3600


def codex_file(machine, name, minute, limits):
    stamp = {"timestamp": f"2026-03-01T10:{minute:02}:00.000Z"}
    used = {"input_tokens": 10, "output_tokens": minute}
    count = {
        "type": "token_count",
        "info": {"total_token_usage": used, "last_token_usage": used},
        "rate_limits": limits,
    }
    records = [
        stamp | {"type": "session_meta", "payload": {"id": name, "cwd": "/home/dev/app", "cli_version": "0.100.0"}},
        stamp | {"type": "event_msg", "payload": count},
    ]
    machine.run("import", write_transcript(machine.root / f"rollout-{name}.jsonl", records))


def test_the_latest_report_counts_whichever_was_imported_first(machine):
    week = {"used_percent": 38.0, "window_minutes": 10_080, "resets_in_seconds": 60}
    for name, minute, used in (("new", 30, 12.5), ("old", 10, 4.0)):
        hours = {"used_percent": used, "window_minutes": 300, "resets_at": LATER}
        codex_file(machine, name, minute, {"primary": hours, "secondary": week, "plan_type": "plus"})
    rows = command_json("limits")
    assert [(row["window_minutes"], row["used_percent"], row["has_reset"]) for row in rows] == [
        (300, 12.5, False),
        (10_080, 38, True),
    ]
    assert rows[1]["resets_at"].startswith("2026-03-01T10:31") and "was 38%" in command("limits")
    assert command_json("limits", "--host", "claude") == []


def test_nothing_is_shown_where_the_host_said_nothing(machine):
    codex_file(machine, "a", 1, {"primary": {"used_percent": None}, "secondary": "none"})
    assert command("limits").startswith("No limits are")


def test_the_status_line_shows_the_limits_and_records_each_rise_once(agent):
    agent.prompt("Round it")
    for used in (23.4, 23.1, 40, 23):
        limits = {"five_hour": {"used_percentage": used, "resets_at": LATER}, "seven_day": {"used_percentage": 3}}
        line = agent.machine.run("statusline", input=json.dumps({"session_id": "session-1", "rate_limits": limits}))
        assert line.stdout.endswith(
            f" | 5h {used:.0f}% used until {time.strftime('%H:%M', time.localtime(LATER))}, 7d 3% used\n"
        )
    assert [event["body"]["used_percent"] for event in command_json("events", "--type", "LimitsSeen")] == [23, 3, 40]
    assert [(row["host"], row["used_percent"]) for row in command_json("limits")] == [("claude", 40), ("claude", 3)]
