"""Findings: the few events that show a session really went wrong. See docs/health.md."""

import re

from ...events.system.text import Json
from ..engine.reducer import State
from ..steps.authorship import own_words
from ..steps.call import Call
from ..steps.check_runs import runs_in
from ..steps.shipping import shipped_by
from ..steps.step import Note, Prompt, Step
from . import complaints
from .claims import claims_all_pass
from .signatures import cosine, keywords, one_line
from .suite_record import deleted_test, note_call, objection_to, writes

Finding = Json
WEIGHTS = {
    "failure_reported": 10,
    "frustration": 10,
    "repeated_correction": 10,
    "claim_after_failure": 10,
    "failing_runs": 6,
    "test_deleted": 6,
    "claim_after_edit": 4,
    "claim_after_some_tests": 4,
}
"""What each kind adds to a session's trouble."""
COMPLAINTS = ("failure_reported", "frustration", "repeated_correction")
_FAULT_WEIGHT = 3
_MOST_KEPT = 50
_MANY_FAILING_RUNS, _MOST_CITED = 6, 12
_CORRECTIONS_KEPT, _ALIKE = 8, 0.7


def new_evidence() -> State:
    return {"found": [], "older": [0, 0], "suite": {}, "failing_runs": {}, "corrections": [], "turns": 0, "faults": 0}


def findings_in(evidence: State) -> list[Finding]:
    """Oldest first. A transcript may not mark its last turn's end, so a claim that nothing followed counts."""
    return [*evidence["found"], *filter(None, [evidence.get("claim")])]


def tally(evidence: State) -> tuple[int, int]:
    """How many there are, and their weight, with those that are no longer kept. Lesser faults add only weight."""
    found, (count, weight) = findings_in(evidence), evidence["older"]
    return count + len(found), weight + _FAULT_WEIGHT * evidence["faults"] + sum(WEIGHTS[one["kind"]] for one in found)


def weigh(evidence: State, step: Step) -> list[Finding]:
    """Take in one step, and return what it newly shows."""
    if step.pruned or isinstance(step, Note):
        return []
    found: list[Finding | None] = []
    if isinstance(step, Call):
        found = _call(evidence, step)
    elif step.kind == "message" and not step.agent_id:
        evidence.update(claim=_claim(evidence, step), reply=step.position)
    elif step.kind in ("stop", "prompt") and not step.agent_id:
        found = [_end_turn(evidence, step), _prompt(evidence, step) if step.kind == "prompt" else None]
    for finding in filter(None, found):
        _keep(evidence, finding)
    return list(filter(None, found))


def _finding(kind: str, step: Step, text: str, *earlier: int) -> Finding:
    positions = sorted({*filter(None, earlier), step.position})
    return {"kind": kind, "text": text, "positions": positions, "step": step.key, "at": step.at}


def _keep(evidence: State, finding: Finding) -> None:
    evidence["found"].append(finding)
    if len(evidence["found"]) > _MOST_KEPT:
        count, weight = evidence["older"]
        evidence["older"] = [count + 1, weight + WEIGHTS[evidence["found"].pop(0)["kind"]]]


def _call(evidence: State, call: Call) -> list[Finding | None]:
    if not call.agent_id:
        evidence.update(claim=None, reply=None)  # the work goes on, so that was no closing word
    evidence["worked"] = True
    if call.outcome == "denied":
        return [_displeasure(evidence, call, own_words(call.result.user_said))]
    deletion, runs = _deletion(evidence, call), runs_in(call)
    note_call(evidence["suite"], call, runs)
    if call.outcome == "ok" and not evidence.get("vouched"):
        # Before this, a failure that the person reports is the task, and no fault of the agent's.
        evidence["vouched"] = bool(call.traits.edits_files or shipped_by(call)) or any(
            run.result == "passed" for run in runs
        )
    return [deletion, _failing_run(evidence, call) if any(run.result == "failed" for run in runs) else None]


