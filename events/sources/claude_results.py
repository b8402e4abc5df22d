"""What a tool result of Claude Code says, in a hook and in a transcript alike."""

import re

from ..facts import CallDetails, CallFinished, ErrorWording, Flag, Outcome, Ruling
from ..system.records import filled
from ..system.text import Json
from .claude_wording import INTERRUPTION, unwrapped
from .fields import count, name, table, tables, text

_USER_REFUSALS = (
    "The user doesn't want to proceed",
    "User rejected tool use",
    "Permission for this tool use was denied",
)
_NAMES_THE_USER = r"(?i)(?:the )?user (?:refused|denied|declined)|(?:\w+ ){0,2}(?:denied|rejected) by (?:the )?user\b"
# By `via`. Each is matched at the start of the error, since a program's output may quote any of them.
_HOST_REFUSALS = (
    (
        "hook",
        r"(?:Hook )?PreToolUse\b|(?:\w+ ){0,3}(?:denied|[Bb]locked|stopped) by (?:\w+ )?hook",
    ),
    ("classifier", r"Permission for this action |Auto mode |.{0,120}so auto mode cannot"),
    ("mode", r"Permission to use .{0,200}don't ask mode"),
    ("unattended", r"Permission to use .{0,200}(?:auto-denied|prompts unavailable)"),
    (
        "rule",
        r"(?s:Permission to (?:use|read|edit|write) .*denied)|.{0,200}denied by (?:your )?permission (?:rule|settings)",
    ),
    ("rule", r"Blocked: |File is (?:in a directory that is denied|covered by a \w+ deny rule)"),
    ("folder", r".{0,400} was blocked\. For security, "),
    ("unattended", r"This .{0,300}requires? (?:\w+ )?approval|Claude requested permissions to"),
    ("unattended", r"Tool permission request failed|Permission prompts are not available"),
)
_CANCELLED = ("Sibling tool call errored", "Cancelled: parallel tool call", "[Tool call skipped", "[Tool call not")
_INTERRUPTED = (INTERRUPTION, "Interrupted by user", "[Tool call interrupted", "[Tool call did not complete")
_INVALID = ("InputValidationError", "No changes to make", "File has not been read", "String to replace not found")
_RAN = (
    r"Exit code -?\d"
    r"|Command (?:timed out|was aborted|was killed|failed(?::| with))|MCP error |E[A-Z2]{3,14}: |Request failed with"
    r"|File (?:content \(|does not exist)|Ripgrep "
)
# `program: problem`, `file:12`, a named error, or an error's number.
_PRINTED = r"(?m)^\S+(?: \S+)?: \S|^\S+:\d+|\b(?:[A-Z]\w*)?(?:Error|Exception)\b|\bE(?:RR|[A-Z]{4,})\b|<error>"
_REPORTED = (
    r"(?i)\b(?:blocked|denied|permissions?|approval|not (?:allowed|permitted)|policy|forbidden|hooks?|sandbox)\b"
)


def read_error(message: str) -> tuple[Outcome, Flag, Ruling | None]:
    """Classify a result that is not known to be a success. `unknown` means that the wording says nothing."""
    reason = unwrapped(message)
    opening = _opening(message)
    if opening.startswith(_USER_REFUSALS) and "this call was stopped while running" in opening:
        return "failed", "interrupted", None
    if opening.startswith(_USER_REFUSALS) or re.match(_NAMES_THE_USER, opening):
        return "denied", "", Ruling("user", "", "inferred", reason=words_of_refusal(message))
    if re.match(_RAN, opening) and not message.startswith("<tool_use_error>"):
        return "failed", "", None
    for via, wording in _HOST_REFUSALS:
        if re.match(wording, opening + reason[-300:]):
            return (
                "denied",
                "",
                Ruling("host", via, "inferred", reason=hook_reason(message) if via == "hook" else reason),
            )
    # The host words it so whoever stopped the call: a person, a hook, or the end of the turn.
    if opening.startswith(("Permission for this ", "The user doesn't want to take this action")):
        return "denied", "", Ruling(reason=reason)
    if opening.startswith(_CANCELLED):
        return "failed", "cancelled", None
    if opening.startswith(_INTERRUPTED):
        return "failed", "interrupted", None
    is_invalid = message.startswith("<tool_use_error>") or opening.startswith(_INVALID)
    return ("failed", "invalid", None) if is_invalid else ("unknown", "", None)


def wording_of(message: str) -> ErrorWording:
    """For an error in no wording of the host's."""
    opening = _opening(message).replace(": Permission denied", ": error")  # the system's, and no refusal
    if re.search(_REPORTED, opening):
        return "like_a_refusal_report"
    is_printed = not opening or opening.count("\n") > 3 or re.search(_PRINTED, opening)
    return "like_program_output" if is_printed else "like_prose"


def _opening(message: str) -> str:
    return message[:600].removeprefix("<tool_use_error>").removeprefix("Error: ")


def words_of_refusal(message: str) -> str:
    said = re.split("[Tt]he user said:\n", message, maxsplit=1)[1:]
    return "".join(said).partition("\n\nNote: The user's next message")[0].strip()


def hook_reason(message: str) -> str:
    message = unwrapped(message)
    return message.partition(" hook error: ")[2] or message


def with_details(call: CallFinished) -> CallFinished:
    """Adds what the structured result and the wording say, which a hook and a transcript give alike."""
    result, went_wrong = table(call.result), call.outcome != "ok"
    details = CallDetails(answers=result["answers"]) if "answers" in result else CallDetails()
    created = table(result.get("task")).get("id") or (
        call.output.startswith("Task #") and call.output[6:].partition(" ")[0]
    )
    details = filled(
        details,
        diff=_diff(result),
        task_id=name(str(created or "")),
        agent_id=name(result.get("agentId")),
        user_said=words_of_refusal(call.output) if went_wrong else "",
        seems=read_error(call.output)[1] if went_wrong and not call.flag else "",
    )
    return call._replace(details=vars(details)) if details else call


def _diff(result: Json) -> str:
    lines = []
    for hunk in tables(result.get("structuredPatch")):
        old, old_count, new, new_count = (
            count(hunk.get(key)) for key in ("oldStart", "oldLines", "newStart", "newLines")
        )
        lines.append(f"@@ -{old},{old_count} +{new},{new_count} @@")
        lines += map(text, hunk["lines"]) if isinstance(hunk.get("lines"), list) else []
    return "\n".join(lines)
