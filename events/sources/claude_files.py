"""Claude Code's transcripts as files: where they lie, what their names say, and what in them is never kept."""

import os
from collections.abc import Iterable, Sequence

from ..redaction.cleaning import WHOLE_CAP, left_out
from ..redaction.results import command_in
from ..system.errors import FileError
from ..system.files import read_bytes
from ..system.keys import content_key
from ..system.text import Json
from .claude_hooks import FOLDER, FOLDER_VARIABLE
from .claude_transcript import TRANSCRIPT
from .fields import is_unique, name, table, tables, text
from .parsing import parse_object
from .places import describe_past_place, user_folder
from .session_files import Kept, SessionFiles

RECORD_OPENING = b'{"parentUuid":'


def drop_copies(record: Json) -> None:
    """Copies of a whole file, or of text that has an event of its own. An erasure could not follow the latter."""
    result, attachment = table(record.get("toolUseResult")), table(record.get("attachment"))
    copies: list[tuple[Json, str]] = [(result, "originalFile")] if isinstance(result.get("originalFile"), str) else []
    if record.get("type") in ("api-request-blob", "last-prompt"):
        copies += [(record, "message"), (record, "lastPrompt")]
    if attachment.get("type") == "hook_additional_context" or "hookledger" in text(attachment.get("command")):
        copies += [(attachment, "content"), (attachment, "stdout"), (record, "rendered")]
    for holder, field in copies:
        if holder.get(field):
            holder[field] = left_out(holder[field])


def without_repeated_heartbeats(records: Sequence[Json]) -> list[Json]:
    """A running command gets a record each second, with its output so far. One that the next repeats is left out."""
    cited = {name(one.get("parentUuid")) for one in records if not _heartbeat_of(one)}
    later: dict[tuple[str, str], str] = {}
    kept = []
    for record in reversed(records):
        if call := _heartbeat_of(record):
            output, repeated = record["data"]["fullOutput"], later.get(call)
            # Of a longer text only the ends are stored.
            is_held = repeated is not None and repeated.startswith(output) and len(repeated) <= WHOLE_CAP
            if (is_held or output == repeated) and name(record.get("uuid")) not in cited:
                continue
            later[call] = output
        kept.append(record)
    return kept[::-1]


def _heartbeat_of(record: Json) -> tuple[str, str] | None:
    """Its session and call. Where an id may name several calls, the order of their heartbeats tells them apart."""
    data = record.get("data")
    if type(data) is not dict or data.get("type") != "bash_progress" or record.get("type") != "progress":
        return None
    call, output = name(record.get("parentToolUseID")), data.get("fullOutput")
    is_usual = type(output) is str and text(data.get("output")).strip() in output
    return (name(record.get("sessionId")), call) if is_usual and is_unique(call) else None


def describe_file(path: str, records: Iterable[Json]) -> Json:
    """What a transcript's records do not say themselves, and its name and surroundings do."""
    stem = os.path.basename(path).removesuffix(".jsonl")
    context: Json = {"session_id": stem}
    folders = path.split(os.sep)
    if stem.startswith("agent-"):
        context["agent_id"] = stem.removeprefix("agent-")
        if "subagents" in folders[1:]:
            context["session_id"] = folders[-folders[::-1].index("subagents") - 2]
        try:
            meta = parse_object(read_bytes(f"{path.removesuffix('.jsonl')}.meta.json"))
        except (OSError, ValueError, FileError):
            meta = {}
        context |= {"agent_type": name(meta.get("agentType")), "call_id": name(meta.get("toolUseId"))}
    start = next((cwd for record in records if (cwd := text(record.get("cwd")))), "")
    context |= describe_past_place(start)
    return {key: value for key, value in context.items() if value}


def folder() -> str:
    return os.path.join(user_folder(FOLDER, FOLDER_VARIABLE), "projects")


def is_set_aside(path: str) -> bool:
    return ".orphaned-" in os.path.basename(path) or ".superseded-" in os.path.basename(path)


def age(path: str, records: Iterable[Json]) -> tuple[bool, str, float]:
    """Sessions before their subagents, and an original before a fork that copies its rows."""
    started = next((at for record in records if (at := text(record.get("timestamp")))), "")
    status = os.stat(path)
    return os.path.basename(path).startswith("agent-"), started, getattr(status, "st_birthtime", status.st_mtime)


def course(records: Iterable[Json]) -> list[str]:
    """Orders sessions that began alike: the original is the one that went on first from where they part."""
    return [text(record.get("timestamp")) for record in records if "parentUuid" in record]


def delivery_key(record: Json, context: Json) -> str:
    return name(record.get("uuid")) or content_key(context.get("session_id"), record)


def call_ids(record: Json) -> list[str]:
    """Quicker than reading the record."""
    return [call_id for block in _blocks(record) if (call_id := name(block.get("tool_use_id") or block.get("id")))]


def _blocks(record: Json) -> list[Json]:
    message = table(table(record.get("data")).get("message")) if record.get("type") == "progress" else record
    return tables(table(message.get("message")).get("content"))


def _commands(record: Json) -> dict[str, str]:
    calls = (block for block in _blocks(record) if block.get("type") == "tool_use")
    return {name(call.get("id")): command_in(call.get("input")) for call in calls}


def _answered(record: Json) -> list[str]:
    if "fullOutput" in table(record.get("data")):
        return [name(record.get("parentToolUseID"))]
    return [name(block["tool_use_id"]) for block in _blocks(record) if "tool_use_id" in block]


def _select(records: Sequence[Json], context: Json) -> list[Kept]:
    kept = without_repeated_heartbeats(records)
    for record in kept:
        drop_copies(record)
    return [(record, {}) for record in kept]


FILES = SessionFiles(
    TRANSCRIPT,
    lambda: [folder()],
    lambda first: True,
    describe_file,
    _select,
    delivery_key,
    call_ids,
    _commands,
    _answered,
    lambda path, context: path.removesuffix(".jsonl"),
)
