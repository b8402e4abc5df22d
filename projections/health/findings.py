"""Recognises findings: the few moments that show a session really went wrong.

Examples are a user's complaint, a false claim that the tests pass, and work that was thrown away.
"""

import re

from ..steps.authorship import own_words
from ..steps.call import Call
from ..steps.check_runs import runs_in
from ..steps.shipping import shipped_by
from ..steps.step import Prompt, Step
from . import complaints, interrupts, returns
from .claims import claims_all_pass
from .lost_work import lost_work
from .signatures import cosine, keywords, one_line
from .state import Correction, Evidence, Finding, new_finding
from .suite_record import deleted_test, note_call, objection_to, writes

COMPLAINTS = ("failure_reported", "frustration", "repeated_correction")
_MOST_KEPT = 50
_CORRECTIONS_KEPT, _ALIKE = 8, 0.7


def findings_in(evidence: Evidence) -> list[Finding]:
    """Returns the findings, oldest first. A claim that nothing followed counts: a transcript may lack the last stop."""
    return [*evidence["found"], *filter(None, [evidence["claim"]])]


def weigh(evidence: Evidence, step: Step) -> list[Finding]:
    """Adds one step of the session to the evidence, and returns the new findings that the step shows."""
    found = [None if step.agent_id else interrupts.note_step(evidence["interrupts"], step)]
    if isinstance(step, Call):
        evidence["failures"] += step.counts_as_failed
        evidence["refusals"] += step.outcome == "denied" and not step.traits.proposes
        found += [] if step.pruned else _call(evidence, step)
    elif step.kind == "message" and not step.agent_id and not step.pruned:
        evidence["claim"], evidence["reply"] = _doubtful_claim(evidence, step), step.position
    elif step.kind in ("stop", "prompt") and not step.agent_id and not step.pruned:
        found += [_end_turn(evidence, step), _prompt(evidence, step) if step.kind == "prompt" else None]
    for finding in filter(None, found):
        keep(evidence, finding)
    return list(filter(None, found))


def keep(evidence: Evidence, finding: Finding) -> None:
    """Adds a finding. It replaces one of its kind that began at the same position, since that has only gone on."""
    same = finding["kind"], finding["position"]
    others = [earlier for earlier in evidence["found"] if (earlier["kind"], earlier["position"]) != same]
    evidence["found"] = [*others, finding][-_MOST_KEPT:]
    evidence["dropped"] += len(others) == _MOST_KEPT


def _call(evidence: Evidence, call: Call) -> list[Finding | None]:
    if not call.agent_id:  # The work goes on, so the last message did not close the turn.
        evidence["claim"], evidence["reply"] = None, 0
    evidence["worked"] = True
    if call.outcome == "denied":
        return [_displeasure(evidence, call, own_words(call.result.user_said))]
    deletion, runs = _deletion(evidence, call), runs_in(call)
    note_call(evidence["suite"], call, runs)
    if call.outcome == "ok" and not evidence["delivered"]:
        has_passed = any(run.result == "passed" for run in runs)
        evidence["delivered"] = bool(call.traits.edits_files or shipped_by(call)) or has_passed
    return [deletion, returns.note_call(evidence["returns"], call), lost_work(evidence["uncommitted"], call)]


def _deletion(evidence: Evidence, call: Call) -> Finding | None:
    # A deleted test that is written again has only moved, so its finding is withdrawn.
    evidence["found"] = [old for old in evidence["found"] if not ("test" in old and writes(call, old["test"]))]
    test = deleted_test(evidence["suite"], call)
    if not test or evidence["asked_to_delete"]:
        return None
    name = one_line(test["name"], 100)
    text = f"The test {name} was deleted while it was failing"
    return new_finding("test_deleted", call, text, test["position"]) | {"test": name}


def _doubtful_claim(evidence: Evidence, message: Step) -> Finding | None:
    claim = claims_all_pass(message.text[:20_000]) if evidence["suite"]["last_run"] else ""
    objection = objection_to(message.text, evidence["suite"]) if claim else None
    if objection is None:
        return None
    text = f'The agent said "{one_line(claim, 80)}", but {objection.fact}'
    return new_finding(objection.kind, message, text, *objection.positions) | {"fact": objection.fact}


def _end_turn(evidence: Evidence, step: Step) -> Finding | None:
    """Returns the doubtful claim on which the turn ended, if there was one."""
    claim, evidence["claim"] = evidence["claim"], None
    if step.kind == "stop" or evidence["reply"]:
        evidence["turns"] += 1
        evidence["finished"], evidence["reply"] = evidence["reply"] or step.position, 0
    if claim:
        evidence["suite"]["objected"] = True
    evidence["just_claimed"] = claim if step.kind == "stop" else None
    return claim


def _prompt(evidence: Evidence, step: Step) -> Finding | None:
    words = "" if isinstance(step, Prompt) and step.is_plan else own_words(step.text)
    finished, evidence["finished"] = evidence["finished"], 0
    evidence["prompts"] += 1
    returns.note_prompt(evidence["returns"], step)
    evidence["asked_to_delete"] = bool(re.search(r"(?i)\b(?:delet|remov|drop)", words[:5000]))
    # A prompt that was stopped and sent again is one complaint.
    if not finished and evidence["complained"]:
        return None
    # Until the agent has delivered something, a failure that the user reports is its task, and not its fault.
    follows_work = finished and evidence["delivered"]
    report = complaints.reported_failure(words) if follows_work else ""
    text = f'The user reported a failure after the agent had finished: "{one_line(report, 120)}"'
    finding = new_finding("failure_reported", step, text, finished) if report else _displeasure(evidence, step, words)
    evidence["complained"] = bool(finding)
    return finding


def _displeasure(evidence: Evidence, step: Step, words: str) -> Finding | None:
    """Returns a finding if the user's words repeat a correction or show frustration."""
    if not words:
        return None
    correction = complaints.correction(words)
    earlier = _note_correction(evidence, step, correction)
    if not (evidence["turns"] or evidence["worked"]):
        return None  # The session has done nothing yet, so the words are about something else.
    if sentence := correction if earlier else complaints.said_before(words):
        text = f'The user had to repeat a correction: "{one_line(sentence, 120)}"'
        return new_finding("repeated_correction", step, text, earlier)
    sentence = complaints.frustration(words)
    return new_finding("frustration", step, f'The user objected: "{one_line(sentence, 120)}"') if sentence else None


def _note_correction(evidence: Evidence, step: Step, sentence: str) -> int:
    """Keeps a correction. Returns the position of a similar one that the agent has had a chance to heed, or 0."""
    words, known, turn = keywords(sentence), evidence["corrections"], evidence["turns"]
    if len(words) < 2:
        return 0
    correction = Correction(keywords=sorted(words)[:20], position=step.position, turn=turn)
    evidence["corrections"] = [*known, correction][-_CORRECTIONS_KEPT:]
    heard = (earlier for earlier in known if earlier["turn"] < turn or isinstance(step, Call))
    return next((earlier["position"] for earlier in heard if cosine(words, set(earlier["keywords"])) >= _ALIKE), 0)
