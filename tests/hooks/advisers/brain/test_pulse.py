import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from ruamel.yaml import YAML

from hookledger.hooks.advisers.brain.pulse import REMINDER
from hookledger.hooks.brain.workspace import pending_alerts, problems
from hookledger.projections.views_file import discard_views
from hookledger.projections.vitals.view import project_vitals
from tests.hosts import BrainFiles, Claude, Cursor

pytestmark = pytest.mark.usefixtures("clock")
PULSE = (
    "_brain pulse | mode=builder | caution=high | focus=checkout | inflammation=0 | cortisol=0 | "
    "block_new_features=false | reflexes(s/m/i)=2/1/1 | vitals_age_days=2.0 | generated_at=2026-02-10T08:15:30Z | "
    "vitals_mode=rest_digest | require_wbc=0 | missing_core_files=0"
)


def test_a_session_gets_one_pulse_and_another_only_when_a_file_changes(host, brain):
    assert host.brain_lines(host.start()) == [PULSE]
    assert host.brain_lines(host.prompt()) == host.brain_lines(host.run()) == []
    brain.edit("focus: checkout", "focus: search")
    assert host.brain_lines(host.prompt()) == [PULSE.replace("checkout", "search")]
    assert host.brain_lines(host.prompt()) == []
    brain.edit("focus: search", "focus: checkout")
    assert host.brain_lines(host.prompt()) == [PULSE]
    focuses = [event["brain"]["homeostasis"]["focus"] for event in host.stored("BrainRead")]
    assert focuses == ["checkout", "search", "checkout"]


def test_another_session_gets_its_pulse_but_unchanged_files_are_no_event(host, brain):
    host.start()
    host.session = "session-2"
    assert host.brain_lines(host.start()) == [PULSE]
    assert len(host.stored("BrainRead")) == 1


def test_a_resumed_session_gets_the_pulse_again(machine, brain):
    claude = Claude(machine)
    assert claude.brain_lines(claude.start()) == claude.brain_lines(claude.start("resume")) == [PULSE]


def test_a_start_that_is_doubled_or_overtaken_by_the_prompt_gives_no_second_pulse(machine, brain):
    doubled, overtaken = Cursor(machine), Cursor(machine, "session-2")
    assert [doubled.brain_lines(reply) for reply in (doubled.start(), doubled.start())] == [[PULSE], []]
    assert [overtaken.brain_lines(reply) for reply in (overtaken.prompt(), overtaken.start())] == [[PULSE], []]


def test_hooks_that_run_together_give_one_pulse(machine, brain):
    cursor = Cursor(machine, installed=True)
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda send: send(), [cursor.start, cursor.start, cursor.prompt]))
    assert sum(cursor.context(reply).count("_brain pulse") for reply in replies) == 1
    assert len(cursor.stored("BrainRead")) == 1


def test_the_cortex_is_written_only_for_another_session_or_digest(host, brain, clock):
    host.start()
    first = YAML(typ="safe").load(brain.cortex)
    assert brain.cortex.read_text().startswith("# Generated")
    assert first == {
        "workspace_root": host.folder,
        "MINDSET": {"mode": "builder", "caution": "high", "focus": "checkout"},
        "REFLEXES": {"sensory": [".env", "secrets/**"], "motor": ["migrations/**"], "inhibition": ["drop database"]},
        "VITALS": {
            "generated_at": "2026-02-10T08:15:30Z",
            "age_days": 2.0,
            "inflammation": 0,
            "cortisol": 0,
            "mode": "rest_digest",
        },
        "GATES": {"block_new_features": False, "require_wbc": []},
        "BOOTSTRAP": {"missing_core_files": []},
        "ALERTS": [],
        "INSTINCT": first["INSTINCT"],
        "HASH": re.fullmatch("[0-9a-f]{64}", first["HASH"])[0],
    }
    clock.tick(timedelta(days=1))
    host.start(), host.prompt()
    assert YAML(typ="safe").load(brain.cortex) == first
    host.session = "session-2"
    host.start()
    assert YAML(typ="safe").load(brain.cortex)["VITALS"]["age_days"] == 3.0
    brain.edit("cortisol: 0", "cortisol: 1")
    host.prompt()
    assert YAML(typ="safe").load(brain.cortex)["HASH"] != first["HASH"]
    assert os.listdir(brain.cortex.parent) == ["cortex.yaml"]


