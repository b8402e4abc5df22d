"""Adds the user's decisions to a session's memory: rules, answers to questions, and the words given with a refusal."""

from ...events.sources.fields import table
from ..health.signatures import one_line, quoted_command
from ..steps.authorship import own_words
from ..steps.call import Call
from ..steps.rulings import ruling_of
from ..steps.step import Step
from . import prompts
from .items import items_of, remember, settle
from .state import Details, Memory


def note_instructions(state: Memory, step: Step, words: str) -> None:
    """Remembers the rules in these words. An earlier one ends if they take up its subject, since they may lift it."""
    for earlier in items_of(state, "instruction"):
        if earlier["momentary"] or prompts.takes_up(words, earlier["text"]):
            settle(state, earlier, "superseded")
    for sentence in prompts.instructions(words):
        details = Details(lasting=prompts.is_lasting(sentence), momentary=prompts.is_momentary(sentence))
        remember(state, step, "instruction", f'"{sentence}"', prompts.subject_of_rule(sentence), **details)


def note_answers(state: Memory, call: Call) -> None:
    for question, answer in table(call.result.answers or call.input.get("answers")).items():
        words = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
        if isinstance(words, str) and words.strip():
            # The answer comes first, so that it is the question which a cut shortens.
            text = f'"{one_line(words, 200)}" to the agent\'s question "{one_line(question, 140)}"'
            remember(state, call, "answer", text, question)


def note_refusal(state: Memory, call: Call) -> None:
    words = own_words(call.result.user_said) if ruling_of(call).by in ("user", "unknown") else ""
    if words:
        remember(state, call, "correction", f'"{one_line(words, 240)}" (on refusing {describe_call(call)})', words)
        note_instructions(state, call, words)


def describe_call(call: Call) -> str:
    """Describes a call in a few words, such as "an edit of cart.py". It never quotes the call's output."""
    if call.traits.runs_command:
        return quoted_command(call)
    if call.traits.presents_plan:
        return "a plan"
    if call.traits.starts_agent:
        return "a subagent"
    name = one_line(call.path.rpartition("/")[2], 70)
    return f"an edit of {name}" if call.traits.edits_files else f"{one_line(call.tool, 70)} {name}".strip()
