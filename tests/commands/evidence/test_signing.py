import csv
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from hookledger.events.store.maintenance import copy_database
from hookledger.hooks.gate.effects.risks import risks
from hookledger.hooks.gate.model import Call
from tests.agent import Agent, command, command_json
from tests.support import verdict


def test_one_session_is_handed_over_without_the_rest_and_erasure_breaks_no_proof(key, machine, new_machine, tmp_path):
    excerpt, before, after = (tmp_path / name for name in ("ours.jsonl", "before.tlog-proof", "after.tlog-proof"))
    command("export", "ours", "--format", "jsonl", "-o", str(excerpt))
    command("prove", "2", "-o", str(before))
    machine.run("forget", "--session", "ours", "--yes")
    command("prove", "2", "-o", str(after))
    auditor = new_machine("auditor")
    checked = [auditor.json("verify", path, "--key", key) for path in (excerpt, before, after)]
    assert [(one["kind"], one["erased"], one["unproved"]) for one in checked] == [
        *(("export", 0, 0), ("proof", 0, 0), ("proof", 1, 0))
    ]
    assert checked[1]["event"]["body"]["tool_input"] == {"command": "git push"}
    assert "salaries" not in excerpt.read_text() and not auditor.ledger.exists()


@pytest.mark.parametrize("name", ["key", "file"])
def test_a_file_in_utf_16_is_named_with_the_remedy(key, machine, tmp_path, name):
    for written, text in (("key", key), ("file", command("prove", "2"))):
        (tmp_path / written).write_text(text, "utf-16" if written == name else "utf-8")
    done = machine.run("verify", str(tmp_path / "file"), "--key", str(tmp_path / "key"), code=1)
    assert str(tmp_path / name) in done.stdout + done.stderr and "save it as UTF-8" in done.stdout + done.stderr


def test_a_file_as_windows_saves_it_still_passes(key, machine, tmp_path):
    encoding = "utf-8-sig"
    (tmp_path / "key").write_text(f"{key}\n", encoding, newline="\r\n")
    for arguments in (("prove", "2"), ("export", "ours", "--format", "jsonl")):
        (tmp_path / "file").write_text(f"{command(*arguments)}\n\n", encoding, newline="\r\n")
        assert command_json("verify", str(tmp_path / "file"), "--key", str(tmp_path / "key"))["ok"]


def test_a_report_holds_the_audit_its_events_and_what_bears_on_them_and_no_key(machine, inside, tmp_path):
    machine.run("init", "--host", "claude")
    machine.configure('[gate]\nmode = "observe"\n')
    Agent(machine, "elsewhere", machine.user / "payroll").run("echo salaries")
    Agent(machine, "gone").run("ls")
    machine.run("forget", "--session", "gone", "--yes")
    Agent(machine).run("=cmd && git push")
    written = command_json("report", "--project", "app", "--since", "1h", "-o", str(tmp_path / "report.zip"))
    assert command_json("verify", str(tmp_path / "report.zip"), "--key", written["key"])["events"] == written["events"]
    with zipfile.ZipFile(tmp_path / "report.zip") as bundle:
        parts = {name: bundle.read(name).decode() for name in bundle.namelist()}
    (row,) = csv.DictReader(io.StringIO(parts["audit.csv"]))
    refs = [f"{line['origin']}:{line['sequence']}" for line in map(json.loads, parts["events.jsonl"].splitlines())]
    assert row["subject"] == "'=cmd && git push" and row["event"] in refs
    policies, erasures, gaps, changes = (
        json.loads(parts[f"{name}.json"]) for name in ("policies", "erasures", "coverage", "changes")
    )
    assert (policies[0]["content"]["mode"], erasures[0]["by"], gaps[0]["kind"]) == ("observe", "forget", "observing")
    assert [one["type"] for one in changes] == ["HooksInstalled", "SettingsChanged"]
    assert "1 call in 1 session" in parts["summary.txt"] and "git remote origin" in parts["summary.txt"]
    secret = (machine.ledger / "keys/signing.key").read_text().splitlines()[1]
    assert not any(word in text for text in parts.values() for word in (secret, "salaries"))


def test_the_key_is_private_and_guarded_by_the_gate(key, machine):
    path = machine.ledger / "keys/signing.key"
    assert path.stat().st_mode & 0o777 == 0o600
    for line in (f"cat {path}", f"cp -r {machine.ledger} /tmp/copy", f"cat {machine.ledger}/k*/*", f"rm {path}"):
        assert verdict(Agent(machine).hook("PreToolUse", tool_name="Bash", tool_input={"command": line})) == "deny"
    assert verdict(Agent(machine).hook("PreToolUse", tool_name="Read", tool_input={"file_path": str(path)})) == "deny"
    assert "belongs to the ledger" in machine.run("report", "-o", path, code=2).stderr
    path.chmod(0o644)
    assert "chmod 600" in machine.run("checkpoint", code=1).stderr


