"""Tells `import` where Gemini CLI keeps its session files (one JSON document in old versions), and what to store."""

import glob
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePosixPath

from ...redaction.results import command_in
from ...system.clock import from_iso
from ...system.errors import FileError
from ...system.files import read_bytes
from ...system.keys import content_key
from ...system.text import Json, decode_text, strings_in
from ..fields import name, output_text, table, tables, without_empty
from ..places import describe_past_place, user_folder
from ..session_files import Kept, SessionFiles
from .records import FORMAT
from .tools import FOLDER, without_injected, without_screen

_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_COPY_WINDOW_MICROSECONDS = 1_000_000


def _describe(path: str, records: Iterable[Json]) -> Json:
    header, *messages = records
    context, chats = {"session_id": name(header.get("sessionId"))}, os.path.dirname(path)
    if header.get("kind") == "subagent" and os.path.basename(chats) != "chats":
        context = {"session_id": os.path.basename(chats), "agent_id": context["session_id"]}
        chats = os.path.dirname(chats)
    start = _folder_with_hash(header.get("projectHash"), [header, *messages])
    with suppress(OSError, FileError):
        start = decode_text(read_bytes(os.path.join(os.path.dirname(chats), ".project_root"))).strip()
    return without_empty(context | describe_past_place(start))


def _folder_with_hash(digest: object, records: list[Json]) -> str:
    """Finds the project among the paths that the calls name, since an older file has only a hash of its path."""
    arguments = [call.get("args") for record in records for call in tables(record.get("toolCalls"))]
    given = strings_in([arguments, [record.get("directories") for record in records]])
    paths = {PurePosixPath(path) for path in given if path.startswith("/") and len(path) < 1000}
    folders = {str(folder) for path in paths for folder in (path, *path.parents)}
    return next((folder for folder in folders if sha256(folder.encode("utf-8", "replace")).hexdigest() == digest), "")


def _select(records: Sequence[Json], context: Json) -> list[Kept]:
    """Marks the summary that a compaction writes, and leaves out the copies of recent messages that follow it."""
    kept: list[Kept] = []
    compressed_at = None
    for record in map(_without_copies, records):
        at = from_iso(record.get("timestamp"))
        if isinstance(record.get("content"), list) and output_text(record["content"]) == _AFTER_A_SUMMARY:
            compressed_at = at
            summary = next((index for index in reversed(range(len(kept))) if "content" in kept[index][0]), None)
            if summary is not None:
                kept[summary] = kept[summary][0], {"is_summary": True}
        elif "$patch" in record:
            compressed_at = None
        elif compressed_at and at and at - compressed_at < _COPY_WINDOW_MICROSECONDS:
            continue
        kept.append((record, {}))
    return kept


def _without_copies(record: Json) -> Json:
    for call in tables(record.get("toolCalls")):
        call |= {key: without_screen(call[key]) for key in ("resultDisplay",) if key in call}
    for holder, field in ((table(record.get("$patch")), "updates"), (table(record.get("$set")), "messages")):
        if holder.get(field):
            holder[field] = "[not stored]"
    return table(without_injected(record))


def _commands(record: Json) -> dict[str, str]:
    return {name(call.get("id")): command_in(call.get("args")) for call in tables(record.get("toolCalls"))}


def _answered(record: Json) -> list[str]:
    """Returns the calls whose results this message to the model repeats. Each result is also in its own call."""
    parts = tables(record.get("content"))
    return [name(table(part["functionResponse"]).get("id")) for part in parts if "functionResponse" in part]


FILES = SessionFiles(
    FORMAT,
    lambda: sorted(glob.glob(os.path.join(glob.escape(user_folder(FOLDER)), "tmp", "*", "chats"))),
    lambda first: "projectHash" in first and "sessionId" in first,
    _describe,
    _select,
    lambda record, context: content_key(context.get("session_id"), context.get("agent_id"), record),
    commands=_commands,
    answered=_answered,
    subagents_folder=lambda path, context: os.path.join(os.path.dirname(path), context.get("session_id", "")),
    records_of_document=lambda whole: [
        {key: value for key, value in whole.items() if key != "messages"},
        *tables(whole.get("messages")),
    ],
)
