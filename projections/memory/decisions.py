"""The user's answers and refusals."""

from ...events.sources.fields import table
from ..checks.families import family_of
from ..checks.shell_words import is_probe, simple_commands
from ..engine.reducer import State
from ..health.signatures import digest, one_line
from ..steps.authorship import own_words
from ..steps.rulings import ruling_of
from ..steps.step import AGENT_TOOLS, COMMAND_TOOLS, EDIT_TOOLS, Step
from .items import Item, live, remember, settle
from .prompts import forbids, is_lasting, is_request, subject_of_rule

# With one of these, a command is another action than without.
_FORCING = ("--force", "-f", "--hard", "--no-verify", "--amend", "--dangerously-skip-permissions")
_HEEDED_WITHIN = 10


def note_answers(state: State, step: Step) -> None:
    for question, answer in table(step.result.answers or step.input.get("answers")).items():
        words = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
        if isinstance(words, str) and words.strip():
            remember(state, step, "answer", f'{one_line(question, 140)} Answer: "{one_line(words, 200)}"', question)


def note_refusal(state: State, step: Step) -> None:
    ruling, said = ruling_of(step), step.result.user_said
    if ruling.by != "user" and not (said and ruling.by == "unknown"):
        return
    refused, actions = about(step), _actions(step)
    if words := one_line(own_words(said), 240):
        text = f'"{words}" (on refusing {refused})'
        _correct(state, step, text, words, actions, is_a_command=step.tool in COMMAND_TOOLS)
    elif step.tool != "AskUserQuestion":
        refusal = remember(state, step, "refusal", f"Refused {refused}", actions=actions, about=refused)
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


def expire_refusals(state: State, step: Step) -> None:
    """Once everything that was refused has been done after all."""
    refusals = [item for item in live(state, "correction", "refusal") if item["actions"] is not None]
    done = _actions(step) if refusals else []
    for item in refusals:
        item["actions"] = [action for action in item["actions"] if action not in done]
        if not item["actions"]:
            settle(state, item, "resolved")


def _actions(step: Step) -> list[str]:
    if step.tool not in COMMAND_TOOLS:
        return [digest(f"edit {step.path}" if step.tool in EDIT_TOOLS else f"{step.tool} {step.path}")]
    commands = [words for words in simple_commands(step.subject) if words[0] != "cd"]
    actions = []
    for words in [words for words in commands if not is_probe(words)] or commands[:1] or [(step.subject,)]:
        operands = [word for word in words if not word.startswith("-")]
        verb = family_of(words) or operands[: 3 if words[0] in ("gh", "mise", "npm", "docker") else 2]
        actions.append(digest(" ".join([*verb, *(flag for flag in _FORCING if flag in words)])))
    return actions[:8]


def about(step: Step) -> str:
    """A call in a few words, all of them the agent's own."""
    if step.tool in COMMAND_TOOLS:
        return f"`{one_line(step.subject.replace(' 2>&1', ''), 70)}`"
    if step.tool == "ExitPlanMode":
        return "a plan"
    if step.tool in AGENT_TOOLS:
        return "a subagent"
    name = one_line(step.path.rpartition("/")[2], 70)
    return f"an edit of {name}" if step.tool in EDIT_TOOLS else f"{one_line(step.tool, 70)} {name}".strip()