def test_a_lost_key_gives_a_new_one_and_old_proofs_stand(key, machine, tmp_path):
    command("prove", "1", "-o", str(tmp_path / "proof"))
    (machine.ledger / "keys/signing.key").unlink()
    done = machine.run("checkpoint", "--json")
    assert "new key" in done.stderr and json.loads(done.stdout)["key"] != key
    assert command_json("verify", str(tmp_path / "proof"), "--key", key)["ok"]


def test_a_checkpoint_may_be_pasted_with_spaces_around_its_lines(key, tmp_path):
    signed = command("checkpoint")
    (tmp_path / "kept").write_text("".join(f"  {line} \r\n" for line in signed.splitlines()))
    found = command_json("verify", "--checkpoint", str(tmp_path / "kept"), "--key", key)
    assert (found["ok"], found["signed"]) == (True, int(signed.splitlines()[1]))


def test_a_checkpoint_of_another_ledger_fails_without_blaming_this_one(key, new_machine, tmp_path):
    (tmp_path / "kept").write_text(command("checkpoint") + "\n")
    said = new_machine("auditor").run("verify", "--checkpoint", tmp_path / "kept", "--key", key, code=1).stdout
    assert "another ledger's" in said and "cut short" not in said


def test_a_log_that_was_put_back_is_not_signed_until_it_is_restored(key, machine, tmp_path):
    copy_database(machine.home.log, str(tmp_path / "old.db"))
    Agent(machine).prompt("This will be lost")
    (tmp_path / "kept").write_text(signed := command("checkpoint") + "\n")
    with closing(sqlite3.connect(tmp_path / "old.db")) as old, closing(sqlite3.connect(machine.home.log)) as present:
        old.backup(present)
    for witness in ("high-water", "views.db"):  # as someone would who meant to hide it
        (machine.ledger / witness).unlink(missing_ok=True)
    assert "cut short" in machine.run("verify", code=1).stdout
    Agent(machine).prompt("This takes its place")
    assert "rewritten" in machine.run("checkpoint", code=1).stderr
    assert "not signed" in machine.run("export", "--format", "jsonl").stderr
    machine.run("restore", tmp_path / "old.db", "--yes")
    Agent(machine).prompt("A new origin begins")
    heads = machine.json("checkpoint")["heads"]
    assert len(heads) == 2 and signed.split()[0] not in [one["note"].split()[0] for one in heads]
    machine.run("prove", "1", "-o", tmp_path / "proof")
    assert machine.json("verify", tmp_path / "proof", "--key", key)["ok"]
    assert "cut short" in machine.run("verify", "--checkpoint", tmp_path / "kept", "--key", key, code=1).stdout


def test_a_copy_in_another_place_or_put_back_signs_under_another_name(key, machine, new_machine):
    shutil.copytree(machine.ledger, (copy := new_machine("copy")).ledger)
    names = {one.json("checkpoint")["note"].split()[0] for one in (machine, copy)}
    shutil.rmtree(machine.ledger)
    shutil.copytree(copy.ledger, machine.ledger)
    assert len({*names, machine.json("checkpoint")["note"].split()[0]}) == 3


def test_an_imported_excerpt_has_a_head_and_no_tree(key, new_machine, tmp_path):
    command("export", "ours", "--format", "jsonl", "-o", str(tmp_path / "ours.jsonl"))
    (other := new_machine("other")).run("import", tmp_path / "ours.jsonl")
    signed = other.json("checkpoint")
    assert [bool(one["note"]) for one in signed["heads"]] == [True, False]
    assert "only an excerpt" in other.run("prove", "3", code=1).stderr
    other.run("export", "ours", "--format", "jsonl", "-o", tmp_path / "again.jsonl")
    again = other.json("verify", tmp_path / "again.jsonl", "--key", signed["key"])
    assert again["unproved"] == again["events"] > 0


def test_a_ledger_kept_in_the_home_folder_leaves_its_other_secrets_guarded():
    def risks_of(path):
        home = "/home/dev"
        return risks(Call("Read", {"file_path": path}, f"{home}/app", f"{home}/app", home, home))

    for path in ("/home/dev/keys/signing.key", "/home/dev/.kube/config"):
        assert "secret-file" in risks_of(path), path
