"""Adds the user's decisions to a session's memory: answers to questions, refused tool calls, and the reasons given."""

from ...events.sources.fields import table
from ..checks.families import family_of
from ..checks.probes import is_probe
from ..health.signatures import digest, one_line, quoted_command
from ..steps.authorship import own_words
from ..steps.call import Call
from ..steps.rulings import ruling_of
from ..steps.step import Step
from .items import cite, items_of, remember, settle
from .prompts import forbids, is_lasting, is_request, subject_of_rule
from .state import Details, Item, Memory

# One of these flags makes a command another action: to refuse `git push --force` is not to refuse `git push`.
_FORCING = ("--force", "-f", "--hard", "--no-verify", "--amend", "--dangerously-skip-permissions")
_HEEDED_AFTER_CALLS = 10


def note_answers(state: Memory, call: Call) -> None:
    for question, answer in table(call.result.answers or call.input.get("answers")).items():
        words = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
        if isinstance(words, str) and words.strip():
            remember(state, call, "answer", f'{one_line(question, 140)} Answer: "{one_line(words, 200)}"', question)


def note_refusal(state: Memory, call: Call) -> None:
    ruling, said = ruling_of(call), call.result.user_said
    if ruling.by != "user" and not (said and ruling.by == "unknown"):
        return
    refused, actions = describe_call(call), _actions(call)
    if words := one_line(own_words(said), 240):
        text = f'"{words}" (on refusing {refused})'
        _correct(state, call, text, words, actions, is_a_command=call.traits.runs_command)
    elif not call.traits.asks_the_user:
        refusal = remember(state, call, "refusal", f"Refused {refused}", actions=actions, refused=refused)
        state["unexplained_refusal"] = refusal["id"]


def explain_refusal(state: Memory, prompt: Step, words: str, refusal_id: str) -> None:
    """Turns a refusal without words, as by the Escape key, into a correction if the next prompt gives the reason."""
    refusal = next((item for item in items_of(state, "refusal") if item["id"] == refusal_id), None)
    if refusal and len(words) <= 240 and "?" not in words and is_request(words):
        state["items"].remove(refusal)
        text = f'"{one_line(words, 240)}" (said next after refusing {refusal["refused"]})'
        correction = _correct(state, prompt, text, words, refusal["actions"], is_a_command=refusal["refused"][0] == "`")
        cite(correction, *refusal["sources"])


def _correct(
    state: Memory, step: Step, text: str, words: str, actions: list[str] | None, *, is_a_command: bool
) -> Item:
    # A later edit of the same file probably follows a standing rule, so it must not end the rule.
    lasting = is_lasting(words)
    ending = actions if is_a_command or not lasting else None
    details = Details(actions=ending, lasting=lasting, forbids=forbids(words), asks="?" in words)
    return remember(state, step, "correction", text, subject_of_rule(words), **details)


def was_heeded(state: Memory, item: Item) -> bool:
    """True if the item was about one call only, and the agent has since answered it or moved well past it."""
    if item["kind"] not in ("correction", "refusal") or item.get("lasting") or item.get("forbids"):
        return False
    return state["calls"] - item["call"] > (0 if item.get("asks") else _HEEDED_AFTER_CALLS)


def expire_refusals(state: Memory, call: Call) -> None:
    """Resolves each refusal whose refused actions have now all been carried out after all."""
    refusals = [item for item in items_of(state, "correction", "refusal") if item["actions"] is not None]
    done = _actions(call) if refusals else []
    for item in refusals:
        item["actions"] = [action for action in item["actions"] or () if action not in done]
        if not item["actions"]:
            settle(state, item, "resolved")


def _actions(call: Call) -> list[str]:
    """Returns a digest of each thing that the call does, such as `git push` or an edit of one file."""
    if not call.traits.runs_command:
        return [digest(f"edit {call.path}" if call.traits.edits_files else f"{call.tool} {call.path}")]
    commands = [command for command in call.commands if command.program != "cd"]
    actions = []
    for command in [command for command in commands if not is_probe(command)] or commands[:1]:
        words = command.launched_as
        operands = [word for word in words if not word.startswith("-")]
        verb = family_of(command) or operands[: 3 if words[0] in ("gh", "mise", "npm", "docker") else 2]
        actions.append(digest(" ".join([*verb, *(flag for flag in _FORCING if flag in words)])))
    return actions[:8] or [digest(call.subject)]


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
