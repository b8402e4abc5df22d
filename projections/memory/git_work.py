"""Remembers what the session committed and pushed, and which of its edits were put back since."""

from ...events.own import UndoBegan
from ...events.system.paths import RecordedPath
from ..health.signatures import one_line
from ..steps.call import Call
from ..steps.git_undoing import git_undos
from ..steps.shipping import git_verb, shipped_by
from .items import cite, drop, items_of, remember
from .state import Item, Memory


def note_shipping(state: Memory, call: Call) -> None:
    if items_of(state, "shipped") and _takes_a_commit_back(call):
        drop(state, "shipped")
    if not (actions := shipped_by(call)):
        return
    earlier = next(iter(items_of(state, "shipped")), None)
    shipped = dict(earlier["shipped"]) if earlier and earlier["branch"] == call.branch else {}
    commit_sources, commit_call = (earlier["commit_sources"], earlier["commit_call"]) if earlier else ([], 0)
    for action in actions:
        if action.kind == "commit":
            title = action.title and f'"{one_line(action.title, 40)}"'
            shipped["commit"], commit_sources = " ".join(filter(None, ("Committed", action.name, title))), call.sources
            commit_call = state["calls"]
            shipped.pop("push", None)
        else:
            shipped[action.kind] = str(action)
    text = ", then ".join(words for kind, words in shipped.items() if kind != "pull_request")
    text = "; ".join(filter(None, (text, shipped.get("pull_request"))))
    item = remember(state, call, "shipped", text[0].upper() + text[1:], "shipped", shipped=shipped, branch=call.branch)
    item["commit_sources"], item["commit_call"] = commit_sources, commit_call
    cite(item, *commit_sources)


def _takes_a_commit_back(call: Call) -> bool:
    """True if the call resets the last commit, or gives it another hash by a rebase."""
    commands = call.commands if call.outcome != "denied" else ()
    if any(git_verb(command) == "rebase" or "--rebase" in command.words for command in commands if git_verb(command)):
        return "up to date" not in call.output
    commands = commands if call.outcome == "ok" else ()
    resets = (command.words for command in commands if git_verb(command) == "reset")
    return any(mark in word for words in resets for word in words for mark in ("~", "^", "--soft", "origin/"))


def note_undoing(state: Memory, call: Call) -> None:
    """Marks the uncommitted files that git stashed or put back. A stash that is applied again takes its mark away."""
    for undo in git_undos(call):
        state["discarded_at"] = state["calls"]
        committed = max((item["commit_call"] for item in items_of(state, "shipped")), default=0)
        for file in items_of(state, "file"):
            if undo.action == "apply_stash" and file.get("undone_by") == "git stash":
                del file["undone_by"]
            elif (
                undo.action in ("discard", "stash") and file["call"] > committed and undo.reaches(path_of(state, file))
            ):
                file.setdefault("undone_by", f"git {undo.verb}")


def note_own_undo(state: Memory, undo: UndoBegan) -> None:
    paths = {RecordedPath(change.path).text for change in undo.changes}
    for file in (file for file in items_of(state, "file") if path_of(state, file) in paths):
        file["undone_by"] = "hookledger undo" * (undo.action == "undo")


def path_of(state: Memory, file: Item) -> str:
    return RecordedPath(state["worktree"] or state["project"]).resolve(file["text"])
