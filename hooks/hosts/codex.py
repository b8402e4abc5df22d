"""Defines Codex as a host: what each of its hooks can do, how to reply, and whether it trusts Hookledger's hooks."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256

from ...events.sources.codex.hooks import CALL_EVENTS, READER
from ...events.sources.codex.tools import FOLDER, FOLDER_VARIABLE
from ...events.sources.fields import name, table, tables, text
from ...events.system.errors import FileError
from ...events.system.files import read_bytes
from ...events.system.text import Json, decode_text
from .host import Abilities, Answer, Host, Installed, McpList, Obstacle, Request
from .replies import BLOCKS_A_STOP, SPEAKS, SPEAKS_AND_REFUSES, nested_reply, permission
from .surroundings import first_record, last_records

_EVENTS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse"), SPEAKS),
    "PreToolUse": SPEAKS_AND_REFUSES,
    **dict.fromkeys(("SubagentStop", "Stop"), BLOCKS_A_STOP),
    **dict.fromkeys(("PermissionRequest", "SubagentStart", "PreCompact", "PostCompact"), Abilities()),
    **dict.fromkeys(("Interrupt", "SessionEnd"), Abilities()),
}
_TRUST = (
    "Start `codex`, and trust Hookledger's hooks when it asks, or in /hooks. Until then it skips them without a word."
)


def _reply(request: Request, answer: Answer) -> str:
    """Sends a verdict only to deny, because Codex lets the call run if the reply has a key that it does not know."""
    decision = permission(answer) if answer.verdict == "deny" else {}
    return nested_reply(request.payload.get("hook_event_name"), answer, decision)


def _look_around(payload: Json, environment: Mapping[str, str]) -> Json:
    """Looks up in the session's file what no payload has: a command's exit code, and who answers a prompt."""
    if payload.get("hook_event_name") == "PermissionRequest":
        reviewer = name(_settings_of_turn(payload).get("approvals_reviewer"))
        return {"reviewer": reviewer} if reviewer in ("auto_review", "guardian_subagent") else {}
    if payload.get("tool_name") != "Bash" or payload.get("hook_event_name") != "PostToolUse":
        return {}
    path, call_id = text(payload.get("transcript_path")), name(payload.get("tool_use_id"))
    items = (table(table(record.get("payload")).get("item")) for record in last_records(path, call_id))
    ended = (item for item in items if item.get("id") == call_id and "exit_code" in item)
    return next(({"exit_code": item["exit_code"]} for item in ended), {})


def _started_in(payload: Json) -> str:
    """Looks up the session's folder. The model chooses a call's `cwd`, so that must not decide whose rules apply."""
    if "tool_name" not in payload:
        return ""
    return text(_settings_of_turn(payload).get("cwd")) or text(payload.get("workspace_cwd"))


def _settings_of_turn(payload: Json) -> Json:
    path = text(payload.get("transcript_path"))
    turns = (turn for turn in last_records(path, '"turn_context"') if turn.get("type") == "turn_context")
    return table((next(turns, None) or first_record(path)).get("payload"))


def _forked_from(payload: Json, session_id: str) -> str:
    first = first_record(text(payload.get("transcript_path"))) if payload.get("source") == "fork" else {}
    return name(table(first.get("payload")).get("forked_from_id"))


def _obstacles(installed: Installed) -> Iterator[Obstacle]:
    import tomllib

    path = os.path.join(installed.user_folder, "config.toml")
    try:
        config = tomllib.loads(decode_text(read_bytes(path))) if os.path.exists(path) else {}
    except (OSError, FileError, tomllib.TOMLDecodeError) as error:
        yield Obstacle(f"{path} cannot be read: {error}", "Mend it: Codex cannot read it either.")
        return
    if table(config.get("features")).get("hooks") is False:
        yield Obstacle(f"{path} turns the feature `hooks` off", "Remove that setting.")
    states = table(table(config.get("hooks")).get("state"))
    if untrusted := [event for event, key, digest in _trust_needed(installed) if not _is_on(states.get(key), digest)]:
        which = "the hooks" if len(untrusted) == len(installed.handlers) else f"the hook for {', '.join(untrusted)}"
        yield Obstacle(
            f"Codex does not trust {which}", _TRUST, is_risk=not config
        )  # without a config, it has never run


def _is_on(state: object, digest: str) -> bool:
    return table(state).get("trusted_hash") == digest and table(state).get("enabled") is not False


def _trust_needed(installed: Installed) -> Iterator[tuple[str, str, str]]:
    """Yields each hooked event, the key under which Codex records trust in it, and the digest that must be there."""
    for event, ours in installed.handlers.items():
        label = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        for number, group in enumerate(tables(installed.settings["hooks"][event])):
            if ours in (handlers := tables(group.get("hooks"))):
                identity = {**group, "event_name": label, "hooks": [{"async": False, **ours}]}
                encoded = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
                key = f"{installed.path}:{label}:{number}:{handlers.index(ours)}"
                yield event, key, f"sha256:{sha256(encoded).hexdigest()}"


HOST = Host(
    READER,
    "Codex",
    lambda payload: _EVENTS.get(str(payload.get("hook_event_name")), Abilities()),
    _reply,
    resumes_with=("codex", "resume"),
    folder=FOLDER,
    settings_files={"user": "hooks.json", "project": "hooks.json"},
    state_folders=("memories", "tmp", "generated_images"),
    events=tuple(_EVENTS),
    mcp_list=lambda scope, project: McpList("config.toml", ("mcp_servers",)),
    entry=lambda handler: {"hooks": [{"type": "command", **handler}]},
    timeouts=dict.fromkeys(("SessionEnd", "Interrupt"), 3),  # Codex warns of a longer one at every start
    is_named_in_command=True,
    next_step=_TRUST,
    obstacles=_obstacles,
    folder_variable=FOLDER_VARIABLE,
    call_events=CALL_EVENTS,
    started_in=_started_in,
    look_around=_look_around,
    forked_from=_forked_from,
)
