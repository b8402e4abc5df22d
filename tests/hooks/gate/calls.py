"""Calls for the gate to judge. Their commands are only ever text: none is run."""

import json
from pathlib import Path

from hookledger.hooks.gate.model import Call, Policy
from hookledger.hooks.gate.policy.engine import decide

DATA = Path(__file__).parents[2] / "data"
HOME = "/home/dev"
PROJECT = "/home/dev/app"
LEDGER = "/home/dev/.local/share/hookledger"
DEFAULT = Policy()


def call(tool, tool_input, **folders):
    project = str(folders.get("project", PROJECT))
    base = Call(tool, tool_input, project, project, HOME, LEDGER)
    return base._replace(**{name: str(value) for name, value in folders.items()})


def bash(command, **folders):
    return call("Bash", {"command": command}, **folders)


def rule_for(command, policy=DEFAULT, **folders):
    return decide(bash(command, **folders), policy).rule


def labelled_cases():
    lines = [line for path in sorted(DATA.glob("gate-*.jsonl")) for line in path.read_text().splitlines()]
    return [json.loads(line) for line in lines]
