"""Finds a project's brain: the `_brain_v1/` folder that tells an agent how to work, and what is forbidden.

The folder that holds it is the "workspace". The status line loads this file, so it imports next to nothing.
"""

import os

FOLDER = "_brain_v1"
KINDS = ("sensory", "motor", "inhibition")


def find_workspace(context: dict[str, str]) -> str:
    """Returns the start folder or the worktree, whichever holds a brain and is nearer, or else an empty string."""
    start, worktree = str(context.get("start", "")), str(context.get("worktree", ""))
    nearest_first = (start, worktree) if start.startswith(f"{worktree}{os.sep}") else (worktree, start)
    for folder in dict.fromkeys(nearest_first):
        if os.path.isabs(folder) and os.path.isdir(os.path.join(folder, FOLDER)):
            return os.path.realpath(folder)
    return ""


def brain_places(folder: str) -> list[str]:
    """Returns every path at which a brain for this folder could be."""
    places = [os.path.join(folder, FOLDER)]
    while folder != (folder := os.path.dirname(folder)):
        places.append(os.path.join(folder, FOLDER))
    return places
