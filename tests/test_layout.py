"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from hookledger.hooks.hosts import HOSTS
from tests.reference import DOCS

ROOT = DOCS.parent
PACKAGES = ("commands", "events", "hooks", "migrations", "projections")
TREES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_text())
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def strings_in(tree):
    """Those that the code uses: without docstrings, and without help for people."""
    prose = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    prose += [node.value for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg == "help"]
    texts = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [node.value for node in texts if node not in prose]


def files_with(pattern):
    return {name for name, tree in TREES.items() if any(re.search(pattern, text) for text in strings_in(tree))}


def test_no_folder_has_more_than_25_source_files():
    assert max(Counter(map(os.path.dirname, TREES)).values()) <= 25


def test_every_folder_of_tests_mirrors_one_of_source():
    folders = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").glob("*/**/test_*.py")}
    assert [
        folder for folder in folders if folder.parts[0] not in ("e2e", "windows") and not (ROOT / folder).is_dir()
    ] == []


def test_few_imports_hide_in_functions():
    functions = [node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    assert (
        len({node for one in functions for node in ast.walk(one) if isinstance(node, ast.Import | ast.ImportFrom)})
        <= 83
    )


def test_hosts_and_their_events_are_named_only_in_their_own_modules():
    names = "|".join(host.name for host in HOSTS)
    events = "|".join(
        re.escape(event) for host in HOSTS for event in host.events if event not in ("stop", "notification")
    )
    naming = files_with(rf"(?i:(?<![\w?])(?:{names})(?![a-z]))|^(?:{events})$")
    assert {
        name
        for name in naming
        if not name.startswith(("events/sources/", "hooks/hosts/", "commands/demo/", "commands/menu/"))
    } == {
        "projections/queries/spans.py",  # the makers of models
        "projections/usage/prices.py",  # the names of models
        "commands/policy/command.py",  # where suggested rules go
        "hooks/advisers/brain/cortex.py",  # a file whose place the Brain format fixes
        "hooks/gate/effects/programs/hazards/infrastructure.py",  # a tool of AWS that is also called copilot
        "hooks/gate/paths/names.py",  # credentials, among those of other programs
        "hooks/status/stored.py",  # a variable, read where the table would take too long to load
    }


def test_sql_is_written_only_beside_the_tables_that_it_reads():
    assert files_with(r"\b(?:SELECT .* FROM|INSERT (?:OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA )") == {
        *(f"events/store/{name}.py" for name in ("log", "log_file", "log_reader", "quick_reads", "maintenance")),
        *("events/store/blocks.py", "events/store/packing.py", "migrations/versions/r0002_blocks.py"),
        *("events/store/scrubbing.py", "events/store/origins.py", "events/store/records.py"),
        *("events/store/connections.py", "events/store/high_water.py", "events/store/speakers.py"),
        *("events/erasing/damage.py", "migrations/versions/r0003_imports_and_pushers.py"),
        *("migrations/upgrade.py", "migrations/versions/r0001_log.py", "migrations/versions/r0004_shared_names.py"),
        *(
            "projections/fast_reads.py",
            "projections/engine/views.py",
            *(f"projections/engine/{name}.py" for name in ("shards", "numbering", "step_pages")),
            "projections/views_file.py",
            "projections/search/index.py",
        ),
        *(f"events/team/{name}.py" for name in ("log", "schema", "sending", "witness")),
        "projections/ledger/team/setup.py",
        "projections/sql/running.py",  # its own tables, in memory
    }


def test_the_relay_passes_on_every_variable_that_a_host_is_read_by():
    passed = re.findall(r'"(\w+)=\$\1"', (ROOT / "hooks/relay.sh").read_text())
    assert {name for host in HOSTS for name in (host.start_variable, host.folder_variable) if name} <= set(passed)


@pytest.mark.real_processes
def test_the_recipes_for_a_host_and_a_view_work_as_written(machine, tmp_path):
    """Each block of docs/extending.md opens with the file that it is, or the line that it replaces."""
    copy = tmp_path / "source" / "hookledger"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, copy / package)
    manual = (DOCS / "extending.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+\.py)\n(.*?)```", manual, re.DOTALL):
        (copy / name).write_text(code)
    for name, old, new in re.findall(r"(?m)^\| `(\S+\.py)` \| `(.+?)` \| `(.+?)` \|$", manual):
        text = (copy / name).read_text()
        assert old in text
        (copy / name).write_text(text.replace(old, new, 1))
    machine.env["PYTHONPATH"] = str(copy.parent)
    machine.run("init", "--host", "toy")
    (entry,) = json.loads((machine.user / ".toy/hooks.json").read_text())["hooks"]["beforeRun"]
    payload = {"toy": 1, "hook_event_name": "beforeRun", "session_id": "t", "cwd": str(machine.project), "id": "1"}
    sent = json.dumps({**payload, "line": "sudo ls"})
    reply = subprocess.check_output(entry["command"], shell=True, input=sent, env=machine.env, text=True)
    assert json.loads(reply)["run"] is False
    assert [(row["host"], row["subject"], row["decided_by"]) for row in machine.json("audit")] == [
        ("toy", "sudo ls", "gate")
    ]
    assert machine.json("state", "t")["tools"] == {"Bash": 1}
