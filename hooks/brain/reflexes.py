"""Loads "reflexes" from a project's `_brain_v1/homeostasis.yaml`: patterns for calls that must be denied.

Sensory patterns forbid reading a path, motor patterns forbid changing one, and inhibition patterns forbid commands.
"""

import os

from ...events.config.file_cache import ParsedFile, read_cached
from ...events.system.home import Home
from . import FOLDER, KINDS

HOMEOSTASIS = "homeostasis.yaml"
Patterns = tuple[str, ...]


def read_homeostasis(home: Home, workspace: str) -> ParsedFile:
    parsed = read_cached(home, os.path.join(workspace, FOLDER, HOMEOSTASIS), "homeostasis", _parse)
    in_force = "The last good reflexes stay in force." if parsed.digest else "No reflex is in force."
    return parsed._replace(problem=parsed.problem and f"{parsed.problem}. {in_force}")


def _parse(text: str) -> object:
    from .formats import parse_homeostasis

    return parse_homeostasis(text)


def read_reflexes(home: Home, workspace: str, worktree: str) -> tuple[tuple[Patterns, Patterns, Patterns], str]:
    """Returns the sensory, motor and inhibition patterns, and what is wrong with their file, if anything."""
    parsed = read_homeostasis(home, workspace)
    sensory, motor, inhibition = (tuple((parsed.value or {}).get(name, ())) for name in KINDS)
    if worktree and not f"{workspace}{os.sep}".startswith(f"{worktree}{os.sep}"):
        # An agent that moves to a worktree with no brain of its own keeps its reflexes there.
        sensory, motor = (_with_copies_under(worktree, patterns) for patterns in (sensory, motor))
    return (sensory, motor, inhibition), parsed.problem


def _with_copies_under(folder: str, patterns: Patterns) -> Patterns:
    literal = "".join(f"[{letter}]" if letter in "*?[" else letter for letter in folder)
    inside = (pattern.removeprefix("./") if "/" in pattern.rstrip("/") else f"**/{pattern}" for pattern in patterns)
    return (*patterns, *(f"{literal}/{pattern}" for pattern in inside))
