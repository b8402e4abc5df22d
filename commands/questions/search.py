"""Defines `search`, which lists the sessions that match best, each with its title and best steps."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Literal

import typer

from ...events.system.text import Json
from ...projections.search.query import search as search_views
from ...projections.search.steps import MOST_BEFORE
from ...projections.search.words import Term, folded, stems_in, term_for_stem, terms_of
from .. import options
from ..options import current_views
from ..output import Column, console, local_time, print_rows, say, say_wrapped, short_id, with_project_names
from ..parameters import AsJson, Db, Filters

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
    text: Annotated[
        list[str],
        typer.Argument(help="Keywords, a description or an error. Double quotes make a phrase."),
    ],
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
    sought, by_time = " ".join(text).encode("utf-8", "replace").decode(), sort == "newest"
    with current_views(db, may_lag=True) as views:
        selection = options.select(views, filters, limit, as_json=as_json and by_time)
        rows = search_views(views, sought, selection, newest_first=by_time, only_typed=typed)
    if by_time or as_json or not rows:
        print_rows(rows, _COLUMNS, as_json=as_json, empty="Nothing matches.")
    else:
        _print_by_session(with_project_names(rows), sought)
    options.note_if_cut(rows, selection, limit)


def _print_by_session(rows: Sequence[Json], text: str) -> None:
    if not any(row["has_every_word"] for row in rows):
        say("No step holds every word. These sessions have some of them.", "dim")
    terms, width = [*terms_of(text), *map(term_for_stem, stems_in(text[:2000]))], console().width
    for _, group in groupby(rows, key=lambda row: row["session_id"]):
        first, *_ = hits = list(group)
        heading = f"{short_id(first)}  {local_time(first['at'], '%Y-%m-%d')}  {first['project_name']}".strip()
        say_wrapped(f"{heading}: {first['title'] or ''}", "bold", lines=1)
        for hit in (hit for hit in hits if hit["kind"] != "session"):
            label = f"{hit['position']:>8} {_SPEAKERS.get(hit['kind'], hit['kind']):<6} "
            say_wrapped(_from_its_match(hit["snippet"], terms, width - len(label)), label=label, lines=1)
    say("Next: hookledger replay SESSION --from POSITION, or why, resume or handoff SESSION", "dim")


def _from_its_match(snippet: str, terms: Sequence[Term], room: int) -> str:
    """Leaves out the start of a snippet if a narrow terminal would otherwise cut off the words that were sought."""
    comparable = folded(snippet)
    starts = [found.start() for term in terms for found in term.pattern.finditer(comparable)]
    # The match around which the snippet was cut is the last one within its lead-in.
    match = max((start for start in starts if start <= MOST_BEFORE + 1), default=0)
    if match <= room // 2 or len(snippet) <= room // 2:
        return snippet
    lead_in = snippet[max(0, match - room // 3) : match]
    return f"…{lead_in.partition(' ')[2] or lead_in}{snippet[match:]}"
