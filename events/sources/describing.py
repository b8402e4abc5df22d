"""Extracts an event's type, time, session, folder and branch from the keys that most agents' payloads share."""

from ..facts import Reading
from ..system.clock import from_iso
from ..system.text import Json
from .fields import name, text
from .parsing import is_unreadable


def describe_record(
    record: Json, context: Json, host: str, *, agent_id: object, cwd: object, branch: object = ""
) -> Reading:
    """Describes a record of a session file that names its session only in its header, and so in the context."""
    kind, at = f"transcript.{name(record.get('type')) or 'unknown'}", from_iso(record.get("timestamp"))
    ids = name(context.get("session_id")), name(agent_id)
    return Reading("transcript", kind, at, host, *ids, cwd=text(cwd), branch=text(branch), context=context)


def describe_any_hook(payload: Json, context: Json, recorded_at: int) -> Reading:
    event = "Unreadable" if is_unreadable(payload) else name(payload.get("hook_event_name")) or "Unknown"
    session_id, cwd, branch = name(payload.get("session_id")), text(payload.get("cwd")), text(context.get("branch"))
    return Reading("hook", event, recorded_at, session_id=session_id, cwd=cwd, branch=branch, context=context)
