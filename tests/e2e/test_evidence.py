"""Our evidence under other people's tools, and the auditor's page as it is written."""

import re
import subprocess

from benchmarks.workload import fill
from hookledger.events.store.log import Log
from tests.agent import Agent
from tests.reference import DOCS


def test_an_independent_verifier_accepts_checkpoints_and_proofs(machine, accepted_by_go):
    for seed, more in enumerate((1, 1023, 1500)):
        with Log(machine.home) as log:
            fill(log, str(machine.project), more, seed)
        signed, events = machine.json("checkpoint"), machine.events()
        assert accepted_by_go(signed["note"], signed["key"], events)
        for position in {1, len(events), len(events) // 2 + 1}:
            assert accepted_by_go(proof := machine.run("prove", position).stdout, signed["key"], events)
    assert not accepted_by_go(proof.replace("\nindex ", "\nindex 1"), signed["key"], events)
    assert not accepted_by_go(signed["note"], signed["key"], events[::-1])


def test_the_auditors_page_leads_to_a_checked_report(machine):
    Agent(machine).run("git push origin main")
    page = (DOCS / "guides/auditing.md").read_text()
    script = "\n".join(re.findall(r"(?s)```sh\n(.*?)```", page)).replace(
        "817", str(machine.json("audit")[0]["position"])
    )
    environment = machine.env | {"PATH": f"{machine.bin}:/usr/bin:/bin"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=machine.project, env=environment, text=True)
    assert "allowed by host" in printed and "Rules in force" in printed
    assert all(f"This {kind} is as the key's holder signed it" in printed for kind in ("report", "proof", "export"))
