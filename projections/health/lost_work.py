"""Follows a session's uncommitted edits, to notice when they are thrown away wholesale, or have to be written again.

To put one file back is ordinary, as after trying something out, so that alone is no finding.
"""

from ...events.sources.fields import table, text
from ..steps.call import Call
from ..steps.call_text import paths_of
from ..steps.file_changes import own_changes
from ..steps.git_undoing import git_undos
from ..steps.shipping import shipped_by
from .signatures import digest, edits_in, one_line, quoted_command
from .state import Finding, Uncommitted, new_finding

_MOST_FILES, _MOST_LINES, _SHORTEST_LINE = 20, 6, 25
_MANY_FILES = 3


def lost_work(files: dict[str, Uncommitted], call: Call) -> Finding | None:
    if call.traits.edits_files:
        return _note_edit(files, call) if call.outcome == "ok" else None
    if not files:
        return None
    if any(shipped.kind == "commit" for shipped in shipped_by(call)):
        for path in [path for path, file in files.items() if not file["discarded_at"] and not file["is_stashed"]]:
            del files[path]
    discarded = [path for path in _discarded_by(call, files) if not files[path]["discarded_at"]]
    for path in discarded:
        files[path]["discarded_at"] = call.position
    if len(discarded) < _MANY_FILES:
        return None
    words = f"The session's uncommitted edits of {len(discarded)} files were discarded by {quoted_command(call)}"
    return new_finding("work_discarded", call, words)


def _discarded_by(call: Call, files: dict[str, Uncommitted]) -> set[str]:
    """Returns the files whose edits the call threw away, as the copies of files show it, or else its git commands."""
    found = {change.path for change in own_changes(call) if change.discards} & files.keys()
    for undo in git_undos(call):
        for path, file in files.items():
            if undo.action in ("apply_stash", "drop_stash"):
                found |= {path} if file["is_stashed"] and undo.action == "drop_stash" else set()
                file["is_stashed"] = False
            elif undo.reaches(path) and not file["is_new"] and not file["is_stashed"]:
                found |= {path} if undo.action == "discard" else set()
                file["is_stashed"] = undo.action == "stash"
    return found


def _note_edit(files: dict[str, Uncommitted], call: Call) -> Finding | None:
    lines, found = _lines_written(call), None
    for path in paths_of(call)[:_MOST_FILES]:
        is_new = call.tool == "Write" or table(call.input.get("changes")).get(path) == "add"
        file = files.pop(path, None) or Uncommitted(lines=[], is_new=is_new, is_stashed=False, discarded_at=0)
        if at := file["discarded_at"]:
            if not lines.keys().isdisjoint(file["lines"]):
                words = f"Edits of {one_line(path.rpartition('/')[2], 60)} were discarded, and then written again"
                found = new_finding("work_discarded", call, words, since=at)
            file.update({"lines": [], "discarded_at": 0})
        file["lines"] = [*file["lines"], *list(lines)[: _MOST_LINES // 2]][-_MOST_LINES:]
        files[path] = file
    for path in list(files)[:-_MOST_FILES]:
        del files[path]
    return found


def _lines_written(call: Call) -> dict[str, None]:
    """Returns a digest of each line that the call added, in order. Short lines recur by chance, and are left out."""
    added = [line[1:] for line in text(call.input.get("patch")).splitlines() if line.startswith("+")]
    for edit in edits_in(call):
        old = text(edit.get("old_string"))
        added += [line for line in text(edit.get("new_string") or edit.get("content")).splitlines() if line not in old]
    return dict.fromkeys(digest(line.strip()) for line in added if len(line.strip()) >= _SHORTEST_LINE)
