"""How the latest turn ended, and what the session committed and pushed."""

import re

from ..checks.shell_words import simple_commands
from ..engine.reducer import State
from ..health.signatures import one_line
from ..steps.authorship import is_recall, reads_the_web
from ..steps.call import Call
from ..steps.shipping import git_verb, shipped_by
from ..steps.step import Step, Stop
from .closing_words import closing_words
from .decisions import about
from .items import Item, drop, live, remember

_RESULTS = {"ok": "which ran", "failed": "which failed", "denied": "which was refused", "unknown": "result unknown"}


def begin_turn(state: State, step: Step, go_ahead: str) -> None:
    """`go_ahead` is a prompt such as "yes" or "2", which starts work without being a request."""
    for item in live(state, "goal", "request"):
        item["answered"] = is_answered(state, item)
        if go_ahead and item.get("turn") == state["turn"]["number"]:
            item["turn"] += 1  # as "continue" after an interrupt
    drop(state, "ending")
    state["turn"] = {"number": state["turn"]["number"] + 1, "go_ahead": go_ahead, "asked_in": step.sources}


def is_answered(state: State, request: Item) -> bool:
    """Whether the turn in which it was asked came to a reply."""
    turn = state["turn"]
    return bool(request.get("answered") or (request.get("turn") == turn["number"] and turn.get("replied")))


def note_message(state: State, step: Step) -> None:
    turn = state["turn"]
    words = "" if turn.get("withheld") else closing_words(step.text)
    # Such a sentence announces a call, which may be missing only because the record ends here.
    turn["replied"] = not step.text.rstrip().endswith(":")
    if words:
        text = f'Agent\'s {"closing" if turn["replied"] else "last"} words: "{words}"'
    elif "withheld" in turn:
        text = f"The agent replied (not quoted: it had read {turn['withheld']})"
    else:
        text = "The agent's reply was only code or a table."
    remember(state, step, "ending", text, "ending", said=one_line(words, 110))


def note_halt(state: State, step: Step) -> None:
    """A stop or an interrupt."""
    turn, has_finished = state["turn"], isinstance(step, Stop) and not step.error
    if turn.get("handed_over") or (turn.get("replied") and has_finished):
        return
    turn["replied"] = has_finished
    how = "The agent finished its turn" if has_finished else "The turn ended on the host's error"
    how = "Interrupted by the user" if step.kind == "interrupt" else how
    _note_unfinished(state, step, how)


def note_call(state: State, call: Call) -> None:
    turn = state["turn"]
    if is_recall(call) or reads_the_web(call):
        turn["withheld"] = "recalled text" if is_recall(call) else "the web"
    _note_shipping(state, call)
    _note_setting_aside(state, call)
    if call.agent_id:
        return
    turn.update(replied=False, handed_over=bool(call.carried_out_in))
    turn["last_call"] = f"{about(call)}, {_RESULTS[call.outcome]}"
    turn["sources"] = call.sources
    if call.carried_out_in:
        remember(state, call, "ending", "The plan was approved, and handed to a new session.", "ending")
    else:
        _note_unfinished(state, call, "No final reply is recorded")


def _note_unfinished(state: State, step: Step, how: str) -> None:
    turn, earlier = state["turn"], next(iter(live(state, "ending")), {})
    said = earlier.get("said", "")
    said_in = (earlier.get("said_in") or earlier["sources"]) if said else []
    if go_ahead := turn.get("go_ahead"):
        how, said_in = f'The user then said "{go_ahead}". {how}', sorted({*said_in, *turn["asked_in"]})
    text = f"{how}." + f" Last call: {turn.get('last_call')}." * ("last_call" in turn)
    text += f' The agent had said: "{said}"' * bool(said)
    item = remember(state, step, "ending", text, "ending", said=said, said_in=said_in)
    item["sources"] = sorted({*item["sources"], *said_in, *turn.get("sources", ())})


def _note_shipping(state: State, call: Call) -> None:
    known = next(iter(live(state, "shipped")), {})
    if known and _takes_a_commit_back(call):
        drop(state, "shipped")
        known = {}
    if not (done := shipped_by(call)):
        return
    facts = dict(known["facts"]) if known.get("branch") == call.branch else {}
    for one in done:
        if one.kind == "commit":
            commit = " ".join(filter(None, ("Committed", one.name, one.title and f'"{one_line(one.title, 40)}"')))
            facts = {name: words for name, words in facts.items() if name != "push"} | {"commit": commit}
        else:
            facts[one.kind] = str(one)
    text = ", then ".join(words for kind, words in facts.items() if kind != "pull_request")
    text = "; ".join(filter(None, (text, facts.get("pull_request"))))
    item = remember(state, call, "shipped", text[0].upper() + text[1:], "shipped", facts=facts, branch=call.branch)
    item["commit_in"] = item["sources"] if any(one.kind == "commit" for one in done) else known.get("commit_in", [])
    item["sources"] = sorted({*item["sources"], *item["commit_in"]})


def _takes_a_commit_back(call: Call) -> bool:
    commands = simple_commands(call.subject) if call.traits.runs_command and call.outcome == "ok" else ()
    resets = (words for words in commands if git_verb(words) == "reset")
    return any(mark in word for words in resets for word in words for mark in ("~", "^", "--soft", "origin/"))


def _note_setting_aside(state: State, call: Call) -> None:
    """Git can take the session's edits out of the files again."""
    for words in simple_commands(call.subject) if call.traits.runs_command and call.outcome != "denied" else ():
        verb, given = git_verb(words), set(words)
        if verb == "stash" and given & {"pop", "apply"}:
            if call.outcome == "ok" and not re.search(r"(?m)^(?:error|CONFLICT)", call.output):
                state.pop("set_aside", None)
        elif (
            (verb == "stash" and not given & {"list", "show", "drop", "clear"})
            or (verb == "restore" and "--staged" not in given)
            or (verb == "checkout" and given & {"--", "."})
            or (verb == "reset" and "--hard" in given)
        ):
            state["set_aside"] = [verb, state["calls"]]
