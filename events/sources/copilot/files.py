"""Tells `import` where Copilot CLI keeps its session files, and which parts of them are not stored."""

import os
from collections.abc import Iterable, Sequence

from ...redaction.results import command_in
from ...system.keys import content_key
from ...system.text import Json
from ..fields import name, table, text, without_empty
from ..places import describe_past_place, user_folder
from ..session_files import Kept, SessionFiles, leave_out
from .records import FORMAT
from .tools import FOLDER, FOLDER_VARIABLE

_COPIES = {
    # These fields, listed by type of record, repeat other records or what hooks have injected.
    "hook.start": ("input",),
    "hook.end": ("output",),
    "user.message": ("transformedContent",),
    "system.message": ("content",),
    "model.messages_snapshot": ("messages",),
}


def _describe(path: str, records: Iterable[Json]) -> Json:
    started = table(next(iter(records)).get("data"))
    place = table(started.get("context"))
    session_id = name(started.get("sessionId")) or os.path.basename(os.path.dirname(path))
    context = {"session_branch": text(place.get("branch")), "session_id": session_id}
    return without_empty(describe_past_place(text(place.get("cwd"))) | context)


def _select(records: Sequence[Json], context: Json) -> list[Kept]:
    for record in records:
        leave_out(table(record.get("data")), *_COPIES.get(name(record.get("type")), ()))
    return [(record, {}) for record in records]


def _commands(record: Json) -> dict[str, str]:
    data = table(record.get("data"))
    is_start = record.get("type") == "tool.execution_start"
    return {name(data.get("toolCallId")): command_in(data.get("arguments"))} if is_start else {}


def _answered(record: Json) -> list[str]:
    is_output = record.get("type") in ("tool.execution_complete", "tool.execution_partial_result")
    return [name(table(record.get("data")).get("toolCallId"))] if is_output else []


FILES = SessionFiles(
    FORMAT,
    lambda: [os.path.join(user_folder(FOLDER, FOLDER_VARIABLE), "session-state")],
    lambda first: first.get("type") == "session.start",
    _describe,
    _select,
    lambda record, context: name(record.get("id")) or content_key(context.get("session_id"), record),
    lambda record: list(filter(None, [name(table(record.get("data")).get("toolCallId"))])),
    _commands,
    _answered,
)
