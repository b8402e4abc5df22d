"""Translates the records of Codex's session files into agent-neutral facts: prompts, tool calls, results and tokens."""

from collections.abc import Iterator

from ... import facts
from ...facts import Fact, Reading
from ...system.keys import content_key
from ...system.text import Json
from ..describing import describe_record
from ..fields import count, name, table, text
from ..places import without_credentials
from ..reader import Notes, Reader
from .following import follow_calls
from .items import read_item
from .names import INDEX_ENTRY
from .repeats import read_in_sequence
from .responses import read_response
from .reviewer import role_in
from .rollbacks import count_prompts_rolled_back
from .tokens import limits_in, tokens_in
from .tools import HOST

FORMAT = "codex-session"
_UNUSED_RECORDS = (
    *("session_meta", "turn_context", "compacted", "world_state", "dynamic_tools_updated"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "security_risk_score", "realtime_item"),
)
"""Codex's other types of record. They hold settings, or text for the model that other records also have."""


def key_of(rollout_id: str, ordinal: int) -> str:
    """Returns a numbered record's delivery key. A rollout is one file, and a thread's first has the thread's id."""
    return f"codex:{rollout_id}:{ordinal}"


def describe(record: Json, context: Json, recorded_at: int) -> Reading:
    agent_id, cwd, branch = context.get("agent_id"), context.get("cwd"), context.get("thread_branch")
    reading = describe_record(record, context, HOST, agent_id=agent_id, cwd=cwd, branch=branch)
    if record.get("type") == "session_meta":
        url = text(table(table(record.get("payload")).get("git")).get("repository_url"))
        reading = reading._replace(remote=without_credentials(url))
    if rollout := name(context.get("rollout")):
        return reading._replace(strand=rollout)
    header = table(record.get("payload")) if record.get("type") == "session_meta" and not reading.agent_id else {}
    return reading._replace(**_fork_point(header, name(context.get("thread")))) if header else reading


def _fork_point(header: Json, thread: str) -> Json:
    """Returns the parent that a header names, and the last record that the fork shares if the header says."""
    # The earliest forks do not name a parent, but their copy of its history includes its header.
    parent = name(header.get("forked_from_id") if header.get("id") == thread else header.get("id"))
    base = table(header.get("history_base"))
    shared = key_of(name(base.get("thread_id")), count(base.get("end_ordinal_exclusive")) - 1) if base else ""
    return {"forked_from": parent, "follows": shared} if parent else {}


def _facts(record: Json, context: Json, reading: Reading) -> Iterator[Fact]:
    payload, kind = table(record.get("payload")), name(record.get("type"))
    if kind == "session_meta" and reading.agent_id:
        yield facts.SubagentStarted(reading.agent_id, role_in(payload))
    elif kind == "session_meta" and reading.strand:
        # A rewind starts a new file, whose numbers go on from the last record that still stands.
        yield facts.Rewound(from_ordinal=count(record.get("ordinal")))
    elif kind == "token_usage_record" or payload.get("type") == "token_count":
        yield from tokens_in(record, context)
        yield from limits_in(record, reading.at)
    elif kind == INDEX_ENTRY or payload.get("type") == "thread_name_updated":
        if not reading.agent_id:
            yield facts.SessionNamed(text(payload.get("thread_name")))
    elif kind == "event_msg":
        yield from (_placed(fact, record, reading) for fact in _from_event(payload, reading))
    elif kind == "response_item":
        yield from read_response(payload, reading)
    elif kind not in _UNUSED_RECORDS:
        yield facts.NotUnderstood(kind)


def _placed(fact: Fact, record: Json, reading: Reading) -> Fact:
    """Gives a prompt its ordinal, and a name that is the same before and after its file is migrated."""
    if not isinstance(fact, facts.Prompted) or reading.agent_id or reading.at is None:
        return fact
    ordinal = count(record["ordinal"]) if "ordinal" in record else None
    return fact._replace(record=content_key(reading.at, fact.text)[:16], ordinal=ordinal)


def _from_event(event: Json, reading: Reading) -> Iterator[Fact]:
    match event.get("type"):
        case "task_complete" if not reading.agent_id and event.get("last_agent_message") is not None:
            yield facts.TurnEnded(text(event["last_agent_message"]))
        case "thread_rolled_back" if not reading.agent_id:
            yield facts.Rewound(turns=count(event.get("num_turns")))
        case "turn_aborted":
            yield facts.Interrupted("stop")
        case "item_completed":
            yield from read_item(table(event.get("item")), reading)
        case _:
            yield from read_item(event, reading)


def _in_sequence(record: Json, reading: Reading, notes: Notes) -> Reading:
    for stage in (read_in_sequence, count_prompts_rolled_back, follow_calls):
        reading = stage(record, reading, notes)
    return reading


READER = Reader(FORMAT, 2, describe, _facts, HOST, in_sequence=_in_sequence)
