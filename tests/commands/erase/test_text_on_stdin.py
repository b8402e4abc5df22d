import pytest

from tests.agent import Agent


@pytest.mark.parametrize("encoding", ["ascii:surrogateescape", "cp1252"])
@pytest.mark.real_processes
def test_a_file_of_the_text_is_read_the_same_in_any_locale(machine, encoding):
    Agent(machine).prompt("The door code is blå-hest-4711")
    expected = machine.json("forget", "--text", "blå-hest-4711", "--dry-run")["events"]
    found = machine.json(
        "forget", "--text", "-", "--dry-run", input="\ufeffblå-hest-4711\r\n", env={"PYTHONIOENCODING": encoding}
    )
    assert found["events"] == expected > 0
