"""Builds the JSON of a notification, such as "Denied in shop". It is rebuilt from the log for each attempt."""

from ...events.sources.fields import embedded_json, table, tables, text
from ...events.system.clock import now, to_iso
from ...events.system.keys import short_form
from ...events.system.text import Json, clipped
from ...projections.activity.liveness import is_live
from ...projections.activity.reducer import REDUCER, present
from ...projections.engine.live import LiveSession, LiveViews, ViewsBehind
from ...projections.steps.call import Call
from ...projections.steps.rulings import ruling_of
from ...projections.steps.step import SessionEnd, Step
from ...projections.view_updates import update_views
from .queue import EXPIRY, Delivery
from .sinks import STATE, Skipped

_HEADLINES = {
    "question": "Question",
    "permission": "Waiting for permission",
    "denial": "Denied",
    "crisis": "Identity crisis",
    "session_end": "Session ended",
}
_LONGEST_TEXT = 500
_LONGEST_SUBJECT = 2000
_MOST_LISTED = 20


def blank_message(id: str, kind: str, at: int) -> Json:
    """Returns a message that has every key, so that a receiver can rely on them all."""
    unknown = ("session_id", "agent_id", "host", "project", "tool", "subject", "decided_by", "rule", "reason")
    return {"id": id, "kind": kind, "at": to_iso(at), "text": "", **dict.fromkeys(unknown), "questions": []}


def message_for(views: LiveViews, delivery: Delivery) -> tuple[Json, Json]:
    """Returns the message, and the context that its hook captured. Raises Skipped once it is not worth sending."""
    cause, kind = delivery.cause, delivery.queued.kind
    cause = cause and views.log.find(cause.ref)  # read again, since it may have been erased
    body = cause.body() if cause else None
    if cause is None or body is None:
        raise Skipped("its event was erased")
    if now() - cause.recorded_at > EXPIRY:
        raise Skipped("it is more than a day old")
    message = blank_message(delivery.queued.delivery, kind, cause.recorded_at)
    message |= {name: getattr(cause.labels, name) for name in ("session_id", "host", "project")}
    if kind == STATE:
        return {**message, "state": delivery.queued.state}, body["context"]
    try:
        step = _current_step(views, delivery)
    except ViewsBehind:
        update_views(views.log)
        step = _current_step(views, delivery)
    message |= _details(kind, step, body["payload"])
    return {**message, "text": _one_line(message)}, body["context"]


def _current_step(views: LiveViews, delivery: Delivery) -> Step:
    try:
        with views.snapshot():
            session = views.session(delivery.session_id)
            step = session.step(delivery.queued.step or "")
            if step is None:
                raise Skipped("its event was erased")
            if delivery.queued.kind in ("question", "permission"):
                _check_still_waiting(session, step)
            return step
    finally:
        views.close()  # an erasure must not have to wait for a sink


def _check_still_waiting(session: LiveSession, step: Step) -> None:
    shown = present(session.state(REDUCER))
    if not any(step.key in agent["waits"] for agent in shown.get("agents", ())):
        raise Skipped("it was answered meanwhile")
    if not is_live(session.views.log, session.session_id, shown["state"], shown["last_at"], now()):
        raise Skipped("its session is gone")


def _details(kind: str, step: Step, payload: Json) -> Json:
    details: Json = {"agent_id": step.agent_id, "subject": step.text[:_LONGEST_SUBJECT]}
    if isinstance(step, SessionEnd):
        details["reason"] = step.reason
    elif isinstance(step, Call):
        details |= {"tool": step.tool, "subject": step.subject[:_LONGEST_SUBJECT]}
        if kind == "question":
            details["questions"] = questions_in(table(payload.get("tool_input")))
        elif kind == "permission":
            details |= {"rule": step.gate.rule, "reason": step.gate.reason}
        elif kind == "denial":
            ruling = ruling_of(step)
            details |= {"decided_by": ruling.by, "rule": ruling.rule, "reason": ruling.reason}
    return {name: value for name, value in details.items() if value}


def questions_in(arguments: Json) -> list[Json]:
    return [
        {
            "question": text(question["question"]),
            "header": text(question.get("header")) or None,
            "multi_select": question.get("multiSelect") is True,
            "options": [_option(option) for option in _listed(question.get("options"))],
        }
        for question in tables(_listed(embedded_json(arguments.get("questions"))))
        if text(question.get("question"))
    ]


def _listed(value: object) -> list[object]:
    return value[:_MOST_LISTED] if isinstance(value, list) else []


def _option(option: object) -> Json:
    """Returns an option even for a malformed one, which must keep its place since options are chosen by number."""
    fields = table(option)
    return {"label": text(fields.get("label") or option), "description": text(fields.get("description")) or None}


def _one_line(message: Json) -> str:
    project = (message["project"] or "").rstrip("/").rpartition("/")[2] or "no project"
    tool = message["tool"] if message["kind"] != "question" else None
    about = " ".join(filter(None, (tool, message["subject"]))) or message["reason"]
    heading = f"{_HEADLINES[message['kind']]} in {project} ({short_form(message['session_id'])})"
    line = " ".join((f"{heading}: {about}" if about else heading).split())
    return clipped("".join(mark if mark.isprintable() else "?" for mark in line), _LONGEST_TEXT)
