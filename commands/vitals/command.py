"""Defines `vitals`, which shows a project's vitals and alerts, and `vitals refresh`, which rewrites their file.

The vitals are "cortisol", which rises with the agent's recent setbacks, and "inflammation", which rises with the amount
of Markdown in `_brain_v1/`, the project's folder of rules for the agent.
"""

import os
from functools import partial
from typing import Annotated

import typer

from ...events.exclusion.projects import home_for, is_excluded
from ...events.own import BrainRead
from ...events.sources.places import project_at
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system.clock import from_iso
from ...events.system.errors import FileError, LedgerError, UsageError
from ...events.system.home import find_home
from ...events.system.text import Json
from ...hooks.advisers.brain.readings import record_reading
from ...hooks.brain import FOLDER
from ...hooks.brain.refreshing import refreshed_vitals, users_values
from ...hooks.brain.workspace import VITALS, read_brain, workspace_of, writable_path
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.sessions import list_sessions
from ...projections.vitals.brain_state import Brain, attention_notice, spelled
from ...projections.vitals.view import project_vitals
from .. import options
from ..file_changes import Change, apply_changes, checked, left_untouched, read_if_present, saved_like
from ..options import current_log, current_views
from ..output import Column, local_time, note, print_json, print_rows, say
from ..parameters import JSON_LIMIT, AsJson, Db, Filters, Group, Limit

Project = Annotated[str | None, typer.Option("--project", help="A folder in it, or its name. Default: this one.")]
_HISTORY_COLUMNS = (
    Column("Time", lambda row: local_time(row["at"])),
    Column("Inflammation", "inflammation", number=True),
    Column("Cortisol", "cortisol", number=True),
    Column("Lines", "md_lines", number=True),
    Column("Mode", "mode"),
    Column("Alerts", lambda row: " ".join(row["alerts"]), wide=True),
)


def show(filters: Filters, context: typer.Context, limit: Limit = None, db: Db = None, as_json: AsJson = False) -> None:
    """Show a project's vitals and alerts, and how they have changed."""
    if context.invoked_subcommand:
        if any(context.params.values()):
            raise UsageError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    if filters.host:
        raise UsageError("Vitals are a whole project's, so --host does not apply to them.")
    with current_views(db) as views:
        selection = options.select(views, filters, limit, as_json=as_json)
        if selection.session_id:
            selection = _during_session(views, selection)
        if db:
            vitals = project_vitals(views, selection.project or options.find_project(views, "."), None, selection)
        else:
            folder, name = _place(views, filters.project or selection.project)
            vitals = project_vitals(views, name, _brain_on_disk(folder, name), selection)
    if as_json:
        print_json(vitals)
    else:
        _print_present(vitals)
        say()
        print_rows(vitals["history"], _HISTORY_COLUMNS, as_json=False, empty="No change is recorded.")
    options.note_if_cut(vitals["history"], selection, limit)


def refresh(project: Project = None, as_json: AsJson = False) -> None:
    """Count the brain's Markdown again, and rewrite vitals.yaml."""
    with current_views() as views:
        folder, name = _place(views, project)
    if not (workspace := workspace_of(folder)):
        raise LedgerError(f"{folder} has no {FOLDER}/. `hookledger init --brain` makes one.")
    with current_log() as log:
        path = refresh_vitals(log, workspace, name)
    with current_views() as views:
        vitals = project_vitals(views, name, _brain_on_disk(folder, name), Selection(limit=JSON_LIMIT))
    if as_json:
        print_json({**vitals, "path": path})
    else:
        say(f"Wrote {path}")
        _print_present(vitals)


def refresh_vitals(log: Log, workspace: str, project: str) -> str:
    """Rewrites the workspace's `vitals.yaml`, records the new values, and returns the file's path."""
    path = writable_path(workspace, f"{FOLDER}/{VITALS}")
    before = read_if_present(path)
    try:
        after = saved_like(before, refreshed_vitals(workspace, before))
    except FileError as error:
        raise left_untouched(f"{path}: {error}") from None
    apply_changes([checked(Change(path, before, after, "vitals"), users_values)])
    if not is_excluded(log.home, workspace):
        record_reading(log, BrainRead(project=project), read_brain(log.home, workspace), partial(record, log))
    return path


def _during_session(views: Views, selection: Selection) -> Selection:
    (row,) = list_sessions(views, Selection(session_id=selection.session_id))
    first, last = from_iso(row["started_at"]) or 0, (from_iso(row["last_at"]) or 0) + 1
    since, until = max(first, selection.since or 0), min(last, selection.until or last)
    return selection._replace(project=row["project"], since=since, until=until)


def _place(views: Views, name: str | None) -> tuple[str, str]:
    """Returns the folder that `name` means, which may be a worktree, and its project."""
    folder = os.path.abspath(os.path.expanduser(name or "."))
    if os.path.isdir(folder):
        return folder, project_at(folder)
    project = options.find_project(views, name or ".")
    if not list_sessions(views, Selection(project, limit=1)):
        raise LedgerError(f"{name} is neither a folder nor a recorded project. `hookledger sessions` lists those.")
    return project, project


def _brain_on_disk(folder: str, project: str) -> Brain | None:
    """Returns the brain as its files are now, or None if the project is gone and only the log can tell."""
    if workspace := workspace_of(folder):
        return read_brain(home_for(find_home(), workspace), workspace)
    return Brain() if os.path.isdir(project) else None


def _print_present(vitals: Json) -> None:
    measured = f"{vitals['recent_setbacks']} of {vitals['recent_steps']} recent steps were setbacks"
    typed = f"typed {spelled(vitals['cortisol_typed'])}, " if vitals["brain"] else ""
    lines = {"Cortisol": f"{spelled(vitals['cortisol'])} ({typed}measured {vitals['cortisol_measured']}: {measured})"}
    if vitals["brain"]:
        size = f" ({vitals['md_lines'] or 0:,} lines in {spelled(vitals['md_files'])} files)"
        age = "" if vitals["age_days"] is None else f" ({vitals['age_days']} days ago)"
        wbc = ", ".join(vitals["require_wbc"]) or "none"
        lines |= {
            "Inflammation": spelled(vitals["inflammation"]) + ("" if vitals["md_lines"] is None else size),
            "Mode": spelled(vitals["mode"]),
            "Gates": f"block_new_features {spelled(vitals['block_new_features'])}, require_wbc {wbc}",
            "Generated": f"{spelled(vitals['generated_at'])}{age}",
            "Mindset": ", ".join(f"{name} {spelled(value)}" for name, value in vitals["mindset"].items()),
            "Reflexes": ", ".join(f"{len(patterns)} {kind}" for kind, patterns in vitals["reflexes"].items()),
            "Missing": ", ".join(vitals["missing_core_files"]),
        }
    else:
        lines["Brain"] = "none; `hookledger init --brain` makes one"
    say(vitals["project"], "bold")
    for title, line in lines.items():
        if line:
            say(f"  {title:<14}{line}")
    if vitals["alerts"]:
        say(attention_notice(vitals["alerts"]), "bold yellow")
    for problem in vitals["problems"]:
        note(f"hookledger: {problem}")


GROUP = Group(show, [refresh])
