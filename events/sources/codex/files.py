"""Codex's session files: one for each thread, a subagent's included."""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ...redaction.cleaning import left_out
from ...redaction.results import command_in
from ...system.keys import content_key
from ...system.text import Json
from ..fields import count, name, table, text
from ..places import describe_past_place, user_folder
from ..session_files import Kept, SessionFiles
from .records import FORMAT, key_of
from .scripts import calls_in
from .tools import FOLDER, FOLDER_VARIABLE


def _describe(path: str, records: Iterable[Json]) -> Json:
    first, *others = records
    meta = table(first.get("payload"))
    thread, cwd = name(meta.get("id")), text(meta.get("cwd"))
    spawned = table(table(table(meta.get("source")).get("subagent")).get("thread_spawn"))
    session_id = name(meta.get("session_id") or meta.get("parent_thread_id") or spawned.get("parent_thread_id"))
    context = {
        **describe_past_place(cwd),
        "thread_branch": text(table(meta.get("git")).get("branch")),
        "cwd": cwd,
        "thread": thread,
        "session_id": session_id or thread,
        "agent_id": thread if session_id not in ("", thread) else "",
        "lineage": name(meta.get("forked_from_id")) or thread,
        "own_from": count(meta.get("subagent_history_start_ordinal")),
        # Such a file has an item for each call and a record for each response.
        "itemised": meta.get("history_mode") == "paginated"
        or any(one.get("type") == "token_usage_record" for one in others),
    }
    return {key: value for key, value in context.items() if value}


def _select(records: Sequence[Json], context: Json) -> list[Kept]:
    """A subagent's file starts with a copy of its parent's history."""
    kept = [one for one in records if not 0 < count(one.get("ordinal")) < context.get("own_from", 0)]
    kept = [one for before, one in pairwise([{}, *kept]) if not _repeats_a_prompt(before, one)]
    for payload in (table(one.get("payload")) for one in kept):
        # What hooks inject comes as the developer's message.
        copies = ("replacement_history", "base_instructions", *(["content"] * (payload.get("role") == "developer")))
        payload |= {field: left_out(payload[field]) for field in copies if payload.get(field)}
    return [(record, {}) for record in kept]


def _repeats_a_prompt(before: Json, record: Json) -> bool:
    """Older files have the prompt of a review twice in a row."""
    return table(record.get("payload")).get("type") == "user_message" and record["payload"] == before.get("payload")


def _delivery_key(record: Json, context: Json) -> str:
    thread = context.get("thread", "")
    return (
        key_of(thread, count(record["ordinal"]))
        if isinstance(record.get("ordinal"), int)
        else content_key(thread, record)
    )


def _commands(record: Json) -> dict[str, str]:
    item = table(record.get("payload"))
    if not name(item.get("type")).endswith("_call"):
        return {}
    is_script = item.get("name") == "exec"
    calls = [given for _, given in calls_in(text(item.get("input")))] if is_script else []
    commands = map(command_in, calls or [item.get("arguments") or item.get("action")])
    return {name(item.get("call_id")): "\n".join(filter(None, commands))}


def _answered(record: Json) -> list[str]:
    item = table(record.get("payload"))
    return [name(item.get("call_id"))] if name(item.get("type")).endswith("_call_output") else []


FILES = SessionFiles(
    FORMAT,
    lambda: [os.path.join(user_folder(FOLDER, FOLDER_VARIABLE), one) for one in ("sessions", "archived_sessions")],
    lambda first: first.get("type") == "session_meta",
    _describe,
    _select,
    _delivery_key,
    lambda record: list(filter(None, [name(table(record.get("payload")).get("call_id"))])),
    _commands,
    _answered,
)
