"""The policy in force: the user's settings, tightened by the project's."""

import json
import os
from functools import partial
from hashlib import sha256
from typing import Any

from ....events.config.file_cache import read_cached
from ....events.config.shapes import build
from ....events.system.home import Home
from ....events.system.text import Json
from ...brain import find_workspace
from ...brain.reflexes import read_reflexes
from ..model import PROJECT_FILE, CustomRule, Policy, Reflexes


def load_policy(home: Home, project: str) -> Policy:
    """A broken file is reported in `problems`, and its last good content stays in force."""
    return merge_policy(read_user_layer(home), read_project_layer(home, project))


Layer = tuple[str, dict[str, Any] | None, str]
"""A file's path, its last good settings, and what is wrong with it now."""


def read_user_layer(home: Home) -> Layer:
    parsed = read_cached(home, home.config, "gate", _parse)
    return home.config, parsed.value, parsed.problem


def read_project_layer(home: Home, project: str) -> Layer:
    if not project:
        return "", None, ""
    path = os.path.join(project, PROJECT_FILE)
    parsed = read_cached(home, path, "project-gate", partial(_parse, is_projects=True))
    return path, parsed.value, parsed.problem


def merge_policy(*layers: Layer) -> Policy:
    """Later layers add to earlier ones. Whatever would loosen was left out when a project's file was parsed."""
    settings: dict[str, Any] = {"profile": "default", "mode": "enforce", "deny_tools": [], "disable": [], "rules": []}
    problems: list[str] = []
    sources: list[str] = []
    for path, layer, problem in layers:
        if problem:
            problems.append(problem)
        if not layer:
            continue
        sources.append(path)
        for key, value in layer.items():
            if key == "ignored":
                problems.extend(f"{path}: {note}" for note in value)
            else:
                settings[key] = settings[key] + value if isinstance(value, list) else value
    return Policy(
        sha256(json.dumps(settings).encode()).hexdigest(),
        tuple(problems),
        tuple(sources),
        settings["profile"],
        settings["mode"],
        tuple(settings["deny_tools"]),
        tuple(settings["disable"]),
        tuple(build(CustomRule, rule) for rule in settings["rules"]),
    )


def reflexes_for(home: Home, context: Json) -> tuple[Reflexes, str]:
    """The reflexes in force for a hook's capture context, and what is wrong with their file, if anything."""
    if not (workspace := find_workspace(context)):
        return Reflexes(), ""
    patterns, problem = read_reflexes(home, workspace, context.get("worktree", ""))
    return Reflexes(workspace, *patterns), problem


def _parse(text: str, *, is_projects: bool = False) -> dict[str, Any]:
    from .policy_file import parse_project_policy, parse_user_policy  # with tomllib and pydantic

    return parse_project_policy(text) if is_projects else parse_user_policy(text)
