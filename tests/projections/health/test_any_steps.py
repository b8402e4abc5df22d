"""The reducers take whatever a host may send."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.events.facts import CallDetails, Ruling
from hookledger.projections.health.measures import status_of
from hookledger.projections.health.reducer import HEALTH
from hookledger.projections.health.wording import brief
from hookledger.projections.memory.recall import essentials, fit
from hookledger.projections.memory.reducer import IDENTITY
from hookledger.projections.memory.snapshot import find_links, snapshot_of
from hookledger.projections.steps.call import Approval, Call
from hookledger.projections.steps.step import Compaction, Interrupt, Prompt, SubagentStop

PIECES = (
    "pytest",
    "make",
    "uv run",
    "git",
    '""',
    "'",
    "<<E\n",
    "&&",
    "|",
    "/",
    "FAIL",
    "Never do it.",
    "\x1b",
    "é",
    "-C",
)
words = st.lists(st.sampled_from(PIECES), max_size=5).map(" ".join)
odd = st.sampled_from(
    [None, 1, "", "a", "completed", [], [None, {"content": 1}, {"content": "a"}], {"a": [1]}, {"id": {}}]
)
KEYS = ("todos", "taskId", "subject", "status", "answers", "task", "edits", "content", "old_string", "plan", "files")
tables = st.dictionaries(st.sampled_from(KEYS), odd, max_size=3)
TOOLS = ("Bash", "Bash", "Bash", "Edit", "TodoWrite", "TaskUpdate", "AskUserQuestion", "ExitPlanMode", "Agent", "")
common = {"agent_id": st.sampled_from(["", "", "a"]), "text": words}
calls = st.builds(
    Call,
    **common,
    tool=st.sampled_from(TOOLS),
    outcome=st.sampled_from(["ok", "failed", "denied", "unknown"]),
    approval=st.just(Approval(ruling=Ruling("user", "", "inferred"))),
    **dict.fromkeys(("subject", "output", "path"), words),
    input=tables,
    result=st.builds(CallDetails, answers=odd, task_id=words, user_said=words),
)
others = [st.builds(shape, **common) for shape in (Prompt, Interrupt, Compaction)]
others.append(st.builds(SubagentStop, **common, files=st.lists(words, max_size=2)))
steps = st.sampled_from([calls] * 6 + others).flatmap(lambda strategy: strategy)


@settings(max_examples=60)
@given(st.lists(steps, min_size=5, max_size=25))
def test_any_steps_fold_alike_through_json_and_stay_in_range(session):
    states = []
    for reducer in (HEALTH, IDENTITY):
        kept, stored = reducer.start(), reducer.start()
        for step in session:
            assert reducer.advance(kept, step) == reducer.advance(stored, step)
            stored = json.loads(json.dumps(stored))
        assert kept == stored
        states.append(kept)
    status, memory = status_of(states[0]), states[1]
    assert all(0 <= status[name] <= 1 for name in ("r", "ic", "entropy", "coherence", "meta_accuracy"))
    assert status["ic"] <= status["r"] and len(brief(status)) < 80
    assert all(line.isprintable() for line in fit("Kept", essentials(memory), 50).text.splitlines())
    assert json.dumps([snapshot_of(memory), find_links(memory, [memory], 0)])
