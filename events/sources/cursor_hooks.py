"""Translates Cursor's hook payloads into agent-neutral facts, such as a prompt, a tool call or a turn's end.

It also removes the user's email address and files' contents before storage, and spots a hook that is sent twice.
"""

import os
from collections.abc import Iterator
from typing import Any

from .. import facts
from ..facts import CallFinished, CallRequested, Fact, Reading, Ruling
from ..redaction.cleaning import left_out
from ..system.keys import content_key
from ..system.text import Json
from .fields import count, embedded_json, name, number, output_text, table, tables, text, uncached_input
from .parsing import is_unreadable
from .reader import HOOK, Reader

HOST = "cursor"
# Cursor sends these to Claude Code's hooks as well as to its own, and they have no id by which to spot the copy.
_DOUBLED_EVENTS = ("beforeSubmitPrompt", "stop", "subagentStop", "sessionStart", "sessionEnd", "preCompact")
_TWIN_WINDOW_MICROSECONDS = 2_000_000
_TOOLS = {"Shell": "Bash", "StrReplace": "Edit"}
_FILE_TOOLS = ("Read", "Write", "Delete", "Edit")
_SEARCH_TOOLS = ("Grep", "Glob", "LS")
_PATH_KEYS = ("file_path", "path", "target_file", "target_directory", "filePath", "file")


def event_name(payload: Json) -> str:
    event = name(payload.get("hook_event_name"))
    return "beforeSubmitPrompt" if event == "UserPromptSubmit" else event[:1].lower() + event[1:]


def twin_keys(payload: Json, received_at: int) -> tuple[str, ...]:
    """Returns the keys by which a hook that Cursor sends twice is stored once: its own, then its copy's."""
    event, has_id = event_name(payload), bool(payload.get("tool_use_id"))
    if not has_id and event not in _DOUBLED_EVENTS:
        return ()
    same = {key: value for key, value in payload.items() if key not in ("user_email", "transcript_path")}
    digest = content_key(sorted({**same, "hook_event_name": event}.items()))
    window = received_at // _TWIN_WINDOW_MICROSECONDS
    return (digest,) if has_id else tuple(f"{digest}:{near}" for near in (window, window - 1, window + 1))


def for_storage(payload: Json) -> Json:
    """Removes the user's email address and the contents of files.

    JSON that came as text is decoded, so that redaction sees its keys and a size cap cannot cut it in two.
    """
    kept = {key: value for key, value in payload.items() if key != "user_email"}
    kept |= {key: embedded_json(kept[key]) for key in ("tool_input", "tool_output", "result_json") if key in kept}
    if "content" in kept:
        kept["content"] = left_out(kept["content"])
    if kept.get("tool_name") == "Write" and (arguments := table(kept.get("tool_input"))):
        contents = {key: left_out(arguments[key]) for key in ("content", "contents") if key in arguments}
        kept["tool_input"] = arguments | contents
    if kept.get("tool_name") == "Read" and (output := kept.get("tool_output")):
        about = {key: value for key, value in table(output).items() if key in _PATH_KEYS or isinstance(value, int)}
        kept["tool_output"] = about or left_out(output)
    return kept


def describe(payload: Json, context: Json, recorded_at: int) -> Reading:
    event, (root, cwd) = event_name(payload), folders(payload, text(context.get("start")))
    session = payload.get("parent_conversation_id") or payload.get("conversation_id") or payload.get("session_id")
    if not name(session) and "Tab" in event:  # completions need no conversation, but their refusals need an audit
        session = f"tab-{content_key(root)[:12]}"
    return Reading(
        "hook",
        "Unreadable" if is_unreadable(payload) else event or "Unknown",
        recorded_at,
        HOST,
        name(session),
        cwd=cwd,
        branch=text(context.get("branch")),
        context={**context, "start": root} if root else context,
    )


