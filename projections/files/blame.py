"""Names the recorded call that wrote each line of a file or a commit, by joining git's history to the edits."""

import os
from collections.abc import Sequence
from functools import partial

from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ..engine.views import Views
from ..steps.hunks import squeezed
from . import git
from .matching import Authorship, Line, Patch, attribute
from .recorded_edits import UNKNOWN_CALL, Scope, describe, edits_of, first_edit_at, former_names

MOST_BYTES = 5 << 20


def blame_file(views: Views, scope: Scope, path: str, commit: str = git.UNCOMMITTED) -> list[Json]:
    """Returns a row for each line of the file, as it is in `commit`. `path` is relative to the repository's root."""
    on_disk = [] if commit else _lines_on_disk(scope.root, path)
    lines, names = git.blamed_lines(scope.root, path, commit)
    since = first_edit_at(views)
    patches = list(git.history(scope.root, names, commit or "HEAD", since)) if lines and since is not None else []
    if not commit:
        patches += git.uncommitted(scope.root, names) if lines else [_untracked(path, on_disk)]
    written_by = _authorship(views, scope, patches, names, commit)
    calls: dict[tuple[str, int], Json] = {}
    rows = []
    for line in lines or on_disk:
        call = UNKNOWN_CALL
        if edit := written_by.get((line.commit, line.number_in_commit, squeezed(line.text))):
            key = edit.session_id, edit.step_index
            call = calls[key] = calls.get(key) or describe(views, edit)
        text = line.text.encode("utf-8", "surrogateescape").decode("utf-8-sig", "replace")
        rows.append({"path": path, "line": line.number, "text": text, "commit": line.commit or None, **call})
    return rows


def blame_commit(views: Views, scope: Scope, commit: str, within: str = "") -> list[Json]:
    """Returns a row for each line that the commit added, in all files or only `within` one file or folder."""
    rows = []
    for patch in git.changes_in(scope.root, commit):
        added = {line.number for line in patch.added}
        if added and (not within or f"{patch.paths[0]}/".startswith(f"{within}/")):
            rows += [row for row in blame_file(views, scope, patch.paths[0], commit) if row["line"] in added]
    return rows


def _authorship(views: Views, scope: Scope, patches: Sequence[Patch], names: list[str], commit: str) -> Authorship:
    """Matches the patches to the recorded edits of the file, under each name that it has had."""
    reused_names = frozenset(name for name in names[1:] if git.has_file(scope.root, commit, name))
    for patch in patches:
        if patch.creates_file:
            exists, added = partial(git.has_file, scope.root, patch.commit), [line.text for line in patch.added]
            names = list(dict.fromkeys([*names, *former_names(views, scope, added, patch.committed_at, exists)]))
    added = [line.text for patch in patches for line in patch.added]
    return attribute(patches, edits_of(views, scope, names, added), reused_names)


def _untracked(path: str, lines: Sequence[git.BlamedLine]) -> Patch:
    """Returns the patch that would add the whole file."""
    hunk = [Line(line.number, squeezed(line.text), True) for line in lines]
    return Patch(git.UNCOMMITTED, git.NEVER, git.NEVER, [path], [hunk], frozenset())


def _lines_on_disk(root: str, path: str) -> list[git.BlamedLine]:
    if not os.path.isfile(whole := os.path.join(root, path)):
        raise LedgerError(f"{path} is not a file. For one that was removed, add --commit.")
    with open(whole, "rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES or b"\0" in data:
        raise LedgerError(f"{path} is binary, UTF-16, or larger than {MOST_BYTES >> 20} MB, so git gives it no lines.")
    texts = data.decode("utf-8", "surrogateescape").removesuffix("\n").split("\n") if data else []
    return [
        git.BlamedLine(number, text.removesuffix("\r"), git.UNCOMMITTED, number) for number, text in enumerate(texts, 1)
    ]
