"""Judges one finished call: clean, a slip, or a setback, and keeps the reasons."""

from typing import Any

from ...events.sources.fields import tables
from ..checks.families import families, family_of
from ..checks.shell_words import is_probe, simple_commands
from ..steps.authorship import is_recall
from ..steps.call import Call
from ..steps.rulings import ruling_of
from ..steps.step import Step
from .signatures import call_signature, digest, error_signature, one_line

Lane = dict[str, Any]
"""The health of one agent."""

WINDOW = 13
# The phasors that a step adds to the window. A setback that keeps coming back adds two.
CLEAN, SLIP, SETBACK, RELAPSE = ".", "~", "x", "xx"
_MOST_TROUBLES = 6
_MOST_POSITIONS = 6
_RECENT = 8
_MOST_GUESSES = 4
_LOOKING_TOOLS = ("Read", "Glob", "Grep")
_WAITING_TOOLS = frozenset({"TaskOutput", "BashOutput", "TaskList", "Monitor", "ScheduleWakeup"})


def judge(lane: Lane, step: Call, changes: int) -> str:
    """The call's phasors, or none if it does not count. `changes` numbers the state of the workspace."""
    if step.outcome == "ok" and not step.failed_in_output and not step.flag:
        return _judge_success(lane, step, changes)
    flag = step.flag or (step.result.seems if step.outcome == "failed" else "")
    if step.outcome == "denied" and _is_steering(lane, step):
        return ""
    # Calls made together are one decision, taken before any of their results was seen.
    batch, ended_at = lane["last_setback"]
    if flag == "cancelled" or (step.batch and step.batch == batch) or (not step.batch and step.at < ended_at):
        return ""
    lane["last_setback"] = [step.batch, step.ended_at or 0]
    if flag == "interrupted":
        return interrupted(lane, step)
    if step.outcome == "denied":
        # A rule refuses any call of that kind, but a person judges each on its own.
        call = call_signature(step)
        trouble = _note(lane, "refused", call if is_by_a_person(step) else digest(step.tool + step.subject), step)
        trouble.update(varied=trouble.get("varied", False) or trouble.get("call", call) != call, call=call)
        return RELAPSE if trouble["run"] > 1 else SETBACK
    return _judge_failure(lane, step, changes)


def is_by_a_person(refused: Call) -> bool:
    return bool(refused.result.user_said) or ruling_of(refused).by == "user"


def _is_steering(lane: Lane, step: Call) -> bool:
    """A person turned down a plan or a question, or said what to do instead. To insist on the same call is none."""
    if not is_by_a_person(step) or step.traits.proposes:
        return step.traits.proposes
    call = call_signature(step)
    insists = call in lane["steered"].split()
    lane["steered"] = _with(lane["steered"], call)
    return bool(step.result.user_said) and not insists


def complained_of(lane: Lane, step: Step) -> str:
    _note(lane, "complaint", "", step)
    return SETBACK


def interrupted(lane: Lane, step: Step) -> str:
    _note(lane, "interrupted", "", step)
    return SETBACK


def changes_something(call: Call) -> bool:
    if call.outcome != "ok" or call.failed_in_output:
        return False
    if call.traits.runs_command:
        return not all(is_probe(words) or family_of(words) for words in simple_commands(call.subject))
    return call.traits.edits_files or (call.tool.startswith("mcp__") and not is_recall(call))


def _judge_failure(lane: Lane, step: Call, changes: int) -> str:
    call, family, signature = call_signature(step), _family(step), error_signature(step)
    earlier = [one for one in lane["troubles"] if one["run"] and one.get("family") == family]
    # The very same call with nothing changed is the same failure, however its output is worded.
    unchanged = next((one for one in earlier if one["call"] == call and one["changes"] == changes), None)
    changed = earlier[-1]["changes"] != changes if earlier else lane["steps"] - lane["changed_at"] < WINDOW
    trouble = _note(lane, "failed", unchanged["signature"] if unchanged else signature, step)
    same_workspace = trouble.get("changes") == changes
    trouble["varied"] = trouble.get("varied", False) or trouble.get("call", call) != call
    trouble.update(call=call, family=family, changes=changes, hidden=step.failed_in_output)
    if trouble["run"] == 1:
        # Exploring takes a few wrong guesses.
        is_a_guess = step.tool in _LOOKING_TOOLS and WINDOW - lane["window"].count(CLEAN) < _MOST_GUESSES
        return SLIP if is_a_guess or (changed and step.traits.runs_command) else SETBACK
    return RELAPSE if same_workspace or trouble["run"] > 3 else SETBACK


