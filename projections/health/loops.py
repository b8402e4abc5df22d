"""Turns what an agent's health record shows of being stuck into findings, so that both always tell the same."""

from ..steps.authorship import reads_the_web
from ..steps.call import Call
from ..steps.step import Step
from .measures import in_words, status_of
from .signatures import error_of, one_line
from .state import Finding, Health, Lane, new_finding

_FEWEST_TIMES = 3


def loop(lane: Lane, call: Call) -> Finding | None:
    """Takes a call that has just been graded a relapse. It is a finding from the third time in a row."""
    trouble = lane["troubles"][-1]
    if (times := trouble["streak"]) < _FEWEST_TIMES:
        return None
    if trouble["kind"] == "failed" and not reads_the_web(call) and (error := error_of(call)):
        text = f"The same error came {times} times: {one_line(error, 120)}"
    else:
        words = in_words(trouble, times)
        text = words[0].upper() + words[1:]
    return new_finding("loop", call, text, *trouble["positions"][-times:], since=trouble["first"])


def fall(state: Health, step: Step) -> Finding | None:
    """Takes the step at which a crisis began. It is a finding unless another one already tells of its reason."""
    cited = {position for finding in state["evidence"]["found"] for position in finding["positions"]}
    for reason in status_of(state, step.agent_id)["reasons"][:1]:
        if cited.isdisjoint(reason["positions"]):
            text = f"{'A subagent' if step.agent_id else 'The agent'} was stuck: {reason['text']}"
            return new_finding("fall", step, text, *reason["positions"], since=min(reason["positions"]))
    return None
