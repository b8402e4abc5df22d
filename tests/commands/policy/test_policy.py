import json
import re
from pathlib import Path

import pytest

from hookledger.hooks.gate.policy.rules import RULES
from tests.hooks.gate.test_through_the_hook import approve

MANUAL = (Path(__file__).parents[3] / "docs/reference/rules.md").read_text()
NO_MAKE = '[[gate.rules]]\nid = "no-make"\nverdict = "deny"\ncommand = "make"\n'


def test_check_explains_a_verdict_without_running_or_recording(new_machine):
    machine = new_machine()
    printed = machine.run("policy", "check", "touch ../.zshrc && git stash drop").stdout
    assert printed.startswith("ask git.discard\n")
    assert f"ask write.outside: {machine.user}/.zshrc" in printed
    assert not (machine.user / ".zshrc").exists()
    assert not machine.ledger.exists()


def test_check_takes_any_tool_and_a_candidate_policy(machine, tmp_path):
    result = machine.json("policy", "check", "--tool", "Read", "--input", '{"file_path": "../.ssh/id_rsa"}')
    assert (result["verdict"], result["rule"], result["risks"]) == ("deny", "read.secret", ["secret-file"])
    (tmp_path / "try.toml").write_text(NO_MAKE)
    assert machine.json("policy", "check", "make")["verdict"] == "abstain"
    assert machine.json("policy", "check", "make", "--policy", tmp_path / "try.toml")["rule"] == "no-make"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give either a command"),
        (("--tool", "Read", "a.txt"), "Give either a command"),
        (("--input", "{"), "--input is not JSON"),
        (("--input", "[]"), "--input must be a JSON object"),
        (("--input", '{"cmd": "ls"}'), 'needs the key "command"'),
        (("--tool", "read", "--input", "{}"), "did you mean Read?"),
    ],
)
def test_check_refuses_a_malformed_request(machine, arguments, message):
    assert message in machine.run("policy", "check", *arguments, code=2).stderr


def test_replay_lists_what_a_candidate_would_change(machine, tmp_path):
    for number, command in enumerate(("ls", "make all", "git stash drop", "sudo id")):
        machine.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=f"t{number}")
    unchanged = machine.json("policy", "replay")
    assert [unchanged[key] for key in ("calls", "deny", "ask", "changes")] == [4, 1, 1, []]
    (tmp_path / "try.toml").write_text('[gate]\ndisable = ["git.discard"]\n' + NO_MAKE)
    changes = machine.json("policy", "replay", "--policy", tmp_path / "try.toml")["changes"]
    assert [(row["subject"], row["before"], row["after"], row["rule"]) for row in changes] == [
        ("make all", "abstain", "deny", "no-make"),
        ("git stash drop", "ask", "abstain", "git.discard"),
    ]
    assert "no-make" in machine.run("policy", "replay", "--policy", tmp_path / "try.toml").stdout
    assert machine.json("policy", "replay", "--limit", 1)["calls"] == 1


def test_replay_judges_an_imported_call_by_its_own_folders(machine, tmp_path):
    calls = [
        {"type": "tool_use", "id": f"t{number}", "name": "Write", "input": {"file_path": path}}
        for number, path in enumerate(("/Users/kim/shop/a.py", "/Users/kim/.claude/plans/a.md", "/Users/kim/.zshrc"))
    ]
    record = {"type": "assistant", "uuid": "u1", "sessionId": "s1", "cwd": "/Users/kim/shop"}
    record |= {"timestamp": "2026-01-01T00:00:00Z", "message": {"id": "m1", "role": "assistant", "content": calls}}
    (tmp_path / "s1.jsonl").write_text(json.dumps(record) + "\n")
    machine.run("import", tmp_path / "s1.jsonl")
    assert [row["subject"] for row in machine.json("policy", "replay")["changes"]] == ["/Users/kim/.zshrc"]


def test_a_candidate_named_like_a_projects_file_can_only_tighten_in_any_letter_case(machine, tmp_path):
    results = []
    for name in ("try.toml", ".hookledger.toml"):
        (tmp_path / name).write_text('[gate]\nmode = "Observe"\n' + NO_MAKE.replace("deny", "Deny"))
        result = machine.json("policy", "check", "make", "--policy", tmp_path / name)
        results.append((result["verdict"], result["enforced"], len(result["problems"])))
    assert results == [("deny", False, 0), ("deny", True, 1)]


def test_a_candidate_that_cannot_be_read_is_an_error(machine, tmp_path):
    assert "No such file" in machine.run("policy", "replay", "--policy", tmp_path / "try.toml", code=1).stderr
    (tmp_path / "try.toml").write_text('[gate]\nprofile = "paranoid"\n')
    assert "try.toml: line 2" in machine.run("policy", "replay", "--policy", tmp_path / "try.toml", code=1).stderr


def test_suggest_proposes_what_the_user_keeps_approving(machine):
    for number, command in enumerate(["npm test", "git reset --hard"] * 2):
        fields = {"tool_name": "Bash", "tool_input": {"command": command}}
        machine.hook("PreToolUse", **fields, tool_use_id=f"t{number}")
        machine.hook("PermissionRequest", **fields)
        machine.hook("PostToolUse", **fields, tool_use_id=f"t{number}", tool_response={})
    (row,) = machine.json("policy", "suggest", "--min", 2)
    assert (row["rule"], row["approvals"], row["project"]) == ("Bash(npm test)", 2, str(machine.project))
    assert "Nothing that is safe" in machine.run("policy", "suggest").stdout


def approve_commits(machine):
    for number in range(3):
        approve(machine, f"git add {number}.py && git commit -m 'Part {number}'", f"t{number}")
    (path := machine.project / ".claude/settings.local.json").parent.mkdir()
    return path


