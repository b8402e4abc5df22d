import csv
import io
import json
import os
import shutil
import subprocess
import time
from datetime import UTC, datetime

import pytest
from freezegun import freeze_time
from markdown_it import MarkdownIt
from typer.main import get_command

from hookledger.commands import output
from hookledger.commands.app import COMMANDS, build_app
from hookledger.commands.times import parse_time
from hookledger.events.store.log_file import SCHEMA_REVISIONS
from hookledger.events.system.errors import UsageError
from hookledger.migrations import open_log
from tests.builders import append, bash, hook
from tests.support import BIN, CAPTURES, DATA

HOSTILE = "=cmd|'/c x' \x1b[2J\x1b]0;title\x07 [bold red]markup[/] ``` <script>\n```\n# heading \u202e"


def test_the_contracts_keys_and_the_same_output_after_deleting_the_views(machine):
    assert machine.json("import", CAPTURES / "headless/projects").keys() >= {"files", "events", "skipped"}
    contract = {
        "events": "position at host session_id type body",
        "sessions": "session_id host project started_at prompts tool_calls failures",
        "replay last": "position at kind r ic",
        "audit": "position at session_id tool_use_id tool subject outcome decided_by evidence rule reason",
        "search calc.py": "position session_id snippet",
    }
    before = {command: machine.json(*command.split()) for command in contract}
    for command, keys in contract.items():
        assert before[command] and all(row.keys() >= set(keys.split()) for row in before[command])
    os.remove(machine.home.views)
    assert {command: machine.json(*command.split()) for command in contract} == before
    assert machine.json("usage")["totals"].keys() >= {"input", "output", "cache_read", "cache_write"}
    assert machine.json("rebuild")["head"] == machine.json("verify")["head"]
    replay = machine.run("replay", "3dcb").stdout
    assert "∥ Read ok" in replay and "│ Bash ok" in replay and "+    return a + b" in replay
    assert (
        len(machine.json("audit", "--outcome", "denied", "--decided-by", "host", "--project", "app", "--limit", 2)) == 2
    )
    assert machine.json("audit", "--tool", "bash") == machine.json("audit", "--tool", "Bash") != []
    assert machine.json("audit", "--project", "/another/app") == []


def test_recorded_text_stays_text(machine):
    with open_log(machine.home) as log:
        append(
            log, hook("UserPromptSubmit", prompt=HOSTILE), hook("PostToolUseFailure", **bash(HOSTILE), error=HOSTILE)
        )
    for command in (
        "sessions",
        "replay last --full",
        "audit",
        "audit --explain call-1",
        "events",
        "search markup",
        "state",
    ):
        shown = machine.run(*command.split()).stdout
        assert "[bold red]" in shown and not set(shown) & set("\x1b\x07\u202e")
    for command in ("audit --csv", "export --format csv --view steps"):
        cells = [cell for row in csv.reader(io.StringIO(machine.run(*command.split()).stdout)) for cell in row]
        assert any(cell.startswith("'=cmd") for cell in cells) and not any(cell.startswith("=") for cell in cells)
    page = MarkdownIt().render(machine.run("export", "last", "--format", "markdown").stdout)
    assert "&lt;script&gt;" in page and "<script>" not in page and "<h1>heading" not in page


def test_risk_lists_calls_whatever_their_verdict(machine):
    with open_log(machine.home) as log:
        append(
            log,
            *(
                hook("PostToolUse", **bash(command, command))
                for command in ("ls", "git push", "rm -rf build", "npm install x")
            ),
        )
    assert [row["subject"] for row in machine.json("audit", "--risk")] == ["git push", "rm -rf build", "npm install x"]


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("replay nothing", 1, "No session matches"),
        ("sessions --since soon", 2, "not a time"),
        ("audit --since 1d --until 7d", 2, "starts (1d) after it ends (7d)"),
        ("verify --anchor 12", 2, "64 hex"),
        ("import /no/such/file", 1, "not a file"),
        ("forget", 2, "one of"),
        ("audit --outcome bogus", 2, ": --outcome: 'bogus' is not one of 'allowed', 'denied', 'unknown'. See `"),
        ("audit --limit x", 2, ": --limit should be a valid integer. See `hookledger audit --help`."),
        ("team status --bogus", 2, "No such option: --bogus. See `hookledger team status --help`."),
        ("sesions", 2, "Did you mean 'sessions'"),
        ("search", 2, "Missing argument"),
    ],
)
def test_a_mistake_gets_one_line(machine, command, code, words):
    done = machine.run(*command.split(), code=code)
    assert words in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


def test_follow_prints_steps_as_they_happen(machine):
    machine.hook("UserPromptSubmit", prompt="first")
    with subprocess.Popen(
        [BIN / "hookledger", "replay", "last", "--follow"], env=machine.env, stdout=subprocess.PIPE
    ) as following:
        try:
            assert b"first" in following.stdout.readline()
            machine.hook("UserPromptSubmit", prompt="second")
            assert b"second" in following.stdout.readline()
        finally:
            following.terminate()


@pytest.mark.parametrize(
    ("text", "end", "expected"),
    [
        ("2026-03-01", False, "2026-03-01T05:00"),
        ("2026-03-01", True, "2026-03-02T05:00"),
        ("2026-07-01 14:30", False, "2026-07-01T18:30"),
        ("2026-03-01T14:30:00Z", False, "2026-03-01T14:30"),
    ],
)
def test_times_are_local(monkeypatch, text, end, expected):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        parsed = parse_time(text, end=end)
    time.tzset()
    assert datetime.fromtimestamp(parsed / 1e6, UTC).isoformat().startswith(expected)


