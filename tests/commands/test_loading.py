"""A question loads only what answers it."""

import subprocess
import sys

import pytest

from tests.support import CAPTURES

_SCRIPT = """
import sys
from hookledger.commands.app import run
try:
    run()
finally:
    print("loaded:", *sys.modules, file=sys.stderr)
"""
FOLD = {"hookledger.projections.registry", "hookledger.projections.steps.timeline", "hookledger.hooks.handler"}


def ask(machine, *arguments):
    command = [sys.executable, "-c", _SCRIPT, *arguments]
    result = subprocess.run(command, env=machine.env, cwd=machine.project, capture_output=True, text=True, check=True)
    return result.stdout, set(result.stderr.rpartition("loaded:")[2].split())


def test_help_loads_no_database_and_cuts_no_line(machine):
    printed, loaded = ask(machine, "--help")
    assert "sqlalchemy" not in loaded
    assert not any(line.endswith("...") for line in printed.splitlines()[1:])


def test_a_misspelt_command_still_gets_a_suggestion(machine):
    assert "sessions" in machine.run("sesions", code=2).stderr


@pytest.mark.parametrize("question", ["sessions", "why", "search hello", "usage"])
def test_a_question_about_level_views_loads_neither_the_fold_nor_the_price_list_again(machine, question):
    machine.run("import", CAPTURES / "headless" / "projects")
    first, _ = ask(machine, *question.split())
    again, loaded = ask(machine, *question.split())
    assert again == first
    assert not loaded & {*FOLD, "genai_prices", "alembic", "multiprocessing"}


def test_a_broken_cache_of_prices_changes_no_cost(machine):
    machine.run("import", CAPTURES / "headless" / "projects")
    first, _ = ask(machine, "usage")
    (cache,) = (machine.ledger / "cache").glob("prices-*")
    cache.write_bytes(cache.read_bytes()[:-9])
    assert ask(machine, "usage")[0] == first
    assert "genai_prices" not in ask(machine, "usage")[1]
