"""Cost by session, skill, command, server and model, and the cost of carrying a long context."""

import itertools

import pytest

from hookledger.events.store.log import Log
from tests.agent import command, command_json
from tests.builders import NOON, SECOND, append, record, tool_result

pytestmark = pytest.mark.usefixtures("inside")
SONNET, HAIKU = "claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001"


class Transcript:
    def __init__(self, machine):
        self.machine, self.seconds, self.session, self.model = machine, itertools.count(), "s", SONNET

    def add(self, make, *arguments, **fields):
        with Log(self.machine.home) as log:
            append(log, make(*arguments, at=NOON + next(self.seconds) * SECOND, session=self.session, **fields))

    def prompt(self, text):
        self.add(record, "user", text)

    def respond(self, tool="", arguments=None, result="", *, output=100, read=0, failed=False):
        name = f"id{next(self.seconds)}"
        block = {"type": "tool_use", "id": name, "name": tool, "input": arguments or {}}
        used = {"input_tokens": 1, "output_tokens": output, "cache_read_input_tokens": read}
        message = {"id": name, "model": self.model, "usage": used, "stop_reason": "tool_use" if tool else "end_turn"}
        self.add(record, "assistant", [block if tool else {"type": "text", "text": name}], message=message)
        if tool:
            self.add(tool_result, result, name, failed)


@pytest.fixture
def told(machine):
    return Transcript(machine)


def split(name, *keys):
    spent = command_json("usage", "--by", name)
    assert sum(row["cost"] for row in spent["rows"]) == pytest.approx(spent["totals"]["cost"], abs=1e-5)
    return {row[name]: tuple(row[key] for key in keys) for row in spent["rows"]}


def test_a_limit_keeps_the_dearest_and_sessions_sort_by_cost(told):
    for told.session, output in (("a", 200), ("b", 900), ("c", 500), ("d", 100)):
        told.prompt("Go")
        told.respond(output=output)
    dearest = command_json("usage", "--by", "session", "--limit", "2")["rows"]
    listed = command_json("sessions", "--sort", "cost", "--limit", "2")
    assert [(row["session_id"], row["cost"]) for row in listed] == [(row["session_id"], row["cost"]) for row in dearest]
    assert [row["session_id"] for row in listed] == ["b", "c"] and "$0.01" in command("sessions")


def test_cost_splits_by_command_skill_and_server_with_counts_of_uses(told):
    for _ in range(2):
        told.prompt("/review the cart")
        told.respond("mcp__linear__get_issue", output=1)
        told.respond("Skill", {"skill": "simplify"}, output=20)
        told.respond("mcp__linear__save_issue", output=300)
        told.respond(output=4000)
    told.prompt("Thanks")
    told.respond(output=50_000)
    assert split("command", "uses", "output") == {"/review": (2, 8642), "(no command)": (1, 50_000)}
    assert split("skill", "uses", "output") == {"simplify": (2, 8600), "(no skill)": (None, 50_042)}
    assert split("mcp", "uses", "output") == {"linear": (4, 602), "(no server)": (None, 58_040)}
    assert "uses" not in command_json("usage", "--by", "model,skill,tool,mcp")["rows"][0]


def test_what_is_read_beyond_a_fresh_sessions_size_is_a_cause_of_its_own(told):
    told.prompt("Go")
    for read in (40_000, 80_000, 150_000):
        told.respond(read=read)
    assert split("cause", "cache_read") == {"turn": (140_000,), "long_context": (130_000,)}


def test_an_output_is_carried_until_the_context_shrinks(told):
    told.prompt("Go")
    told.respond("Bash", {"command": "cat big"}, "x" * 40_000, read=10_000)
    told.respond("Bash", {"command": "cat small"}, "x" * 4000, read=20_000)
    for read in (21_000, 22_000, 5000):
        told.respond(read=read)
    rows = command_json("insights", "outputs")
    assert [(row["subject"], row["tokens"], row["responses"]) for row in rows] == [
        ("cat big", 10_000, 3),
        ("cat small", 1000, 2),
    ]
    assert rows[0]["cost"] == pytest.approx(10_000 * (3.75 + 2 * 0.3) / 1e6)


def test_models_are_compared_by_the_turns_that_each_answered(told):
    for told.model, failed in ((SONNET, True), (HAIKU, False), (SONNET, False)):
        told.prompt("Go")
        told.respond("Bash", {"command": "make"}, "Exit code 2" * failed, failed=failed, output=1000)
        if told.model == HAIKU:
            told.prompt("[Request interrupted by user]")
    rows = command_json("insights", "models")
    counts = [tuple(row[key] for key in ("model", "prompts", "calls", "failures", "interrupts")) for row in rows]
    assert counts == [(SONNET, 2, 2, 1, 0), (HAIKU, 1, 1, 0, 1)]
    assert rows[0]["cost_per_prompt"] == pytest.approx(0.015003) and "different work" in command("insights", "models")