def test_apply_adds_the_rules_and_leaves_the_rest_of_the_file_as_it_is(machine):
    path = approve_commits(machine)
    path.write_text(before := '{\n\t"model": "opus",\n\t"permissions": {"allow": ["Bash(git add:*)"]}\n}\n')
    assert "would have spared 3 prompts" in machine.run("policy", "suggest").stdout and path.read_text() == before
    assert [row["applied"] for row in machine.json("policy", "suggest", "--apply", "--yes")] == [True]
    assert path.read_text() == before.replace(':*)"', ':*)", "Bash(git commit *)"')
    assert machine.json("policy", "suggest") == []
    assert machine.json("policy", "check", "hookledger policy suggest --apply --yes")["rule"] == "settings.hooks"


@pytest.mark.parametrize("broken", ['{"permissions": ', '{"permissions": {"allow": "all"}}'])
def test_apply_leaves_a_broken_file_alone(machine, broken):
    (path := approve_commits(machine)).write_text(broken)
    assert "left untouched" in machine.run("policy", "suggest", "--apply", "--yes", code=1).stderr
    assert path.read_text() == broken


def replayed(machine, tmp_path, *turns, cwd="C:\\Users\\kim\\shop"):
    """Imports prompts, and calls that are each a tool, an input and an output. Returns what replay makes of them."""
    records = []
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            records.append(("user", turn))
        else:
            records.append(("assistant", [{"type": "tool_use", "id": f"t{number}", "name": turn[0], "input": turn[1]}]))
            records.append(("user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": turn[2]}]))
    lines = (
        {
            "type": role,
            "uuid": f"u{number}",
            "sessionId": "s1",
            "cwd": cwd,
            "timestamp": f"2026-01-01T00:00:{number:02}Z",
        }
        | {"message": {"id": f"m{number}", "role": role, "content": content}}
        for number, (role, content) in enumerate(records)
    )
    (tmp_path / "s1.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    machine.run("import", tmp_path / "s1.jsonl")
    return machine.json("policy", "replay")


def test_replay_asks_only_what_the_user_would_have_been_asked(machine, tmp_path):
    def edit(path):
        return "Edit", {"file_path": f"C:\\Users\\kim\\{path}", "old_string": "a", "new_string": "b"}, "Updated."

    result = replayed(
        machine,
        tmp_path,
        "Update C:\\Users\\kim\\manual too",
        *map(edit, ("manual\\a.md", ".claude\\plans\\a.md", "AppData\\Local\\Temp\\a.sh")),
        ("Bash", {"command": "git worktree add ../shop-fix"}, "Preparing"),
        ("Write", {"file_path": "C:\\Users\\kim\\new\\a.md", "content": "a"}, "File created successfully"),
        *map(edit, ("shop-fix\\a.py", "new\\a.md", "other\\first.py", "other\\second.py")),
        ("Bash", {"command": "rm -rf pictures node_modules"}, ""),
    )
    assert [row["subject"] for row in result["changes"]] == ["C:\\Users\\kim\\other\\first.py"]
    assert (result["ask"], result["unknown"]) == (1, 1)
    assert machine.json("policy", "replay", "--limit", 2)["ask"] == 0


def test_replay_keeps_what_the_gate_saw_of_the_files_at_the_time(work):
    work.commit({"a.py": "clean\n"})
    work.write("pictures/a.png", "mine")
    work.run("git checkout -- a.py")
    work.run("rm -rf pictures")
    work.write("a.py", "changed since\n")
    result = work.machine.json("policy", "replay")
    assert (result["ask"], result["unknown"], result["changes"]) == (1, 0, [])


def test_a_denial_names_the_setting_that_makes_it_a_question(machine):
    def check(command):
        return machine.json("policy", "check", command)

    assert 'ask_instead = ["privilege.sudo"]' in check("sudo apt install jq")["reason"]
    (machine.project / ".hookledger.toml").write_text('[gate]\nask_instead = ["*"]\n' + NO_MAKE)
    assert check("sudo apt install jq")["verdict"] == "deny" and "only tighten" in check("ls")["problems"][0]
    machine.configure('[gate]\nask_instead = ["privilege.sudo"]\n')
    assert [check(command)["verdict"] for command in ("sudo apt install jq", "sudo rm /etc/hosts")] == ["ask", "deny"]
    assert machine.json("policy", "rules", code=1)["ask_instead"] == ["privilege.sudo"]
    machine.configure('[gate]\nask_instead = ["*"]\n')
    assert [check(command)["verdict"] for command in ("sudo rm /etc/hosts", "make")] == ["ask", "ask"]
    machine.configure('[gate]\nask_instead = ["privilege.sudoo"]\n')
    assert "did you mean 'privilege.sudo'" in machine.run("policy", "rules", code=1).stderr


def test_rules_shows_what_is_on_and_fails_on_a_broken_file(machine):
    machine.configure('[gate]\ndisable = ["shell.pipe"]\n' + NO_MAKE)
    on = {rule["id"]: rule["on"] for rule in machine.json("policy", "rules")["rules"]}
    assert [on[name] for name in ("shell.pipe", "strict.eval", "disk.write", "no-make")] == [False, False, True, True]
    machine.configure("[gate]\nmode = 1\n")
    done = machine.run("policy", "rules", code=1)
    assert "config.toml: line 2" in done.stderr
    assert "no-make" in done.stdout


def test_the_manual_names_every_rule_and_its_example_policy_loads(machine):
    assert [name for name in RULES if f"`{name}`" not in MANUAL] == []
    machine.configure(re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1])
    assert machine.json("policy", "check", "terraform -chdir=infra apply")["rule"] == "no-apply"
