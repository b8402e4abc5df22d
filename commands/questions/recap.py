"""Defines `recap`, which tells what was done in a period as Markdown that can be pasted into a stand-up."""

from collections.abc import Iterator

from ...events.system.text import Json, clipped
from ...projections.engine.selection import iso_or_none
from ...projections.insights.recap import recap as recap_of
from .. import options
from ..options import current_prices, current_views
from ..output import counted, dollars, duration, local_time, plain, print_json, say, with_project_names
from ..parameters import AsJson, Db, Filters

_MOST_LINES = 8
Entry = tuple[str, Json]
"""A line of the recap, and the row that gives its session and position."""


def recap(filters: Filters, db: Db = None, as_json: AsJson = False) -> None:
    """Tell what was done in a period, by project. By default that is yesterday and today."""
    has_period = filters.since or filters.until or filters.session
    with current_views(db, may_lag=True) as views:
        selection = options.select(views, filters if has_period else filters._replace(since="yesterday"))
        projects = recap_of(views, selection, current_prices())
    since, until = iso_or_none(selection.since), iso_or_none(selection.until)
    if as_json:
        print_json({"since": since, "until": until, "projects": projects})
        return
    period = f" from {local_time(since)}" * bool(since) + f" until {local_time(until)}" * bool(until)
    say(f"Work{period}" if projects else f"No work is recorded{period}. --since chooses another period.")
    for project in with_project_names(projects):
        say(f"\n## {plain(project['project_name'] or '(no project)', one_line=True)}", "bold")
        say(recap_figures(project))
        for heading, entries in recap_lists(project):
            for line in _listed(heading, [words for words, _ in entries]):
                say(line)


def recap_figures(project: Json) -> str:
    active = "active, with any wait for approval" if project["active_includes_waits"] else "active"
    times = f"{duration(project['active_ms'])} {active}"
    times += f"; {duration(project['waiting_ms'])} waiting for an answer" * bool(project["waiting_ms"])
    cost = f"; {dollars(project)}" if project["cost_source"] else ""
    return f"{counted(project['sessions'], 'session')}, {counted(project['prompts'], 'prompt')}; {times}{cost}"


def recap_lists(project: Json) -> Iterator[tuple[str, list[Entry]]]:
    """Yields each heading with its entries, oldest first."""
    by_session: dict[str, list[Json]] = {}
    for request in project["asked"]:
        by_session.setdefault(request["session_id"], []).append(request)
    yield (
        "Asked",
        [
            (clipped(first["text"], 120) + f" (and {len(more)} more)" * bool(more), first)
            for first, *more in by_session.values()
        ],
    )
    commits = [(f"{row['name']} {row['title']}".strip(), row) for row in project["shipped"] if row["kind"] == "commit"]
    unnamed = [row for words, row in commits if not words]
    entries = [(f"{counted(len(unnamed), 'commit')} whose hash was not shown", row) for row in unnamed[:1]]
    yield "Committed", entries + [(words, row) for words, row in commits if words]
    opened = (row for row in project["shipped"] if row["kind"] == "pull_request")
    yield "Opened", [(f"pull request #{row['name']}", row) for row in opened]
    yield "Failed when last run", [(_failure(row), row) for row in project["left_failing"]]


def _failure(row: Json) -> str:
    remarks = filter(None, (row["branch"] and f"on {row['branch']}", row["shipped_since"] and "before a later commit"))
    error = f": {clipped(row['error'], 100)}" if row["error"] else ""
    return " ".join([f"`{row['command']}`", *remarks]) + error


def _listed(heading: str, entries: list[str]) -> Iterator[str]:
    """Yields a list of the latest entries under a heading, or nothing if there are none."""
    if entries:
        earlier = len(entries) - _MOST_LINES
        yield f"{heading} (the last {_MOST_LINES} of {len(entries)}; --json has all):" if earlier > 0 else f"{heading}:"
        yield from (f"- {plain(entry, one_line=True)}" for entry in entries[-_MOST_LINES:])
