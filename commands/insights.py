"""The `insights` commands, which print what keeps happening across sessions, and what cost the most."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import typer

from ..events.system.keys import short_form
from ..events.system.paths import RecordedPath
from ..events.system.text import Json
from ..events.tools import traits_of
from ..projections.health.signatures import one_line
from ..projections.insights.corrections import recurring_corrections
from ..projections.insights.errors import recurring_errors
from ..projections.insights.files import busy_files
from ..projections.insights.models import compare_models
from ..projections.insights.outputs import dearest_outputs
from ..projections.insights.trend import weekly_trend
from . import options
from .gist import Gist, gist
from .options import current_prices, current_views
from .output import Column, counted, dollars, note, print_json, print_rows, say, say_wrapped
from .parameters import JSON_LIMIT, AsJson, Db, Filters, Group

Most = Annotated[
    int | None,
    typer.Option("--limit", min=0, max=1 << 40, help="The first so many; 0 for all. Default 20, or 1000 with --json."),
]
Least = Annotated[int, typer.Option("--min", min=1, max=1 << 40, help="Only those met so many times.")]
_TABLE_ROWS = 20
_TRY_IMPORT = "They come from transcripts: try `hookledger import`."
_TO_OPEN = "To see one: hookledger replay SESSION --from POSITION"


def errors(
    filters: Filters,
    limit: Most = None,
    least: Annotated[
        int | None, typer.Option("--min", min=1, max=1 << 40, help="Those met so many times, even in one session.")
    ] = None,
    slips: Annotated[
        bool, typer.Option("--all", help="Include routine slips, such as editing an unread file.")
    ] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """List the errors that recur across sessions, and what fixed each."""
    with current_views(db, may_lag=True) as views:
        selection = options.select(views, filters, _most(limit, as_json))
        rows = recurring_errors(views, selection, least, slips=slips)
    empty = "No error recurs. --min 1 lists those met once, and --all adds routine slips of the tools."
    _print_entries(rows, lambda row: [f"From {row['tool']}: {gist(row, 70)}", *_fixed_by(row)], as_json, empty)
    options.note_if_cut(rows, selection, limit)


def corrections(
    filters: Filters,
    limit: Most = None,
    least: Least = 2,
    requests: Annotated[
        bool, typer.Option("--requests", help='List other requests instead, such as "open a PR".')
    ] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """List the corrections that people keep giving: candidates for the agent's instructions file."""
    with current_views(db, may_lag=True) as views:
        selection = options.select(views, filters, _most(limit, as_json))
        rows = recurring_corrections(views, selection, least, requests=requests)
    empty = "No correction recurs. --min 1 lists those given once, and --requests what else people keep asking."
    none_asked = 'No follow-up recurs in three sessions, apart from the likes of "yes" and "commit".'
    _print_entries(rows, _members, as_json, none_asked if requests else empty)
    options.note_if_cut(rows, selection, limit)


