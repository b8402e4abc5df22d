"""The five ratios to check before a change is finished: queries, import's time and disk, and the hooks."""

import sys
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median

from benchmarks import client, hooks, importing
from benchmarks.harness import BARE_PYTHON, interleave, report, scratch_machine, timed
from tests.support import BIN, Machine


def main(transcripts: list[Path]) -> None:
    with importing.with_transcripts(transcripts) as machine:
        importing.beside_agentsview(machine, rounds=1)
        _queries(machine)
    client.main()
    _warm_hook()


def _queries(machine: Machine) -> None:
    busiest = max(machine.json("sessions", "--limit", 0), key=lambda session: session["tool_calls"])["session_id"]
    asked = (["sessions"], ["why", busiest], ["search", "timeout"], ["usage"], ["--help"])
    commands = {words[0]: [BIN / "hookledger", *words] for words in asked}
    commands["libraries"] = [sys.executable, "-c", "import sqlalchemy, typer"]
    samples = interleave(11, {name: partial(timed, command, machine) for name, command in commands.items()})
    libraries = samples.pop("libraries")
    print(f'\nQueries / python -c "import sqlalchemy, typer", which takes {median(libraries):.0f} ms')
    for name, times in samples.items():
        report(name, median(map(truediv, times, libraries)), most=1.4)


def _warm_hook() -> None:
    with scratch_machine() as machine:
        machine.warm()
        contenders = {"python": partial(timed, BARE_PYTHON, machine), "warm": hooks.Sender(machine).until_pre_tool_use}
        samples = interleave(150, contenders)
    print(f"\nA warm PreToolUse, which takes {median(samples['warm']):.1f} ms")
    report("warm / python -IS -c pass", median(samples["warm"]) / median(samples["python"]), most=hooks.WARM_GOAL)
