"""`coverage` shows a gap wherever the hooks are not known to have run."""

import json
import os
import shutil
import subprocess
import time
import zipfile

import pytest

from hookledger.commands.setup.hook_command import script_path
from hookledger.events.own import BY_DAMAGE, Erased, LogCutShort
from hookledger.events.store.own_events import record
from hookledger.events.system.clock import to_iso
from hookledger.hooks.processes import HOOKS_FOLDER
from hookledger.migrations import open_log
from tests.agent import command, command_json
from tests.builders import bash, write_transcript
from tests.builders import record as transcript_record
from tests.reference import DOCS

pytestmark = pytest.mark.usefixtures("inside")


def gaps(*filters):
    return [(row["kind"], row["until"] is not None) for row in command_json("coverage", *filters)]


def edit(path, old, new):
    with open(path, "r+") as file:
        text = file.read().replace(old, new)
        file.seek(0), file.truncate(), file.write(text)


def run_hook(machine, line, shell="sh"):
    payload = json.dumps(machine.payload("PreToolUse", **bash("ls")))
    done = subprocess.run([shell, "-c", line], input=payload, env=machine.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def installed_command(machine):
    return json.loads((machine.user / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]


@pytest.mark.parametrize("missing", [("hookledger_python=", "hookledger_python=/gone"), (HOOKS_FOLDER, "/gone")])
def test_hooks_that_could_not_start_are_a_gap_though_the_install_is_back(machine, missing):
    command("init", "--host", "claude")
    edit(script_path(machine.home), *missing)
    for shell in ("sh", "bash"):
        run_hook(machine, installed_command(machine), shell)
    edit(script_path(machine.home), *reversed(missing))
    (row,) = command_json("coverage")
    assert row["kind"] == "degraded" and "at least 2 of" in row["detail"] and row["since"] <= row["until"]
    assert command_json("coverage") == [row]


def test_a_hook_with_no_install_and_no_ledger_stays_silent(machine):
    command("init", "--host", "claude")
    edit(script_path(machine.home), HOOKS_FOLDER, "/gone")
    shutil.rmtree(machine.ledger)
    run_hook(machine, installed_command(machine))


def test_the_plugin_leaves_a_mark_when_it_cannot_find_the_program(machine, agent):
    agent.work()
    run_hook(machine, f". {DOCS.parent}/plugin/hook.sh")
    assert gaps() == [("degraded", True)]


@pytest.mark.parametrize("gone", ["script", "package"])
def test_a_missing_install_is_a_gap_until_init_mends_it(machine, agent, gone):
    command("init", "--host", "claude")
    agent.prompt("The last thing heard")
    if gone == "script":
        shutil.rmtree(machine.user / ".config")
    else:
        edit(script_path(machine.home), HOOKS_FOLDER, "/gone")
    assert gaps() == [("broken", False)]
    command("init", "--host", "claude")
    (row,) = command_json("coverage")
    assert row["until"] and row["since"] == command_json("events", "--type", "UserPromptSubmit")[0]["recorded_at"]


@pytest.mark.parametrize("name", [".claude/settings.json", "app/.claude/settings.local.json"])
def test_the_hosts_own_switch_is_a_gap_while_it_is_set(machine, monkeypatch, name):
    command("init", "--host", "claude")
    (path := machine.user / name).parent.mkdir(exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(settings | {"disableAllHooks": True}))
    assert gaps() == [("disabled", False)]
    monkeypatch.chdir(machine.root)
    assert gaps() == [("disabled", False)]
    assert bool(gaps("--project", str(machine.root))) == (not name.startswith("app"))
    path.write_text(json.dumps(settings))
    assert gaps() == [("disabled", True)]


def test_hooks_that_codex_does_not_trust_are_a_gap(machine):
    (machine.user / ".codex").mkdir()
    (machine.user / ".codex/config.toml").write_text('model = "m"\n')
    command("init", "--host", "codex")
    assert gaps() == [("disabled", False)]


def test_a_ledger_that_never_had_hooks_says_so_in_its_report(machine):
    assert gaps() == [("not_installed", False)]
    command("report", "-o", str(path := machine.root / "report.zip"))
    assert "not_installed" in zipfile.ZipFile(path).read("summary.txt").decode()


def test_the_time_before_the_first_hooks_and_the_projects_without_any_are_gaps(machine):
    command("init", "--host", "claude", "--scope", "local")
    assert gaps() == gaps("--project", ".") == []
    assert gaps("--since", "30d") == gaps("--until", "30d") == [("not_installed", True)]
    assert gaps("--project", str(machine.root)) == [("not_installed", False)]


def test_a_session_that_no_hook_heard_is_a_gap_before_it_is_imported(machine, agent):
    machine.configure('recording.exclude = ["/elsewhere"]')
    command("init", "--host", "claude")
    agent.work()
    for session, cwd in ((agent.session, machine.project), ("bare", machine.project), ("private", "/elsewhere")):
        records = [transcript_record("user", "Hello", session=session, cwd=str(cwd))]
        os.utime(
            write_transcript(machine.user / f".claude/projects/p/{session}.jsonl", records), (time.time() + 1,) * 2
        )
    (row,) = (row for row in command_json("coverage") if row["kind"] != "excluded")
    assert (row["kind"], row["project"]) == ("not_imported", str(machine.project)) and "heard 1 of" in row["detail"]
    command("import")
    assert {kind for kind, _ in gaps()} == {"excluded", "transcript_only"}


def test_events_that_the_log_has_lost_are_gaps(machine, agent):
    agent.work(2)
    with open_log(machine.home) as log:
        times = [to_iso(event.recorded_at) for event in log.read()]
        record(log, Erased(by=BY_DAMAGE, events={log.origin: [[1, 1], [3, 4]]}))
        record(log, LogCutShort(origin=log.origin, after=4, until=9, since=1_000_000, last_at=2_000_000))
    assert [(row["kind"], row["since"], row["until"]) for row in command_json("coverage")] == [
        ("cut_short", to_iso(1_000_000), to_iso(2_000_000)),
        ("damaged", times[0], times[3]),
    ]


def test_a_stray_byte_in_the_hosts_settings_is_not_taken_for_a_removal(machine):
    machine.run("init", "--host", "claude")
    path = machine.user / ".claude/settings.json"
    path.write_bytes(path.read_bytes().replace(b"{", b'{"name": "Zo\xeb",', 1))
    machine.run("init", "--host", "codex")
    assert machine.events("HooksRemoved") == []
