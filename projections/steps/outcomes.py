"""Works out how a tool call ended from the results that hooks and transcripts give for it, which may disagree."""

from ...events.facts import CallDetails, CallFinished, Ruling
from ...events.system.records import filled, replace
from ..checks.failures import shows_failure
from .call import CARRIED_OUT, GUESSED, Call
from .call_text import MOST_REASON, kept_output, merged_details, shortened
from .refusals import with_refusal_settled
from .rulings import is_the_gates_question

_EVIDENCE = ("none", "inferred", "observed")


def with_result(call: Call, fact: CallFinished, certainty: int, source: str) -> Call:
    """A more certain result replaces the outcome so far. A less certain one only adds what the call lacks."""
    if call.certainty == CARRIED_OUT:
        return call
    outcome, approval = fact.outcome, filled(call.approval, ran=fact.ran)
    # Someone was asked about the call, and its batch ended with no sign that it ran.
    if outcome == "unknown" and (approval.asked_at is not None or is_the_gates_question(call, fact.output)):
        outcome = "denied"
    # A host may word a refusal as an interrupt, and write down that it was declined only afterwards.
    was_only_stopped = call.certainty == GUESSED and call.flag == "interrupted" and not approval.ran
    if outcome != "unknown" and (certainty > call.certainty or (outcome == "denied" and was_only_stopped)):
        ruling = approval.ruling
        still_holds = ruling and (outcome == "denied" or ruling.evidence == "observed")
        approval = replace(approval, unclear_error=fact.doubt, ruling=ruling if still_holds else None)
        output = kept_output(call.tool, outcome, fact.output) or call.output
        call = replace(call, outcome=outcome, certainty=certainty, flag=fact.flag, output=output)
        call = replace(call, output_size=len(fact.output) or call.output_size)
    call = filled(replace(call, approval=approval), batch=fact.batch, reported_ms=fact.duration_ms)
    if not call.output:
        call = replace(call, output=kept_output(call.tool, call.outcome, fact.output))
    if fact.details:
        call = replace(call, result=merged_details(call.result, CallDetails(**fact.details)))
    if fact.ruling and outcome == call.outcome:
        call = with_ruling(call, fact.ruling, source)
    return with_output_judged(with_refusal_settled(call), fact.output)


def with_ruling(call: Call, ruling: Ruling, source: str) -> Call:
    """Records who decided the call, unless better evidence is known. A transcript's "unknown" overrides any hook."""
    known, disproves = call.approval.ruling, ruling.by == "unknown" and source == "transcript"
    if known and not disproves and _EVIDENCE.index(ruling.evidence) < _EVIDENCE.index(known.evidence):
        return call
    ruling = ruling._replace(reason=shortened(ruling.reason, MOST_REASON))
    return replace(call, approval=replace(call.approval, ruling=ruling))


def with_output_judged(call: Call, whole_output: str = "") -> Call:
    """Notes whether a command that exited with 0 shows a failure in its output, as `pytest | tail` can."""
    if call.outcome != "ok":
        return replace(call, failed_in_output=False)
    if call.traits.runs_command and not call.failed_in_output:
        return replace(call, failed_in_output=shows_failure(call.commands, whole_output or call.output))
    return call
