"""Builds a session's post-mortem for `why`: what was asked, how it ended, what went wrong, and its time and cost."""

from collections.abc import Sequence

from ...events.system.paths import RecordedPath
from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.stored_steps import session_steps
from ..engine.views import Views
from ..health.complaints import is_in_another_language
from ..health.signatures import one_line
from ..health.view import findings, sessions_with_health
from ..memory.items import current
from ..memory.recall import line_of
from ..memory.state import Item, Memory
from ..memory.view import identity_state
from ..steps.authorship import own_words, slash_command
from ..steps.call import Call
from ..steps.check_runs import runs_in
from ..steps.file_changes import is_unwatched, of_files, own_changes
from ..steps.hunks import hunks_of
from ..steps.step import Step
from ..usage.prices import Price
from ..usage.view import usage
from .edits import file_of
from .time_spent import time_spent


def post_mortem(views: Views, session_id: str, prices: dict[str, Price]) -> Json:
    selection = Selection(session_id=session_id)
    (session,) = sessions_with_health(views, selection)
    steps, memory = list(session_steps(views.connection, session_id)), identity_state(views, session_id)
    order = {position: index for index, step in enumerate(steps) for position in step.sources}
    found = sorted(findings(views, session_id), key=lambda finding: order.get(finding["position"], 0))
    spent = usage(views, selection, ("cause",), prices)
    # Only the last check is told, since an earlier failure may have been deliberate, or mended in another way.
    ended = [*current(memory, "ending"), *current(memory, "shipped"), *_last_check(steps, memory)]
    is_troubled = bool(found) or any(item["kind"] == "failing" for item in ended)
    prompts = [own_words(step.text) for step in steps if step.kind == "prompt"]
    return {
        "session_id": session_id,
        "session": session,
        "asked": _asked(steps, memory),
        "ended": [
            {"kind": item["kind"], "text": line_of(item, state=memory).text[2:], "position": item["position"]}
            for item in ended
        ],
        "changed": _changed(steps),
        "trouble_found": is_troubled,
        # The record can show that a session went badly, but never that it went well.
        "went_well": False if is_troubled else None,
        "prompts_not_in_english": sum(map(is_in_another_language, prompts)),
        "first_wrong": next(iter(found), None),
        "findings": found,
        "time": time_spent(steps),
        "usage": {"totals": spent["totals"], "rows": spent["rows"]},
        "pruned": any(step.pruned for step in steps),
    }


def _last_check(steps: Sequence[Step], memory: Memory) -> list[Item]:
    """Returns what is remembered of the last call that ran a check, unless its result is unknown."""
    last = next((step for step in reversed(steps) if isinstance(step, Call) and runs_in(step)), None)
    return [item for item in current(memory, "failing", "passed") if last and item["position"] == last.position][-1:]


def _changed(steps: Sequence[Step]) -> Json:
    """Returns the files that the session changed. `partial` is True if no hook watched some of its calls."""
    calls = [step for step in steps if isinstance(step, Call)]
    unwatched = [call for call in calls if is_unwatched(call)]
    names = {path: file_of(call, path) for call in unwatched for path in hunks_of(call)}
    made = sorted(((change, call) for call in calls for change in own_changes(call)), key=lambda pair: pair[0].serial)
    trees = {change.path: call.tree for change, call in made}
    net = of_files(change for change, _ in made)
    names |= {
        RecordedPath(change.path).text: RecordedPath(trees[change.path]).relative(change.path) or change.path
        for change in net
    }
    is_partial = bool(unwatched) or any(call.gap or call.pruned for call in calls)
    return {
        "files": sorted(names.values(), key=lambda name: (RecordedPath(name).is_absolute, name)),
        "partial": is_partial,
        "discarded_at": sorted({call.position for change, call in made if change.discards}),
    }


def _asked(steps: Sequence[Step], memory: Memory) -> list[Json]:
    """Returns the first request, and the last if that is another."""
    asked = [(item["text"], item["position"]) for item in current(memory, "goal") + current(memory, "request")[-1:]]
    first = next((step for step in steps if step.kind == "prompt" and step.text), None)
    if first and (not asked or slash_command(first.text)):
        asked = [
            (one_line(first.text, 300), first.position),
            *(item for item in asked[-1:] if item[1] != first.position),
        ]
    return [{"text": text, "position": position} for text, position in asked]
