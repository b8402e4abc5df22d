"""Builds the permission gate's input, a tool call with its project's folders, from a live hook or a recorded call."""

import os
import re

from ...events.sources.places import recorded_project
from ...events.system.home import Home
from ...events.system.text import Json
from ...projections.steps.call import Call as CallStep
from .model import Call

_HOME = r"(?:/root\b|(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\][\w.-]+)"


def call_in_context(tool: str, arguments: Json, cwd: str, context: Json, home: Home) -> Call:
    """Returns a call with the folders that its hook noted in `context`."""
    project = recorded_project(context, cwd)
    extras = {key: context.get(key, "") for key in ("worktree", "branch", "config_dir", "tmpdir", "start")}
    return Call(tool, arguments, cwd or project, project, context.get("home", ""), home.folder, **extras)


def call_of_step(step: CallStep, home: Home) -> Call:
    """Returns a recorded call, with the folders that it had when it was made."""
    folders = step.folders
    # Imported transcripts do not name the home folder, but it usually leads the project's path, or one in the call.
    named = re.match(_HOME, step.project) or re.search(rf"(?<![\w./~-]){_HOME}", step.subject[:2000])
    user = folders.home or (named[0] if named else os.path.expanduser("~"))
    places = (step.cwd or step.project, step.project, user, home.folder, folders.worktree)
    return Call(
        step.tool, step.input, *places, step.branch, folders.config_dir, folders.tmpdir, folders.start, host=step.host
    )
