import pytest

from tests.agent import Agent, command_json


@pytest.fixture
def key(machine, inside):
    """Of a ledger in which two sessions took turns."""
    ours, other = Agent(machine, "ours"), Agent(machine, "other")
    ours.prompt("Ship the cart")
    for line in ("git push", "sudo ls", "make"):
        ours.run(line)
        other.run("echo salaries")
    return command_json("checkpoint")["key"]
