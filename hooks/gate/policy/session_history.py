"""Looks in a session's earlier calls for a reason not to ask permission, such as an earlier approval of the same."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ....events.sources.fields import table
from ....events.system.text import Json
from ....projections.engine.live import LiveViews
from ....projections.steps.call import Call as CallStep
from ....projections.steps.rulings import ruling_of
from ..effects.tools import trace_call
from ..effects.trace import Trace
from ..model import Call
from ..paths.comparing import native, portable
from ..paths.repository import MOST_CHANGES, Unknown, changed_files

UNCOMMITTED = "uncommitted"
"""The key, in a request's context, of the files that had uncommitted changes and when each was last written."""
_LONGEST_CALL_MICROSECONDS = 30 * 60 * 1_000_000


def uncommitted_before(trace: Trace) -> Json:
    """Returns the files with uncommitted changes before a formatter runs, to tell those from the formatter's own."""
    root = trace.call.worktree
    with suppress(Unknown, OSError):
        if root and len(changed := changed_files(root)) <= MOST_CHANGES:
            paths = [f"{portable(root)}/{path}" for path in changed]
            return {UNCOMMITTED: [[path, _written_at(path) if os.path.exists(native(path)) else 0] for path in paths]}
    return {}


class SessionHistory(NamedTuple):
    """Answers the gate's questions about a session. Each method opens the views, and may raise."""

    open_views: Callable[[], LiveViews]
    session_id: str
    call: Call

    def was_approved(self, rule: str, target: str) -> bool:
        """True if the user let a call run after the gate asked about the same thing."""
        with self.open_views().snapshot() as views:
            calls = views.session(self.session_id).calls_judged("ask")
        same = (step for step in calls if (step.gate.rule, step.gate.target) == (rule, target))
        return any(step.outcome in ("ok", "failed") and ruling_of(step).by == "user" for step in same)

    def only_tidied(self, path: str) -> bool:
        """True if all the file's uncommitted changes came from formatters and similar tools that the agent ran."""
        at = _written_at(path)
        while step := self._running_at(at):
            requests = self.open_views().log.at_positions(step.positions("request"))
            contexts = (table(body["context"]) for request in requests if (body := request.body()))
            before = next((dict(context[UNCOMMITTED]) for context in contexts if UNCOMMITTED in context), None)
            if before is None or before.get(path, 0) >= at:
                return False
            if path not in before:
                return True
            at = before[path]
        return False

    def wrote_whole(self, path: str) -> bool:
        """True if the file was last changed by a call of the agent's that wrote all of it."""
        if not (step := self._running_at(_written_at(path))):
            return False
        trace = trace_call(self.call._replace(tool=step.tool, input=step.input, cwd=step.cwd))
        return any(access.real == path and access.operation == "write" for access in trace.lost)

    def _running_at(self, at: int) -> CallStep | None:
        """Returns the command or edit that was running at that time, if there was exactly one."""
        with self.open_views().snapshot() as views:
            steps = views.session(self.session_id).steps_after((at - _LONGEST_CALL_MICROSECONDS, 0))
        calls = [step for step in steps if isinstance(step, CallStep)]
        spans = [(call, call.span_in("hook")) for call in calls if call.traits.runs_command or call.traits.edits_files]
        running = [step for step, (began, ended) in spans if began and ended and began <= at <= ended]
        return running[0] if len(running) == 1 else None


def _written_at(path: str) -> int:
    return os.stat(native(path)).st_mtime_ns // 1000
