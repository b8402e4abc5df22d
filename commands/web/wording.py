"""Gives the dashboard plain words for the names that the views use, such as `awaiting-permission`."""

from ...events.system.text import Json
from ...projections.health.bands import HEALTHY, identity_status, in_plain_words
from ..output import dollars

HEALTH = {
    "Healthy": "Recent steps are going well.",
    "Warning": "Several recent steps went wrong.",
    "Critical": "The agent looks stuck.",
}
LOWEST = {
    1.0: "next to nothing went wrong",
    0.8: "a few steps went wrong",
    0.6: "several went wrong close together",
    0.0: "most went wrong for a while",
}
"""The legend explains each phrase of `in_plain_words` with these words. Each key is an IC that gets that phrase."""
CORTISOL = ("calm", "some setbacks", "many setbacks", "mostly trouble")
INFLAMMATION = ("the notes are lean", "the notes are growing long", "the notes are too long")
DREAMS = {"nrem": "tidied its memory", "rem": "linked what recurs", "full": "tidied its memory and linked what recurs"}
EVIDENCE = {
    "observed": "An event says who decided.",
    "inferred": "Worked out from the events around the call.",
    "none": "The events do not say who decided.",
}
LOWER_BOUND = "the host did not record every token, or a tier has no list price."
MARKS = {
    "finding": "Finding",
    "denial": "Denied",
    "compaction": "Compaction",
    "dream": "Memory clean-up",
    "failure": "Failed",
    "prompt": "Prompt",
}
MODES = ("default", "acceptEdits", "plan", "auto", "dontAsk", "bypass")
SPLITS = {"session_id": "session", "project": "project", "model": "model", "cause": "cause", "agent": "agent"}
SPLITS |= {"tool": "tool", "skill": "skill", "command": "slash command", "mcp": "MCP server"}
SPEAKERS = {"prompt": "You", "command": "You", "message": "Agent", "briefing": "Brief"}

_ACTIVITIES = {
    "awaiting-user-input": "Waiting for an answer",
    "awaiting-permission": "Waiting for approval",
    "running-background-agent": "Running a subagent",
    "calling-mcp-tool": "Calling an MCP tool",
    "unknown-tool": "Using a tool",
}
_STEPS = {
    "stop": "Turn ended",
    "interrupt": "Interrupted",
    "subagent": "Subagent started",
    "subagent_stop": "Subagent finished",
    "compaction": "Context compacted",
    "session_start": "Session started",
    "session_end": "Session ended",
    "notice": "Notice from the host",
    "context_injected": "Hookledger said",
    "dream_triggered": "Memory clean-up",
}
_ALERTS = {
    "homeostasis_missing": "homeostasis.yaml is missing.",
    "vitals_missing": "vitals.yaml is missing. `hookledger vitals refresh` writes it.",
    "missing_core_files": "Some of the brain's core files are missing.",
    "vitals_stale": "The vitals are over a week old. Run `hookledger vitals refresh`.",
    "gate:block_new_features": "New features are on hold.",
    "gate:require_wbc": "Some clean-up is required first.",
    "inflammation": "The brain's notes have grown long, and want trimming.",
    "cortisol": "The project is under strain.",
}
_ROUTES = {
    "rule": "by a rule",
    "hook": "by a hook",
    "mode": "by the permission mode",
    "classifier": "by its classifier",
    "unattended": "nobody to ask",
}


def activity(state: str) -> str:
    return _ACTIVITIES.get(state) or state.replace("-", " ").capitalize()


def step_title(kind: str) -> str:
    return _STEPS.get(kind) or kind.replace("_", " ").capitalize()


def alert(name: str) -> str:
    return next((words for start, words in _ALERTS.items() if name.startswith(start)), "")


def route(via: str | None) -> str:
    return _ROUTES.get(via or "", via or "")


def level(names: tuple[str, ...], value: int | None) -> str:
    return "unknown" if value is None else names[max(0, min(value, len(names) - 1))]


def course(session: Json) -> str:
    """Returns words for a session's lowest health, with "was" before them if it has since recovered."""
    has_recovered = identity_status(session["lowest_ic"]) != HEALTHY == identity_status(session["ic"])
    return "was " * has_recovered + in_plain_words(session["lowest_ic"])


def cost(used: Json) -> str:
    return dollars(used, "+")


def outcome(call: Json) -> tuple[str, str]:
    """Returns the CSS class and the words for a call's outcome. A plain success has no words."""
    if call["outcome"] == "denied":
        return "denied", "denied" if call["decided_by"] == "unknown" else f"denied by {call['decided_by']}"
    if call["cancelled"] or call["interrupted"]:
        return "unknown", "cancelled" if call["cancelled"] else "interrupted"
    if call["outcome"] == "failed" or call["failed_in_output"]:
        return "failed", "failed" if call["outcome"] == "failed" else "failed in output"
    if call["outcome"] == "unknown":
        return "unknown", "no result"
    return "ok", "approved by user" if call["decided_by"] == "user" and not call["answers"] else ""
