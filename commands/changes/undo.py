"""`undo`, which takes back what a session changed in the files, and `redo`, which takes back the last undo."""

import os
import shlex
import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from ...events.copies.store import Copies
from ...events.own import UndoBegan
from ...events.store.log import Log
from ...events.store.own_events import cleaner_for
from ...events.system.errors import LedgerError
from ...events.system.keys import new_key
from ...events.system.records import filled, replace
from ...events.system.text import Json
from ...hooks.copies.watching import changing_by_hand
from ...hooks.status.stored import session_from
from ...projections.files.changes import Extent, shown_path
from ...projections.files.diff import readable
from ...projections.files.restoring import carry_out, close_killed_attempts, one_undo_at_a_time
from ...projections.files.undo_history import Attempt, attempts_in, standing_undos, undone
from ...projections.files.undo_plans import Plan, Restoration, plan_redo, plan_undo
from ...projections.steps.step import Step
from ..options import confirm, this_project
from ..output import counted, note, plain, print_json, say
from ..parameters import AsJson, DryRun, Yes
from .choosing import Only, Paths, SessionName, Start, Unsure, chosen_changes, copies_of, session_named, up_to_date
from .diff import between_calls


def undo(
    session: SessionName,
    paths: Paths = None,
    start: Start = None,
    only: Only = None,
    unsure: Unsure = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Take back what a session changed in the files. Later edits are kept, and `redo` reverses it."""
    with up_to_date() as (log, views), one_undo_at_a_time(log):
        session_id, copies = session_named(views, session, only_here=True), _unlimited(log)
        found, _ = chosen_changes(views, session_id, Extent(start, only, paths or (), unsure))
        if any(step.imported for step in found.steps):
            raise LedgerError("That session came from another ledger, and copies of files stay where they are made.")
        if not found.by_path and (found.gaps or paths):
            reasons = " ".join(found.gaps) or "The session's calls did not change those paths."
            raise LedgerError(f"No change is kept that could be taken back. {reasons}")
        attempts = _earlier_attempts(log, dry_run=dry_run)
        plan = plan_undo(copies, found, undone(attempts), unsure=unsure)
        words = ["undo", session_id, *(paths or ()), *_option("--from", start), *_option("--only", only)]
        began = _began(log, "undo", [*words, *["--unsure"] * unsure], yes)
        step = next((step for step in found.steps if step.project), Step())
        began = filled(began, session_id=session_id, host=step.host, project=step.project)
        # An undo that finishes one that was killed is part of it, so that one redo takes back both.
        if attempts and attempts[-1].was_cut_short and attempts[-1].began.command == began.command:
            began = replace(began, undo=attempts[-1].began.undo)
        remarks = [*found.gaps, *between_calls(found)]
        _run(log, plan, began, found.root, remarks, dry_run=dry_run, yes=yes, as_json=as_json)


def redo(
    skip: Annotated[int, typer.Option(metavar="N", min=0, help="Pass over the last N undos, which stay.")] = 0,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Take back the last undo: this project's, or if it has none, the last of any."""
    with up_to_date() as (log, _), one_undo_at_a_time(log):
        attempts, copies = _earlier_attempts(log, dry_run=dry_run), _unlimited(log)
        standing, here = standing_undos(attempts), this_project()
        by_id = {attempt.began.undo: attempt.began for attempt in attempts if attempt.began.action == "undo"}
        undos = [by_id[undo] for undo in standing]
        undos = [began for began in undos if began.project == here] or undos
        if len(undos) <= skip:
            raise LedgerError(f"There is no {'earlier ' * bool(undos)}undo to take back.")
        last = undos[-1 - skip]
        began = replace(_began(log, "redo", ["redo"], yes), undo=last.undo)
        began = filled(began, session_id=last.session_id, host=last.host, project=last.project)
        plan, remarks = plan_redo(copies, standing[last.undo]), [f"This takes back `{last.command}`."]
        if plan.left and len(undos) > skip + 1:
            remarks.append(f"To take back the undo before it, add --skip {skip + 1}.")
        _run(log, plan, began, last.project or "", remarks, dry_run=dry_run, yes=yes, as_json=as_json)


def _unlimited(log: Log) -> Copies:
    """A full store must not stand between the user and their work."""
    return Copies(log.home, copies_of(log.home).limits._replace(max_total_mb=1 << 40))


def _earlier_attempts(log: Log, *, dry_run: bool) -> list[Attempt]:
    attempts = attempts_in(log, _unlimited(log))
    if not dry_run:
        close_killed_attempts(log, attempts)
    return attempts


def _option(name: str, value: int | None) -> list[str]:
    return [] if value is None else [name, str(value)]


def _began(log: Log, action: Literal["undo", "redo"], words: Sequence[str], yes: bool) -> UndoBegan:
    command, attempt = cleaner_for(log.home).text(readable(os.fsencode(shlex.join(["hookledger", *words])))), new_key()
    began = UndoBegan(action=action, undo=attempt, attempt=attempt, command=command, confirmed="by_option")
    if session_from(os.environ):
        return replace(began, confirmed="in_agent")
    return began if yes or not sys.stdin.isatty() else replace(began, confirmed="at_terminal")


def _run(
    log: Log,
    plan: Plan,
    began: UndoBegan,
    root: str,
    remarks: Sequence[str],
    *,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Shows the plan, asks, carries it out and says what came of it. It exits with 1 if a file is left."""
    # With --json, only a person who is asked needs the plan in words.
    tell = say if not as_json else note if not yes and not dry_run else lambda line: None
    for line in [*_plan_lines(plan, root), *remarks]:
        tell(line)
    planned = plan
    if plan.restorations and not dry_run:
        confirm(f"{began.action.title()} {_extent_of(plan)}?", yes)
        with changing_by_hand(log.home, [restoration.path for restoration in plan.restorations]):
            plan = carry_out(log, _unlimited(log), plan, began)
    if as_json:
        files, left = [_row(restoration, root) for restoration in plan.restorations], _left_rows(plan.left, root)
        print_json(
            {
                "dry_run": dry_run,
                "session_id": began.session_id,
                "root": root,
                "files": files,
                "left": left,
                "notes": remarks,
            }
        )
    else:
        for row in _left_rows({path: why for path, why in plan.left.items() if path not in planned.left}, root):
            say(_left_line(row))
        say(_outcome(plan, began.action, dry_run=dry_run))
    if plan.left:
        raise typer.Exit(1)


def _row(restoration: Restoration, root: str) -> Json:
    _, now, target, _, merged = restoration
    action = "remove" if target.kind == "absent" else "restore" if merged is None else "merge"
    is_folder = {now.kind, target.kind} <= {"folder", "absent"}
    return {"path": _name(restoration.path, root), "action": action, "folder": is_folder}


def _name(path: str, root: str) -> str:
    return readable(os.fsencode(shown_path(path, root)))


def _left_rows(left: dict[str, str], root: str) -> list[Json]:
    return [{"path": _name(path, root), "reason": readable(os.fsencode(reason))} for path, reason in left.items()]


def _left_line(row: Json) -> str:
    return plain(f"  leave    {row['path']}: {row['reason']}").replace("\n", "\\n")


def _plan_lines(plan: Plan, root: str) -> list[str]:
    rows = [_row(restoration, root) for restoration in plan.restorations]
    lines = [f"  {row['action']:<8} {plain(row['path'], one_line=True)}{'/' * row['folder']}" for row in rows]
    lines += map(_left_line, _left_rows(plan.left, root))
    return [f"In {root}:", *lines] if lines else []


def _extent_of(plan: Plan) -> str:
    files = sum(not _row(restoration, "")["folder"] for restoration in plan.restorations)
    return f"the changes of {counted(files, 'file') if files else counted(len(plan.restorations), 'folder')}"


def _outcome(plan: Plan, action: str, *, dry_run: bool) -> str:
    left = f" Left as {'it is' if len(plan.left) == 1 else 'they are'}: {counted(len(plan.left), 'file')}." * bool(
        plan.left
    )
    if not plan.restorations:
        return f"Nothing was changed.{left}" if left else f"There is nothing to {action}."
    if dry_run:
        return f"Would {action} {_extent_of(plan)}.{left}"
    if action == "redo":
        return f"Redid {_extent_of(plan)}.{left}"
    return f"Undid {_extent_of(plan)}.{left} `hookledger redo` reverses this."
