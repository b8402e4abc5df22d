"""Counts the turns that the user stopped. That shows trouble without reading any words, so in any language."""

from ..steps.call import Call
from ..steps.step import Step
from .state import Finding, Interrupts, new_finding

_FEWEST_IN_A_ROW, _MOST_CITED = 2, 12


def note_step(stops: Interrupts, step: Step) -> Finding | None:
    """Takes a step of the main agent. It is a finding if the user stops the agent's work in several turns in a row."""
    if isinstance(step, Call):
        stops["has_calls"], stops["handed_over"] = True, bool(step.carried_out_in)
    elif step.kind == "prompt":
        stops["in_a_row"] = [] if stops["has_calls"] and not stops["is_stopped"] else stops["in_a_row"]
        stops["has_calls"] = stops["is_stopped"] = stops["handed_over"] = False
    elif step.kind == "interrupt" and not stops["is_stopped"] and not stops["handed_over"]:
        stops["count"], stops["is_stopped"] = stops["count"] + 1, True
        # People often stop a prompt before any call, only to mend its wording.
        stops["in_a_row"] += [step.position] * stops["has_calls"]
        if stops["has_calls"] and len(positions := stops["in_a_row"]) >= _FEWEST_IN_A_ROW:
            text = f"The user stopped the agent's work in {len(positions)} turns in a row"
            return new_finding("stopped_again", step, text, *positions[:_MOST_CITED], since=positions[0])
    return None
