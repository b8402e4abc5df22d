"""`init`, `doctor` and `uninstall` where hosts differ."""

import json
import shlex
import sys

import pytest

from hookledger.commands.setup.doctor import examine
from hookledger.commands.setup.hook_command import hook_command
from hookledger.hooks.hosts import HOSTS, claude


def files_under(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "ledger" not in path.parts)
    return {path: path.read_bytes() for path in found}


def commands_in(path):
    return {
        entry["hooks"][0]["command"] for entries in json.loads(path.read_text())["hooks"].values() for entry in entries
    }


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("host", [host.name for host in HOSTS])
def test_init_is_repeatable_and_uninstall_leaves_what_was_there(machine, host, scope):
    before = files_under(machine.user)
    machine.run("init", "--host", host, "--scope", scope)
    assert machine.json("init", "--host", host, "--scope", scope)["changes"] == []
    assert machine.complaints() == []
    machine.run("uninstall", "--host", host, "--scope", scope)
    assert files_under(machine.user) == before


def test_a_new_command_is_short_and_outlives_the_removal_of_another_host(machine):
    machine.run("init", "--host", "all")
    machine.run("uninstall", "--host", "gemini")
    (command,) = commands_in(machine.user / ".claude/settings.json")
    assert len(command.replace(str(machine.user), "")) < 160 and machine.complaints() == []


def test_the_long_command_of_the_first_release_is_recognised_and_init_says_how_to_shorten_it(machine):
    (machine.project / ".claude").mkdir()
    old = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": hook_command(machine.home)}]}]}}
    (path := machine.project / ".claude/settings.json").write_text(json.dumps(old))
    assert f"{path} spells the hook's command differently" in machine.run("init", "--host", "claude").stdout
    assert "each hook runs twice" in machine.run("doctor", code=1).stdout
    assert "twice" not in machine.run("init", "--host", "claude", "--scope", "project").stdout
    assert commands_in(path) == commands_in(machine.user / ".claude/settings.json")
    assert all(command.startswith("h=") for command in commands_in(path))


def test_the_installed_command_keeps_the_spelling_by_which_codex_trusts_it(machine):
    machine.use_the_default_ledger()
    machine.run("init", "--host", "codex")
    script = machine.user / ".config/hookledger/hook.sh"
    assert commands_in(machine.user / ".codex/hooks.json") == {
        f'hookledger_host=codex; h={shlex.quote(str(script))}; if [ -r "$h" ]; then . "$h"; '
        """elif [ -n "$CURSOR_VERSION" ]; then echo '{"permission":"allow"}'; fi"""
    }


@pytest.mark.parametrize(
    ("host", "file", "text", "complaint"),
    [
        ("codex", ".codex/config.toml", 'model = "m"', "does not trust the hooks"),
        ("codex", ".codex/config.toml", "[features]\nhooks = false", "turns the feature `hooks` off"),
        ("codex", ".codex/config.toml", "[features", "cannot be read"),
        ("gemini", ".gemini/trustedFolders.json", '{"/": "TRUST_FOLDER", "HOME": "DO_NOT_TRUST"}', "does not trust"),
        ("copilot", ".copilot/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
    ],
)
def test_doctor_sees_why_a_host_would_skip_the_hooks(machine, host, file, text, complaint):
    machine.run("init", "--host", host)
    (machine.user / file).write_text(text.replace("HOME", str(machine.user)))
    assert complaint in machine.complaints()[0]["detail"]


OURS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "hookledger hook"}]}]}}


@pytest.mark.parametrize(
    ("main", "drop_in", "complaint"),
    [
        ({"allowManagedHooksOnly": True}, {}, "managed-settings.json sets allowManagedHooksOnly"),
        ({}, {"allowManagedHooksOnly": True}, "later.json sets allowManagedHooksOnly"),
        ({"disableAllHooks": True}, OURS, "managed-settings.json sets disableAllHooks"),
        ({"allowManagedHooksOnly": True}, {"allowManagedHooksOnly": False}, None),
        ({"allowManagedHooksOnly": True}, OURS, None),
    ],
)
def test_doctor_reads_an_administrators_settings(machine, inside, monkeypatch, tmp_path, main, drop_in, complaint):
    machine.run("init", "--host", "claude")
    monkeypatch.setitem(claude.MANAGED_FOLDERS, sys.platform, str(tmp_path))
    (tmp_path / "managed-settings.d").mkdir()
    (tmp_path / "managed-settings.json").write_text(json.dumps(main))
    (tmp_path / "managed-settings.d/later.json").write_text(json.dumps(drop_in))
    failing = [check.detail for check in examine(machine.home, str(machine.project)) if not check.ok]
    assert [complaint in detail for detail in failing] == [True] * bool(complaint)


@pytest.mark.parametrize("hooks", ["", '"hooks": {"AfterTool": [{"hooks": [{"command": "./mine // x"}]}]}, '])
def test_the_comments_that_gemini_cli_allows_in_its_settings_stay(machine, hooks):
    path = machine.user / ".gemini/settings.json"
    path.parent.mkdir()
    before = f'// {{mine}}\n{{\n  {hooks}"url": "http://a/*b", /* why,\n "not": 1 */\n  "n": 1 // one\n}}\n'
    path.write_text(before)
    machine.run("init", "--host", "gemini")
    assert machine.complaints() == [] and machine.json("init", "--host", "gemini")["changes"] == []
    path.write_text(path.read_text().replace('"n": 1', '"n": 2'))
    machine.run("uninstall")
    after = path.read_text()
    assert after.startswith("// {mine}\n") and after.endswith(
        before[before.index('"url"') :].replace('"n": 1', '"n": 2')
    )
    assert "hookledger" not in after and ("./mine // x" in after) == bool(hooks)
