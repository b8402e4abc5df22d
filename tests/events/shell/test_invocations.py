"""The commands here are only ever text: none is run."""

import random

import pytest

from hookledger.events.shell.invocations import invocations
from hookledger.events.shell.wrappers import WRAPPERS, unwrap
from hookledger.hooks.gate.effects.tools import trace_call
from tests.hooks.gate.calls import bash, labelled_cases

WAYS_TO_RUN = [
    *("{}", "A=1 B='x y' {}", "bash -c '{}'", 'sh -ec "cd a && {}"', "bash <<'E'\n{}\nE", "eval {}", "exec {}"),
    *("env -u FOO {}", "env -C sub A=1 {}", "timeout -s KILL 60 {}", "nice -n 5 nohup {}", "sudo -u ci A=1 {}"),
    *("command {}", "time {}", "time ( {} )", "flock /tmp/lock {}", "xargs -n 1 -P 4 {} < /dev/null", "su ci -c '{}'"),
    *("uv run --with rich {}", "uv tool run {}", "poetry run python -m {}", "python3.12 -W error -m {}", "npx -y {}"),
    *("mise exec python@3.12 -- {}", "doppler run -- {}", "concurrently '{}' true", "tmux new -d '{}'"),
    *("if {}; then echo ok; fi", "if false; then :; else {}; fi", "while ! {}; do sleep 1; done", "! {}"),
    *("for n in 1; do {}; done", "case a in a) {};; esac", "f() {{ {}; }}; f", "{{ {}; }} > log", "true || {}"),
    *('out="$({})"', "echo `{}`", "diff a <({})", "echo ${{A:-$({})}}", "cat <<E\n$({})\nE", "2>&1 {} | tail"),
]


def programs(text):
    return [command.program for command in invocations(text)]


@pytest.mark.parametrize("way", WAYS_TO_RUN)
def test_a_program_is_found_once_however_it_is_run(way):
    found = [command.words for command in invocations(way.format("pytest -q")) if command.program == "pytest"]
    assert found == [("pytest", "-q")]


def test_the_gate_and_the_views_agree_on_which_programs_run():
    chance = random.Random(1)
    unquoted = [way for way in WAYS_TO_RUN if way.endswith(" {}") and not way.startswith(("!", "A=", "true", "eval"))]
    for way in WAYS_TO_RUN * 5:
        text = way.format(chance.choice(["{}", *unquoted]).format("pytest -q"))
        walked = [words for words in trace_call(bash(text)).commands if not unwrap(words[0], words[1:])]
        assert {words[0] for words in walked} == set(programs(text)), text


@pytest.mark.parametrize(
    "text",
    [
        *("echo pytest", "echo 'a; pytest'", "git commit -m 'a\npytest'", "cat <<'E'\n$(pytest)\nE", "# pytest"),
        *("command -v pytest", "for pytest in pytest; do :; done", "bash -n -c pytest", "python run.py -m pytest"),
    ],
)
def test_a_program_that_is_only_named_is_not_run(text):
    assert "pytest" not in programs(text)


def test_a_launcher_stays_in_the_commands_name_and_other_wrappers_do_not():
    (command,) = invocations('timeout 9 uv run .venv/bin/pytest -k "a b" ${DIR}s $() > "out.txt" 2>&1')
    assert command.words == ("pytest", "-k", "a b", "${DIR}s", "$(…)")
    assert command.launched_as[:3] == ("uv", "run", ".venv/bin/pytest")
    assert command.output_files == ["out.txt"]


@pytest.mark.parametrize(
    ("text", "deciding"),
    [
        *((text, "ab") for text in ("a && b", "a &&\nb\n", "(a) && bash -c 'b'", "a 'x|y;' && b <<E\n;\nE")),
        *((text, "a") for text in ("a && b | c", "a && ! b", "a $(b)", "a && sh -c 'b; c'", "a && if b; then c; fi")),
        *(
            (text, "")
            for text in ("a; b", "a\nb", "a || b", "a && b || c", "a &", "tmux new -d a", "watch a", "a && (b")
        ),
    ],
)
def test_an_exit_code_speaks_only_for_commands_whose_failure_would_reach_it(text, deciding):
    assert "".join(command.program for command in invocations(text) if command.decides_exit_code) == deciding


def test_commands_that_nobody_waits_for_are_in_the_background():
    commands = invocations("nohup a && b & c; screen -dm d")
    assert [command.program for command in commands if command.in_background] == ["a", "b", "d"]


def test_powershells_paths_and_here_strings_are_not_misread():
    commands = invocations(
        "cd C:\\app\\; $body = @'\nIt's\npytest\n'@\n.\\gradlew test; \"n=$($a.Count)\"", language="powershell"
    )
    assert [command.words[:2] for command in commands] == [
        ("cd", "C:\\app\\"),
        ("gradlew", "test"),
    ]


@pytest.mark.parametrize(
    "text", ['pwsh -NoProfile -c "if ($true) { npm.cmd test }"', "cmd //c 'if exist a npm test 2>nul'"]
)
def test_programs_are_found_inside_powershell_and_cmd(text):
    assert [command.words for command in invocations(text)] == [("npm", "test")]


PAST_A_LIMIT = {
    "long": "echo " + "a" * 1_000_000,
    "many words": "echo " + "a " * 60_000,
    "substitutions": "$(" * 5000,
    "groups": "{ " * 3000 + "a; " + "}; " * 3000,
    "groups in substitutions": "{ { { { { $(" * 30 + "a" + "); }; }; }; }; }" * 30,
    "redirects of many commands": "{ " + "a; " * 5000 + "} " + "> f " * 5000,
    "wrappers": "env " * 500 + "a",
    "evaluations": "eval " * 500 + "a",
    "text that is read again and again": "$((" * 25 + "a" * 900_000 + ") " * 25,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_text_past_a_limit_runs_one_unknown_program(name):
    assert programs(PAST_A_LIMIT[name]) == [""]


def test_no_text_causes_a_fault():
    chance = random.Random(2)
    texts = [case["tool_input"]["command"] for case in labelled_cases() if "command" in case["tool_input"]]
    pieces = [*"'\"`$(){}[]<>|&;\\\n\0#!= ", "\ud800", "<<E", "$(", "${", "((", " in ", " do ", " fi ", "for ", "() "]
    odd = ["''", "-", "--", "-c", "-m", "a=b", "run", "exec", "tool", "@", "new"]
    wrapped = [" ".join([name, *chance.choices(odd, k=count)]) for name in WRAPPERS for count in (0, 1, 2, 3)]
    for text in chance.choices(texts, k=2000):
        at = chance.randrange(len(text) + 1)
        wrapped.append(text[:at] + "".join(chance.choices(pieces, k=3)) + text[at:])
    for text in wrapped:
        assert all(command.words for command in invocations(text)), text


def test_a_cmdlet_goes_by_the_program_that_is_most_like_it():
    commands = invocations("gc a.log | Select-String FAIL", "powershell")
    assert [(command.program, command.launched_as[0]) for command in commands] == [
        ("cat", "gc"),
        ("grep", "Select-String"),
    ]
