"""Translates the records of Codex's session files into agent-neutral facts: prompts, tool calls, results and tokens."""

from collections.abc import Iterator

from ... import facts
from ...facts import Fact, Reading
from ...system.keys import content_key
from ...system.text import Json
from ..describing import describe_record
from ..fields import count, embedded_json, name, output_text, table, text
from ..reader import Reader
from .items import read_item
from .scripts import calls_in
from .tools import HOST, common_call, result_of

FORMAT = "codex-session"
_FAULTS_OF_A_SCRIPT = ("SyntaxError", "ReferenceError", "TypeError", "RangeError")
_SPELLED_OUT = {"exec_command": "cmd", "write_stdin": "chars", "apply_patch": ""}
"""A script's calls of these tools may have no item in the file. Each is listed with the argument that it needs."""


def key_of(thread_id: str, ordinal: int) -> str:
    return f"codex:{thread_id}:{ordinal}"


def describe(record: Json, context: Json, recorded_at: int) -> Reading:
    agent_id, cwd, branch = context.get("agent_id"), context.get("cwd"), context.get("thread_branch")
    reading = describe_record(record, context, HOST, agent_id=agent_id, cwd=cwd, branch=branch)
    header = table(record.get("payload")) if record.get("type") == "session_meta" and not reading.agent_id else {}
    if header and (parent := name(header.get("forked_from_id"))):
        return reading._replace(follows=key_of(parent, count(header.get("forked_from_ordinal_exclusive")) - 1))
    return reading


def _facts(record: Json, context: Json, reading: Reading) -> Iterator[Fact]:
    payload = table(record.get("payload"))
    match record.get("type"):
        case "session_meta" if reading.agent_id:
            yield facts.SubagentStarted(reading.agent_id, name(payload.get("agent_role")))
        case "turn_context":
            yield facts.ModelChosen(name(payload.get("model")))
        case "token_usage_record":
            response = name(payload.get("response_id")) or content_key(record)
            yield _tokens(response, name(payload.get("model")), table(payload.get("usage")))
        case "event_msg":
            yield from _from_event(payload, reading)
        case "response_item":
            yield from _from_model(payload, reading)


def _tokens(response_id: str, model: str, usage: Json) -> Fact:
    sent, read, written = (count(usage.get(f"{kind}input_tokens")) for kind in ("", "cached_", "cache_write_"))
    fresh = max(0, sent - read - written)
    return facts.TokensUsed(response_id, model, fresh, count(usage.get("output_tokens")), read, written)


def _from_event(event: Json, reading: Reading) -> Iterator[Fact]:
    match event.get("type"):
        case "token_count" if (info := table(event.get("info"))) and not reading.context.get("itemised"):
            # The running total serves as the response's id, since it is the same in every repeat and in a fork's copy.
            response = content_key(reading.context.get("lineage"), info.get("total_token_usage"))
            yield _tokens(response, "", table(info.get("last_token_usage")))
        case "task_complete" if not reading.agent_id and event.get("last_agent_message") is not None:
            yield facts.TurnEnded(text(event["last_agent_message"]))
        case "turn_aborted":
            yield facts.Interrupted("stop")
        case "item_completed":
            yield from read_item(table(event.get("item")), bool(reading.agent_id))
        case _:
            yield from read_item(event, bool(reading.agent_id))


def _from_model(item: Json, reading: Reading) -> Iterator[Fact]:
    call_id, kind, tool = name(item.get("call_id")), name(item.get("type")), name(item.get("name"))
    if kind == "custom_tool_call" and tool == "exec":
        yield from _script_calls(call_id, text(item.get("input")), reading)
    elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
        namespace = name(item.get("namespace"))
        tool = f"{namespace.rstrip('_')}__{tool}" if namespace.startswith("mcp__") else tool or "local_shell"
        given = embedded_json(item.get("arguments")) or item.get("input") or item.get("action")
        yield facts.CallRequested(call_id, *common_call(tool, given, reading.cwd), pairs="named")
    elif kind.endswith("_call_output"):
        yield _result(call_id, output_text(item.get("output")), bool(reading.context.get("itemised")))


def _script_calls(script_id: str, script: str, reading: Reading) -> Iterator[Fact]:
    is_whole = True
    for number, (tool, given) in enumerate(calls_in(script)):
        if tool in _SPELLED_OUT and (_SPELLED_OUT[tool] in given if isinstance(given, dict) else given):
            call = common_call(tool, given, reading.cwd)
            yield facts.CallRequested(f"{script_id}/{number}", *call, batch=script_id, pairs="nameless")
        elif tool == "exec_command":
            is_whole = False
    if not is_whole and not reading.context.get("itemised"):  # the script is all that is known of its commands
        yield facts.CallRequested(f"{script_id}/all", "exec", {"script": script}, batch=script_id, pairs="nameless")


def _result(call_id: str, output: str, is_itemised: bool) -> Fact:
    header, _, printed = output.partition("\nOutput:\n")
    if not header.startswith(("Script completed", "Script failed", "Script running", "Script terminated")):
        return result_of(call_id, output)
    unknown = facts.CallFinished(call_id, "", {}, "unknown", pairs="named")
    if header.startswith("Script failed"):
        call = result_of(call_id, printed.rpartition("Script error:\n")[2].strip())
        if call.output.startswith(_FAULTS_OF_A_SCRIPT):
            return unknown
        return call if call.outcome == "denied" else call._replace(outcome="failed")
    # A script may print what it likes. Only a command's whole result says how it ended.
    if (whole := result_of(call_id, printed.strip())).ran:
        return whole
    # In an itemised file every call that ran has an item, so the script may never have reached this one.
    return unknown if is_itemised else unknown._replace(outcome="ok", output=printed.strip(), guessed=True)


READER = Reader(FORMAT, 1, describe, _facts, HOST)
