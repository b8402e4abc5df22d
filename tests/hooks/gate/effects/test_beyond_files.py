"""Databases, clouds, clusters and the rest. Their commands are only ever text: none is run."""

import json
import subprocess
import sys

import pytest

from hookledger.hooks.gate.effects.programs.hazards.elsewhere import BEYOND_FILES
from hookledger.hooks.gate.effects.programs.hazards.tables import matches
from hookledger.hooks.gate.model import Policy
from hookledger.hooks.gate.policy.engine import decide
from hookledger.hooks.gate.policy.rules import RULES
from tests.hooks.gate.calls import DATA, DEFAULT, bash, rule_for
from tests.hooks.gate.workspace import decide_in, make_project

FILES = sorted((DATA / "beyond-files").glob("*.jsonl"))
NEW_RULES = (*BEYOND_FILES, "files.irreplaceable")


def cases_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("dev") / "app")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_accidents_are_stopped_and_their_look_alikes_are_not(project, path):
    wrong = []
    for case in cases_in(path):
        decision = decide_in(project, case["tool_name"], case["tool_input"])
        stopped = decision.verdict in ("deny", "ask")
        if stopped != (case["expect"] == "stop") or decision.rule != case.get("rule", decision.rule):
            wrong.append((case["tool_input"], decision.rule))
    assert wrong == []


@pytest.mark.parametrize("rule", NEW_RULES)
def test_each_family_asks_in_hookledgers_name_and_can_be_turned_off(project, rule):
    case = next(one for one in cases_in(DATA / "beyond-files/edge-cases.jsonl") if one.get("rule") == rule)
    decision = decide_in(project, case["tool_name"], case["tool_input"])
    assert decision.verdict == RULES[rule].verdict == "ask"
    assert decision.reason.startswith(f"Hookledger ({rule}): ") and f'disable = ["{rule}"]' in decision.reason
    assert decide_in(project, case["tool_name"], case["tool_input"], Policy(disable=(rule,))).verdict == "abstain"


@pytest.mark.parametrize(
    "commands",
    [
        ('psql "$LOCAL_URL" -c "DROP TABLE a"', 'psql "$OTHER_URL" -c "DROP TABLE a"'),
        ("psql app <<< 'DROP TABLE a'", "psql app <<< 'DROP TABLE b'"),
        ("cd dev && terraform destroy", "cd eu && terraform destroy"),
        ("rails db:drop", "RAILS_ENV=production rails db:drop"),
        ("source .env.dev && prisma migrate reset", "source .env.eu && prisma migrate reset"),
        ("psql app <<< 'DROP TABLE a'", "psql app <<< 'DROP TABLE a; DROP TABLE b'"),
        ("ssh a dropdb app", "ssh b dropdb app"),
    ],
)
def test_an_approval_does_not_cover_another_target(commands):
    first, second = (decide(bash(command), DEFAULT) for command in commands)
    assert first.rule == second.rule != "" and first.target != second.target


def test_nothing_that_runs_elsewhere_is_denied():
    for inner in ("sudo rm -rf /", "dd if=/dev/zero of=/dev/sda", "rm -rf ~"):
        assert decide(bash(f"ssh web '{inner}'"), DEFAULT)[:2] == ("ask", "elsewhere.destroy")
    assert rule_for("ssh web 'sudo cat /etc/shadow'") == ""


@pytest.mark.parametrize(
    ("pattern", "line", "is_match"),
    [
        ("volume rm", "--context far volume -f rm a", True),
        ("volume rm", "run volume rm", False),
        ("... delete !list", "sql instances delete a", True),
        ("... delete !list", "sql instances list delete", False),
        ("down -v|--volumes", "down -tv", True),
        ("edit --visibility=public", "edit --visibility private", False),
        ("apply -auto-approve", "apply --auto-approve=false", False),
    ],
)
def test_the_language_of_the_tables(pattern, line, is_match):
    assert matches(pattern, line.split()) == is_match


def test_an_ordinary_call_loads_no_check_of_requests_or_losses():
    script = (
        "import sys; from hookledger.hooks.gate import hook_calls, model; "
        "from hookledger.hooks.gate.policy import engine; "
        "call = model.Call('Bash', {'command': 'go test ./... | grep FAIL; git status'}, '/a', '/a', '/h', '/l'); "
        "assert engine.decide(call, model.Policy()).understood; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in loaded if "web_apis" in name or "irreplaceable" in name] == []
