"""`diff`, which prints what a session changed as one patch, and `show`, which prints a file as it was."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer
from rich.text import Text

from ...events.copies.looking import without_links
from ...events.system.errors import UsageError
from ...events.system.text import Json
from ...projections.files.changes import Extent, SessionChanges, shown_path
from ...projections.files.content import content_at
from ...projections.files.diff import FROM_THE_RECORD, FileDiff, diff_row, file_diffs
from ...projections.files.undo_history import attempts_in, undone
from ..output import Column, console, counted, note, plain, print_json, print_rows, say
from ..parameters import AsJson
from .choosing import Only, Paths, SessionName, Start, Unsure, chosen_changes, copies_of, session_named, up_to_date

_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MOST_NAMED = 10


def diff(
    session: SessionName = "last",
    paths: Paths = None,
    start: Start = None,
    only: Only = None,
    stat: Annotated[bool, typer.Option("--stat", help="List the files, with their counts of lines.")] = False,
    unsure: Unsure = False,
    as_json: AsJson = False,
) -> None:
    """Show what a session changed, as one patch that `git apply` takes."""
    with up_to_date() as (log, views):
        session_id, copies = session_named(views, session), copies_of(log.home)
        found, extent = chosen_changes(views, session_id, Extent(start, only, paths or (), unsure))
        rows = []
        for file in file_diffs(views, copies, found, extent):
            rows.append(diff_row(file, with_patch=as_json and not stat))
            if not stat and not as_json and (paths or not file.is_outside):
                _print_patch(file)
        taken_back = undone(attempts_in(log, copies))
    is_partial = bool(found.gaps) or any(row["not_kept"] for row in rows)
    remarks = list(remarks_on(found, rows, taken_back))
    if as_json:
        print_json(
            {"session_id": session_id, "root": found.root, "partial": is_partial, "files": rows, "notes": remarks}
        )
        return
    if stat and rows:
        _print_stat(rows)
    elif rows:
        remarks = [*_left_out_of_the_patch(rows, has_outside=bool(paths)), *remarks]
    else:
        note("No change of a file is recorded.")
    for remark in remarks:
        note(remark)


def _print_patch(file: FileDiff) -> None:
    """Prints the exact bytes to a pipe or a file. A terminal gets colours, and no control codes or binary data."""
    for patch in file.patches:
        if not sys.stdout.isatty():
            sys.stdout.buffer.write(bytes(patch))
            continue
        heading = [Text(_readable(line), "bold") for line in patch.heading if not line.startswith(b"index ")]
        body = (_readable(line) for hunk in patch.hunks for line in (hunk.heading, *hunk.lines))
        lines = [*heading, *(Text(line, _STYLES.get(line[:1], "")) for line in body)]
        console().print(Text("\n").join([*lines, *[Text("The file is binary.")] * bool(patch.binary)]), soft_wrap=True)
    sys.stdout.flush()


def _readable(content: bytes) -> str:
    return plain(content.decode("utf-8", "backslashreplace")).removesuffix("\n")


def _print_stat(rows: Sequence[Json]) -> None:
    columns = [
        Column("Change", "change"),
        Column("Added", "added", number=True),
        Column("Removed", "removed", number=True),
        Column("File", lambda row: Text(plain(row["path"], one_line=True) + _aside(row)), wide=True),
    ]
    print_rows(rows, columns, as_json=False, empty="")
    added, removed = (sum(row[key] or 0 for row in rows) for key in ("added", "removed"))
    say(f"{counted(len(rows), 'file')} changed, {counted(added, 'line')} added, {removed:,} removed.")


def _aside(row: Json) -> str:
    remarks = [remark for remark in row["remarks"] if remark != FROM_THE_RECORD]
    remarks += ["binary"] * row["binary"] + [f"not kept: {row['not_kept']}"] * bool(row["not_kept"])
    return f"  ({plain('; '.join(remarks))})" if remarks else ""


def _left_out_of_the_patch(rows: Sequence[Json], *, has_outside: bool) -> Iterator[str]:
    doubtful = [row for row in rows if row["not_kept"] or set(row["remarks"]) - {FROM_THE_RECORD}]
    yield from (f"{plain(row['path'], one_line=True)}{_aside(row)}" for row in doubtful[:_MOST_NAMED])
    if len(doubtful) > _MOST_NAMED:
        yield f"--stat has remarks on {counted(len(doubtful) - _MOST_NAMED, 'more file')}."
    if not has_outside and (outside := [row["path"] for row in rows if row["outside"]]):
        yield f"Changed outside the project, and so not in the patch: {listed(outside)}."


def remarks_on(found: SessionChanges, rows: Sequence[Json], taken_back: set[tuple[str, int]]) -> Iterator[str]:
    if gaps := found.gaps:
        recorded = " Only their recorded edits are shown." * any(FROM_THE_RECORD in row["remarks"] for row in rows)
        yield f"This diff is partial. {' '.join(gaps)}{recorded}"
    yield from between_calls(found)
    changes = (change for made in found.by_path.values() for change, _, _ in made)
    names = {shown_path(change.path, found.root) for change in changes if (change.path, change.serial) in taken_back}
    if names := names & {row["path"] for row in rows}:
        yield f"Changes of these files have been undone since: {listed(sorted(names))}."


def between_calls(found: SessionChanges) -> Iterator[str]:
    if names := sorted(shown_path(path, found.root) for path in found.between_calls):
        yield f"Changed while no call ran, perhaps by a person, and left out unless you add --unsure: {listed(names)}."


def listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(plain(name, one_line=True) for name in names[:_MOST_NAMED]) + more


def show(
    path: Annotated[str, typer.Argument(metavar="PATH", help="The file, which need not exist now.")],
    before: Annotated[
        int | None, typer.Option(metavar="POSITION", min=0, max=1 << 62, help="Before this step.")
    ] = None,
    after: Annotated[int | None, typer.Option(metavar="POSITION", min=0, max=1 << 62, help="After this step.")] = None,
) -> None:
    """Print a file as it was before or after a step, byte for byte."""
    if (before is None) == (after is None):
        raise UsageError("Give either --before or --after, with a position that `hookledger replay` shows.")
    with up_to_date() as (log, views):
        whole, position = without_links(os.path.expanduser(path)), after if before is None else before
        version, content = content_at(views, copies_of(log.home), whole, position or 0, after=before is None)
    if version.kind == "link":
        note(f"{path} was a symbolic link. This is where it pointed.")
    if sys.stdout.isatty():
        print(_readable(content))
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
