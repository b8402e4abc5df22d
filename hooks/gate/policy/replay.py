"""Runs the permission gate again on recorded tool calls, to show which verdicts a new policy would change."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from ....events.system.home import Home
from ....events.system.text import Json
from ....projections.engine.selection import Selection
from ....projections.engine.views import Views
from ....projections.queries.audit import audited_steps
from ..calls import call_of_step
from ..model import Call, Decision, Policy, Reflexes
from .engine import decide
from .loading import PolicyFile, load_policy, reflexes_for


class PastCall(NamedTuple):
    row: Json
    call: Call
    recorded: Decision
    policy: Policy
    reflexes: Reflexes


def past_calls(views: Views, home: Home, selection: Selection) -> Iterator[PastCall]:
    """Yields the selected calls, newest first."""

    @cache
    def in_force(project: str, worktree: str, start: str) -> tuple[Policy, Reflexes]:
        context = {"git_root": project, "worktree": worktree, "start": start or project}
        return load_policy(home, project), reflexes_for(home, context)[0]

    for row, step in islice(audited_steps(views, selection), selection.limit or None):
        recorded = Decision(step.gate.verdict or "abstain", step.gate.rule)
        policy, reflexes = in_force(step.project, step.folders.worktree, step.folders.start)
        yield PastCall(row, call_of_step(step, home), recorded, policy, reflexes)


def replay_policy(views: Views, home: Home, selection: Selection, candidate: PolicyFile | None) -> Json:
    """Counts the verdicts, and lists the calls whose verdict would change.

    A candidate is compared with the policy in force. Without one, that policy is compared with the recorded verdicts.
    """
    totals = {"calls": 0, "deny": 0, "ask": 0, "allow": 0, "not_understood": 0}
    changes: list[Json] = []
    policies: dict[str, Policy] = {}
    for past in past_calls(views, home, selection):
        project = past.call.project
        if project not in policies:
            policies[project] = load_policy(home, project, candidate) if candidate else past.policy
        after = decide(past.call, policies[project], past.reflexes)
        before = decide(past.call, past.policy, past.reflexes) if candidate else _as_judged(past.recorded, after)
        totals["calls"] += 1
        totals["not_understood"] += not after.understood
        if after.verdict in totals:
            totals[after.verdict] += 1
        if before.verdict != after.verdict:
            changes.append(_change(past.row, before, after))
    problems = sorted({problem for policy in policies.values() for problem in policy.problems})
    return {**totals, "changes": changes[::-1], "problems": problems}


def _as_judged(recorded: Decision, now: Decision) -> Decision:
    """Returns what the gate said then. An ask is recorded as abstaining once approved, or denied if none can ask."""
    return now if recorded.rule == now.rule and now.verdict == "ask" else recorded


def _change(row: Json, before: Decision, after: Decision) -> Json:
    kept = ("position", "at", "session_id", "tool_use_id", "project", "tool", "subject", "outcome")
    verdicts = {"before": before.verdict, "after": after.verdict, "rule": after.rule or before.rule}
    return {**{key: row[key] for key in kept}, **verdicts, "reason": after.reason}