def _judge_success(lane: Lane, call: Call, changes: int) -> str:
    if any(one["run"] for one in lane["troubles"]):
        over = (_family(call), digest(call.tool + call.subject), call_signature(call))
        for trouble in lane["troubles"]:
            if trouble.get("family") in over or (trouble["kind"] == "refused" and trouble["signature"] in over):
                trouble["run"] = 0
    if call.traits.edits_files and _wavers(lane, call):
        return RELAPSE if _note(lane, "undone", digest(call.path), call)["run"] > 1 else SETBACK
    waits = call.tool in _WAITING_TOOLS or call.traits.asks_the_user
    if waits or not call.input or (call.traits.runs_command and "sleep " in call.subject):
        return CLEAN
    sight = call_signature(call) + call.cwd + call.output
    repeated = digest(f"{sight}{changes}") in lane["calls"].split()
    lane["calls"] = _with(lane["calls"], digest(f"{sight}{changes + changes_something(call)}"))
    if not repeated:
        return CLEAN
    return SETBACK if _note(lane, "repeated", digest(sight), call)["run"] > 1 else SLIP


def _wavers(lane: Lane, call: Call) -> bool:
    """Whether it makes again a change that was taken back. To take one back once, as a debugging line, is ordinary."""
    known, undone = lane["edits"].split(), False
    for edit in (tables(call.input.get("edits")) or [call.input])[:_RECENT]:
        old, new = edit.get("old_string"), edit.get("new_string")
        if isinstance(old, str) and isinstance(new, str) and old != new:
            forth, back = digest(f"{call.path}\0{old}\0{new}"), digest(f"{call.path}\0{new}\0{old}")
            undone = undone or (forth in known and back in known)
            lane["edits"] = _with(lane["edits"], forth)
        elif isinstance(edit.get("content"), str):
            file = digest(call.path, 4)
            written = file + digest(edit["content"])
            versions = [one for one in known if len(one) == len(written) and one.startswith(file)]
            undone = written in versions and versions[-1] != written and versions.count(versions[-1]) > 1
            lane["edits"] = _with(lane["edits"], written)
    return undone


def _with(recent: str, newest: str) -> str:
    return " ".join([*recent.split()[1 - _RECENT :], newest])


def _family(call: Call) -> str:
    """What has to succeed for a failure to be over."""
    checks = families(call.subject) if call.traits.runs_command else []
    return digest(" ".join(checks[-1]) if checks else call.tool + call.subject)


def _note(lane: Lane, kind: str, signature: str, step: Step) -> dict[str, Any]:
    """`times` counts every occurrence, and `run` those since the call last succeeded."""
    troubles = lane["troubles"]
    trouble: dict[str, Any] = {"kind": kind, "signature": signature, "times": 0, "run": 0, "positions": []}
    trouble = next((one for one in troubles if (one["kind"], one["signature"]) == (kind, signature)), trouble)
    others = [one for one in troubles if one is not trouble]
    if len(others) >= _MOST_TROUBLES:
        others.remove(min(others, key=lambda one: min(one["run"], 2)))
    lane["troubles"] = [*others, trouble]
    trouble.update(times=trouble["times"] + 1, run=trouble["run"] + 1, step=lane["steps"])
    trouble["positions"] = [*trouble["positions"][1 - _MOST_POSITIONS :], step.position]
    trouble["what"], trouble["subject"] = _describe(step)
    return trouble


def _describe(step: Step) -> tuple[str, str]:
    """Only the agent's own words: no output is kept, since it may have come from the web."""
    if not isinstance(step, Call):
        return " call", ""
    if step.traits.runs_command:
        checks = families(step.subject)
        return f"{checks[-1].kind} command" if checks else "command", one_line(step.subject, 60)
    return f"{one_line(step.tool, 50)} call", one_line(step.path.rpartition("/")[2], 60)
