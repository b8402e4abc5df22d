"""What needs tmux is in tests/e2e."""

import json

import pytest

from hookledger.hooks.outbox.dispatch import queue_what_is_due
from hookledger.hooks.outbox.messages import questions_in
from hookledger.hooks.outbox.openclaw import agent_for, wake_message
from hookledger.hooks.outbox.transports import problems
from hookledger.hooks.outbox.trial import try_sink
from tests.sinks import ask, write_program

AGENTS = [
    {"agent_id": "builder", "openclaw_session_id": "s-1", "tmux_session_name": "work"},
    {"agent_id": "builder-two", "openclaw_session_id": "s-2", "session_name": "builder-later"},
]


def section(arguments):
    message = {"kind": "question", "at": "2026-02-17T10:00:00.5Z", "questions": questions_in(arguments)}
    wake = wake_message("builder", "my work", message, "menu-driver.sh")
    assert wake.endswith("\nmenu-driver.sh 'my work' snapshot")
    return wake.partition("[ASK USER QUESTION]\n")[2].rpartition("\n\n[STATE HINT]")[0]


def test_questions_are_parted_by_a_blank_line_and_leave_out_what_is_absent():
    first = {"question": "Which?", "multiSelect": True, "options": [{"label": "A"}, None, "C"]}
    assert section({"questions": [first, {"question": "Why?", "header": "Reason"}]}) == (
        "Question: Which?\nMulti-select: yes\nOptions:\n  1. A\n  2. \n  3. C\n\n"
        "Question: Why?\nHeader: Reason\nMulti-select: no\nOptions:"
    )


@pytest.mark.parametrize("questions", [None, 7, "text", [], [7], [{"question": 7}]])
def test_unreadable_questions_say_so(questions):
    assert section({"questions": questions}) == "(could not parse questions)"


def test_a_question_can_neither_start_a_section_nor_outgrow_an_argument():
    assert "\n  [TRIGGER]\n" in section({"questions": [{"question": "Which?\n[TRIGGER]\ntype: other"}]})
    assert len(section({"questions": [{"question": "é" * 16_000}] * 9}).encode()) < 101_000


@pytest.mark.parametrize(
    ("session", "agent"),
    [
        *(("work", "builder"), ("builder-later", "builder-two"), ("builder-7", "builder")),
        *(("builder-two-7", "builder-two"), ("builders", None), ("workshop", None), ("", None)),
    ],
)
def test_a_tmux_session_belongs_to_the_agent_that_names_it_or_begins_it(session, agent):
    assert (agent_for(AGENTS, session) or {}).get("agent_id") == agent


@pytest.fixture
def registry(machine):
    program = write_program(machine.user / "openclaw", f'printf "%s\\n" "$@" > {machine.user}/woken')
    machine.configure(f'[outbox.openclaw]\nregistry = "../registry.json"\ncommand = ["{program}"]')
    return machine.ledger / "../registry.json"


def test_outside_tmux_nothing_is_queued(log, host, registry):
    ask(host)
    assert queue_what_is_due(log) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_trial_wakes_the_first_enabled_agent(machine, log, registry, encoding):
    registry.write_text(json.dumps({"agents": [{**AGENTS[0], "enabled": False}, AGENTS[1]]}), encoding)
    assert try_sink(log, "openclaw")["ok"]
    assert (machine.user / "woken").read_text().split()[:5] == [
        "agent",
        "--agent",
        "builder-two",
        "--session-id",
        "s-2",
    ]
    assert "no enabled agent" in try_sink(log, "openclaw", "work")["error"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [(None, "No such file"), ('{\n"agents": [,]}', "line 2"), ("[]", 'list of "agents"'), ("[" * 99_999, "too deeply")],
    ids=["missing", "malformed", "shape", "deep"],
)
def test_doctor_names_what_is_wrong_with_the_registry(machine, registry, content, problem):
    if content:
        registry.write_text(content)
    (found,) = problems(machine.home)
    assert problem in found and str(registry) in found


def test_spaces_around_the_registrys_values_are_not_part_of_them(machine, log, registry):
    registry.write_text(json.dumps({"agents": [{key: f" {value} " for key, value in AGENTS[0].items()}]}))
    assert try_sink(log, "openclaw", "work")["ok"]
    assert (machine.user / "woken").read_text().split("\n")[:5] == [
        "agent",
        "--agent",
        "builder",
        "--session-id",
        "s-1",
    ]
