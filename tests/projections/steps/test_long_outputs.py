import pytest
import sqlalchemy as sa

from hookledger.projections.engine.stored_steps import STEPS
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.whole_text import in_whole
from hookledger.projections.steps.check_runs import runs_in
from tests.agent import folded
from tests.builders import append, tool_result, tool_use

FAILED = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n"


def only_step(views):
    (step,) = [step for step in views.connection.scalars(sa.select(STEPS.c.step)) if step.tool]
    return step


@pytest.mark.parametrize("filler", ["tests/test_cart.py::test_item PASSED\n", "ValueError: logged and then handled\n"])
def test_a_failure_in_the_middle_of_a_long_output_fails_the_check(agent, filler):
    output = filler * 350 + FAILED + filler * 350
    agent.run("pytest -v | cat", output)
    with folded(agent.machine) as views:
        step = only_step(views)
        assert step.failed_in_output and [run.result for run in runs_in(step)] == ["failed"]
        assert next(in_whole(views.log, [step])).output == output


def test_an_output_that_an_earlier_release_cut_still_says_so(log):
    output = f"{'a ' * 4096}\n[... cut from 26000 characters ...]\n{'b ' * 4096}"
    append(log, tool_use("make"), tool_result(output))
    with open_views(log) as views:
        step = only_step(views)
    assert "left out" in step.output and next(in_whole(log, [step])).output == output


def test_a_check_is_seen_after_a_long_script_in_the_same_command(agent):
    agent.run(f"python -c '{'x = 1; ' * 1000}' && pytest | cat", FAILED)
    with folded(agent.machine) as views:
        assert only_step(views).failed_in_output
