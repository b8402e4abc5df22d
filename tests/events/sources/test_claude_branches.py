"""Which branches of a Claude Code transcript are rewinds, and how an approved plan is handed over."""

from itertools import count, permutations

import pytest

from hookledger.projections.local_views import open_views
from hookledger.projections.memory.view import snapshot
from hookledger.projections.queries.replay import replay
from tests.builders import NOON, SECOND, audit_of, import_files, record, steps_of, write_transcript

MARK = {"type": "last-prompt", "leafUuid": "0" * 8, "explicit": True, "sessionId": "s"}
REFUSED = "The user doesn't want to proceed with this tool use."
PLAN = "Implement the following plan:\n\n# Add a cart"
_seconds = count()


def node(kind, content, uuid, parent, **fields):
    return record(kind, content, NOON + next(_seconds) * SECOND, uuid=uuid, parentUuid=parent, **fields)


def turn(name, parent, number=None, **fields):
    """A prompt and its answer. The answer's id is the name with a full stop."""
    fields |= {"turnPosition": {"turnIndex": number}} if number else {}
    return [node("user", name, name, parent, **fields), node("assistant", "Done.", f"{name}.", name)]


@pytest.fixture(params=["whole", "as it grows"])
def taken_back(request, log, tmp_path):
    def read(*records):
        for end in range(1 if request.param == "as it grows" else len(records), len(records) + 1):
            import_files(log, write_transcript(tmp_path / "s.jsonl", records[:end]))
            with open_views(log):
                pass
        return [step["text"] for step in steps_of(log) if step["kind"] == "prompt" and step["taken_back"]]

    return read


def test_a_prompt_with_an_earlier_ones_parent_takes_back_the_turns_since(taken_back):
    assert taken_back(*turn("a", None), *turn("b", "a."), *turn("c", "b."), *turn("d", "a.")) == ["b", "c"]


def test_a_repeated_number_with_the_clients_mark_is_a_rewind_even_to_the_start(taken_back):
    prompt, answer = turn("c", None, 1)
    earlier = [*turn("a", None, 1), *turn("b", "a.", 2)]
    prompt["timestamp"] = answer["timestamp"] = node("user", "", "", "")["timestamp"]
    assert taken_back(*earlier, prompt, MARK, answer, *turn("d", "c.", 2), *turn("e", "c.", 2)) == ["a", "b", "d"]


def test_a_program_rewinds_without_a_mark(taken_back):
    assert taken_back(*turn("a", None, 1), *turn("b", "a.", 2), *turn("c", "a.", 2, promptSource="sdk")) == ["b"]


def test_a_numbered_session_that_is_open_twice_is_not_rewound(taken_back):
    assert taken_back(*turn("a", None, 1), *turn("b", "a.", 2), *turn("c", "a.", 2)) == []


def test_turns_are_restored_when_their_branch_goes_on(taken_back):
    assert taken_back(*turn("a", None), *turn("b", "a."), *turn("c", "a."), *turn("d", "b.")) == []


@pytest.mark.parametrize(
    "branch",
    [
        lambda: turn("c", None),
        lambda: [node("system", "", "late", "a.", subtype="turn_duration"), *turn("c", "late")],
        lambda: [node("user", "<task-notification>Done</task-notification>", "c", "a.")],
        lambda: [node("user", PLAN, "c", "a.")],
        lambda: [node("system", "", "cut", None, subtype="compact_boundary"), *turn("c", "cut", 2, promptSource="sdk")],
        lambda: turn("c", "a.", session="fork"),
    ],
    ids=["new root", "late record", "notice", "plan", "compaction", "fork"],
)
def test_other_branches_take_nothing_back(taken_back, branch):
    assert taken_back(*turn("a", None), *turn("b", "a."), *branch()) == []


def planning(**fields):
    call = {"type": "tool_use", "id": "toolu_01plan", "name": "ExitPlanMode", "input": {"plan": "# Add a cart"}}
    return [node("user", "Plan it", "a", None, **fields), node("assistant", [call], "call", "a", **fields)]


def handing_over(**fields):
    result = {"type": "tool_result", "tool_use_id": "toolu_01plan", "content": REFUSED, "is_error": True}
    return [
        node("user", [result], "result", "call", **fields),
        node("user", "[Request interrupted by user for tool use]", "stop", "result", **fields),
        node("user", PLAN, "plan", None, **fields),
    ]


@pytest.mark.parametrize(("records", "is_refusal"), [(2, True), (3, False)])
def test_a_plan_is_remembered_as_refused_only_until_it_is_carried_out(log, tmp_path, records, is_refusal):
    import_files(log, write_transcript(tmp_path / "s.jsonl", [*planning(), *handing_over()[:records]]))
    with open_views(log) as views:
        assert ("a plan, which was refused" in str(snapshot(views, "s"))) == is_refusal


def test_a_plan_carried_out_in_the_same_session_is_approved_and_has_one_prompt(machine, tmp_path):
    records = [*planning(), *handing_over(), node("user", PLAN, "again", "plan", planContent="# Add a cart")]
    machine.run("import", write_transcript(tmp_path / "s.jsonl", [*records, node("assistant", "Built.", "z", "again")]))
    steps = machine.json("replay", "s")
    assert [(row["outcome"], row["decided_by"]) for row in machine.json("audit")] == [("allowed", "user")]
    assert [step["text"] for step in steps if step["kind"] == "prompt"] == ["Plan it", PLAN]
    assert [step["detail"] for step in steps if step["kind"] == "interrupt"] == ["context_cleared"]
    assert [link for step in steps for link in step["links"]] == []
    assert [row["parent_session_id"] for row in machine.json("sessions")] == [None]


@pytest.mark.parametrize("order", list(permutations(["s", "next"])))
def test_a_refusal_written_into_the_next_session_is_the_plans_approval(log, tmp_path, order):
    files = {"s": planning(version="2.1.29"), "next": handing_over(version="2.1.29", session="next")}
    for session in order:
        import_files(log, write_transcript(tmp_path / f"{session}.jsonl", files[session]))
    assert [(row["tool"], row["outcome"]) for row in audit_of(log)] == [("ExitPlanMode", "allowed")]
    with open_views(log) as views:
        assert [step["kind"] for step in replay(views, "next")] == ["prompt"]
