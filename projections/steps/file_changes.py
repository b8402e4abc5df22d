"""Joins the changes that a scan recorded to their call, and says how sure it is that the call made each."""

from collections.abc import Iterable, Sequence
from typing import Literal

from ...events.copies.store import REASONS
from ...events.facts import Ruling
from ...events.own import FileChange, FilesChanged, UndoBegan
from ...events.shell.options import Options
from ...events.system.paths import RecordedPath
from ...events.system.records import filled, replace
from ...events.system.text import Json
from .call import FINAL, Approval, Call, Citation
from .merging import Memo, Merge
from .step import Note, Step

Evidence = Literal["observed", "inferred", "unsure", "not_the_call"]
"""`observed` if the call names the file, and `inferred` if the file changed while nothing else was known to run."""
UNDO_TOOL = "hookledger undo"
"""The audit lists each undo and redo as a call of this tool."""
_CALL_OF_REQUEST = Memo[str]("watched")
_CHECKS_OUT = (
    *("checkout", "switch", "restore", "reset", "stash", "pull", "merge", "rebase", "cherry-pick", "revert"),
    *("clone", "worktree", "submodule", "bisect", "clean", "am"),
)
_SECOND = 1_000_000
_SLACK, _HOOK_DELAY, _LONGEST_WITHOUT_END = 3 * _SECOND, _SECOND // 2, 10 * _SECOND
_CONFIRMED = {
    "at_terminal": Ruling("user", "prompt", "observed", reason="A person confirmed its plan at a terminal."),
    "by_option": Ruling("user", "command", "inferred", reason="It was confirmed by an option or from a pipe."),
    "in_agent": Ruling(reason="It was run from an agent's shell."),
}


def with_watch(merge: Merge, call: Call) -> Call:
    """Notes on a call that a hook has just announced whether its files were watched."""
    if not (reach := merge.from_hook and merge.reading.context.get("reach")):
        return call
    if reach != "nothing":
        merge.remember(_CALL_OF_REQUEST, call.key, merge.event.key)
    return replace(call, is_watched=True)


def files_changed(merge: Merge, event: FilesChanged) -> None:
    """Adds the changes to their call. Those that have none become a step of their own."""
    if call := merge.find(Call, merge.recall(_CALL_OF_REQUEST, event.request) if event.request else None):
        known = {(change.path, change.serial) for change in call.changes}
        changes = [*call.changes, *(change for change in event.changes if (change.path, change.serial) not in known)]
        cited = merge.cited(call, "files")
        merge.save(filled(replace(cited, changes=changes), gap=event.gap, tree=event.root))
    else:
        count = len(of_files(event.changes))
        words = f"{count:,} file{'s' * (count != 1)} changed while no call was known to run" if count else ""
        merge.add_once(Note(kind="files_changed", text=words, event=event))


def evidence_for(call: Call, change: FileChange) -> Evidence:
    """A call is announced before anybody approves it, so a change in that time may be a person's."""
    approval, ended = call.approval, call.span_in("hook").ended
    if call.outcome == "denied" or call.flag == "invalid":
        return "not_the_call"
    if approval.asked_at is not None and (waited := call.wait_ms) and (ended or approval.began_at):
        is_last_named = change.named and all(other.serial <= change.serial for other in _of_path(call, change))
        is_known = call.reported_ms is not None or approval.began_at
        too_early_by = approval.asked_at + waited * 1000 - change.at
        if is_known and too_early_by > _HOOK_DELAY and not is_last_named:
            return "not_the_call" if too_early_by > _SLACK else "unsure"
    if ended is None:
        # No hook ends a call that a person interrupts, and they often go on to edit the files themselves.
        was_asked = approval.asked_at is not None or call.gate.in_effect == "ask"
        last_moment = call.ended_at + _HOOK_DELAY if call.ended_at else call.at + _LONGEST_WITHOUT_END
        if change.at > last_moment or (was_asked and call.ended_at is None):
            return "unsure"
    is_late = ended is not None and change.at > ended + 10 * _SLACK
    return "unsure" if is_late or change.overlaps == "session" else "observed" if change.named else "inferred"


