"""Shortens a tool call's input and output for the views, and extracts its subject (say, a command), paths and diff."""

from typing import Any

from ...events.facts import CallDetails
from ...events.sources.fields import table, tables, text
from ...events.system.keys import content_key
from ...events.system.paths import RecordedPath
from ...events.system.records import filled, replace
from ...events.system.text import Json, clipped, encode_json
from ...events.tools import traits_of
from ..checks.failures import failure_line, is_telling
from .call import Call

_SUBJECT_KEYS = (
    *("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "subject", "description"),
    *("path", "plan", "prompt"),
)
_DIFF_CAP = 6000
_MOST_ITEMS = 100
_GAP_SIZE = 40
MOST_REASON = 2000


def shortened(words: str, most: int) -> str:
    """Keeps the start and the end of a long text, with a mark for what is left out."""
    if len(words) <= most + _GAP_SIZE:
        return words
    return f"{words[: most // 2]}\n[... {len(words) - most:,} characters left out ...]\n{words[-most // 2 :]}"


def excerpt(output: str, most: int) -> str:
    """Keeps the start and the end of an output, and as many of the lines between them that report a failure as fit."""
    if len(output) <= most + _GAP_SIZE:
        return output
    # A failing line is never cut in two.
    start, end = output.rfind("\n", 0, most // 2) + 1, output.find("\n", len(output) - most // 2)
    telling, room = [], most // 2
    for line in output[start : end if end >= 0 else None].split("\n"):
        if room > 0 and is_telling(line):
            telling.append(clipped(line, 300))
            room -= len(telling[-1])
    # Whether a check failed is later read from the excerpt, so lesser errors must not crowd out the runner's verdict.
    if room <= 0 and (verdict := failure_line(output[start:])) and not failure_line("\n".join(telling)):
        telling.append(verdict)
    if not telling:
        return shortened(output, most)
    head, tail = output[:start], output[end:] if end >= 0 else ""
    left_out = len(output) - len(head) - len(tail) - sum(map(len, telling))
    return (
        f"{head}[... {left_out:,} characters left out, but for these lines:]\n" + "\n".join(telling) + f"\n[...]{tail}"
    )


def trimmed(value: Any) -> Any:
    if isinstance(value, str):
        return text(shortened(value, 2000))
    if isinstance(value, dict):
        return {text(key): text(item) if key == "command" else trimmed(item) for key, item in value.items()}
    if isinstance(value, list):
        rest = [f"[... {len(value) - _MOST_ITEMS:,} items left out ...]"] if len(value) > _MOST_ITEMS else []
        return [*map(trimmed, value[:_MOST_ITEMS]), *rest]
    return value


def kept_output(tool: str, outcome: str, output: str) -> str:
    worth_reading = outcome != "ok" or not tool or traits_of(tool).runs_command or traits_of(tool).starts_agent
    return excerpt(output, 3000) if worth_reading else shortened(output, 400)


def subject_of(tool: str, arguments: Json) -> str:
    """Returns what a call is about, such as its file or its URL. A command or a question is never shortened."""
    subject = whole_subject(tool, arguments)
    if traits_of(tool).asks_the_user or subject == text(arguments.get("command")):
        return subject
    return clipped(subject, 300 if subject.startswith("{") else 1000)


def whole_subject(tool: str, arguments: Json) -> str:
    if traits_of(tool).asks_the_user:
        return " | ".join(text(question.get("question")) for question in tables(arguments.get("questions")))
    if tool == "Edit" and len(changes := table(arguments.get("changes"))) > 1:
        return ", ".join(sorted(changes))
    named = (text(arguments.get(key)) for key in _SUBJECT_KEYS if not tool.startswith("mcp__"))
    return next(filter(None, named), "") or encode_json(arguments)


def path_of(arguments: Json, cwd: str) -> str:
    path = text(arguments.get("file_path") or arguments.get("notebook_path"))[:2000]
    return RecordedPath(cwd).resolve(path) if path else ""


def paths_of(call: Call) -> list[str]:
    """Returns the files that a call names, of which a patch may have several."""
    return list(table(call.input.get("changes")) if call.tool == "Edit" else ()) or [call.path]


def likeness(tool: str, arguments: Json) -> str:
    """Returns a key that is equal for two reports of one call, though each hook words the input in its own way."""
    if traits_of(tool).runs_command:
        return content_key("run", arguments.get("command"))[:12]
    if traits_of(tool).edits_files or tool == "Read":
        return content_key(tool == "Read", arguments.get("file_path"), arguments.get("tab"))[:12]
    if tool.startswith("mcp__"):
        # Not every report shows where the server's name ends.
        return content_key(tool.rpartition("__")[2].rpartition("-")[2], sorted(arguments.items()))[:12]
    return tool[:40]


def merged_details(known: CallDetails, told: CallDetails) -> CallDetails:
    """Merges two reports of a call's result. The first answers stand, and for other details the later report wins."""
    answers = trimmed(told.answers) if known.answers is None else known.answers
    latest = replace(told, diff=shortened(told.diff, _DIFF_CAP), user_said=shortened(told.user_said, 3000))
    return replace(filled(latest, **vars(known)), answers=answers)


def diff_of(call: Call) -> str:
    """Returns the host's own patch, or else one made from the call's input."""
    if call.result.diff or not call.traits.edits_files:
        return call.result.diff
    if patch := text(call.input.get("patch")):
        return patch
    import difflib  # no hook shows a diff

    lines: list[str] = []
    for edit in tables(call.input.get("edits")) or [call.input]:
        new = edit.get("new_string") or edit.get("content") or edit.get("new_source")
        changes = difflib.unified_diff(text(edit.get("old_string")).splitlines(), text(new).splitlines(), lineterm="")
        lines += [line for line in list(changes)[2:] if not line.startswith("@@")]
    return "\n".join(lines)
