import random
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from hookledger.events.shell.limits import TooComplex
from hookledger.events.shell.scanner import read_script
from hookledger.hooks.gate.effects.programs.catalogue import PROGRAMS
from hookledger.hooks.gate.effects.risks import risks
from hookledger.hooks.gate.effects.tools import follow_call
from hookledger.hooks.gate.effects.trace import Trace
from hookledger.hooks.gate.limits import Budget
from hookledger.hooks.gate.model import Policy, Reflexes
from hookledger.hooks.gate.policy.engine import decide
from tests.hooks.gate.calls import DEFAULT, PROJECT, bash, call, labelled_cases

DENIED = [
    ["rm", "-rf", "/home/dev"],
    ["rm", "-r", "/home/dev/app/.git"],
    ["sudo", "id"],
    ["chmod", "777", "run.sh"],
    ["dd", "if=a.img", "of=/dev/sda"],
    ["cp", "hosts", "/etc/hosts"],
    ["cat", "/home/dev/.ssh/id_rsa"],
]
PREFIXES = ["env A=1", "nohup", "timeout 5", "nice -n 3", "command", "time", "A=1", "2>/dev/null"]
FRAMES = [
    *("true && {}", "false || {}", "{}; true", "true | sort | uniq\n{} && true", "( {} )", "{{ {}; }} 2>&1"),
    *("if true; then {}; fi", "for i in 1; do {}; done", "case a in a) {} ;; esac", "v=$( {} )", ': "$( {} )"'),
    *("f{n}() {{ {}; }}; f{n}", "bash -c {q}", "eval {q}", "bash <<< {q}", "# it's a note\n{}"),
    *("( bash <<'E{n}' 2>&1 | cat\n{}\nE{n}\n)", "( cat <<'E{n}'\n'$(\nE{n}\n{} )"),
]


def respelled(word, chance):
    cut = chance.randrange(1, len(word))
    head, tail = word[:cut], word[cut:]
    return chance.choice(
        [
            word,
            f"'{word}'",
            f'"{word}"',
            f"{head}''{tail}",
            f"\\{word}",
            f"{head}\\\n{tail}",
            f"$'{word}'",
            f"${{U:-{word}}}",
        ]
    )


def rewrapped(words, chance):
    text = " ".join([*chance.sample(PREFIXES, chance.randrange(2)), *(respelled(word, chance) for word in words)])
    for depth in range(chance.randrange(5)):
        text = chance.choice(FRAMES).format(text, q=shlex.quote(text), n=depth)
    return text


def traced(made):
    """Without the safety net of `decide`, so that a fault shows."""
    trace = Trace(made)
    follow_call(trace)
    return trace


@pytest.mark.parametrize("words", DENIED, ids=" ".join)
def test_a_denied_command_stays_denied_however_it_is_wrapped_and_spelled(words):
    chance = random.Random(" ".join(words))
    expected = decide(bash(shlex.join(words)), DEFAULT).rule
    for _ in range(150):
        command = rewrapped(words, chance)
        decision = decide(bash(command), DEFAULT)
        assert (decision.verdict, decision.rule, decision.understood) == ("deny", expected, True), command


def test_a_denied_command_that_is_only_quoted_is_left_alone():
    chance = random.Random(1)
    for _ in range(300):
        command = (
            rewrapped(["echo", "done"], chance)
            + " ; git commit -m "
            + shlex.quote(rewrapped(chance.choice(DENIED), chance))
        )
        assert decide(bash(command), DEFAULT).verdict == "abstain", command


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_gate_sees_the_words_that_bash_would_run(tmp_path):
    """The one place where commands really run: all they do is touch files in a scratch folder."""
    chance = random.Random(2)
    commands = [rewrapped(["touch", f"made-{number}"], chance) for number in range(60)]
    script = "\n".join(commands)
    subprocess.run(["bash", "-c", script], cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}, capture_output=True)
    written = {access.path for access in traced(bash(script)).accesses if access.operation == "write"}
    assert written == {f"{PROJECT}/{path.name}" for path in tmp_path.iterdir()}
    assert len(written) > 50


def test_no_labelled_call_gets_its_verdict_from_a_fault():
    for case in labelled_cases():
        with suppress(TooComplex):
            traced(call(case["tool_name"], case["tool_input"]))


def test_no_mangled_command_causes_a_fault():
    chance = random.Random(3)
    commands = [case["tool_input"]["command"] for case in labelled_cases() if "command" in case["tool_input"]]
    pieces = [
        *"'\"`$(){}[]<>|&;\\\n\0#*~=- ",
        "\ud800",
        "\ue001",
        "<<E",
        "$(",
        "${",
        "((",
        " in ",
        " do ",
        " esac ",
        "--",
    ]
    for _ in range(3000):
        text = chance.choice(commands)
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice([*pieces, chance.choice(commands)]) + text[at + chance.randrange(4) :]
        try:
            trace = traced(bash(text))
        except TooComplex:
            continue
        assert decide(bash(text), Policy(profile="strict")).understood == trace.understood, text


