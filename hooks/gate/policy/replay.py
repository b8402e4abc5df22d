"""A policy tried against the calls in the ledger. Off the hook path: it reads the views."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ....events.system.errors import FileError, LedgerError
from ....events.system.files import read_bytes
from ....events.system.home import Home
from ....events.system.text import Json, decode_text
from ....projections.engine.selection import EVERYTHING, Selection
from ....projections.engine.views import Views
from ....projections.queries.audit import audited_steps
from ..calls import call_of_step
from ..model import PROJECT_FILE, Call, Decision, Policy, Reflexes
from .engine import decide
from .loading import Layer, merge_policy, read_project_layer, read_user_layer, reflexes_for
from .policy_file import parse_project_policy, parse_user_policy


class Candidate(NamedTuple):
    """A file tried in place of the user's settings or, if it is named like one, of each project's."""

    user: Layer | None = None
    project: Layer | None = None


class PastCall(NamedTuple):
    row: Json
    """Its row in the audit trail."""
    call: Call
    recorded: Decision
    policy: Policy
    reflexes: Reflexes
    """Those in force now for its project."""


def read_candidate(path: str) -> Candidate:
    is_projects = os.path.basename(path) == PROJECT_FILE
    try:
        settings = (parse_project_policy if is_projects else parse_user_policy)(decode_text(read_bytes(path)))
    except (OSError, FileError) as error:
        raise LedgerError(f"{path}: {getattr(error, 'strerror', error)}") from None
    return Candidate(project=(path, settings, "")) if is_projects else Candidate(user=(path, settings, ""))


def candidate_policy(home: Home, project: str, candidate: Candidate) -> Policy:
    return merge_policy(candidate.user or read_user_layer(home), candidate.project or read_project_layer(home, project))


def past_calls(views: Views, home: Home, selection: Selection = EVERYTHING) -> Iterator[PastCall]:
    """Newest first."""
    in_force: dict[tuple[str, str, str], tuple[Policy, Reflexes]] = {}
    for row, step in islice(audited_steps(views, selection), selection.limit or None):
        place = (step.project, step.folders.worktree, step.folders.start)
        if place not in in_force:
            context = {
                "git_root": step.project,
                "worktree": step.folders.worktree,
                "start": step.folders.start or step.project,
            }
            in_force[place] = candidate_policy(home, step.project, Candidate()), reflexes_for(home, context)[0]
        recorded = Decision(step.gate.verdict or "abstain", step.gate.rule)
        yield PastCall(row, call_of_step(step, home), recorded, *in_force[place])


def replay_policy(
    views: Views, home: Home, selection: Selection = EVERYTHING, candidate: Candidate | None = None
) -> Json:
    """A candidate is compared with the policy in force; the policy in force, with what the gate said at the time."""
    totals = {"calls": 0, "deny": 0, "ask": 0, "allow": 0, "not_understood": 0}
    changes: list[Json] = []
    policies: dict[str, Policy] = {}
    for past in past_calls(views, home, selection):
        project = past.call.project
        if project not in policies:
            policies[project] = candidate_policy(home, project, candidate) if candidate else past.policy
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
    """An ask is recorded as abstaining once approved, and as a denial where the host cannot ask."""
    return now if recorded.rule == now.rule and now.verdict == "ask" else recorded


def _change(row: Json, before: Decision, after: Decision) -> Json:
    kept = ("position", "at", "session_id", "tool_use_id", "project", "tool", "subject", "outcome")
    verdicts = {"before": before.verdict, "after": after.verdict, "rule": after.rule or before.rule}
    return {**{key: row[key] for key in kept}, **verdicts, "reason": after.reason}
