"""Translates Gemini CLI's hook payloads into agent-neutral facts, such as a prompt, a tool call or a turn's end."""

from collections.abc import Iterator

from ... import facts
from ...facts import Fact, Reading
from ...system.clock import from_iso
from ...system.keys import content_key
from ...system.paths import RecordedPath
from ...system.text import Json
from ..describing import describe_any_hook
from ..fields import name, table, text
from ..reader import HOOK, Reader
from .prompts import prompt_in
from .results import result_of
from .tools import HOST, common_call, without_injected, without_screen

CALL_EVENTS = ("BeforeTool", "AfterTool")
_OWN_EVENTS = (*CALL_EVENTS, "BeforeAgent", "AfterAgent", "PreCompress", "BeforeModel", "AfterModel")
_END_WINDOW_MICROSECONDS = 3_000_000


def recognises(payload: Json) -> bool:
    is_a_chat = "timestamp" in payload and "chats" in text(payload.get("transcript_path")).replace("\\", "/").split("/")
    return is_a_chat or payload.get("hook_event_name") in _OWN_EVENTS


def describe(payload: Json, context: Json, recorded_at: int) -> Reading:
    reading = describe_any_hook(payload, context, recorded_at)
    return reading._replace(host=HOST, at=from_iso(payload.get("timestamp")) or recorded_at, cwd=_folder(payload))


def _folder(payload: Json) -> str:
    given = table(payload.get("tool_input")).get("dir_path") if payload.get("tool_name") == "run_shell_command" else ""
    return RecordedPath(text(payload.get("cwd"))).resolve(text(given)) if text(given) else text(payload.get("cwd"))


def _facts(payload: Json, context: Json, reading: Reading) -> Iterator[Fact]:
    server = table(payload.get("mcp_context"))
    mcp = (name(server.get("server_name")), name(server.get("tool_name"))) if server else None
    call = ("", *common_call(name(payload.get("tool_name")), payload.get("tool_input"), mcp))
    match reading.type:
        case "SessionStart":
            yield facts.SessionStarted(name(payload.get("source")) or "startup")
        case "SessionEnd":
            yield facts.SessionEnded(name(payload.get("reason")))
        case "BeforeAgent":
            yield prompt_in(text(payload.get("prompt"))) or facts.Prompted("")
        case "AfterAgent":
            # After a blocked stop, the response repeats the earlier answers. The session file has each separately.
            continued = payload.get("stop_hook_active") is True
            answer = "" if continued else text(payload.get("prompt_response")).removesuffix("[no response text]")
            yield facts.TurnEnded(answer, continued=continued)
        case "BeforeTool":
            # With nobody at a terminal, a question would wait for ever.
            policy, can_ask = name(context.get("policy")), context.get("attended") is True
            yield facts.CallRequested(*call, "", policy, can_ask, "reported", pairs="nameless")
        case "AfterTool":
            result = table(payload.get("tool_response"))
            error = text(table(result.get("error")).get("message"))
            finished = result_of(call, result.get("llmContent"), error, result.get("returnDisplay"), "")
            # This hook also fires when the tool itself refuses, as it does for a path outside the workspace.
            yield finished._replace(ran=finished.outcome != "denied" and not finished.doubt)
        case "Notification" if payload.get("notification_type") == "ToolPermission":
            command = text(table(payload.get("details")).get("command"))
            yield facts.PermissionAsked("Bash", {"command": command}) if command else facts.PermissionAsked("", {})
        case "Notification":
            yield facts.Notified(text(payload.get("message")), name(payload.get("notification_type")))


def for_storage(payload: Json) -> Json:
    kept = payload | {key: without_injected(payload[key]) for key in ("prompt",) if key in payload}
    for key, field in (("tool_response", "returnDisplay"), ("details", "")):
        if part := table(kept.get(key)):
            kept[key] = part | {field: without_screen(part[field])} if field in part else without_screen(part)
    return kept


def twin_keys(payload: Json, received_at: int) -> tuple[str, ...]:
    """Returns keys by which a session's end is stored once, although Gemini announces it up to three times."""
    if payload.get("hook_event_name") != "SessionEnd":
        return ()
    window = (from_iso(payload.get("timestamp")) or received_at) // _END_WINDOW_MICROSECONDS
    return tuple(content_key("end", payload.get("session_id"), near) for near in (window, window - 1))


READER = Reader(
    HOOK,
    2,
    describe,
    _facts,
    HOST,
    product="gemini-cli",
    recognises=recognises,
    is_named_in_context=True,
    prefers_powershell=True,
    folders=lambda payload: (text(payload.get("cwd")), _folder(payload)),
    for_storage=for_storage,
    twin_keys=twin_keys,
    # PreCompress fires before every request to the model, whether or not anything is compressed.
    routine_events=("PreCompress",),
    transcript_events=("AfterAgent", "SessionEnd", "BeforeAgent"),
    transcript_of=lambda payload: text(payload.get("transcript_path")),
)
