"""Grades each finished tool call as clean, a slip (a harmless miss) or a setback (a failure, refusal or loop).

What went wrong is counted in the "troubles" of the agent's health record (its lane), so that a repeat weighs more.
"""

from ..checks.error_lines import failure_count
from ..checks.families import families, family_of
from ..checks.probes import is_a_wait, is_probe
from ..steps.authorship import is_recall
from ..steps.call import Call
from ..steps.rulings import ruling_of
from ..steps.step import Step
from .signatures import call_signature, digest, edits_in, error_signature, one_line
from .state import CLEAN, RELAPSE, SETBACK, SLIP, WINDOW, Edit, Lane, Trouble, TroubleKind

_MOST_TROUBLES = 6
_MOST_POSITIONS = 6
_RECENT = 8
_MOST_GUESSES = 4
_LOOKING_TOOLS = ("Read", "Glob", "Grep")


def judge(lane: Lane, call: Call, changes: int, is_a_change: bool) -> str:
    """Returns the call's grade, such as SLIP, or "" if it does not count. `changes` counts the session's changes."""
    if call.outcome != "denied" and not call.flag and only_waits(call):
        lane["calls"] = []  # After a wait, the same look may show something new.
        return CLEAN if call.outcome == "ok" else ""
    if call.outcome == "ok" and not call.failed_in_output and not call.flag:
        return _judge_success(lane, call, changes, is_a_change)
    flag = call.flag or (call.result.seems if call.outcome == "failed" else "")
    if call.outcome == "denied" and _is_steering(lane, call):
        return ""
    # Calls that were made together are one decision, taken before any result was seen, so only one counts.
    is_same_decision = call.batch == lane["setback_batch"] if call.batch else call.at < lane["setback_end"]
    if flag == "cancelled" or is_same_decision:
        return ""
    lane["setback_batch"], lane["setback_end"] = call.batch, call.ended_at or 0
    if flag == "interrupted":
        note_trouble(lane, "interrupted", "", call)
        return SETBACK
    if call.outcome == "denied":
        # A rule refuses every call on that subject, but a person judges each input on its own.
        exact = call_signature(call)
        signature = exact if is_by_a_person(call) else digest(call.tool + call.subject)
        return RELAPSE if note_trouble(lane, "refused", signature, call, exact)["streak"] > 1 else SETBACK
    return _judge_failure(lane, call, changes)


def only_waits(call: Call) -> bool:
    """True if the call polls something that is running. To do so again and again, even in vain, is no loop."""
    if call.traits.runs_command:
        return call.tool == "Monitor" or (any(map(is_a_wait, call.commands)) and not families(call.commands))
    return call.traits.waits


def is_by_a_person(refused: Call) -> bool:
    return bool(refused.result.user_said) or ruling_of(refused).by == "user"


def _is_steering(lane: Lane, refused: Call) -> bool:
    """True if a plan or question was turned down, or a person said what to do instead of a call not refused before."""
    if not is_by_a_person(refused) or refused.traits.proposes:
        return refused.traits.proposes
    signature = call_signature(refused)
    insists = signature in lane["refusals"]
    lane["refusals"] = [*lane["refusals"], signature][-_RECENT:]
    return bool(refused.result.user_said) and not insists


def changes_something(call: Call) -> bool:
    if call.outcome != "ok" or call.failed_in_output:
        return False
    if call.traits.runs_command:
        return not all(is_probe(command) or family_of(command) for command in call.commands)
    return call.traits.edits_files or (call.tool.startswith("mcp__") and not is_recall(call))


def _judge_failure(lane: Lane, call: Call, changes: int) -> str:
    exact, family = call_signature(call), _family(call)
    earlier = [trouble for trouble in lane["troubles"] if trouble["streak"] and trouble["family"] == family]
    count = failure_count(call.output) if call.traits.runs_command else 0
    has_progressed = bool(earlier) and 0 < count < earlier[-1]["count"]
    for outdated in earlier if has_progressed else ():
        outdated["streak"] = 0
    # The very same call with nothing changed is the same failure, however its output is worded.
    repeats = (trouble for trouble in earlier if trouble["call"] == exact and trouble["changes"] == changes)
    same = None if has_progressed else next(repeats, None)
    follows_a_change = earlier[-1]["changes"] != changes if earlier else lane["steps"] - lane["changed_at"] < WINDOW
    trouble = note_trouble(lane, "failed", same["signature"] if same else error_signature(call), call, exact)
    nothing_changed = trouble["changes"] == changes
    trouble.update({"family": family, "changes": changes, "hidden": call.failed_in_output, "count": count})
    if trouble["streak"] == 1:
        # Exploring takes a few wrong guesses, and a new error after a change is progress.
        is_a_guess = call.tool in _LOOKING_TOOLS and WINDOW - lane["window"].count(CLEAN) < _MOST_GUESSES
        return SLIP if is_a_guess or has_progressed or (follows_a_change and call.traits.runs_command) else SETBACK
    return RELAPSE if nothing_changed or trouble["streak"] > 3 else SETBACK


