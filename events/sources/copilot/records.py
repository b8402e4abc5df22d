"""Records of Copilot CLI's session files. A subagent's are among its parent's."""

from collections.abc import Iterator

from ... import facts
from ...facts import CallFinished, Fact, Reading, Ruling
from ...system.clock import from_iso
from ...system.text import Json
from ..fields import count, name, number, table, text
from ..reader import Reader
from .tools import HOST, common_call, result_of

FORMAT = "copilot-session"


def describe(record: Json, context: Json, recorded_at: int) -> Reading:
    return Reading(
        "transcript",
        f"transcript.{name(record.get('type')) or 'unknown'}",
        from_iso(record.get("timestamp")),
        HOST,
        name(context.get("session_id")),
        name(record.get("agentId")),
        cwd=text(context.get("start")),
        branch=text(context.get("session_branch")),
        context=context,
    )


def read(record: Json, context: Json, recorded_at: int) -> Reading:
    reading = describe(record, context, recorded_at)
    return reading._replace(facts=tuple(_facts(record, table(record.get("data")), reading)))


def _facts(record: Json, data: Json, reading: Reading) -> Iterator[Fact]:
    call_id, words = name(data.get("toolCallId")), text(data.get("content")).strip()
    match record.get("type"):
        case "user.message" if words:
            is_automatic = name(data.get("source")).startswith(("skill", "system", "autopilot"))
            yield facts.Prompted(words, "agent" if reading.agent_id else "system" if is_automatic else "person")
        case "assistant.message" if words:
            yield facts.Answered(words)
            if not data.get("toolRequests") and not reading.agent_id:
                yield facts.TurnEnded(words)
        case "abort":
            yield facts.Interrupted("stop")
        case "tool.execution_start":
            call = common_call(
                name(data.get("toolName")), data.get("arguments"), reading.cwd, name(data.get("mcpServerName"))
            )
            yield facts.CallRequested(call_id, *call, prompts="reported", pairs="named")
        case "tool.execution_complete":
            yield _finished(call_id, data)
        case "permission.completed":
            yield _answer(call_id, data)
        case "subagent.started":
            yield facts.SubagentStarted(reading.agent_id or call_id, name(data.get("agentName")), call_id)
        case "session.usage_record":
            yield _tokens(record, table(data.get("usage")))
        case "session.compaction_complete" if data.get("success") is True:
            yield facts.Compacted(name(data.get("trigger")))
            if usage := table(data.get("compactionTokensUsed")):
                yield _tokens(record, usage)


def _finished(call_id: str, data: Json) -> CallFinished:
    result, error = table(data.get("result")), table(data.get("error"))
    if data.get("success") is True:
        call = result_of((call_id, "", {}), text(result.get("content")), "named")
        _, hunk, rest = text(result.get("detailedContent") if data.get("fileEdits") else "").partition("--- ")
        call = call._replace(details={"diff": hunk + rest.rstrip()}) if hunk else call
        code = table(data.get("shellExecution")).get("exitCode")
        return call._replace(outcome="failed") if code and number(code) != 0 else call
    message = text(error.get("message"))
    call = CallFinished(call_id, "", {}, "failed", message, pairs="named")
    if error.get("code") not in ("denied", "rejected"):
        return call
    if message.startswith("Denied by preToolUse hook"):
        ruling = Ruling("host", "hook", "observed", reason=message.partition(": ")[2])
    elif "following rules" in message:
        ruling = Ruling("host", "rule", "observed", reason=message)
    elif "could not request permission" in message:
        ruling = Ruling("host", "unattended", "inferred", reason=message)
    else:
        return call._replace(outcome="denied")  # the record of the permission says by whom
    return call._replace(outcome="denied", ruling=ruling)


def _answer(call_id: str, data: Json) -> Fact:
    result, source = table(data.get("result")), name(data.get("decisionSource"))
    kind = name(result.get("kind"))
    if source == "human_response" or kind.endswith("by-user"):
        ruling = Ruling("user", "", "observed", reason=text(result.get("feedback")))
    elif kind == "cancelled":  # by Escape, or else by the end of the session
        ruling = Ruling("user", "", "inferred")
    else:
        ruling = Ruling("host", "unattended" if source == "unattended_fallback" else "", "observed")
    return facts.PermissionAnswered(call_id, kind.startswith("approved"), ruling)


def _tokens(record: Json, usage: Json) -> Fact:
    sent, output, read, written = (
        count(usage.get(f"{kind}Tokens")) for kind in ("input", "output", "cacheRead", "cacheWrite")
    )
    # Some providers count the cache as input and some do not. Where they could, counting both would count twice.
    fresh = sent - read - written if sent >= read + written else sent
    return facts.TokensUsed(name(record.get("id")), name(usage.get("model")) or "unknown", fresh, output, read, written)


READER = Reader(FORMAT, 1, describe, read, HOST)
