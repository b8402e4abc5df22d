"""Translates the records of Claude Code's transcripts into agent-neutral facts: prompts, answers, calls and tokens."""

from collections.abc import Iterator

from .. import facts
from ..facts import Fact, Reading
from ..system.clock import from_iso
from ..system.text import Json
from .claude_branches import in_sequence
from .claude_decisions import read_result
from .claude_hooks import HOST
from .claude_record_types import unknown_type_of
from .claude_results import report_fetched
from .claude_usage import batch_of, costs_reported, subagents_tokens, tokens_used
from .claude_wording import INTERRUPTION, read_prompt, reports_in
from .fields import name, output_text, table, tables, text
from .reader import Reader

TRANSCRIPT = "claude-transcript"
_MODE_AFTER = (("Entered plan mode.", "plan"), ("User has approved your plan", ""), ("User has approved exiting", ""))
"""The results that change the permission mode. The mode that the user chose on approving a plan is not recorded."""


def _agent_of(record: Json, context: Json) -> str:
    """Returns the id of the subagent that a record is about, which is empty for the main agent."""
    data = table(record.get("data"))
    if agent_id := name(record.get("agentId")) or name(data.get("agentId")):
        return agent_id
    if record.get("isSidechain") is True:
        return name(context.get("agent_id")) or "sidechain"
    if record.get("type") == "progress" and table(data.get("message")):
        return name(record.get("parentToolUseID")) or "sidechain"
    return ""


def describe(record: Json, context: Json, recorded_at: int) -> Reading:
    # A row copied into a fork belongs to the session that wrote it.
    session = table(record.get("forkedFrom")).get("sessionId") or record.get("sessionId") or context.get("session_id")
    branch = text(record.get("gitBranch"))
    return Reading(
        "transcript",
        f"transcript.{name(record.get('type')) or 'unknown'}",
        from_iso(record.get("timestamp")),
        HOST,
        name(session),
        _agent_of(record, context),
        name(record.get("promptId")),
        name(record.get("permissionMode")),
        text(record.get("cwd")),
        "" if branch == "HEAD" else branch,
        (),
        context,
        name(record["parentUuid"] or record.get("logicalParentUuid")) if "parentUuid" in record else None,
    )


def _facts(record: Json, context: Json, reading: Reading) -> list[Fact]:
    if unknown := unknown_type_of(record):
        return [facts.NotUnderstood(unknown)]
    found: list[Fact] = []
    agent_id, parent_call = reading.agent_id, context.get("call_id")
    if record.get("type") == "progress":  # it may wrap a whole record of a subagent
        found += _progress(record)
        parent_call = record.get("parentToolUseID")
        record = table(table(record.get("data")).get("message"))
    if agent_id and record.get("type") in ("user", "assistant"):
        warm_up = record["type"] == "user" and not parent_call and _is_warm_up(record)
        found.append(facts.SubagentStarted(agent_id, name(context.get("agent_type")), name(parent_call), warm_up))
    if record.get("type") in ("user", "attachment"):
        found += subagents_tokens(record)
    match record.get("type"):
        case "user":
            found += _from_user(record, bool(agent_id))
        case "assistant":
            found += _from_assistant(record, agent_id)
        case "system" if record.get("subtype") == "compact_boundary" and not agent_id:
            found.append(facts.Compacted(name(table(record.get("compactMetadata")).get("trigger"))))
        case "system" if record.get("subtype") in ("stop_hook_summary", "turn_duration") and not agent_id:
            found.append(facts.TurnEnded())
        case "attachment" if table(record.get("attachment")).get("type") == "queued_command" and not agent_id:
            found += _queued_prompt(record["attachment"])
        case "call-started":
            found.append(facts.CallStarted(name(record.get("toolUseId"))))
        case "cost-state":
            found += costs_reported(record)
        case "custom-title" if title := text(record.get("customTitle")).strip():
            found.append(facts.SessionNamed(title))
        case "ai-title" if title := text(record.get("aiTitle")).strip():
            found.append(facts.SessionNamed(title, by_user=False))
        case "permission-mode" if reading.mode:
            found.append(facts.ModeChanged(reading.mode))
        case "attachment" if table(record.get("attachment")).get("type") == "plan_mode" and not agent_id:
            found.append(facts.ModeChanged("plan"))
    if reading.type == "transcript.progress" and record.get("type") == "user" and parent_call:
        found.append(facts.CallProgressed(name(parent_call), "running"))  # the call that runs this subagent
    return found


