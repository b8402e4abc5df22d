"""Folds a session's steps into its memory: the goal, decisions, tasks, files and failures that later sessions need."""

from collections.abc import Sequence

from ...events.own import ContextInjected, DreamTriggered, FileChangeTracked, ItemForgotten, SubagentTracked, UndoBegan
from ...events.sources.fields import tables, text
from ...events.system.paths import RecordedPath
from ..checkouts import checkout_from
from ..engine.reducer import Reducer
from ..health.signatures import digest, one_line
from ..health.suite_record import code_edited_by
from ..steps.authorship import own_words, slash_command
from ..steps.call import Call
from ..steps.call_text import paths_of
from ..steps.file_changes import files_written_by
from ..steps.requests import is_goal, is_request
from ..steps.shipping import branch_switched_to
from ..steps.step import Note, Prompt, SessionStart, Step, SubagentStop, goes_with_turn
from . import decisions, endings, git_work, prompts
from .checks import note_checks
from .items import drop, is_stale, items_of, pending_curation, remember, settle
from .state import Dream, Item, Memory, new_memory

_MOST_DREAMS = 5
_MOST_TOLD = 200


def _advance(state: Memory, step: Step) -> None:
    state["position"] = max(state["position"], step.updated)
    state["first_position"] = min(state["first_position"] or step.position, step.position)
    state["imported"] |= step.imported
    if isinstance(step, Note):
        if not state["started_at"]:
            _note_place_and_time(state, step)
        _own_event(state, step)
        return
    if step.pruned:
        return
    _note_place_and_time(state, step)
    if isinstance(step, Prompt) and not step.agent_id and (step.kind == "prompt" or step.taken_back_at):
        state["taken_back_at"] = step.taken_back_at
    if goes_with_turn(step, state["taken_back_at"]):
        return
    if isinstance(step, Call):
        _call(state, step)
    elif step.kind == "prompt" and not step.agent_id:
        _prompt(state, step)
    elif step.kind == "message" and not step.agent_id:
        endings.note_message(state, step)
    elif step.kind in ("stop", "interrupt") and not step.agent_id:
        endings.note_halt(state, step)
    elif isinstance(step, SubagentStop):
        _note_files(state, step, step.files)
    elif step.kind == "compaction" or (isinstance(step, SessionStart) and step.source == "compact"):
        # The agent has lost what it was told, and what it saw.
        state["compactions"], state["told"] = state["compactions"] + 1, []


def _note_place_and_time(state: Memory, step: Step) -> None:
    from_hook = step.is_hooked
    # A hook saw the project as it was; an import can only see what is left of it.
    if step.project and (not state["project"] or (from_hook and not state["hooked"])):
        state["project"], state["repository"], state["checkout"] = step.project, "", ""
    folders = step.folders
    is_missing = (folders.remote and not state["repository"]) or (folders.checkout and not state["checkout"])
    if is_missing and step.project == state["project"] and (from_hook or not state["hooked"]):
        seen = checkout_from(step.project, folders.remote, folders.checkout, folders.home)
        state["repository"], state["checkout"] = state["repository"] or seen.repository, state["checkout"] or seen.mark
    # A window is often closed with /exit long after its work, when the folder is on another branch.
    is_at_work = step.kind not in ("command", "notice") or state["recorded_branch"] is None
    if step.cwd and not step.agent_id and (from_hook or (is_at_work and not state["hooked"])):
        # Some transcripts go on naming the branch that the session began on.
        if from_hook or step.branch != state["recorded_branch"]:
            state["branch"] = step.branch
        state["recorded_branch"], state["worktree"] = step.branch, step.folders.worktree
    state["session_id"], state["started_at"] = step.session_id, state["started_at"] or step.at
    state["last_at"] = max(state["last_at"], step.ended_at or step.at)
    state["hooked"] = state["hooked"] or from_hook
    if from_hook:
        state["open"] = step.kind != "session_end"


def _prompt(state: Memory, step: Step) -> None:
    state["worked_since_dream"] = True
    words, command = own_words(step.text), slash_command(step.text)
    endings.begin_turn(state, step, "" if command or is_request(words) else one_line(words, 30))
    if (title := prompts.plan_in(words)) is not None:
        _adopt_plan(state, step, title)
        return
    asked, turn = one_line(f"{command} {words}", 300), state["turn"]["number"]
    if is_goal(words) and all(_is_retyped(state, goal, words) for goal in items_of(state, "goal")):
        drop(state, "request")
        remember(state, step, "goal", asked, "goal", turn=turn)
    elif command or is_request(words):
        remember(state, step, "request", asked, turn=turn)
    if is_request(words):
        decisions.note_instructions(state, step, words)


def _is_retyped(state: Memory, goal: Item, words: str) -> bool:
    """True if the prompt is the first request typed again with a small correction, before any work was done on it."""
    if items_of(state, "file", "request") or goal.get("is_plan"):
        return False
    old, new = set(goal["text"].split()), set(words[:300].split())
    return len(old & new) >= 0.8 * max(len(old), len(new))


