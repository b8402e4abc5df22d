"""Remembers what the session committed and pushed, and whether `git stash`, `reset` or the like undid its edits."""

import re

from ..health.signatures import one_line
from ..steps.call import Call
from ..steps.shipping import git_verb, shipped_by
from .items import cite, drop, items_of, remember
from .state import Memory, SetAside


def note_shipping(state: Memory, call: Call) -> None:
    if items_of(state, "shipped") and _takes_a_commit_back(call):
        drop(state, "shipped")
    if not (actions := shipped_by(call)):
        return
    earlier = next(iter(items_of(state, "shipped")), None)
    shipped = dict(earlier["shipped"]) if earlier and earlier["branch"] == call.branch else {}
    commit_sources = earlier["commit_sources"] if earlier else []
    for action in actions:
        if action.kind == "commit":
            title = action.title and f'"{one_line(action.title, 40)}"'
            shipped["commit"], commit_sources = " ".join(filter(None, ("Committed", action.name, title))), call.sources
            shipped.pop("push", None)
        else:
            shipped[action.kind] = str(action)
    text = ", then ".join(words for kind, words in shipped.items() if kind != "pull_request")
    text = "; ".join(filter(None, (text, shipped.get("pull_request"))))
    item = remember(state, call, "shipped", text[0].upper() + text[1:], "shipped", shipped=shipped, branch=call.branch)
    item["commit_sources"] = commit_sources
    cite(item, *commit_sources)


def _takes_a_commit_back(call: Call) -> bool:
    commands = call.commands if call.outcome == "ok" else ()
    resets = (command.words for command in commands if git_verb(command) == "reset")
    return any(mark in word for words in resets for word in words for mark in ("~", "^", "--soft", "origin/"))


def note_setting_aside(state: Memory, call: Call) -> None:
    """Notes a git command that discards or stashes edits. A stash that is applied again cancels the note."""
    for command in call.commands if call.outcome != "denied" else ():
        verb, given = git_verb(command), set(command.words)
        if verb == "stash" and given & {"pop", "apply"}:
            if call.outcome == "ok" and not re.search(r"(?m)^(?:error|CONFLICT)", call.output):
                state["set_aside"] = None
        elif (
            (verb == "stash" and not given & {"list", "show", "drop", "clear"})
            or (verb == "restore" and "--staged" not in given)
            or (verb == "checkout" and given & {"--", "."})
            or (verb == "reset" and "--hard" in given)
        ):
            state["set_aside"] = SetAside(verb=verb, call=state["calls"])
