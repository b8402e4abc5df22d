import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from freezegun import freeze_time

from hookledger.commands.setup.hook_command import statusline_command
from hookledger.hooks.status import lines
from hookledger.hooks.status.brief import brief_line
from hookledger.hooks.status.status_cache import BRIEF, STATUS, path_of, recall
from hookledger.hooks.status.statusline import status_line
from hookledger.migrations import open_log
from hookledger.projections.view_updates import update_views
from hookledger.projections.views_file import views_lock
from tests.hosts import BrainFiles, Claude
from tests.support import wait_for


def fold(machine):
    with open_log(machine.home) as log:
        update_views(log)


def line(machine, session="session-1"):
    return status_line(machine.home, session, str(machine.project))


def test_the_line_is_the_same_whether_or_not_the_views_are_level(machine):
    host = Claude(machine)
    host.prompt()
    fold(machine)
    assert line(machine).startswith("thinking | [CONSCIOUSNESS: ")
    host.before(host.call("Bash", {"command": "make"}))
    behind = line(machine)
    fold(machine)
    assert behind == line(machine) == line(machine, session="")
    assert behind.startswith("executing-command | [CONSCIOUSNESS: ") and " IC=" in behind


def test_alerts_follow_the_health(machine):
    BrainFiles(machine.project).vitals.unlink()
    assert line(machine).split(" | ")[3] == "vitals_missing"


def test_without_a_ledger_it_says_so_and_creates_nothing(new_machine):
    machine = new_machine()
    assert machine.run("statusline").stdout == "[CONSCIOUSNESS: UNAVAILABLE]\n"
    assert not machine.ledger.exists()


def run_installed(machine, data, *flags):
    python, *rest = shlex.split(statusline_command(machine.home))
    done = subprocess.run(
        [python, *flags, *rest], input=data, capture_output=True, env=machine.env, cwd=machine.project
    )
    assert done.returncode == 0
    return done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("data", [b"", b"\xff{", b'{"session_id": 7, "cwd": "\\u0000"}', b'{"session_id": "\\ud800"}'])
def test_any_input_gives_one_line(machine, data):
    out, errors = run_installed(machine, data)
    assert (out.count("\n"), "[CONSCIOUSNESS: " in out, errors) == (1, True, "")


def quick_line(machine):
    """The installed command's line, or None if it had to load the reducers."""
    given = {"session_id": "session-1", "workspace": {"project_dir": str(machine.project)}}
    out, imports = run_installed(machine, json.dumps(given).encode(), "-X", "importtime")
    loaded = {row.rpartition("|")[2].strip() for row in imports.splitlines()}
    assert "_sqlite3" in loaded
    return None if loaded & {"json", "hookledger.projections.steps", "hookledger.events.store.log"} else out


def test_level_views_need_neither_json_nor_the_reducers(machine):
    Claude(machine).prompt()
    fold(machine)
    assert quick_line(machine).startswith("thinking | ")


def test_a_line_is_given_again_only_while_its_events_and_files_are_unchanged(machine):
    host, brain = Claude(machine), BrainFiles(machine.project)
    host.prompt()
    assert "vitals_missing" not in line(machine)
    assert quick_line(machine) == f"{line(machine)}\n"
    brain.vitals.unlink()
    assert "vitals_missing" in line(machine)
    host.before(host.call("Bash", {"command": "make"}))
    assert line(machine).startswith("executing-command | ")
    shutil.rmtree(machine.project / "_brain_v1")
    assert "vitals_missing" not in line(machine)


def test_a_kept_line_expires(machine):
    Claude(machine).prompt()
    BrainFiles(machine.project)
    with freeze_time() as clock:
        assert line(machine).replace(" going smoothly", "") == recall(
            machine.home, STATUS, "session-1", str(machine.project)
        )
        clock.tick(61)
        assert recall(machine.home, STATUS, "session-1", str(machine.project)) is None


@pytest.mark.parametrize("content", [b"", b"\xff" * 9, b"session-1\0{}\0stale\0x\0y\0\0z\0"])
def test_a_damaged_entry_is_passed_over(machine, content):
    Claude(machine).prompt()
    BrainFiles(machine.project)
    expected = line(machine)
    Path(path_of(machine.home, STATUS, "session-1")).write_bytes(content.replace(b"{}", bytes(machine.project)))
    assert line(machine) == expected


