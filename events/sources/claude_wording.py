"""Reads the markup and fixed phrases that Claude Code puts in prompts and results, such as `<command-name>`."""

import re
from collections.abc import Iterator

from ..facts import Prompted, SubagentReported

INTERRUPTION = "[Request interrupted by user"
_NOT_A_PERSON = (
    "<task-notification>",
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-exit-code>",
    "<teammate-message",
    "<cross-session-message",
    "<channel source=",
    "<fork-boilerplate>",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "Operation stopped by hook",
)
# Older clients write their answer to a slash command that they cannot run as if the user had typed it.
_ABOUT_A_COMMAND = (
    r"Unknown (?:skill|slash command|command): /?[\w:.-]+|Commands are in the form `/command \[args\]`"
    r"|This (?:skill|slash command) can only be invoked by Claude, not directly by users\..*"
)
_SETS_A_GOAL = r"/goal (?!(?:clear|stop|off|reset|none|cancel)$)"
"""The client handles this command itself, and then has the model work on its words, so it is a prompt."""
_PLAN_OPENING = "Implement the following plan:"
_PLAN_CLOSING = "If you need specific details from before exiting plan mode"
# The host and its editor extensions add these elements to what a person typed. Each is given by how it opens.
_ADDED_ELEMENTS = (
    *("<ide_opened_file>", "<ide_selection>", "<ide_diagnostics>", "<system-reminder>"),
    *('<terminal name="', '<browser tabGroupId="', "<browser_instruction>"),
)
_WRAPPERS = ("tool_use_error", "local-command-stdout", "local-command-stderr", "persisted-output", "system-reminder")


def unwrapped(text: str) -> str:
    """Removes the tags that the host puts around a whole result. Tags within the result are left alone."""
    if not text.startswith("<"):
        return text
    if text.startswith("<bash-stdout>") and text.endswith("</bash-stderr>"):
        return "\n".join(filter(None, (_inside(text, "bash-stdout"), _inside(text, "bash-stderr"))))
    if text.startswith("<task-notification>") and (summary := _inside(text, "summary")):
        return "\n".join(filter(None, (summary, _inside(text, "result"))))
    for tag in _WRAPPERS:
        if text.startswith(f"<{tag}>") and text.find(f"</{tag}>") == len(text) - len(f"</{tag}>"):
            return _inside(text, tag)
    return text


def reports_in(notice: str) -> Iterator[SubagentReported]:
    """Yields the result in each task notification of a notice. The task may be a subagent."""
    for notification in notice.split("<task-notification>")[1:] if notice.startswith("<task-notification>") else ():
        if result := _result_in(notification):
            yield SubagentReported(_inside(notification, "task-id"), result, relayed=True)


def _result_in(notification: str) -> str:
    return notification.partition("<result>")[2].rpartition("</result>")[0].strip()


def read_prompt(text: str) -> Prompted:
    """Works out a prompt's author and its text as typed. The result is the same for a hook and for a transcript."""
    for opening in _ADDED_ELEMENTS:
        if opening in text:
            first, *tagged = text.split(opening)
            closing = f"</{opening[1:].split()[0].removesuffix('>')}>"
            text = first + "".join(part.partition(closing)[2] if closing in part else opening + part for part in tagged)
    text = text.strip()
    if text.startswith(_NOT_A_PERSON) or re.fullmatch(_ABOUT_A_COMMAND, text):
        return Prompted(text, "system")
    if text.startswith(("<command-name>", "<command-message>")):
        command = _inside(text, "command-name") or _inside(text, "command-message")
        typed = f"/{command.lstrip('/')} {_inside(text, 'command-args')}".strip()
        # The client puts the name first for commands that it handles itself, such as /clear.
        is_local = text.startswith("<command-name>") and not re.match(_SETS_A_GOAL, typed)
        return Prompted(typed, "command" if is_local else "person")
    if text.startswith("<bash-input>"):
        return Prompted(f"!{_inside(text, 'bash-input')}", "command")
    if text.startswith(_PLAN_OPENING):
        plan, _, about = text.removeprefix(_PLAN_OPENING).partition(_PLAN_CLOSING)
        transcript = re.search(r"transcript at: .*?([\w-]{8,256})\.jsonl", about[:2000])
        planned_in = transcript[1] if transcript and "-" in transcript[1] else ""
        return Prompted(text, plan=plan.strip(), planned_in=planned_in)
    return Prompted(text)


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