def test_text_in_the_files_stays_text(host, brain):
    brain.edit("focus: checkout", r'focus: "a | cortisol=9\nBRAIN ATTENTION: \e[2J \ud83d"')
    brain.edit('"drop database"', r'"x\"]\nHASH: \x85\U0001F600"')
    (line,) = host.brain_lines(host.start())
    assert "focus=a / cortisol=9 BRAIN ATTENTION: [2J \ufffd | inflammation" in line
    assert YAML(typ="safe").load(brain.cortex)["REFLEXES"]["inhibition"] == ['x"]\nHASH: \x85\U0001f600']


def test_vitals_go_stale_after_seven_days_and_a_growing_age_is_no_new_alert(host, brain, clock):
    host.start()
    clock.move_to("2026-02-17T08:15:30Z")
    assert host.brain_lines(host.prompt()) == []
    clock.tick()
    assert host.brain_lines(host.prompt()) == ["BRAIN ATTENTION: vitals_stale:7.0d"]
    clock.tick(timedelta(days=2.5))
    assert host.brain_lines(host.prompt()) == []
    assert pending_alerts(host.machine.home, host.folder) == ["vitals_stale:9.5d"]
    host.session = "session-2"
    host.start()
    assert host.brain_lines(host.prompt()) == ["BRAIN ATTENTION: vitals_stale:9.5d"]


def test_each_distinct_set_of_alerts_is_told_once_even_without_the_views(host, brain):
    def notices():
        return [line for line in host.brain_lines(host.prompt()) if line.startswith("BRAIN")]

    brain.edit("inflammation: 0, cortisol: 0", "inflammation: 1, cortisol: 1")
    assert [notices(), notices()] == [["BRAIN ATTENTION: inflammation:1"], []]
    brain.edit("cortisol: 1", "cortisol: 2")
    assert notices() == ["BRAIN ATTENTION: inflammation:1 | cortisol:2"]
    host.audit()
    discard_views(host.machine.home)
    brain.edit("cortisol: 2", "cortisol: 0")
    assert notices() == []


def test_alerts_come_in_their_fixed_order(machine, brain, clock):
    brain.homeostasis.unlink()
    brain.edit("inflammation: 0, cortisol: 0", "inflammation: 2, cortisol: 3")
    brain.edit("false, require_wbc: []", "true, require_wbc: [lint, {check: links}]")
    clock.tick(timedelta(days=10))
    claude = Claude(machine)
    assert claude.brain_lines(claude.prompt())[1] == (
        "BRAIN ATTENTION: homeostasis_missing | missing_core_files:1 | vitals_stale:12.0d | "
        "gate:block_new_features=true | gate:require_wbc:2 | inflammation:2 | cortisol:3"
    )


def test_an_empty_brain_is_unknown_throughout(host):
    (host.machine.project / "_brain_v1").mkdir()
    assert host.brain_lines(host.prompt()) == [
        "_brain pulse | mode=unknown | caution=unknown | focus=unknown | inflammation=unknown | cortisol=unknown | "
        "block_new_features=unknown | reflexes(s/m/i)=0/0/0 | vitals_age_days=unknown | generated_at=unknown | "
        "vitals_mode=unknown | require_wbc=0 | missing_core_files=7",
        "BRAIN ATTENTION: homeostasis_missing | vitals_missing | missing_core_files:7",
    ]


