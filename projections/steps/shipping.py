"""Finds the commits, pushes, pull requests and branch switches that a shell call made, from its command and output."""

import re
from itertools import pairwise
from typing import Literal, NamedTuple

from ...events.shell.invocations import Invocation
from ...events.system.paths import RecordedPath
from .call import Call

_COMMITTING = ("commit", "cherry-pick", "revert")
_COMMIT = r"(?m)^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)"
_LOGGED = r"(?m)^([0-9a-f]{7,40}) (?:\(HEAD[^)\n]*\) )?(\S.{7,})$"
_PUSHED = r"(?m)^ [ +*] +(?:[0-9a-f]+\.\.\.?[0-9a-f]+|\[new (?:branch|tag)\]) +\S+ -> \S"
_NOT_DONE = r"(?m)^(?:fatal|error): |^ ! \[|nothing (?:added )?to commit|no changes added"


class Shipped(NamedTuple):
    kind: Literal["commit", "push", "pull_request"]
    name: str = ""
    """A commit's short hash or a pull request's number, where the output gives it."""
    title: str = ""
    """A commit's subject, only if the command itself has it: other output may be anyone's words."""

    def __str__(self) -> str:
        if self.kind == "commit":
            return " ".join(filter(None, ("committed", self.name, self.title)))
        return "pushed" if self.kind == "push" else f"opened pull request #{self.name}"


def shipped_by(call: Call) -> list[Shipped]:
    if not call.traits.runs_command or call.outcome not in ("ok", "failed") or call.input.get("run_in_background"):
        return []
    commands = call.commands if "git" in call.subject or "gh " in call.subject else ()
    if not commands or any(_leaves_the_project(call, command) or "--dry-run" in command.words for command in commands):
        return []
    verbs = [git_verb(command) for command in commands]
    # Without its usual output, as with --quiet, only an exit code that is surely its own can tell.
    own_exit_code = all(command.decides_exit_code for command in commands if git_verb(command) in ("commit", "push"))
    exit_tells = call.outcome == "ok" and not re.search(_NOT_DONE, call.output) and own_exit_code
    found: list[Shipped] = []
    if any(verb in _COMMITTING for verb in verbs):
        commits = re.findall(_COMMIT, call.output)
        # After a quiet commit, agents often print `git log --oneline`. Its line with this command's own title is proof.
        if not commits and "log" in verbs and not re.search(_NOT_DONE, call.output):
            logged = re.findall(_LOGGED, call.output)
            commits = [(name, title) for name, title in logged if title in call.subject][: verbs.count("commit")][::-1]
        found += [Shipped("commit", name, title if title in call.subject else "") for name, title in commits]
        found += [Shipped("commit")] if not commits and exit_tells and "commit" in verbs else []
    deletes = any(word in ("--delete", "-d") for command in commands for word in command.words)
    if "push" in verbs and not deletes and (re.search(_PUSHED, call.output) or exit_tells):
        found.append(Shipped("push"))
    if any(command.words[:3] == ("gh", "pr", "create") for command in commands) and "already exists" not in call.output:
        numbers = re.findall(r"(?m)^https://\S+/pull/(\d{1,9})\s*$", call.output)
        found += [Shipped("pull_request", number) for number in numbers[-1:]]
    return found


def branch_switched_to(call: Call) -> str:
    names = re.findall(r"(?m)^Switched to (?:a new )?branch '(\S{1,200})'", call.output)
    commands = call.commands if names else ()
    switches = any(git_verb(command) in ("switch", "checkout") and names[-1] in command.words for command in commands)
    return names[-1] if switches and not any(_leaves_the_project(call, command) for command in commands) else ""


def git_verb(command: Invocation) -> str:
    pairs = pairwise(command.words) if command.program == "git" else ()
    return next((word for before, word in pairs if word[:1] != "-" and before not in ("-C", "-c")), "")


def _leaves_the_project(call: Call, command: Invocation) -> bool:
    """True if the command moves outside the project, as when an agent tries things out in a scratch repository."""
    match command.words:
        case ("cd", place, *_) | ("git", "-C", place, *_):
            place = RecordedPath(command.folder).resolve(place) if command.folder else place
        case _ if not (place := command.folder):
            return False
    folder = RecordedPath(call.cwd).resolve(place)
    roots = filter(None, (call.project, call.folders.worktree, call.cwd))
    return place[:1] in "$~" or not any(RecordedPath(root).holds(folder) for root in roots)
