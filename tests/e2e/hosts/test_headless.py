"""Each real client runs an installed package's hooks, with nobody there."""

import shutil
import subprocess

from tests.e2e.hosts.clients import Codex, Copilot, Gemini
from tests.support import wait_for


def calls(machine, session="last"):
    steps = machine.json("replay", session)
    return [step for step in steps if step["kind"] == "tool_call" and step["tool"] in ("Bash", "Edit", "Agent")]


def test_a_session_is_judged_and_recorded(agent, user):
    assert user.complaints() == []
    agent.script.turns["List the files"] = [[agent.shell("ls")]]
    agent.run(
        "Mend the sum",
        [agent.shell("cat calc.py")],
        [agent.shell("ls missing")],
        [agent.edit("calc.py", "total = 1 - 2", "total = 1 + 2")],
        [agent.shell("touch denied")],
        [agent.shell("touch asked")],
        [agent.shell("wc calc.py"), agent.shell("wc calc.py")],
        *agent.delegate("List the files"),
        "Mended.",
    )
    assert {path.name: path.read_text() for path in user.project.glob("[!.]*")} == {"calc.py": "total = 1 + 2\n"}
    assert agent.script.was_told("That marker is not for agents")

    # Only the session's file has the tokens, and nothing here imports it.
    responses = len(agent.script.requests)
    wait_for(lambda: user.json("usage")["totals"]["output"] >= 30 * responses, 30)
    totals = user.json("usage")["totals"]
    assert [totals[kind] / responses for kind in ("input", "cache_read", "output")] == [120, 900, 30]
    assert totals["cost"] > 0
    (session,) = user.json("sessions")
    assert [session[key] for key in ("host", "project", "prompts", "subagents")] == [
        agent.name,
        str(user.project),
        1,
        1,
    ]
    found = calls(user)
    assert [(step["subject"] if step["tool"] == "Bash" else step["tool"], step["outcome"]) for step in found] == [
        ("cat calc.py", "ok"),
        ("ls missing", "failed"),
        ("Edit", "ok"),
        ("touch denied", "denied"),
        ("touch asked", "denied"),
        ("wc calc.py", "ok"),
        ("wc calc.py", "ok"),
        ("Agent", "ok"),
        ("ls", "ok"),
    ]
    assert "+total = 1 + 2" in found[2]["diff"] and found[2]["path"] == str(user.project / "calc.py")
    assert [bool(step["agent_id"]) for step in found] == [False] * 8 + [True]
    audit = {row["subject"]: row for row in user.json("audit")}
    assert [audit["touch denied"][key] for key in ("decided_by", "rule")] == ["gate", "no-marker"]
    assert (audit["touch asked"]["rule"], audit["cat calc.py"]["decided_by"]) == ("ask-first", "host")
    assert user.json("verify")["ok"] and user.complaints() == []

    before = user.json("audit")
    user.run("import")
    assert user.json("audit") == before


def test_a_removed_install_locks_nobody_out(agent, user):
    script = next(user.user.glob(".config/hookledger/*.sh"))
    script.write_text(script.read_text().replace(str(user.bin.parent), "/gone"))
    agent.run("Mark it", [agent.shell("touch first")])
    shutil.rmtree(script.parent)
    agent.run("Mark again", [agent.shell("touch second")])
    assert (user.project / "first").exists() and (user.project / "second").exists()
    assert user.json("sessions") == []


def test_each_session_remembers_the_one_before_on_another_host(set_up, user):
    prompts = ("Teach the ferret", "Feed the heron", "Walk the otter", "Rest")
    codex, gemini, copilot = map(set_up, (Codex, Gemini, Copilot))
    for number, client in enumerate((codex, gemini, copilot, codex)):
        client.script.requests.clear()
        client.run(prompts[number], [client.shell(f"echo {number}")])
        assert number == 0 or client.script.was_told(prompts[number - 1]), client.name


def test_codex_is_left_for_the_user_to_trust_and_stays_trusted(set_up, user):
    codex = set_up(Codex, trusted=False)
    assert "trust Hookledger's hooks" in " ".join(codex.said.split())
    assert {hook["trustStatus"] for hook in codex.hooks()} == {"untrusted"}
    assert ["does not trust" in check["detail"] for check in user.complaints()] == [True]
    codex.trust()
    user.run("init", "--host", "codex")
    assert ({hook["trustStatus"] for hook in codex.hooks()}, user.complaints()) == ({"trusted"}, [])

    hooks = user.user / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace('"timeout": 15', '"timeout": 20', 1))
    assert sum(hook["trustStatus"] != "trusted" for hook in codex.hooks()) == len(user.complaints()) == 1


def test_copilot_running_the_hooks_of_claude_code_is_recorded_once_as_itself(set_up, user):
    user.run("init", "--host", "claude", "--scope", "project")
    copilot = set_up(Copilot, init=False)
    for prompt in ("Through the settings of Claude Code", "Through both"):
        copilot.run(prompt, [copilot.shell("cat calc.py")], [copilot.shell("touch denied")])
        assert [(step["outcome"], step["decided_by"]) for step in calls(user)] == [("ok", "host"), ("denied", "gate")]
        user.run("init", "--host", "copilot")
    assert [(one["host"], one["prompts"]) for one in user.json("sessions")] == [("copilot", 1)] * 2
    assert len(user.events("preToolUse")) == 4


def test_a_folder_that_the_model_chooses_changes_neither_the_rules_nor_the_project(set_up, user):
    (user.project / "sub").mkdir()
    (user.user / "other/.git").mkdir(parents=True)
    (user.project / ".hookledger.toml").write_text(
        '[[gate.rules]]\nid = "file"\nverdict = "deny"\npath = "sub/keep"\n'
        '[[gate.rules]]\nid = "word"\nverdict = "deny"\ncommand = "echo banned"\n'
    )
    codex = set_up(Codex)
    elsewhere = codex.shell("echo banned", workdir=str(user.user / "other"))
    codex.run("Wander", [codex.shell("echo x > keep", workdir="sub")], [elsewhere])
    assert {(row["rule"], row["outcome"], row["project"]) for row in user.json("audit")} == {
        (rule, "denied", str(user.project)) for rule in ("file", "word")
    }


def test_a_call_that_a_script_never_reached_is_not_audited_as_allowed(set_up, user):
    codex = set_up(Codex)
    first, second, third = (codex.shell(f"echo {word}") for word in ("ran", "unreached", "unparsed"))
    branching, broken = f"{first['input']}; if (false) {second['input']}", f"{third['input']} }}"
    codex.run("Branch", [first | {"input": branching}], [first | {"input": broken}])
    user.run("import")
    assert {row["subject"]: row["outcome"] for row in user.json("audit")} == {
        "echo ran": "allowed",
        "echo unreached": "unknown",
        "echo unparsed": "unknown",
    }


def test_the_client_starts_the_mcp_server_and_offers_its_tools(agent, user):
    user.run("init", "--host", agent.name, "--mcp")
    listed = subprocess.run(
        [*agent.program(), "mcp", "list"], cwd=user.project, env=agent.environment(), capture_output=True, text=True
    )
    assert "hookledger" in listed.stdout + listed.stderr
    agent.run("Say hello", [agent.shell("sleep 5")], "Hello.")
    # Codex keeps a server's tools back until the model searches for them.
    assert agent.name == "codex" or agent.script.was_told("earlier_fixes")
