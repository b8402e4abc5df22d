"""Reads the "items" in Codex's session files, which each report a finished message, command, edit or MCP call."""

from collections.abc import Iterator

from ... import facts
from ...facts import CallFinished, Fact, Ruling
from ...system.text import Json
from ..fields import count, name, number, output_text, table, text
from ..patches import edit_of
from .tools import command_line, refusal_in

_OLDER_NAMES = {
    "user_message": "UserMessage",
    "agent_message": "AgentMessage",
    "exec_command_end": "CommandExecution",
    "patch_apply_end": "FileChange",
    "mcp_tool_call_end": "McpToolCall",
    "web_search_end": "WebSearch",
    "sub_agent_activity": "SubAgentActivity",
    "context_compacted": "ContextCompaction",
}


def read_item(item: Json, in_subagent: bool) -> Iterator[Fact]:
    kind = name(item.get("type"))
    words = (text(item.get("message")) or output_text(item.get("content"))).strip()
    call_id = name(item.get("call_id") or item.get("event_id") or item.get("id"))
    match _OLDER_NAMES.get(kind, kind):
        case "UserMessage":
            yield facts.Prompted(words or "[image]", "agent" if in_subagent else "person")
        case "AgentMessage":
            yield facts.Answered(words)
        case "CommandExecution":
            yield _command(call_id, item)
        case "FileChange":
            yield _file_change(call_id, item)
        case "McpToolCall":
            yield _mcp_call(call_id, item)
        case "WebSearch":
            yield CallFinished(call_id, "WebSearch", {"query": text(item.get("query"))}, "ok", pairs="named")
        case "SubAgentActivity" if item.get("kind") == "started":
            yield facts.SubagentStarted(name(item.get("agent_thread_id")), call_id=call_id)
        case "ContextCompaction" if not in_subagent:
            yield facts.Compacted()


def _finished(call_id: str, tool: str, arguments: Json, item: Json, output: str) -> CallFinished:
    took = table(item.get("duration"))
    duration = count(took.get("secs")) * 1000 + count(took.get("nanos")) / 1e6 if took else None
    call = CallFinished(call_id, tool, arguments, "ok", output, duration, pairs="named")
    if item.get("status") == "declined":
        return call._replace(outcome="denied", duration_ms=None, ruling=Ruling("user", "", "inferred"))
    return call._replace(outcome="failed") if item.get("status") == "failed" or item.get("success") is False else call


def _command(call_id: str, item: Json) -> CallFinished:
    output = text(item.get("aggregated_output")) or output_text(item)
    call = _finished(call_id, "Bash", {"command": command_line(item.get("command"))}, item, output)
    if call.outcome == "denied":
        return call
    if item.get("exit_code") is not None:
        return call._replace(outcome="ok" if number(item["exit_code"]) == 0 else "failed", ran=True)
    # The command never started. The result that follows it says why.
    return call._replace(guessed=True)


def _file_change(call_id: str, item: Json) -> CallFinished:
    changes: dict[str, str] = {}
    diff = []
    for path, change in ((text(path), table(fields)) for path, fields in table(item.get("changes")).items()):
        kind, moved_to = name(change.get("type")), text(change.get("move_path"))
        changes |= {path: "move", moved_to: "add"} if moved_to else {path: kind}
        sign = "-" if kind == "delete" else "+"
        whole = "\n".join(sign + line for line in text(change.get("content")).splitlines())
        diff.append(f"--- {path}\n+++ {moved_to or path}\n{text(change.get('unified_diff')).rstrip() or whole}")
    call = _finished(call_id, "Edit", edit_of(changes, ""), item, output_text(item))
    return call._replace(details={"diff": "\n".join(diff)})


def _mcp_call(call_id: str, item: Json) -> CallFinished:
    called, outcome = table(item.get("invocation")) or item, table(item.get("result"))
    result = table(outcome.get("Ok")) or outcome
    error = text(table(item.get("error")).get("message") or outcome.get("Err"))
    tool = f"mcp__{name(called.get('server'))}__{name(called.get('tool')).replace('.', '_')}"
    call = _finished(call_id, tool, table(called.get("arguments")), item, error or output_text(result))
    if ruling := refusal_in(error):
        return call._replace(outcome="denied", ruling=ruling)
    return call._replace(outcome="failed") if error or result.get("isError") is True else call
