"""Plans the files that `init --brain` adds to `_brain_v1/`, a project's folder of rules for the agent."""

from ...hooks.brain import FOLDER
from ...hooks.brain.refreshing import missing_core_files
from ...hooks.brain.workspace import writable_path
from ..file_changes import Change


def plan_brain_files(project: str) -> list[Change]:
    files = missing_core_files(project).items()
    return [Change(writable_path(project, f"{FOLDER}/{name}"), None, content, "brain") for name, content in files]