def folders(payload: Json, start: str = "") -> tuple[str, str]:
    arguments = table(payload.get("tool_input"))
    shell = arguments if payload.get("tool_name") == "Shell" else {}
    cwd = _native_path(shell.get("cwd") or shell.get("working_directory") or payload.get("cwd"))
    root = start or _root(payload, _path_in(arguments) or _path_in(payload), cwd)
    return root, os.path.join(root, cwd) if cwd else root


def workspace_roots(payload: Json) -> list[str]:
    listed = payload.get("workspace_roots")
    return list(filter(None, map(_native_path, listed))) if isinstance(listed, list) else []


def _root(payload: Json, *paths: str) -> str:
    """Returns the workspace root that holds one of the paths, or else the first root."""
    roots = workspace_roots(payload)
    holding = (root for path in paths if path for root in roots if _as_folder(path).startswith(_as_folder(root)))
    return next(holding, roots[0]) if roots else ""


def _as_folder(path: str) -> str:
    return os.path.join(os.path.normcase(os.path.normpath(path)), "")


def _native_path(value: Any) -> str:
    """Returns the path as the system spells it. On Windows, Cursor writes `c:/app` as `/c:/app`."""
    path = text(value)
    return path[1:] if path[:1] == "/" and path[2:4] == ":/" else path


def _path_in(fields: Json) -> str:
    return next(filter(None, (_native_path(fields.get(key)) for key in _PATH_KEYS)), "")


def _facts(payload: Json, context: Json, reading: Reading) -> Iterator[Fact]:
    yield from _call_facts(reading.type, payload, reading.cwd, name(context.get("policy")))
    yield from _session_facts(reading.type, payload)
    if reading.type == "stop":
        yield from _tokens(payload, reading)


def _tokens(payload: Json, reading: Reading) -> Iterator[Fact]:
    """Yields the tokens of a whole turn. Cursor does not say whether its count of input includes the cache."""
    kinds = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    sent, output, read, written = (count(payload.get(kind)) for kind in kinds)
    turn = (reading.session_id, payload.get("generation_id") or reading.at, payload.get("loop_count"), sent, output)
    if sent or output or read or written:
        model, fresh = name(payload.get("model")) or "unknown", uncached_input(sent, read, written)
        yield facts.TokensUsed(content_key(*turn), model, fresh, output, read, written, summed=True)


def _session_facts(event: str, payload: Json) -> Iterator[Fact]:
    continued = bool(number(payload.get("loop_count")))
    agent_id, agent_type = name(payload.get("subagent_id")), name(payload.get("subagent_type"))
    match event:
        case "sessionStart":
            yield facts.SessionStarted("startup", name(payload.get("model")))
        case "sessionEnd":
            yield facts.SessionEnded(name(payload.get("reason")))
        case "beforeSubmitPrompt":
            yield facts.Prompted(text(payload.get("prompt")).strip())
        case "afterAgentResponse":
            yield facts.Answered(text(payload.get("text")))
        case "stop" if payload.get("status") == "aborted":
            yield facts.Interrupted("stop")
        case "stop":
            yield facts.TurnEnded(error="error" if payload.get("status") == "error" else "", continued=continued)
        case "preCompact":
            # Cursor reports no end of a compaction.
            yield facts.CompactionStarted(name(payload.get("trigger")))
            yield facts.Compacted(name(payload.get("trigger")))
        case "subagentStart":
            yield facts.SubagentStarted(agent_id, agent_type, name(payload.get("tool_call_id")))
        case "subagentStop":
            files = payload.get("modified_files")
            changed = tuple(filter(None, map(text, files))) if isinstance(files, list) else ()
            yield facts.SubagentStopped(agent_id, agent_type, text(payload.get("summary")), continued, changed)