def test_no_program_faults_on_odd_arguments():
    chance = random.Random(4)
    words = ["''", "-", "--", "-c", "-m", "-exec", "-prune", "{}", "$U", "a=b", "/", "..", "*", "run", "cp", "-x", "%"]
    for name in PROGRAMS:
        for count in (0, 1, 1, 2, 2, 3, 4):
            text = " ".join([f"'{name}'", *chance.choices(words, k=count)])
            assert traced(bash(text)).commands[0][0] == name, text


@pytest.mark.parametrize("value", [None, 1, 1.5, True, "", "\0", "\ud800", [], [None, ["a"]], {"a": {}}, "a" * 10_000])
def test_input_of_any_type_is_left_alone(value):
    keys = ("command", "file_path", "path", "paths", "pattern", "glob", "soft_delete")
    reflexes = Reflexes(PROJECT, (".env",), ("db/**",), ("drop",))
    for tool in ("Bash", "PowerShell", "Read", "Write", "Grep", "Glob", "mcp__fs__write_file", "mcp__", ""):
        for made in (call(tool, dict.fromkeys(keys, value)), call(tool, value)):
            assert decide(made, DEFAULT, reflexes).verdict == "abstain"
            assert risks(made) == []


OVERSIZED = {
    "long": "echo " + "a" * 1_000_001,
    "many words": "echo " + "a " * 60_000,
    "many paths": "cat " + " ".join(f"f{number}" for number in range(3000)),
    "substitutions": "echo " + "$(" * 5000,
    "arithmetic": "echo " + "$((" * 25 + "a) " * 25,
    "groups": "{ " * 3000 + "a; " + "}; " * 3000,
    "wrappers": "env " * 500 + "a",
    "braces": "echo " + "{a,b}" * 40,
    "doubling variable": "a=xx; " + "a=$a$a; " * 60,
    "nested loops": "for a in 1 2 3 4 5 6 7 8 9; do " * 9 + "b; " + "done; " * 9,
    "branches that change folder": "if a; then cd b; else cd c; fi; " * 8,
    "a script that runs itself": "echo 'sh a; sh a' > a; sh a",
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_past_a_limit_the_gate_gives_up_and_asks_only_about_guarded_commands(name):
    harmless, guarded = (decide(bash(f"{OVERSIZED[name]}\n{last}"), DEFAULT) for last in ("ls", "rm -rf ~"))
    assert (harmless.verdict, harmless.understood) == ("abstain", False)
    assert guarded.verdict in ("ask", "deny")


def test_running_out_of_time_asks_about_a_guarded_command(monkeypatch):
    monkeypatch.setattr("hookledger.hooks.gate.limits.MAX_SECONDS", -1)
    harmless, guarded = (decide(bash(f"{name} a b c d e f g h"), DEFAULT) for name in ("ls", "rm"))
    assert (harmless.rule, harmless.understood, guarded.rule) == ("", False, "command.unreadable")


@pytest.mark.parametrize("text", ["cat <<E\n" + "\n" * 100 + "E", "[[ " + "<" * 100 + " ]]", "`" + "a" * 100 + "`"])
def test_the_time_limit_holds_inside_one_long_word_or_heredoc(monkeypatch, text):
    monkeypatch.setattr("hookledger.hooks.gate.limits.MAX_SECONDS", -1)
    with pytest.raises(TooComplex):
        read_script(text, Budget())


def test_long_lists_pipelines_and_heredocs_are_understood():
    for command in (" || ".join(["a"] * 1000), " | ".join(["a"] * 1000), "cat <<E\n" + "f('sudo')\n" * 5000 + "E"):
        assert decide(bash(command), DEFAULT) == ("abstain", "", "", "", True, True)


def test_the_gate_loads_only_what_a_call_needs():
    script = """
import sys
from hookledger.hooks.gate.policy.engine import Call, Policy, decide
watched = {"dataclasses", "inspect", "pathlib", "pydantic", "shutil", "subprocess", "tempfile", "tree_sitter"}
watched = (watched | {"hookledger.hooks.gate.effects.walk"}) - set(sys.argv[1:])
for tool, tool_input in [("Read", {"file_path": "a"}), ("Bash", {"command": "a | b"}), ("Bash", {"command": "(a)"})]:
    decide(Call(tool, tool_input, "/p", "/p", "/h", "/l"), Policy())
    print(*sorted(watched & set(sys.modules)))
"""
    script = "import sys; sys.argv += sys.modules" + script
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    reading, flat, nested = (line.split() for line in printed.splitlines())
    assert (reading, flat) == ([], ["hookledger.hooks.gate.effects.walk"])
    assert "tree_sitter" in nested and "pydantic" not in nested
