"""PowerShell and cmd. The commands are only strings for the gate, and their labels are a model's."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.events.shell.limits import TooComplex
from hookledger.events.sources.codex.tools import common_call
from hookledger.hooks.gate.effects.programs import catalogue
from hookledger.hooks.gate.effects.programs.windows.system import PROGRAMS
from hookledger.hooks.gate.effects.tools import follow_call
from hookledger.hooks.gate.effects.trace import Trace
from hookledger.hooks.gate.model import CustomRule, Session
from hookledger.hooks.gate.policy.engine import decide
from tests.hooks.gate.calls import DEFAULT, call
from tests.support import DATA

WINDOWS = {"project": r"C:\Users\dev\app", "home": r"C:\Users\dev", "ledger": r"C:\Users\dev\AppData\Local\hookledger"}
CASES = [json.loads(line) for line in (DATA / "windows-calls.jsonl").read_text().splitlines()]
ERASES_THE_HOME = "rm -r -Force $env:USERPROFILE"


def on_windows(command, tool="PowerShell"):
    return call(tool, {"command": command}, **WINDOWS)


def test_accidents_are_stopped_and_their_look_alikes_pass():
    def is_right(case):
        decision = decide(on_windows(case["command"], "Bash" if case["shell"] == "bash" else "PowerShell"), DEFAULT)
        if case["expect"] == "pass":
            return decision.verdict == "abstain"
        return decision.verdict != "abstain" and decision.rule == case.get("rule", decision.rule)

    assert [case["command"] for case in CASES if not is_right(case)] == []


@pytest.mark.parametrize(
    ("host", "rule"), [("codex", "delete.home"), ("gemini", "delete.home"), ("cursor", "delete.home"), ("claude", "")]
)
def test_a_hosts_only_shell_tool_is_powershell_on_windows(host, rule):
    assert decide(on_windows(ERASES_THE_HOME, "Bash")._replace(host=host), DEFAULT).rule == rule


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": ["powershell.exe", "-NoProfile", "-Command", ERASES_THE_HOME]},
        {"command": ["cmd", "/c", "rd /s /q %USERPROFILE%"]},
        {"command": ["bash", "-lc", 'for d in "$HOME"; do rm -rf "$d"; done']},
        {"cmd": 'for d in "$HOME"; do rm -rf "$d"; done', "shell": r"C:\Program Files\Git\bin\bash.exe"},
    ],
)
def test_a_shell_that_codex_names_is_the_one_that_is_read(arguments):
    asked = call(*common_call("shell", arguments, WINDOWS["project"]), **WINDOWS)._replace(host="codex")
    assert decide(asked, DEFAULT).rule == "delete.home"


@pytest.mark.parametrize("command", [r"cmd /c rd /s /q C:\Users\dev", r"cmd //c 'rd /s /q C:\Users\dev'"])
def test_cmd_is_followed_from_git_bash(command):
    assert decide(on_windows(command, "Bash"), DEFAULT).rule == "delete.home"


@pytest.mark.parametrize("command", ["Remove-Item data -Recurse", "gci -r -Filter *.csv | ri", "cmd /c del /s *.csv"])
def test_work_that_git_lacks_is_asked_about(tmp_path, command):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "measured.csv").write_text("1,2\n")
    asked = call("PowerShell", {"command": command}, project=tmp_path)
    assert decide(asked, DEFAULT, session=Session()).rule == "files.irreplaceable"


@pytest.mark.parametrize("pattern", ["rm *", "Remove-Item *"])
def test_a_rule_of_the_users_matches_the_cmdlet_and_the_program_that_does_the_same(pattern):
    policy = DEFAULT._replace(rules=(CustomRule("mine", "deny", command=pattern),))
    assert decide(on_windows("Remove-Item a.txt"), policy).rule == "mine"


@pytest.mark.parametrize("padding", ["(" * 5000, "a;" * 100_000, 'a "' * 99, "{ $( " * 2000])
def test_a_script_that_cannot_be_read_is_asked_about_if_it_names_a_guarded_command(padding):
    assert decide(on_windows(f"{padding} Remove-Item $HOME"), DEFAULT).verdict != "abstain"


def test_every_program_with_a_follower_is_sent_to_it():
    assert sorted(catalogue.WINDOWS_PROGRAMS.split()) == sorted(PROGRAMS)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.data())
def test_no_cut_or_splice_of_a_command_makes_the_readers_fail(data):
    first, second = (data.draw(st.sampled_from(CASES))["command"] for _ in range(2))
    command = first[: data.draw(st.integers(1, len(first)))] + second[data.draw(st.integers(0, len(second))) :]
    trace = Trace(on_windows(command))
    try:
        follow_call(trace)
    except TooComplex:
        pytest.fail(f"a short command is past a limit: {command}")
    assert all(access.real.startswith("/") for access in trace.accesses)