def _call_facts(event: str, payload: Json, cwd: str, policy: str) -> Iterator[Fact]:
    duration = number(payload.get("duration"))
    shell = ("", "Bash", {"command": text(payload.get("command"))})
    file = {"file_path": _absolute(_path_in(payload), cwd), **({"tab": True} if "Tab" in event else {})}
    match event:
        case "preToolUse":
            yield CallRequested(*_call(payload, cwd), policy=policy, prompts="hidden", can_ask=False)
        case "postToolUse":
            result = embedded_json(payload.get("tool_output"))
            yield CallFinished(*_call(payload, cwd), _outcome(result), output_text(result), duration, result)
        case "postToolUseFailure" if payload.get("failure_type") == "permission_denied":
            message = text(payload.get("error_message"))
            yield CallFinished(*_call(payload, cwd), "denied", message, ruling=Ruling(reason=message))
        case "postToolUseFailure":
            flag: facts.Flag = "interrupted" if payload.get("is_interrupt") is True else ""
            yield CallFinished(*_call(payload, cwd), "failed", text(payload.get("error_message")), duration, flag=flag)
        case "beforeShellExecution":
            yield CallRequested(*shell, policy=policy, prompts="hidden")
        case "afterShellExecution":
            yield CallFinished(*shell, "ok", text(payload.get("output")), duration, guessed=True)
        case "beforeMCPExecution":
            yield CallRequested(*_call(payload, cwd, mcp=True), policy=policy, prompts="hidden")
        case "afterMCPExecution":
            call, result = _call(payload, cwd, mcp=True), embedded_json(payload.get("result_json"))
            yield CallFinished(*call, _outcome(result), output_text(result), duration, guessed=True)
        case "beforeReadFile" | "beforeTabFileRead":
            yield CallRequested("", "Read", file, policy=policy, prompts="hidden", can_ask=False)
        case "afterFileEdit" | "afterTabFileEdit":
            edit = {**file, "edits": tables(payload.get("edits"))}
            yield CallFinished("", "Edit", edit, "ok", result=edit, guessed=True)


def _outcome(result: Any) -> facts.Outcome:
    fields = table(result)
    failed = fields.get("exitCode", fields.get("exit_code")) not in (0, None) or fields.get("isError") is True
    return "failed" if failed else "ok"


def _absolute(path: str, cwd: str) -> str:
    """Makes a path absolute, since one hook may name a file relative to the workspace and the next in full."""
    return os.path.join(cwd, path.removeprefix("./")) if path and path[0] not in "~$" and path[1:2] != ":" else path


def _call(payload: Json, cwd: str, *, mcp: bool = False) -> tuple[str, str, Json]:
    tool, arguments = name(payload.get("tool_name")), table(embedded_json(payload.get("tool_input")))
    if mcp or tool.startswith("MCP:"):
        tool = tool.removeprefix("MCP:").strip()
        server = name(payload.get("mcp_server_name")) or "unknown"
        tool = tool if tool.startswith("mcp__") else f"mcp__{server}__{tool}"
    tool = _TOOLS.get(tool, tool)
    if tool in (*_FILE_TOOLS, *_SEARCH_TOOLS) and (path := _absolute(_path_in(arguments), cwd)):
        arguments = {key: value for key, value in arguments.items() if key not in _PATH_KEYS}
        arguments["file_path" if tool in _FILE_TOOLS else "path"] = path
    if tool == "Glob" and "glob_pattern" in arguments:
        arguments = {"pattern": arguments["glob_pattern"], **arguments}
    return name(payload.get("tool_use_id")), tool, arguments


READER = Reader(
    HOOK,
    4,
    describe,
    _facts,
    HOST,
    # Cursor also runs Claude Code's hooks, so only the payload tells them apart.
    recognises=lambda payload: "cursor_version" in payload or "conversation_id" in payload,
    folders=folders,
    prefers_powershell=True,
    naming_fields=("cursor_version", "conversation_id"),
    for_storage=for_storage,
    twin_keys=twin_keys,
    routine_events=("afterAgentThought",),
)
