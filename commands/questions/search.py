"""Defines `search`, which lists the sessions that match best, each with its title and best steps."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Literal

import typer

from ...events.system.text import Json
from ...projections.search.query import search as search_views
from ...projections.search.words import folded, terms_of
from .. import options
from ..options import AsJson, Db, Filters, current_views
from ..output import Column, console, local_time, print_rows, say, say_wrapped, short_id, with_project_names

_COLUMNS = (
    Column("Session", short_id),
    Column("Pos", lambda row: str(row["position"]), number=True),
    Column("Time", lambda row: local_time(row["at"])),
    Column("Kind", "kind"),
    Column("Text", "snippet", wide=True),
)
_SPEAKERS = {"prompt": "you", "command": "you", "message": "agent", "tool_call": "call", "pull_request": "PR"}


def search(
    filters: Filters,
    text: Annotated[str, typer.Argument(help="Keywords, a description or an error. Double quotes make a phrase.")],
    sort: Annotated[
        Literal["best", "newest"], typer.Option(help="`newest` lists only the steps that hold every word, by time.")
    ] = "best",
    typed: Annotated[bool, typer.Option("--typed", help="Search only what a person typed.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, max=1 << 40, help="So many steps; 0 for all. Default 50, or 1000 for `newest` with --json."
        ),
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Find a session by what was said, run, read or written in it, or by its id, commit or PR."""
    text, by_time = text.encode("utf-8", "replace").decode(), sort == "newest"
    with current_views(db) as views:
        selection = options.select(views, filters, limit, as_json=as_json and by_time)
        rows = search_views(views, text, selection, newest_first=by_time, only_typed=typed)
    if by_time or as_json or not rows:
        print_rows(rows, _COLUMNS, as_json=as_json, empty="Nothing matches.")
    else:
        _print_by_session(with_project_names(rows), text)
    options.note_if_cut(rows, selection, limit)


def _print_by_session(rows: Sequence[Json], text: str) -> None:
    for _, group in groupby(rows, key=lambda row: row["session_id"]):
        first, *_ = hits = list(group)
        heading = f"{short_id(first)}  {local_time(first['at'], '%Y-%m-%d')}  {first['project_name']}"
        say_wrapped(f"{heading}: {first['title'] or ''}", "bold", lines=1)
        for hit in (hit for hit in hits if hit["kind"] != "session"):
            label = f"{hit['position']:>8} {_SPEAKERS.get(hit['kind'], hit['kind']):<6} "
            say_wrapped(_from_its_match(hit["snippet"], text, console().width - len(label)), label=label, lines=1)
    say("Next: hookledger replay SESSION --from POSITION, or why, resume or handoff SESSION", "dim")


def _from_its_match(snippet: str, text: str, room: int) -> str:
    """Leaves out the start of a snippet if a narrow terminal would otherwise cut off the words that were sought."""
    comparable = folded(snippet)
    starts = [found.start() for term in terms_of(text) if (found := term.find(snippet, comparable))]
    skipped = min(starts, default=0) - room // 4
    return f"…{snippet[skipped:]}" if skipped > 0 and len(snippet) > room // 2 else snippet
