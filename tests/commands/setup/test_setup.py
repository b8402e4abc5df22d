import json
import os
import subprocess

import pytest

from hookledger.commands.file_changes import apply_changes
from hookledger.commands.setup import hook_command as command
from hookledger.commands.setup.host_settings import Target, installed_handlers, plan_install, plan_uninstall
from hookledger.events.system.errors import LedgerError
from hookledger.events.system.home import Home
from hookledger.hooks.hosts import host_named
from tests.builders import bash, record, write_transcript
from tests.support import wait_for

FOREIGN = {
    "model": "é",
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}], "Stop": []},
}


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    (tmp_path / "config").mkdir()
    return tmp_path / "config" / "settings.json"


def change(plan, settings):
    changes = plan(Target(host_named("claude"), "user", "/nowhere"), Home(settings.parent / "ledger"))
    apply_changes(changes)
    return changes


@pytest.mark.parametrize(
    "original",
    [
        None,
        b"",
        b"{}",
        json.dumps(FOREIGN).encode(),
        b"\xef\xbb\xbf" + json.dumps(FOREIGN, indent="\t").replace("\n", "\r\n").encode(),
    ],
)
def test_init_is_idempotent_and_uninstall_gives_the_same_bytes_back(settings, original):
    if original is not None:
        settings.write_bytes(original)
    change(plan_install, settings)
    merged = json.loads(settings.read_bytes())
    assert set(installed_handlers(merged)) == set(host_named("claude").events)
    assert all(0 < entries[-1]["hooks"][0]["timeout"] <= 60 for entries in merged["hooks"].values())
    if original and b"mine" in original:
        assert (merged["model"], merged["hooks"]["PreToolUse"][0]) == ("é", FOREIGN["hooks"]["PreToolUse"][0])
        assert settings.with_name("settings.json.hookledger-backup").read_bytes() == original
    assert change(plan_install, settings) == []
    change(plan_uninstall, settings)
    assert (settings.read_bytes() if settings.exists() else None) == original


def test_uninstall_keeps_what_the_user_added_since(settings):
    change(plan_install, settings)
    edited = json.loads(settings.read_text()) | {"theme": "dark"}
    edited["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "hookledger sessions"})
    settings.write_text(json.dumps(edited))
    change(plan_uninstall, settings)
    assert json.loads(settings.read_text()) == {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "hookledger sessions"}]}]},
        "theme": "dark",
    }


def test_a_linked_file_stays_linked_and_keeps_its_mode(settings, tmp_path):
    real = tmp_path / "dotfile.json"
    real.write_text("{}")
    real.chmod(0o640)
    settings.symlink_to(real)
    change(plan_install, settings)
    assert settings.is_symlink() and "hooks" in real.read_text() and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("text", "words"), [('{\n"a": 1,\n// note\n}', "line 3"), ("[]", "line 1"), ('{"hooks": []}', "an object")]
)
def test_an_unparsable_file_is_left_untouched(settings, text, words):
    settings.write_text(text)
    with pytest.raises(LedgerError, match=words):
        change(plan_install, settings)
    assert settings.read_text() == text


@pytest.mark.parametrize(("version", "known"), [("2.1.358", True), ("2.1.332", False), ("3.0.0", True)])
def test_interrupt_is_set_only_where_the_client_knows_it(settings, tmp_path, version, known):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "claude").write_text(f"#!/bin/sh\necho '{version} (Claude Code)'\n")
    (tmp_path / "bin" / "claude").chmod(0o755)
    change(plan_install, settings)
    assert ("Interrupt" in json.loads(settings.read_text())["hooks"]) is known


def test_init_mentions_only_history_that_is_not_yet_imported(machine):
    write_transcript(machine.user / ".claude/projects/p/s.jsonl", [record("user", "past")])
    assert "1 past transcript" in machine.run("init").stdout
    machine.run("import")
    assert "past transcript" not in machine.run("init").stdout


def test_the_whole_setup_under_an_awkward_path(new_machine):
    machine = new_machine("Zoë O'Neil $x", worker=True)
    write_transcript(machine.user / ".claude/projects/p/s.jsonl", [record("user", "past")])
    assert "Would write" in machine.run("init", "--dry-run").stdout and not machine.ledger.exists()
    assert "hookledger import" in machine.run("init").stdout
    installed = installed_handlers(json.loads((machine.user / ".claude/settings.json").read_text()))["PreToolUse"][
        "command"
    ]
    payload = json.dumps(machine.payload("PreToolUse", **bash("ls"))).encode()
    subprocess.run(["/bin/sh", "-c", installed], input=payload, env={"HOME": str(machine.user)}, cwd="/", check=True)
    wait_for(lambda: machine.json("worker", "status")["running"])
    assert machine.complaints() == []
    assert machine.json("import")["events"] == 1
    machine.run("uninstall")
    assert not (machine.user / ".claude/settings.json").exists() and not machine.json("worker", "status")["running"]
    assert [event["type"] for event in machine.events()] == [
        "HooksInstalled",
        "PreToolUse",
        "transcript.user",
        "HooksRemoved",
    ]


def test_doctor_notices_a_command_that_no_longer_works(machine):
    machine.run("init", "--scope", "local")
    path = next(machine.user.glob(".config/hookledger/*.sh"))
    path.write_text(path.read_text().replace("hookledger_python=", "hookledger_python=/gone"))
    (failing,) = (check for check in machine.json("doctor", code=1)["checks"] if not check["ok"])
    assert "no answer" in failing["detail"] and "--scope local" in failing["remedy"]
    machine.run("init", "--scope", "local")
    assert machine.json("doctor")["ok"]


def test_without_a_posix_shell_the_direct_command_is_written(machine, monkeypatch):
    monkeypatch.setattr(command, "has_posix_shell", lambda: False)
    direct = command.hook_command(machine.home)
    assert command.is_ours(direct) and "relay" not in direct
    payload = json.dumps(machine.payload("Notification")).encode()
    subprocess.run(direct, shell=True, input=payload, env=machine.env, cwd=os.sep, check=True)
    assert len(machine.events()) == 1
