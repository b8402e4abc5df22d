import shlex

import pytest

from tests.agent import Agent, command, command_json
from tests.hosts import Cursor

pytestmark = pytest.mark.usefixtures("inside")


def test_the_resume_command_goes_to_the_sessions_folder_and_quotes_it(machine):
    folder = machine.user / "my app; $(x)"
    Agent(machine, "a b", folder).prompt("Round it")
    assert shlex.split(command("resume")) == ["cd", str(folder), "&&", "claude", "--resume", "a b"]


def test_a_session_that_cannot_be_resumed_points_to_a_handoff(machine):
    Cursor(machine).prompt()
    Agent(machine, "--dangerous").prompt("Round it")
    for name in ("session-1", "last"):
        done = machine.run("resume", name, code=None)
        assert (done.returncode, done.stdout) == (1, "") and "handoff" in done.stderr


def test_a_handoff_has_the_first_and_last_turns_and_is_erased_with_its_source(agent):
    agent.prompt("Mend the zebra crossing. Never touch the schema.")
    for number in range(8):
        agent.prompt(f"Now do part {number}")
        agent.edit(f"part{number}.py")
        agent.say(f"Part {number} is done.")
    text = command_json("handoff")["text"]
    assert all(words in text for words in ("zebra", "turns left out: 3", "Part 7 is done.", "part7.py", "User's rule"))
    successor = Agent(agent.machine, "successor")
    successor.prompt(text)
    assert successor.texts("decisions") == []
    agent.machine.run("forget", "--session", "session-1", "--yes")
    assert command_json("search", "zebra") == []


@pytest.mark.parametrize("words", ["why", "replay", "state", "diff", "resume", "handoff", "session snapshot", "export"])
def test_every_command_takes_the_session_as_an_option(agent, words):
    agent.prompt("The first one")
    Agent(agent.machine, "second").prompt("The second one")
    named = ("--session-id",) if words == "session snapshot" else ()
    as_argument = agent.machine.run(*words.split(), *named, "session-1", code=None)
    for option in (("--session", "session-1"), ("--session=session-1",)):
        done = agent.machine.run(*words.split(), *option, code=None)
        assert (done.returncode, done.stdout) == (as_argument.returncode, as_argument.stdout) and done.returncode != 2
