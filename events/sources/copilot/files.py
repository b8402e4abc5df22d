"""Copilot CLI's session files."""

import os
from collections.abc import Iterable, Sequence

from ...redaction.cleaning import left_out
from ...redaction.results import command_in
from ...system.keys import content_key
from ...system.text import Json
from ..fields import name, table, text
from ..places import describe_past_place, user_folder
from ..session_files import Kept, SessionFiles
from .records import FORMAT
from .tools import FOLDER, FOLDER_VARIABLE

_COPIES = {
    # By type of record: fields that repeat other records, or what hooks have injected.
    "hook.start": ("input",),
    "hook.end": ("output",),
    "user.message": ("transformedContent",),
    "system.message": ("content",),
    "model.messages_snapshot": ("messages",),
}


def _describe(path: str, records: Iterable[Json]) -> Json:
    started = table(next(iter(records)).get("data"))
    place = table(started.get("context"))
    start = text(place.get("cwd"))
    context = {
        **describe_past_place(start),
        "session_branch": text(place.get("branch")),
        "session_id": name(started.get("sessionId")) or os.path.basename(os.path.dirname(path)),
    }
    return {key: value for key, value in context.items() if value}


def _select(records: Sequence[Json], context: Json) -> list[Kept]:
    for record in records:
        data = table(record.get("data"))
        data |= {field: left_out(data[field]) for field in _COPIES.get(name(record.get("type")), ()) if data.get(field)}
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
