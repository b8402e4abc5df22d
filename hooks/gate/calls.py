"""Builds the permission gate's input, a tool call with its project's folders, from a live hook or a recorded call."""

import os

from ...events.sources.places import recorded_project
from ...events.system.home import Home
from ...events.system.text import Json
from ...projections.steps.call import Call as CallStep
from .model import Call


def call_in_context(tool: str, arguments: Json, cwd: str, context: Json, home: Home) -> Call:
    """Returns a call with the folders that its hook noted in `context`."""
    project = recorded_project(context, cwd)
    extras = {key: context.get(key, "") for key in ("worktree", "branch", "config_dir", "tmpdir", "start")}
    return Call(tool, arguments, cwd or project, project, context.get("home", ""), home.folder, **extras)


def call_of_step(step: CallStep, home: Home) -> Call:
    """Returns a recorded call, with the folders that it had when it was made."""
    parts, folders = step.project.split("/"), step.folders
    # Imported transcripts do not name the home folder, but it usually leads the project's path.
    guessed = "/".join(parts[:3]) if parts[1:2] in (["home"], ["Users"]) else os.path.expanduser("~")
    places = (step.cwd or step.project, step.project, folders.home or guessed, home.folder, folders.worktree)
    return Call(step.tool, step.input, *places, step.branch, folders.config_dir, folders.tmpdir, folders.start)