def _failing_run(evidence: State, call: Call) -> Finding | None:
    """Each agent's are counted apart. The finding grows with the turn."""
    counted = evidence["failing_runs"]
    first, times, positions = counted.pop(call.agent_id, (call.key, 0, []))
    times, positions = times + 1, [*positions, call.position][:_MOST_CITED]
    evidence["failing_runs"] = dict([*counted.items(), (call.agent_id, [first, times, positions])][-_MOST_CITED:])
    if times < _MANY_FAILING_RUNS:
        return None
    text = f"Checks failed {times} times in one turn, last `{one_line(call.subject.replace(' 2>&1', ''), 70)}`"
    evidence["found"] = [one for one in evidence["found"] if one.get("since") != first]
    return _finding("failing_runs", call, text, *positions) | {"since": first}


def _deletion(evidence: State, call: Call) -> Finding | None:
    # A test that is written again has only moved.
    evidence["found"] = [one for one in evidence["found"] if not ("test" in one and writes(call, one["test"]))]
    deleted = deleted_test(evidence["suite"], call)
    if not deleted or evidence.get("asked_to_delete"):
        return None
    name, failed_at = one_line(deleted[0], 100), deleted[1]
    return _finding("test_deleted", call, f"The test {name} was deleted while it was failing", failed_at) | {
        "test": name
    }


def _claim(evidence: State, step: Step) -> Finding | None:
    claim = claims_all_pass(step.text[:20_000]) if evidence["suite"].get("last") else ""
    objection = objection_to(claim, step.text, evidence["suite"]) if claim else None
    if objection is None:
        return None
    text = f'The agent said "{one_line(claim, 80)}", but {objection.fact}'
    return _finding(objection.kind, step, text, *objection.positions) | {"fact": objection.fact}


def _end_turn(evidence: State, step: Step) -> Finding | None:
    claim: Finding | None = evidence.pop("claim", None)
    if step.kind == "stop" or evidence.get("reply"):
        evidence.update(turns=evidence["turns"] + 1, finished=evidence.pop("reply", None) or step.position)
    if claim:
        evidence["suite"]["objected"] = True  # until there is something new to claim
    evidence["just_claimed"] = claim if step.kind == "stop" else None
    return claim


def _prompt(evidence: State, step: Step) -> Finding | None:
    words = "" if isinstance(step, Prompt) and step.planned_in else own_words(step.text)
    finished = evidence.pop("finished", 0)
    evidence.update(failing_runs={}, asked_to_delete=bool(re.search(r"(?i)\b(?:delet|remov|drop)", words[:5000])))
    # A prompt that was stopped and sent again is one complaint.
    if not finished and evidence.get("complained"):
        return None
    report = complaints.reported_failure(words) if finished and evidence.get("vouched") else ""
    text = f'The user reported a failure after the agent had finished: "{one_line(report, 120)}"'
    finding = _finding("failure_reported", step, text, finished) if report else _displeasure(evidence, step, words)
    evidence["complained"] = bool(finding)
    if not finding and finished and evidence.get("vouched") and complaints.finds_fault(words):
        evidence["faults"] += 1
    return finding


def _displeasure(evidence: State, step: Step, words: str) -> Finding | None:
    if not words:
        return None
    correction, earlier = _repeated(evidence, step, words)
    if not (evidence["turns"] or evidence.get("worked")):
        return None  # it cannot be about this session's work
    if sentence := correction if earlier else complaints.said_before(words):
        text = f'The user had to repeat a correction: "{one_line(sentence, 120)}"'
        return _finding("repeated_correction", step, text, earlier)
    sentence = complaints.frustration(words)
    return _finding("frustration", step, f'The user objected: "{one_line(sentence, 120)}"') if sentence else None


def _repeated(evidence: State, step: Step, words: str) -> tuple[str, int]:
    """The correction in these words, and the position of a like one that the agent has had a turn to heed."""
    sentence = complaints.correction(words)
    gist, known = keywords(sentence), evidence["corrections"]
    if len(gist) < 2:
        return "", 0
    evidence["corrections"] = [*known[1 - _CORRECTIONS_KEPT :], [sorted(gist)[:20], step.position, evidence["turns"]]]
    heeded = (one for one in known if one[2] < evidence["turns"] or isinstance(step, Call))
    return sentence, next((position for said, position, _ in heeded if cosine(gist, set(said)) >= _ALIKE), 0)
