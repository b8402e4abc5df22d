"""An agent in the real client asks the ledger."""

import json

from tests.e2e.scripted_client import ScriptedModel, call, run_headless


def test_an_agent_finds_an_earlier_sessions_error_and_nothing_of_another_project(installed, client):
    installed.run("init", "--host", "claude", "--mcp")
    other = installed.user / "payroll"
    other.mkdir()

    def run(folder, prompt, *turns):
        with ScriptedModel({prompt: turns}) as model:
            flags = ("--allowedTools", "Bash,mcp__hookledger")
            session_id = run_headless(client, model, folder, installed.user, prompt, *flags)["session_id"]
        blocks = [one for message in model.requests[-1]["messages"] for one in message["content"]]
        return session_id, [json.dumps(one) for one in blocks if isinstance(one, dict) and "tool_use_id" in one]

    listing = call("Bash", command="ls invoices")
    earlier, _ = run(installed.project, "List the invoices", listing, call("Bash", command="mkdir invoices"), listing)
    run(other, "List the salaries", call("Bash", command="ls salaries"))
    _, (found, fixed, foreign) = run(
        installed.project,
        "Was anything missing before?",
        call("mcp__hookledger__search", query="no such file"),
        call("mcp__hookledger__earlier_fixes", error="ls: cannot access 'invoices': No such file or directory"),
        call("mcp__hookledger__search", query="salaries"),
    )
    assert earlier in found and "cannot access 'invoices'" in found and "salaries" not in found
    assert "mkdir invoices" in fixed and "Nothing matches" in foreign

    installed.run("forget", "--session", earlier, "--yes")
    assert installed.json("search", "mkdir") == []


def test_the_printed_arguments_resume_the_session(installed, client):
    installed.run("init", "--host", "claude")
    with ScriptedModel({"Start": ["Started."], "Go on": ["Went on."]}) as model:
        first = run_headless(client, model, installed.project, installed.user, "Start")["session_id"]
        told = installed.json("resume")
        second = run_headless(client, model, told["folder"], installed.user, "Go on", *told["arguments"][1:])
    assert second["session_id"] == first and "Started." in json.dumps(model.requests[-1]["messages"])
