"""Records of Gemini CLI's session files. A message is written again, whole, each time that it changes."""

import re
from collections.abc import Iterator

from ... import facts
from ...facts import CallFinished, Fact, Reading, Ruling
from ...system.clock import from_iso
from ...system.text import Json
from ..fields import count, name, output_text, table, tables, text
from ..reader import Reader
from .tools import HOST, common_call, result_of

FORMAT = "gemini-session"
_ENDED = ("success", "error", "cancelled")


def describe(record: Json, context: Json, recorded_at: int) -> Reading:
    # A message keeps its first time. Its calls have that of their last change.
    times = (record.get("timestamp") or record.get("startTime"), *(one.get("timestamp") for one in _calls(record)))
    at = max(filter(None, map(from_iso, times)), default=None) or from_iso(table(record.get("$set")).get("lastUpdated"))
    return Reading(
        "transcript",
        f"transcript.{name(record.get('type')) or 'change'}",
        at,
        HOST,
        name(context.get("session_id")),
        name(context.get("agent_id")),
        cwd=text(context.get("start")),
        context=context,
    )


def _calls(record: Json) -> list[Json]:
    return tables(record.get("toolCalls"))


def read(record: Json, context: Json, recorded_at: int) -> Reading:
    reading, found = describe(record, context, recorded_at), list[Fact]()
    words = output_text(record.get("content")).strip()
    if context.get("is_summary"):
        found.append(facts.Compacted())
    elif record.get("type") == "user" and words and not words.startswith(("<session_context>", "System: ")):
        found += [facts.SubagentStarted(reading.agent_id)] if reading.agent_id else []
        found.append(facts.Prompted(words, "agent" if reading.agent_id else "person"))
    elif record.get("type") == "gemini":
        found += _from_model(record)
    elif record.get("type") == "info" and words == "Request cancelled.":
        found.append(facts.Interrupted("stop"))
    return reading._replace(facts=tuple(found))


def _from_model(message: Json) -> Iterator[Fact]:
    message_id = name(message.get("id"))
    if words := text(message.get("content")).strip():  # a list of parts is the host's own filling
        yield facts.Answered(words, message_id, may_repeat=True)
    if tokens := table(message.get("tokens")):
        sent, cached, by_tools, output, thoughts = (
            count(tokens.get(kind)) for kind in ("input", "cached", "tool", "output", "thoughts")
        )
        model = name(message.get("model")) or "unknown"
        yield facts.TokensUsed(message_id, model, max(0, sent - cached) + by_tools, output + thoughts, cached, 0)
    for one in _calls(message):
        shown = re.fullmatch(r"(\S+) \((.+) MCP Server\)", name(one.get("displayName")))
        call = (
            name(one.get("id")),
            *common_call(name(one.get("name")), one.get("args"), shown and (shown[2], shown[1])),
        )
        if one.get("status") in _ENDED:
            yield _finished(call, one)._replace(batch=message_id)
        else:
            yield facts.CallRequested(*call, batch=message_id, pairs="named")


def _finished(call: tuple[str, str, Json], record: Json) -> CallFinished:
    responses = (table(table(part.get("functionResponse")).get("response")) for part in tables(record.get("result")))
    response = next(filter(None, responses), {})
    error = text(response.get("error")) or ("" if record["status"] == "success" else str(record["status"]))
    finished = result_of(call, response.get("output"), error, record.get("resultDisplay"), "named")
    if agent_id := name(record.get("agentId")):
        finished = finished._replace(details={"agent_id": agent_id})
    if record["status"] != "cancelled":
        return finished
    if "User denied" in error or "did not allow" in error:
        return finished._replace(outcome="denied", ruling=Ruling("user", "", "observed"))
    # It may have been waiting for approval, queued, or running.
    return finished._replace(flag="interrupted", doubt="like_program_output")


READER = Reader(FORMAT, 1, describe, read, HOST)