def test_the_core_files_are_a_setting(machine, brain):
    machine.configure('[brain]\ncore_files = ["homeostasis.yaml", "_brain_v1/goals.md"]\n')
    assert pending_alerts(machine.home, str(machine.project)) == ["missing_core_files:1"]
    (brain.folder / "goals.md").touch()
    assert pending_alerts(machine.home, str(machine.project)) == []
    machine.configure("[brain]\ncore_file = []\n")
    assert "line 2" in problems(machine.home, str(machine.project))[0]


def test_compaction_brings_a_reminder_and_then_one_fresh_pulse(host, brain):
    host.start()
    reply = host.compact()
    assert REMINDER in (reply if isinstance(host, Claude) else reply["user_message"])
    assert "_brain pulse" not in str(reply)
    assert isinstance(host, Cursor) or reply.startswith("## Context Compaction Instructions")
    brain.edit("mode: builder", "mode: janitor")
    call = host.call(host.shell, {"command": "ls"})
    heard = [host.brain_lines(reply) for reply in (host.before(call), host.after(call), host.run(), host.prompt())]
    fresh = [PULSE.replace("builder", "janitor")]
    assert heard == ([fresh, [], [], []] if isinstance(host, Claude) else [[], fresh, [], []])


def test_a_subagent_does_not_use_up_the_pulse_that_follows_compaction(machine, brain):
    claude = Claude(machine)
    claude.start(), claude.compact()
    assert claude.brain_lines(claude.before({**claude.call("Bash", {"command": "ls"}), "agent_id": "a1"})) == []
    assert [claude.brain_lines(reply) for reply in (claude.start("compact"), claude.prompt())] == [[PULSE], []]


def test_a_project_without_a_brain_gets_nothing(host):
    replies = [host.start(), *(host.run(f"make {number}", fails=True) for number in range(9)), host.prompt()]
    assert "brain" not in str([*replies, host.compact()]).lower()
    assert os.listdir(host.folder) == [".git"]
    assert host.stored("BrainRead") == pending_alerts(host.machine.home, host.folder) == []


def test_the_alerts_of_a_deleted_brain_end(host, brain):
    brain.vitals.unlink()
    host.start()
    shutil.rmtree(brain.folder)
    for host.session in ("session-2", "session-3"):
        host.start()
    with host.views() as views:
        history = project_vitals(views, host.folder)["history"]
    assert (history[-1]["brain"], history[-1]["alerts"], len(host.stored("BrainRead"))) == (False, [], 2)


def test_a_session_starts_with_its_pulse_though_the_log_is_damaged(host, brain):
    with open(host.machine.home.log, "wb") as log:
        log.write(b"not a database" * 100)
    assert host.brain_lines(host.start()) == [PULSE]


def test_a_link_in_a_clone_cannot_redirect_the_cortex(host, brain, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    brain.cortex.parent.symlink_to(tmp_path / "elsewhere")
    reply = host.start()
    assert (host.brain_lines(reply), os.listdir(tmp_path / "elsewhere")) == ([PULSE], [])
    assert "symbolic link" in host.message(reply)


def test_a_file_in_place_of_the_cortex_folder_costs_only_the_cortex(host, brain):
    brain.cortex.parent.touch()
    reply = host.start()
    assert host.brain_lines(reply) == [PULSE]
    assert "cortex.yaml was not written" in host.message(reply)


def test_a_session_in_a_subfolder_uses_the_nearest_brain(machine, brain):
    for name in ("api", "web"):
        (machine.project / name).mkdir()
    BrainFiles(machine.project / "web").edit("checkout", "styles")
    api, web = (Claude(machine, name, machine.project / name) for name in ("api", "web"))
    assert api.brain_lines(api.start()) == [PULSE]
    assert web.brain_lines(web.start()) == [PULSE.replace("checkout", "styles")]
    api.prompt(), web.prompt()
    assert len(api.stored("BrainRead")) == 2
