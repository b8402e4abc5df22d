"""Finds the git commands in a call that take uncommitted edits out of the files, and says which files each reaches."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from ...events.shell.invocations import Invocation
from ...events.shell.options import Options
from ...events.sources.fields import text
from ...events.system.paths import RecordedPath
from .call import Call
from .shipping import git_verb

Action = Literal["discard", "stash", "apply_stash", "drop_stash"]
# With these words git says that it did nothing.
_REFUSALS: dict[Action, str] = {
    "discard": r"(?m)^(?:error: pathspec|fatal: )",
    "stash": r"(?m)^(?:No local changes to save|fatal: )",
    "apply_stash": r"(?m)^(?:error: |fatal: )",
    "drop_stash": r"(?m)^(?:No stash entries|fatal: )",
}
_KEEP_THE_EDITS = {"-b", "-B", "-p", "--patch", "--ours", "--theirs", "--orphan", "-m", "--merge"}


class GitUndo(NamedTuple):
    action: Action
    verb: str
    places: list[str]
    """The absolute paths or globs that it was given, or else its repository."""

    def reaches(self, path: str) -> bool:
        return any(RecordedPath(place).holds(path) or fnmatchcase(path, place) for place in self.places)


def git_undos(call: Call) -> Iterator[GitUndo]:
    """Yields them in their order, without those that git seems to have refused."""
    if call.outcome not in ("ok", "failed") or "git" not in call.subject:
        return
    roots = [RecordedPath(root) for root in (call.folders.worktree, call.project, call.cwd) if root]
    folder = _resolved(call.cwd, text(call.input.get("workdir")))
    for command in call.commands:
        if command.program == "cd":
            folder = _resolved(folder, "".join(command.arguments[-1:]))
        elif (found := _action_of(command)) and not re.search(_REFUSALS[found[0]], call.output):
            action, operands = found
            here = _resolved(folder, command.folder)
            if command.words[1] == "-C":
                here = _resolved(here, command.words[2])
            repository = next((root.text for root in roots if root.holds(here)), here)
            # A substitution such as `$(git diff --name-only)` may name any file.
            places = [repository if "$" in operand else _resolved(here, operand) for operand in operands]
            yield GitUndo(action, git_verb(command), places or [repository])


def _action_of(command: Invocation) -> tuple[Action, list[str]] | None:
    """Returns what the command does and the paths that it names, or None if it leaves the edits where they are."""
    if not (verb := git_verb(command)):
        return None
    arguments = list(command.words[command.words.index(verb) + 1 :])
    operands, given = Options(arguments, "s m source message").operands, set(arguments)
    match verb, operands:
        case "stash", ["pop" | "apply" | "branch", *_]:
            return "apply_stash", []
        case "stash", ["drop" | "clear", *_]:
            return "drop_stash", []
        case "stash", ["list" | "show" | "create" | "store", *_]:
            return None
        case "stash", _:
            return "stash", [] if operands[:1] == ["save"] else [path for path in operands if path != "push"]
        case "reset", _ if "--hard" in given:
            return "discard", []
        case "restore", [_, *_] if given & {"--worktree", "-W"} or not given & {"--staged", "-S", *_KEEP_THE_EDITS}:
            return "discard", operands
        case "checkout", [_, *_] if not given & _KEEP_THE_EDITS:
            # A branch's name is taken for a path too, and then reaches no file.
            return "discard", operands
    return None


def _resolved(folder: str, path: str) -> str:
    return RecordedPath(folder).resolve(path)
