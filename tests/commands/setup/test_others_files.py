"""`init` and `uninstall` change nothing in a host's files but Hookledger's own entries."""

import json
import os
import time
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.commands.setup import command as setup
from hookledger.commands.setup import folder_lock, mcp_lists
from hookledger.commands.setup.json_files import parse_settings, render_settings
from hookledger.events.system.errors import LedgerError
from tests.agent import command
from tests.hooks.hosts.test_setting_up import files_under

pytestmark = pytest.mark.usefixtures("inside")


def write(machine, name, content):
    path = machine.user / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "own",
    [
        'mcp_servers.notes.command = "notes"\nsandbox_mode = "read-only"\n',
        'mcp_servers.notes.command = "notes"\r\nsandbox_mode = "read-only"\r\n\r\n[tui]\r\na = 1\r\n',
        '[mcp_servers]\nnotes.command = "notes"\nother = {command = "x"}\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nb = 1\n[mcp_servers.c]\ncommand = "c"\n[[skills.config]]\nd = 1\n\n',
        'mcp_servers = {notes = {command = "notes"}}  # mine\nsandbox_mode = "read-only"\n',
        'words = """\n[mcp_servers.hookledger]\ncommand = "x"\n"""\nlist = [\n  ["mcp_servers"],\n]\n"a=b" = 1\n',
        "[mcp_servers]\n# none yet\n",
    ],
)
def test_codex_settings_keep_their_place_however_the_servers_are_written(machine, own):
    config = write(machine, ".codex/config.toml", own)
    command("init", "--host", "codex", "--mcp")
    settings = tomllib.loads(config.read_text())
    assert settings["mcp_servers"].pop("hookledger")["env"] == {"HOOKLEDGER_HOME": str(machine.ledger)}
    assert settings == {"mcp_servers": {}} | tomllib.loads(own)
    command("uninstall")
    assert config.read_bytes() == own.encode()


def test_what_was_written_below_our_table_outlives_its_update_and_removal(machine):
    config = write(machine, ".codex/config.toml", 'model = "x"\n')
    command("init", "--host", "codex", "--mcp")
    later = "\n# Why I want this.\n[tui]\nquiet = true\n"
    config.write_text(config.read_text().replace('command = "', 'timeout = 5\ncommand = "/old') + later)
    command("init", "--host", "codex")
    assert "/old" not in config.read_text()
    assert "with timeout in its entry" in command("uninstall")
    assert config.read_text() == f'model = "x"\n{later}'


@pytest.mark.parametrize("name", [".claude.json", ".claude/settings.json"])
@pytest.mark.parametrize(
    "own",
    [
        b'{\n  "big": 1e400,\n  "fine": 0.10000000000000000001,\n  "list": [1,2],\n  "n": 1\n}\n',
        b'{"env": {"A": "1"}, "env": {"B": "\\u00e9\\ud83d"}, "n": 1}',
        b'{\n\t"name": "Zo\xc3\xab, and mixed line endings",\r\n\t"n": 1\n}',
    ],
)
def test_the_users_json_keeps_its_spelling(machine, name, own):
    path = write(machine, name, own)
    command("init", "--host", "claude", "--mcp")
    assert path.read_bytes().startswith(own[:-1].rstrip(b"}\n"))
    path.write_bytes(path.read_bytes().replace(b'"n": 1', b'"n": true'))
    command("uninstall")
    assert path.read_bytes() == own.replace(b'"n": 1', b'"n": true')


def test_comments_stay_beside_our_entries_and_when_they_are_all_that_was_added(machine):
    own = '{\n  "hooks": {\n    // one\n    "AfterTool": [ /* two */ ]\n  },\n  "mcpServers": {} // three\n}\n'
    path = write(machine, ".gemini/settings.json", own)
    command("init", "--host", "gemini", "--mcp")
    path.write_text(f"// four\n{path.read_text()}")
    command("uninstall")
    assert all(word in path.read_text() for word in ("one", "two", "three", "four"))
    assert parse_settings("", path.read_bytes(), allows_comments=True) == {}


