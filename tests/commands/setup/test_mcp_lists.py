import json
import tomllib

import pytest

from tests.hooks.hosts.test_setting_up import files_under

LISTS = (".claude.json", ".cursor/mcp.json", ".gemini/settings.json", ".copilot/mcp-config.json")


@pytest.mark.parametrize("scope", ["user", "project"])
def test_registering_is_repeatable_and_uninstall_leaves_what_was_there(machine, scope):
    before, init = files_under(machine.user), ("init", "--host", "all", "--scope", scope)
    machine.run(*init, "--mcp")
    assert machine.json(*init, "--mcp")["changes"] == machine.json(*init)["changes"] == []
    checks = machine.json("doctor", code=None)["checks"]
    assert {one["ok"] for one in checks if one["name"] == "mcp"} == {True}
    machine.run("uninstall", "--scope", scope)
    assert files_under(machine.user) == before


def test_every_host_gets_the_server_beside_the_users_own(machine):
    own = '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "other"  # keep\n'
    config = machine.user / ".codex/config.toml"
    config.parent.mkdir()
    config.write_text(own)
    machine.run("init", "--host", "all", "--mcp")
    entries = [json.loads((machine.user / name).read_text())["mcpServers"]["hookledger"] for name in LISTS]
    entries.append(tomllib.loads(config.read_text())["mcp_servers"]["hookledger"])
    assert {(entry["args"][-1], entry["env"]["HOOKLEDGER_HOME"]) for entry in entries} == {("mcp", str(machine.ledger))}
    machine.run("uninstall")
    assert config.read_text() == own


def test_a_server_of_the_same_name_that_is_not_ours_is_kept(machine):
    own = json.dumps({"mcpServers": {"hookledger": {"command": "my-wrapper"}}})
    (machine.user / ".claude.json").write_text(own)
    machine.run("init", "--host", "claude", "--mcp")
    machine.run("uninstall")
    assert (machine.user / ".claude.json").read_text() == own


def test_a_broken_list_is_named_and_nothing_is_changed(machine):
    (machine.user / ".claude.json").write_text('{"mcpServers": []}')
    before = files_under(machine.user)
    assert ".claude.json" in machine.run("init", "--host", "claude", "--mcp", code=1).stderr
    assert files_under(machine.user) == before