def _progress(record: Json) -> Iterator[Fact]:
    data = table(record.get("data"))
    kind, event = data.get("type"), data.get("hookEvent")
    if kind in ("bash_progress", "powershell_progress", "mcp_progress"):
        yield facts.CallProgressed(name(record.get("parentToolUseID")), "running")
    elif kind == "hook_progress" and event in ("PostToolUse", "PostToolUseFailure"):
        yield facts.CallProgressed(name(record.get("toolUseID")), "returned")
    elif kind == "hook_progress" and event == "PreToolUse" and "hookledger" not in text(data.get("command")):
        yield facts.CallProgressed(name(record.get("toolUseID")), "checked")


def _is_warm_up(record: Json) -> bool:
    return not record.get("parentUuid") and output_text(table(record.get("message")).get("content")) == "Warmup"


def _name_of(record: Json) -> str:
    """Returns the record's id. A copy in a fork gives the id of its original."""
    return name(table(record.get("forkedFrom")).get("messageUuid") or record.get("uuid"))


def _from_user(record: Json, in_subagent: bool) -> Iterator[Fact]:
    content = table(record.get("message")).get("content")
    results = [block for block in tables(content) if block.get("type") == "tool_result"]
    for block in results:
        # The record's extra fields cannot be shared out among several results.
        call = read_result(block, record if len(results) == 1 else {})
        request = name(record.get("sourceToolAssistantUUID")) if len(results) == 1 else ""
        yield call._replace(record=_name_of(record), answers_record=request)
        yield from report_fetched(table(call.result))
        if call.outcome == "ok" and not in_subagent:
            yield from (facts.ModeChanged(mode) for words, mode in _MODE_AFTER if call.output.startswith(words))
    if results or record.get("isMeta") or record.get("isCompactSummary"):
        return
    words = output_text(content)
    if words.startswith(INTERRUPTION):
        yield facts.Interrupted("permission_denied" if "for tool use" in words else "stop")
        return
    prompt = read_prompt(words or ("[image]" if tables(content) else ""))
    is_automatic = table(record.get("origin")).get("kind", "human") != "human" or record.get("promptSource") == "system"
    if plan := text(record.get("planContent")).strip():
        prompt = prompt._replace(plan=plan)
    if in_subagent:
        prompt = facts.Prompted(prompt.text, "agent")
    elif is_automatic and not prompt.plan:  # the host hands a plan over, but it is what the person asked for
        prompt = prompt._replace(author="system")
    if prompt.text:
        yield prompt if in_subagent else prompt._replace(record=_name_of(record))
    yield from reports_in(prompt.text)


def _queued_prompt(attachment: Json) -> Iterator[Fact]:
    """Reads a prompt that was queued while the agent was working, and handed to it within the same turn."""
    prompt = read_prompt(output_text(attachment.get("prompt")))
    is_human = table(attachment.get("origin")).get("kind", "human") == "human"
    typed = is_human and attachment.get("commandMode", "prompt") == "prompt"
    if prompt.text:
        yield prompt if typed else prompt._replace(author="system")
    yield from reports_in(prompt.text)


def _from_assistant(record: Json, agent_id: str) -> Iterator[Fact]:
    message = table(record.get("message"))
    words = output_text(message.get("content")).strip()
    if record.get("isApiErrorMessage") is True:  # The host writes its own errors as if the model had said them.
        yield facts.Notified(words, "api_error")
        if not agent_id:
            yield facts.TurnEnded(error=name(record.get("error")) or "unknown")
        return
    # On a resume, the client makes up this answer to a record that had none. The model did not say it.
    if words and (message.get("model"), words) != ("<synthetic>", "No response requested."):
        yield facts.Answered(words, name(record.get("uuid")))
    for block in tables(message.get("content")):
        if block.get("type") == "tool_use":
            call = name(block.get("id")), name(block.get("name")), table(block.get("input"))
            yield facts.CallRequested(*call, batch_of(record), record=_name_of(record))
    yield from tokens_used(record)
    if words and message.get("stop_reason") == "end_turn":
        yield facts.SubagentReported(agent_id, words) if agent_id else facts.TurnEnded(words)


READER = Reader(TRANSCRIPT, 4, describe, _facts, HOST, in_sequence=in_sequence, tokens_depend_on_sequence=False)