VALUES = st.recursive(
    st.sampled_from([None, 2, "a", "//", "}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["", "a", "b"]), inner),
    max_leaves=8,
)


@given(VALUES, VALUES, st.sampled_from([None, 2]), st.sampled_from(["", " // c\n", "/* c */"]))
def test_any_json_can_be_edited_into_any_other_whatever_its_layout(old, new, indent, comment):
    text = json.dumps({"key": old}, indent=indent, separators=(f"{comment},", f":{comment}"))
    edited = render_settings({"key": new}, text.encode())
    assert parse_settings("", edited, allows_comments=True) == {"key": new}


def test_an_edit_that_would_change_anything_else_is_refused(machine, monkeypatch):
    write(machine, ".codex/config.toml", 'sandbox_mode = "read-only"\n')
    before, edit = files_under(machine.user), mcp_lists.with_table
    monkeypatch.setattr(mcp_lists, "with_table", lambda *given: edit(*given).replace(b"read-only", b"full"))
    with pytest.raises(LedgerError, match=r"config\.toml cannot be edited without changing more"):
        command("init", "--host", "codex", "--mcp")
    assert files_under(machine.user) == before


def test_a_file_that_changes_during_the_planning_is_not_overwritten(machine, monkeypatch):
    path = write(machine, ".claude/settings.json", "{}")
    monkeypatch.setattr(setup, "plan_brain_files", lambda project: path.write_text('{"model": "new"}') and [])
    with pytest.raises(LedgerError, match="has just changed"):
        command("init", "--host", "claude", "--brain")
    assert path.read_text() == '{"model": "new"}'


def test_a_linked_list_that_is_left_empty_is_not_removed(machine):
    real = write(machine, "dotfiles/mcp.json", "{}\n")
    (machine.user / ".claude.json").symlink_to(real)
    command("init", "--host", "claude", "--mcp")
    command("uninstall")
    assert real.read_text() == "{}\n"


@pytest.mark.parametrize("arguments", [("init", "--host", "claude", "--scope", "local", "--mcp"), ("uninstall",)])
def test_what_claude_code_saves_under_its_lock_is_kept(machine, monkeypatch, arguments):
    command("init", "--host", "claude", "--mcp")
    path, lock, waits = machine.user / ".claude.json", machine.user / ".claude.json.lock", []
    saved = json.loads(path.read_text()) | {"numStartups": 7}
    lock.mkdir()

    def save_and_unlock(seconds):
        if not waits:
            waits.append(path.write_text(json.dumps(saved)))
            lock.rmdir()

    monkeypatch.setattr(time, "sleep", save_and_unlock)
    command(*arguments)
    assert json.loads(path.read_text()) != saved and json.loads(path.read_text())["numStartups"] == 7
    assert not lock.exists()


def test_a_held_lock_is_respected_and_a_stale_one_is_taken_over(machine, monkeypatch):
    monkeypatch.setattr(folder_lock, "PATIENCE_SECONDS", 0)
    (lock := machine.user / ".claude.json.lock").mkdir()
    os.utime(lock, (time.time() + 3600,) * 2)
    with pytest.raises(LedgerError, match="Another program holds"):
        command("init", "--host", "claude", "--mcp")
    assert lock.exists() and not (machine.user / ".claude/settings.json").exists()
    os.utime(lock, (time.time() - 11,) * 2)
    command("init", "--host", "claude", "--mcp")
    assert not lock.exists() and "hookledger" in (machine.user / ".claude.json").read_text()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_settings_in_another_encoding_are_left_untouched_with_the_remedy(machine, encoding):
    path = machine.user / ".claude" / "settings.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text('{"name": "Zoë"}', encoding)
    said = machine.run("init", "--host", "claude", code=1).stderr
    assert str(path) in said and "save it as UTF-8" in said
    assert path.read_bytes() == '{"name": "Zoë"}'.encode(encoding)


def test_toml_without_a_last_newline_comes_back_without_one(machine):
    path = write(machine, ".codex/config.toml", own := b'model = "m"')
    command("init", "--host", "codex", "--mcp")
    assert b"hookledger" in path.read_bytes()
    command("uninstall")
    assert path.read_bytes() == own
