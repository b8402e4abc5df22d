"""The user's answers and refusals."""

from ...events.sources.fields import table
from ..checks.families import family_of
from ..checks.shell_words import is_probe, simple_commands
from ..engine.reducer import State
from ..health.signatures import digest, one_line
from ..steps.authorship import own_words
from ..steps.call import Call
from ..steps.rulings import ruling_of
from ..steps.step import Step
from .items import Item, live, remember, settle
from .prompts import forbids, is_lasting, is_request, subject_of_rule

# With one of these, a command is another action than without.
_FORCING = ("--force", "-f", "--hard", "--no-verify", "--amend", "--dangerously-skip-permissions")
_HEEDED_WITHIN = 10


def note_answers(state: State, call: Call) -> None:
    for question, answer in table(call.result.answers or call.input.get("answers")).items():
        words = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
        if isinstance(words, str) and words.strip():
            remember(state, call, "answer", f'{one_line(question, 140)} Answer: "{one_line(words, 200)}"', question)


def note_refusal(state: State, call: Call) -> None:
    ruling, said = ruling_of(call), call.result.user_said
    if ruling.by != "user" and not (said and ruling.by == "unknown"):
        return
    refused, actions = about(call), _actions(call)
    if words := one_line(own_words(said), 240):
        text = f'"{words}" (on refusing {refused})'
        _correct(state, call, text, words, actions, is_a_command=call.traits.runs_command)
    elif not call.traits.asks_the_user:
        refusal = remember(state, call, "refusal", f"Refused {refused}", actions=actions, about=refused)
        state["unexplained"] = refusal["id"]


def explain_refusal(state: State, prompt: Step, words: str, refusal_id: str) -> None:
    """A refusal by Escape has no words: they come as the next prompt."""
    refusal: Item | None = next((item for item in live(state, "refusal") if item["id"] == refusal_id), None)
    if refusal and len(words) <= 240 and "?" not in words and is_request(words):
        state["items"].remove(refusal)
        text = f'"{one_line(words, 240)}" (said next after refusing {refusal["about"]})'
        correction = _correct(state, prompt, text, words, refusal["actions"], is_a_command=refusal["about"][0] == "`")
        correction["sources"] = sorted({*correction["sources"], *refusal["sources"]})


def _correct(state: State, step: Step, text: str, words: str, actions: list[str], *, is_a_command: bool) -> Item:
    # A rule given about an edit is heeded by the next edit of that file, and so is not ended by it.
    lasting = is_lasting(words)
    ending = actions if is_a_command or not lasting else None
    span = {"lasting": lasting, "forbids": forbids(words), "asks": "?" in words}
    return remember(state, step, "correction", text, subject_of_rule(words), actions=ending, **span)


def was_heeded(state: State, item: Item) -> bool:
    """A word about one call has done its job once the agent has answered it, or has moved well past it."""
    if item["kind"] not in ("correction", "refusal") or item.get("lasting") or item.get("forbids"):
        return False
    return bool(state["calls"] - item["call"] > (0 if item.get("asks") else _HEEDED_WITHIN))


def expire_refusals(state: State, call: Call) -> None:
    """Once everything that was refused has been done after all."""
    refusals = [item for item in live(state, "correction", "refusal") if item["actions"] is not None]
    done = _actions(call) if refusals else []
    for item in refusals:
        item["actions"] = [action for action in item["actions"] if action not in done]
        if not item["actions"]:
            settle(state, item, "resolved")


def _actions(call: Call) -> list[str]:
    if not call.traits.runs_command:
        return [digest(f"edit {call.path}" if call.traits.edits_files else f"{call.tool} {call.path}")]
    commands = [words for words in simple_commands(call.subject) if words[0] != "cd"]
    actions = []
    for words in [words for words in commands if not is_probe(words)] or commands[:1] or [(call.subject,)]:
        operands = [word for word in words if not word.startswith("-")]
        verb = family_of(words) or operands[: 3 if words[0] in ("gh", "mise", "npm", "docker") else 2]
        actions.append(digest(" ".join([*verb, *(flag for flag in _FORCING if flag in words)])))
    return actions[:8]


def about(call: Call) -> str:
    """A call in a few words, all of them the agent's own."""
    if call.traits.runs_command:
        return f"`{one_line(call.subject.replace(' 2>&1', ''), 70)}`"
    if call.traits.presents_plan:
        return "a plan"
    if call.traits.starts_agent:
        return "a subagent"
    name = one_line(call.path.rpartition("/")[2], 70)
    return f"an edit of {name}" if call.traits.edits_files else f"{one_line(call.tool, 70)} {name}".strip()
