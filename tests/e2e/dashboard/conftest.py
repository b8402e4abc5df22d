import pytest

from benchmarks.dashboard import dashboard


@pytest.fixture
def visit(machine, page):
    """Opens a path of the dashboard of `machine`."""
    with dashboard(machine.env) as link:
        yield lambda path: page.goto(link(path))