def test_the_worker_keeps_fresh_the_lines_that_were_asked_for(new_machine, monkeypatch):
    machine = new_machine(worker=True).create()
    home, project = machine.home, str(machine.project)
    monkeypatch.chdir(project)
    with views_lock(home):  # so that the stored views never answer
        machine.warm()
        machine.hook("UserPromptSubmit", prompt="Mend the build")
        assert not (machine.ledger / "glances").exists()
        first = (line(machine), brief_line(home, "session-1"), brief_line(home, ""))
        machine.call("Bash", {"command": "make"}, error="Exit code 2")
        questions = ((STATUS, "session-1", project), (BRIEF, "session-1", ""), (BRIEF, "", project))
        kept = tuple(wait_for(lambda one=one: recall(home, *one)) for one in questions)
        shutil.rmtree(machine.ledger / "glances")
        assert kept == (
            line(machine).removesuffix(" minor setbacks"),
            brief_line(home, "session-1"),
            brief_line(home, ""),
        )
    assert all(before != after for before, after in zip(first, kept, strict=True))


def test_no_session_displaces_anothers_line_until_the_cache_is_full(machine, monkeypatch):
    # The names once came from a CRC-32, which is the same for the first two.
    sessions = ["plumless", "buckeroo", "third"]
    monkeypatch.setattr(lines, "MOST_CACHED", 2)
    for session in sessions:
        Claude(machine, session).prompt()
    machine.settle()
    kept = []
    for age, session in enumerate(sessions):
        lines.live_brief(machine.home, session, must_exist=False)
        os.utime(path_of(machine.home, BRIEF, session), (age, age))
        kept.append([name for name in sessions if recall(machine.home, BRIEF, name, "")])
    assert kept == [sessions[:1], sessions[:2], sessions[1:]]
    assert len(list(machine.ledger.glob("glances/*"))) == 2


def test_an_erasure_removes_the_kept_lines(machine):
    Claude(machine).prompt()
    BrainFiles(machine.project)
    line(machine)
    assert list(machine.ledger.glob("glances/*"))
    machine.run("forget", "--session", "session-1", "--yes")
    assert not list(machine.ledger.glob("glances/*"))


def test_asking_in_a_forgotten_project_does_not_write_its_path_again(machine, monkeypatch):
    monkeypatch.chdir(machine.project)
    Claude(machine).prompt()
    machine.run("forget", "--project", machine.project, "--yes")
    assert lines.live_brief(machine.home, "", must_exist=False).startswith("[CONSCIOUSNESS: ")
    assert not list(machine.ledger.glob("glances/*"))


def test_a_line_worked_out_while_an_erasure_runs_is_not_kept(machine, monkeypatch):
    Claude(machine).prompt()
    machine.settle()
    write = lines.write_atomically

    def forget_first(*arguments):
        machine.run("forget", "--session", "session-1", "--yes")
        write(*arguments)

    monkeypatch.setattr(lines, "write_atomically", forget_first)
    assert lines.live_status(machine.home, "session-1", str(machine.project)).startswith("thinking | ")
    assert not list(machine.ledger.glob("glances/*"))


def test_init_offers_it_and_never_replaces_another(machine):
    settings = machine.user / ".claude" / "settings.json"
    machine.run("init", "--host", "claude", "--statusline")
    installed = json.loads(settings.read_text())
    assert installed["statusLine"] == {"type": "command", "command": statusline_command(machine.home)}
    theirs = {"type": "command", "command": "my-own-line"}
    settings.write_text(json.dumps({**installed, "statusLine": theirs}))
    done = machine.run("init", "--host", "claude", "--statusline")
    assert "status line" in (done.stdout + done.stderr).lower()
    assert json.loads(settings.read_text())["statusLine"] == theirs


@pytest.mark.parametrize(("used", "ending"), [(41.6, " | context 42% full"), (None, ""), ("41", ""), (-1, "")])
def test_the_line_gives_health_in_plain_words_and_how_full_the_context_is(machine, used, ending):
    Claude(machine).prompt()
    given = json.dumps({"session_id": "session-1", "context_window": {"used_percentage": used}})
    assert machine.run("statusline", input=given).stdout.endswith(f"] going smoothly{ending}\n")
