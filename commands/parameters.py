"""Declares the options that commands share. `--help` loads this, so it must not load a database."""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

import typer

TABLE_LIMIT = 50
JSON_LIMIT = 1000

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and do nothing.")]
Db = Annotated[
    str | None,
    typer.Option("--db", metavar="URL", help="Answer for the team: a PostgreSQL URL, or `team` for the one set."),
]
SessionName = Annotated[str, typer.Argument(metavar="SESSION", help="An id, a unique prefix, or `last`.")]
Project = Annotated[str | None, typer.Option("--project", help="A folder in the project, or its name.")]
Session = Annotated[str | None, typer.Option("--session", help="An id, a unique prefix, or `last`.")]
Since = Annotated[str | None, typer.Option("--since", help="A date, a month, an ISO time, `yesterday` or `7d`.")]
Until = Annotated[
    str | None, typer.Option("--until", help="A time, written as for --since. A date or month is included.")
]
HostName = Annotated[str | None, typer.Option("--host", help="Only this agent program, such as claude or codex.")]
Limit = Annotated[
    int | None,
    typer.Option(
        "--limit",
        min=0,
        max=1 << 40,
        help=f"The newest so many; 0 for all. Default {TABLE_LIMIT}, or {JSON_LIMIT} with --json.",
    ),
]


class Filters(NamedTuple):
    """The options that every list takes. A command gets them all by having a parameter named `filters`."""

    project: Project = None
    session: Session = None
    since: Since = None
    until: Until = None
    host: HostName = None


class Group(NamedTuple):
    """A command with subcommands. `about` is its help, or else the function that runs when no subcommand is named."""

    about: str | Callable[..., None]
    commands: Sequence[Callable[..., None]]