def _judge_success(lane: Lane, call: Call, changes: int, is_a_change: bool) -> str:
    if any(trouble["streak"] for trouble in lane["troubles"]):
        succeeded = (_family(call), digest(call.tool + call.subject), call_signature(call))
        for trouble in lane["troubles"]:
            if (trouble["signature"] if trouble["kind"] == "refused" else trouble["family"]) in succeeded:
                trouble["streak"] = 0
    if call.traits.edits_files and _goes_back_and_forth(lane, call):
        return RELAPSE if note_trouble(lane, "undone", digest(call.path), call)["streak"] > 1 else SETBACK
    if call.traits.asks_the_user or not call.input:
        return CLEAN
    with_output = call_signature(call) + call.cwd + call.output
    repeated = digest(f"{with_output}{changes}") in lane["calls"]
    lane["calls"] = [*lane["calls"], digest(f"{with_output}{changes + is_a_change}")][-_RECENT:]
    if not repeated:
        return CLEAN
    return SETBACK if note_trouble(lane, "repeated", digest(with_output), call)["streak"] > 1 else SLIP


def _goes_back_and_forth(lane: Lane, call: Call) -> bool:
    """Notes the call's edits. True if it makes again a change that was taken back; to take one back is ordinary."""
    known, made, is_redone = lane["edits"], [], False
    for edit in edits_in(call)[:_RECENT]:
        old, new = edit.get("old_string"), edit.get("new_string")
        if isinstance(old, str) and isinstance(new, str) and old != new:
            forth = Edit(file="", change=digest(f"{call.path}\0{old}\0{new}"))
            back = Edit(file="", change=digest(f"{call.path}\0{new}\0{old}"))
            is_redone = is_redone or (forth in known and back in known)
            made.append(forth)
        elif isinstance(edit.get("content"), str):
            written = Edit(file=digest(call.path, 4), change=digest(edit["content"]))
            versions = [version for version in known if version["file"] == written["file"]]
            is_redone = written in versions and versions[-1] != written and versions.count(versions[-1]) > 1
            made.append(written)
    lane["edits"] = [*known, *made][-_RECENT:]
    return is_redone


def _family(call: Call) -> str:
    """Returns a digest of what must succeed for this call's failure to be over: its last check, or else itself."""
    checks = families(call.commands)
    return digest(" ".join(checks[-1]) if checks else call.tool + call.subject)


def note_trouble(lane: Lane, kind: TroubleKind, signature: str, step: Step, exact_call: str = "") -> Trouble:
    """Counts one more occurrence of a trouble, and moves it to the end of the lane's list."""
    troubles = lane["troubles"]
    if trouble := next((old for old in troubles if old["kind"] == kind and old["signature"] == signature), None):
        troubles.remove(trouble)
    else:
        trouble = Trouble(
            kind=kind, signature=signature, times=0, streak=0, last_step=0, positions=[], what="", subject="",
            call=exact_call, varied=False, family="", changes=None, hidden=False, count=0, first=0,
        )  # fmt: skip
    if len(troubles) >= _MOST_TROUBLES:
        troubles.remove(min(troubles, key=lambda old: min(old["streak"], 2)))
    troubles.append(trouble)
    trouble["first"] = trouble["first"] if trouble["streak"] else step.position
    trouble["times"] += 1
    trouble["streak"] += 1
    trouble["last_step"] = lane["steps"]
    trouble["positions"] = [*trouble["positions"], step.position][-_MOST_POSITIONS:]
    trouble["what"], trouble["subject"] = _describe(step)
    trouble["varied"], trouble["call"] = trouble["varied"] or trouble["call"] != exact_call, exact_call
    return trouble


def _describe(step: Step) -> tuple[str, str]:
    """Returns the kind of call and its subject. It never quotes output, which may have come from the web."""
    if not isinstance(step, Call):
        return " call", ""
    if step.traits.runs_command:
        checks = families(step.commands)
        return f"{checks[-1].kind} command" if checks else "command", one_line(step.subject, 60)
    return f"{one_line(step.tool, 50)} call", one_line(step.path.rpartition("/")[2], 60)