def _adopt_plan(state: Memory, step: Step, title: str) -> None:
    if title:
        drop(state, "request")
        remember(state, step, "goal", title, "goal", turn=state["turn"]["number"], is_plan=True)


def _call(state: Memory, call: Call) -> None:
    state["calls"] += 1
    state["worked_since_dream"] = True
    git_work.note_shipping(state, call)
    git_work.note_undoing(state, call)
    endings.note_call(state, call)
    if call.outcome == "denied":
        decisions.note_refusal(state, call)
        return
    note_checks(state, call)
    _note_files(state, call, files_written_by(call))
    if not state["hooked"]:
        state["branch"] = branch_switched_to(call) or state["branch"]
    if call.outcome != "ok":
        return
    if call.traits.edits_files:
        _note_files(state, call, paths_of(call))
        state["last_code_edit"] = state["calls"] if code_edited_by(call) else state["last_code_edit"]
    elif call.traits.asks_the_user:
        decisions.note_answers(state, call)
    elif call.traits.starts_agent:
        kind = one_line(text(call.input.get("subagent_type")) or "general", 60)
        remember(state, call, "subagent", f"{kind}: {one_line(call.subject, 120)}", call.key)
    elif call.tool in ("TaskCreate", "TaskUpdate"):
        _note_task(state, call)
    elif call.tool == "TodoWrite" and not call.agent_id:
        _note_todos(state, call)
    elif call.traits.presents_plan and not call.agent_id:
        _adopt_plan(state, call, prompts.plan_title(text(call.input.get("plan"))))


def _note_files(state: Memory, step: Step, paths: Sequence[str]) -> None:
    roots = (step.folders.worktree, state["worktree"], state["project"])
    for path in filter(None, map(text, paths[-100:])):
        name = one_line(next(filter(None, (RecordedPath(root).relative(path) for root in roots)), path), 300)
        if name:
            remember(state, step, "file", name, name, agent_id=step.agent_id)


def _note_task(state: Memory, call: Call) -> None:
    state["last_task_update"] = state["calls"]
    key = f"task {call.input.get('taskId') or call.result.task_id or call.key}"
    task = next((item for item in items_of(state, "task") if item["key"] == digest(key, 8)), None)
    subject = one_line(text(call.input.get("subject")), 160)
    if call.input.get("status") in ("completed", "deleted"):
        if task:
            settle(state, task, "resolved")
    elif subject:
        remember(state, call, "task", subject, key)


def _note_todos(state: Memory, call: Call) -> None:
    state["last_task_update"] = state["calls"]
    listed = {one_line(text(todo.get("content")), 160): todo.get("status") for todo in tables(call.input.get("todos"))}
    still_open = [name for name, status in listed.items() if name and status not in ("completed", "cancelled")]
    known = {item["text"]: item for item in items_of(state, "task") if item.get("todo")}
    for name, item in known.items():
        if name not in still_open:
            settle(state, item, "resolved")
    for name in still_open:
        if name not in known and digest(name.casefold(), 8) not in state["forgotten_todos"]:
            remember(state, call, "task", name, todo=True)


def _own_event(state: Memory, step: Note) -> None:
    match event := step.event:
        case DreamTriggered():
            _dream(state, step, event)
        case ItemForgotten():
            _forget(state, event.item)
        case UndoBegan():
            git_work.note_own_undo(state, event)
        case FileChangeTracked():
            _note_files(state, step, event.paths)
        case SubagentTracked():
            kind, summary = one_line(text(event.agent_type), 60), one_line(step.text, 200)
            remember(state, step, "subagent", f"{kind}: {summary}" if summary else kind, step.key)
        case ContextInjected() if not step.agent_id:
            state["told"] = [*state["told"], *event.data.items][-_MOST_TOLD:]
            if event.data.forked_from:
                state["forked_from"] = event.data.forked_from


def _forget(state: Memory, item_id: str) -> None:
    for item in [item for item in state["items"] if item["id"] == item_id]:
        state["items"].remove(item)
        if item.get("todo"):
            state["forgotten_todos"] = [*state["forgotten_todos"][-40:], item["key"]]


def _dream(state: Memory, step: Step, event: DreamTriggered) -> None:
    """Applies a cleanup: `nrem` drops retired and stale items, `rem` links to other sessions, and `full` does both."""
    curated = []
    if event.phase != "rem":
        curated = pending_curation(state)
        state["settled"], state["items"] = [], [item for item in state["items"] if not is_stale(state, item)]
    if event.phase != "nrem":
        state["linked_at"] = step.at
    merged = sum(item["why"] == "duplicate" for item in curated)
    dream = Dream(
        phase=event.phase, reason=event.reason, from_position=event.from_position, to_position=event.to_position,
        position=step.position, at=step.at, merged=merged, dropped=len(curated) - merged,
    )  # fmt: skip
    state["dreams"], state["worked_since_dream"] = [*state["dreams"], dream][-_MOST_DREAMS:], False
    state["dream_count"] += 1


IDENTITY = Reducer("identity", 9, new_memory, _advance)
