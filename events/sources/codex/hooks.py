"""Translates Codex's hook payloads into agent-neutral facts, such as a prompt, a tool call or a turn's end."""

import os
from collections.abc import Iterator
from functools import partial

from ... import facts
from ...facts import Fact, Reading
from ...system.text import Json
from .. import claude_hooks
from ..fields import name, output_text, table, text
from ..reader import HOOK, Reader
from .prompts import read_prompt
from .results import result_of
from .tools import HOST, common_call

CALL_EVENTS = ("PreToolUse", "PostToolUse")
_ENDINGS = ("Stop", "SubagentStop", "Interrupt", "SessionEnd", "PostCompact")
_OTHERS = ("SessionStart", "UserPromptSubmit", "PermissionRequest", "SubagentStart", "PreCompact")
_EVENTS = (*CALL_EVENTS, *_ENDINGS, *_OTHERS)


def recognises(payload: Json) -> bool:
    is_rollout = os.path.basename(text(payload.get("transcript_path"))).startswith("rollout-")
    return ("turn_id" in payload or is_rollout) and payload.get("hook_event_name") in _EVENTS


def _facts(payload: Json, context: Json, reading: Reading) -> Iterator[Fact]:
    if reading.type == "UserPromptSubmit":
        yield read_prompt(text(payload.get("prompt")), bool(reading.agent_id))
        return
    if "tool_name" not in payload:
        yield from claude_hooks.session_facts(reading.type, payload)
        return
    # A patch that is sent through the shell is announced again, under an id that the file does not have.
    call_id = name(payload.get("parent_tool_use_id") or payload.get("tool_use_id"))
    tool, arguments = common_call(name(payload.get("tool_name")), payload.get("tool_input"), reading.cwd)
    match reading.type:
        case "PreToolUse":
            policy = name(context.get("policy"))
            yield facts.CallRequested(call_id, tool, arguments, "", policy, False, "reported", pairs="named")
        case "PermissionRequest" if context.get("reviewer"):
            yield facts.ReviewAsked(tool, arguments)
        case "PermissionRequest":
            yield facts.PermissionAsked(tool, arguments)
        case "PostToolUse" if tool == "Bash":
            # The payload has no exit code. The hook looked for it in the session's file.
            code, output = context.get("exit_code"), output_text(payload.get("tool_response"))
            call = facts.CallFinished(call_id, tool, arguments, "failed" if code else "ok", output, pairs="named")
            yield call._replace(guessed=code is None, ran=True)
        case "PostToolUse":
            result = payload.get("tool_response")
            call = result_of(call_id, result, tool, arguments)._replace(ran=True)
            yield call._replace(outcome="failed") if table(result).get("isError") is True else call


READER = Reader(
    HOOK,
    3,
    partial(claude_hooks.describe, host=HOST),
    _facts,
    HOST,
    recognises=recognises,
    is_named_in_context=True,
    prefers_powershell=True,
    naming_fields=("turn_id", "transcript_path"),
    routine_events=("SubagentStart", "SubagentStop"),
    transcript_events=_ENDINGS,
    transcript_of=lambda payload: text(payload.get("agent_transcript_path") or payload.get("transcript_path")),
)