def files(
    filters: Filters,
    sort: Annotated[Literal["edits", "failures"], typer.Option(help="What puts a file first.")] = "edits",
    limit: Most = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """List the files edited most, or most often involved in failures. Clones count together."""
    with current_views(db, may_lag=True) as views:
        selection = options.select(views, filters, _most(limit, as_json))
        rows = busy_files(views, selection, by_failures=sort == "failures")
    places = "failure_places" if sort == "failures" else "places"
    has_several = len({row["repository"] for row in rows}) > 1
    columns = (
        *(Column(name.capitalize(), name, number=True) for name in ("edits", "sessions", "failures")),
        Column("Latest", lambda row: _place(row[places][0])),
        *([Column("Repository", "repository", yields=True)] * has_several),
        Column("File", lambda row: Gist({"tool": "", "subject": row["path"]}), wide=True),
    )
    print_rows(rows, columns, as_json=as_json, empty="No files match.")
    if rows and not as_json:
        say("Failures are failed checks that named the file, after the session had edited it.", "dim")
    options.note_if_cut(rows, selection, limit)


def trend(
    filters: Filters,
    limit: Annotated[int, typer.Option(min=0, help="The last so many weeks; 0 for all.")] = 0,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show failures, refusals, findings and cost against the amount of work, week by week."""
    with current_views(db, may_lag=True) as views:
        rows = weekly_trend(views, options.select(views, filters, limit), current_prices())
    columns = (
        Column("Week of", "week"),
        Column("Sessions", "sessions", number=True),
        Column("Calls", "tool_calls", number=True),
        *(_rated(title, name) for title, name in (("Failed", "failures"), ("Refused", "refusals"))),
        Column("Findings", "findings", number=True),
        Column("Cost", lambda row: dollars(row) if row["cost_source"] else "", number=True),
        Column("Worst", lambda row: short_form(row["worst_session_id"] or "")),
    )
    print_rows(rows, columns, as_json=as_json, empty="No sessions match.")
    if rows and not as_json:
        say("Percentages are of the week's calls. `hookledger why` explains the worst.", "dim")


def models(filters: Filters, limit: Most = None, db: Db = None, as_json: AsJson = False) -> None:
    """Compare models on failed calls, interrupts and cost for each prompt."""
    with current_views(db, may_lag=True) as views:
        rows = compare_models(views, options.select(views, filters, _most(limit, as_json)), current_prices())
    columns = (
        Column("Model", "model", wide=True),
        *(Column(name.capitalize(), name, number=True) for name in ("sessions", "prompts", "calls")),
        Column("Failed", lambda row: _share(row["failures"], row["calls"]), number=True),
        Column("Interrupted", lambda row: _share(row["interrupts"], row["prompts"]), number=True),
        Column(
            "Per prompt", lambda row: dollars(row | {"cost": row["cost_per_prompt"], "cost_source": ""}), number=True
        ),
    )
    print_rows(rows, columns, as_json=as_json, empty=f"No prompt is recorded with token counts. {_TRY_IMPORT}")
    caution = "The models were given different work, by different people, so this does not show which is better."
    if rows:
        note(caution) if as_json else say_wrapped(
            f"{caution} Calls are the main agent's, and the cost includes its subagents.", "dim"
        )


def outputs(filters: Filters, limit: Most = None, db: Db = None, as_json: AsJson = False) -> None:
    """List the calls whose outputs cost the most to carry through later requests."""
    with current_views(db, may_lag=True) as views:
        selection = options.select(views, filters, _most(limit, as_json))
        rows = dearest_outputs(views, selection, current_prices())
    columns = (
        Column("About", lambda row: "unpriced" if row["cost"] is None else f"${row['cost']:,.2f}", number=True),
        Column("Tokens", "tokens", number=True),
        Column("Sent", lambda row: counted(row["responses"], "time"), number=True),
        Column("Where", _place),
        Column("Call", Gist, wide=True),
    )
    print_rows(rows, columns, as_json=as_json, empty=f"No long output is recorded with token counts. {_TRY_IMPORT}")
    if rows and not as_json:
        say("An estimate, at four characters a token and list prices.", "dim")
    options.note_if_cut(rows, selection, limit)


def _share(part: int, whole: int) -> str:
    return f"{part:,} {100 * part / max(1, whole):4.1f}%"


def _rated(title: str, name: str) -> Column:
    return Column(title, lambda row: f"{row[name]:,} {row['per_100_calls'][name] or 0:4.1f}%", number=True)


def _most(limit: int | None, as_json: bool) -> int:
    return limit if limit is not None else JSON_LIMIT if as_json else _TABLE_ROWS


def _place(place: Json) -> str:
    return f"{short_form(place['session_id'])} {place['position']}"


def _print_entries(rows: Sequence[Json], details: Callable[[Json], list[str]], as_json: bool, empty: str) -> None:
    if as_json:
        print_json(rows)
        return
    for row in rows:
        say_wrapped(row.get("lesson") or row["example"], "bold", lines=2)
        often = f"{counted(row['times'], 'time')} in {counted(row['sessions'], 'session')}"
        for line in (f"{often}, last at {_place(row['places'][0])}", *details(row)):
            say_wrapped(line, indent="  ", lines=2)
    say(_TO_OPEN if rows else empty, "dim")


def _members(row: Json) -> list[str]:
    return [f"{_place(place)}: {place['text']}" for place in row["places"]]


def _fixed_by(row: Json) -> list[str]:
    if not (fix := row["fix"]):
        return []
    changes = [
        f"`{one_line(change['subject'], 60)}`"
        if traits_of(change["tool"]).runs_command
        else f"an edit of {RecordedPath(change['subject']).name}"
        for change in fix["changes"]
    ]
    return [f"The same command succeeded at {_place(fix)}, after {', '.join(changes)}"]


GROUP = Group("See what keeps happening, across sessions.", [errors, corrections, files, trend, models, outputs])