def test_relative_times():
    with freeze_time("2026-03-10 12:00"):
        assert parse_time("now") - parse_time("7d") == 7 * 86_400_000_000
        assert (parse_time("Yesterday"), parse_time("yesterday", end=True)) == (
            parse_time("2026-03-09"),
            parse_time("today"),
        )
        with pytest.raises(UsageError):
            parse_time("03/04/2026")


@pytest.mark.parametrize("revision", SCHEMA_REVISIONS)
def test_a_ledger_of_each_released_schema_opens_whole(new_machine, revision):
    machine = new_machine()
    shutil.copy(DATA / "ledgers" / f"{revision}.db", os.path.join(machine.home.make(), "log.db"))
    expected = json.loads((DATA / "ledgers" / f"{revision}.json").read_text())
    rebuilt = machine.json("rebuild")
    assert (rebuilt["events"], rebuilt["head"], rebuilt["set_aside"]) == (expected["events"], expected["head"], [])
    assert [[row["tool_use_id"], row["outcome"], row["decided_by"]] for row in machine.json("audit")] == expected[
        "audit"
    ]
    assert machine.json("usage")["totals"]["output"] == expected["output_tokens"]


def test_each_command_of_the_table_loads_alone_and_all_load_together():
    names = [name for listed in COMMANDS.values() for name in listed]
    assert sorted(get_command(build_app()).commands) == sorted(names)
    assert [list(get_command(build_app(name)).commands) for name in names] == [[name] for name in names]


def test_projects_of_one_name_are_told_apart_and_chosen_by_the_name_shown(machine):
    folders = {"work/api": "/home/dev/work/api", "play/api": "/home/dev/play/api", "shop": "/home/dev/shop"}
    folders["shop/.trials/2"] = "/home/dev/shop/.trials/2"
    for number, folder in enumerate(folders.values()):
        machine.hook("UserPromptSubmit", prompt="go", session_id=f"s{number}", cwd=folder)
    for command, column in (("sessions", 3), ("activity", 1)):
        assert {line.split()[column] for line in machine.run(command).stdout.splitlines()[1:]} == folders.keys()
    for name, folder in folders.items():
        assert [row["project"] for row in machine.json("sessions", "--project", name)] == [folder]
    assert machine.run("sessions", "--until", "2001-01-01").stdout == "No sessions match.\n"


def test_replay_shows_words_without_the_hosts_wrapping(machine):
    refusal = "File is in a directory that is denied by your permission settings."
    results = {"a": "File does not exist.", "b": refusal}
    calls = [
        {**bash(name, name), "tool_response": f"<tool_use_error>{words}</tool_use_error>"}
        for name, words in results.items()
    ]
    question = {"tool_name": "AskUserQuestion", "tool_input": {}, "tool_use_id": "q"}
    with open_log(machine.home) as log:
        append(
            log,
            hook("PostToolBatch", tool_calls=calls),
            hook("UserPromptSubmit", prompt="<local-command-stdout>Bye!</local-command-stdout>"),
            hook("UserPromptSubmit", prompt="<bash-stdout>built</bash-stdout><bash-stderr></bash-stderr>"),
            hook("UserPromptSubmit", prompt="<task-notification><summary>It ended</summary></task-notification>"),
            hook("PostToolUse", **question, tool_response={"answers": {"Which database?": "Postgres"}}),
        )
    for command in ("replay", "export last"):
        shown = machine.run(*command.split()).stdout
        assert "<" not in shown and all(words in shown for words in results.values())
    shown = machine.run("replay").stdout
    assert all(words in shown for words in ("host: Bye!", "host: built", "host: It ended", "database? → Postgres"))
    assert machine.json("audit")[1]["reason"] == refusal


def test_replay_says_what_was_injected_and_that_a_session_was_pruned(machine):
    machine.hook("SessionStart", source="startup")
    machine.hook("UserPromptSubmit", prompt="mend the parser")
    shown = machine.run("replay").stdout
    assert "Identity: Healthy" in shown and "pruned" not in shown
    assert "mend the parser" in machine.run("export", "--session", "last").stdout
    machine.run("prune", "--older-than", "now", "--yes")
    assert "was pruned" in machine.run("replay").stdout and "(not kept)" in machine.run("sessions").stdout


@pytest.mark.parametrize("width", [24, 40])
@pytest.mark.parametrize("wide", [[], [output.Column("Title", "title", wide=True)]])
def test_a_narrow_terminal_cuts_no_number(monkeypatch, capsys, width, wide):
    monkeypatch.setattr(output, "_PIPE_WIDTH", width)
    row = {
        "project_name": "a-project-with-a-rather-long-name",
        "input": 638_707_213,
        "output": 31_771_462,
        "title": "go",
    }
    numbers = [output.Column(name, name, number=True) for name in ("input", "output")]
    output.print_rows([row], [output.PROJECT_COLUMN, *numbers, *wide], as_json=False, empty="")
    shown = capsys.readouterr().out
    assert all(words in shown for words in ("a-proje", "638,707,213", "31,771,462"))
    assert max(map(len, shown.splitlines())) <= width