def _of_path(call: Call, change: FileChange) -> Iterable[FileChange]:
    return (other for other in call.changes if other.path == change.path)


def own_changes(call: Call) -> list[FileChange]:
    """Returns the changes that are put down to the call."""
    return [change for change in call.changes if evidence_for(call, change) in ("observed", "inferred")]


def is_unwatched(call: Call) -> bool:
    """True if the call may have changed files while no hook was looking."""
    return not call.is_watched and call.outcome != "denied" and (call.traits.edits_files or call.traits.runs_command)


def of_files(changes: Iterable[FileChange]) -> list[FileChange]:
    """Returns one change for each file, from its first version to its last. Folders and passing files are left out."""
    net: dict[str, FileChange] = {}
    for change in changes:
        net[change.path] = replace(change, before=net[change.path].before) if change.path in net else change
    return [change for change in net.values() if _is_of_a_file(change)]


def _is_of_a_file(change: FileChange) -> bool:
    sides = (change.before, change.after)
    if any(side.not_kept for side in sides):
        return True
    return change.before != change.after and any(side.kind in ("file", "link") for side in sides)


def word_for(change: FileChange) -> str:
    before, after = change.before, change.after
    if after.kind == "absent" or (after.kind == "folder" and before.kind in ("file", "link")):
        return "deleted"
    if before.kind == "absent" or (before.kind == "folder" and after.kind != "folder"):
        return "created"
    return "mode changed" if before.copy_id and before.copy_id == after.copy_id else "modified"


def changes_between_calls(step: Step) -> Sequence[FileChange]:
    return step.event.changes if isinstance(step, Note) and isinstance(step.event, FilesChanged) else ()


def file_rows(step: Step) -> list[Json]:
    """Returns the files that changed during a step, as `replay` lists them."""
    if isinstance(step, Call):
        judged = [(change, evidence_for(step, change)) for change in step.changes]
        judged = [(change, evidence) for change, evidence in judged if evidence != "not_the_call"]
        root = step.tree
    elif isinstance(step, Note) and isinstance(step.event, FilesChanged):
        judged, root = [(change, "not_the_call") for change in step.event.changes], step.event.root
    else:
        return []
    evidence = {change.path: "unsure" if change.overlaps else evidence for change, evidence in judged}
    return [
        {
            "path": RecordedPath(root).relative(change.path) or change.path,
            "change": word_for(change),
            "evidence": evidence[change.path],
            "not_kept": REASONS.get(reason := change.before.not_kept or change.after.not_kept, reason) or None,
        }
        for change in of_files(change for change, _ in judged)
    ]


def moves_between_commits(call: Call) -> bool:
    """True if the call has git put other commits' files into the tree. What changes then is not the agent's writing."""
    actions = (
        Options(list(run.arguments), "C c", leading=True).operands[:1] for run in call.commands if run.program == "git"
    )
    return any(action in _CHECKS_OUT for found in actions for action in found)


def files_written_by(call: Call) -> list[str]:
    """Returns the files in its working tree that a call is known to have changed, other than by checking them out."""
    if not call.changes or moves_between_commits(call):
        return []
    paths = (RecordedPath(change.path).text for change in of_files(own_changes(call)))
    return list(filter(RecordedPath(call.tree).relative, paths))


def as_audited(step: Step) -> Call | None:
    """Returns the step as the audit lists it, if it does. An undo is listed like a call."""
    if isinstance(step, Call):
        return step
    if not isinstance(step, Note) or not isinstance(event := step.event, UndoBegan):
        return None
    common = {name: value for name, value in vars(step).items() if name not in ("kind", "event", "prompt_key", "mode")}
    return Call(
        **common,
        tool=UNDO_TOOL,
        tool_use_id=event.attempt,
        subject=event.command,
        outcome="ok",
        certainty=FINAL,
        approval=Approval(ruling=_CONFIRMED[event.confirmed]),
        citations=[Citation(step.position, "decision", event.type)],
    )
