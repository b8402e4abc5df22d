"""A session that was recorded on Windows, read on another system."""

import pytest

from tests.repository import Repository

PROJECT = r"C:\Users\dev\git\StarCar"
LINE = "total = sum(price * count for price, count in basket.items())\n"


@pytest.fixture
def recorded(machine):
    machine.hook("UserPromptSubmit", prompt="Add up the basket, and run the tests", cwd=PROJECT)
    machine.call("Write", {"file_path": rf"{PROJECT}\src\cart.py", "content": LINE}, cwd=PROJECT)
    failure = "Exit code 1\nFAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed in 0.21s"
    command = r"$env:CI = 1; & .\.venv\Scripts\python.exe -m pytest -q 2>&1 | Select-Object -Last 9"
    machine.call("PowerShell", {"command": command}, error=failure, cwd=PROJECT)
    return machine


def test_its_project_and_files_are_found_by_name(recorded):
    assert [row["project"] for row in recorded.json("sessions", "--project", "starcar")] == [PROJECT]
    assert " StarCar " in recorded.run("sessions").stdout
    for spelling in ("src/cart.py", r"src\Cart.py", rf"{PROJECT}\src\cart.py"):
        assert [step["tool"] for step in recorded.json("replay", "session-1", "--file", spelling)] == ["Write"]


def test_memory_lists_its_changed_files_and_its_failing_test(recorded):
    told = recorded.hook("SessionStart", source="compact", cwd=PROJECT)["hookSpecificOutput"]["additionalContext"]
    assert "Changed: src/cart.py" in told
    assert "test_total" in str(recorded.json("state", "session-1")["identity"]["failing"])


def test_blame_places_its_lines_in_a_clone_here(recorded, tmp_path):
    clone = Repository(recorded, tmp_path / "clone")
    clone.write("src/cart.py", LINE)
    (line,) = recorded.json("blame", "src/cart.py", "--all-projects", cwd=tmp_path / "clone")
    assert line["session_id"] == "session-1"
