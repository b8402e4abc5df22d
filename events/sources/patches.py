"""Reads which files a patch changes, in the `*** Begin Patch` format with which OpenAI's models edit files."""

from ..system.paths import RecordedPath
from ..system.text import Json

_SECTIONS = {"*** Add File: ": "add", "*** Update File: ": "update", "*** Delete File: ": "delete"}
_MOVE = "*** Move to: "


def changes_in(patch: str) -> dict[str, str]:
    """Maps each path to `add`, `update`, `delete` or `move`. The new name of a moved file is listed as an `add`."""
    changes, path = {}, ""
    for line in map(str.strip, patch.split("\n")):
        for opening, change in _SECTIONS.items() if line.startswith("*** ") else ():
            if line.startswith(opening):
                changes[path := line.removeprefix(opening).strip()] = change
        if line.startswith(_MOVE) and path:
            changes |= {path: "move", line.removeprefix(_MOVE).strip(): "add"}
    return changes


def edit_of(changes: dict[str, str], cwd: str, patch: str = "") -> Json:
    """Returns the input of an `Edit` call. `file_path` is the first path by name, so hook and transcript agree."""
    whole = {RecordedPath(cwd).resolve(path): change for path, change in changes.items()}
    return {"file_path": min(whole, default=""), "changes": whole, **({"patch": patch} if patch else {})}


def patch_as_edit(patch: str, cwd: str) -> Json:
    return edit_of(changes_in(patch), cwd, patch)
