"""Reads the options of `export`, and calls `write(views, request)` in the module that is named after the format."""

from importlib import import_module
from typing import Annotated, Literal

import typer

from ...events.system.errors import UsageError
from .. import options
from ..options import current_views
from ..parameters import Db, Filters
from . import Request, View

Format = Literal["markdown", "md", "jsonl", "csv", "html", "parquet", "otlp"]


def export(
    filters: Filters,
    session_: Annotated[
        str | None,
        typer.Argument(metavar="SESSION", help="An id, a unique prefix, or `last`. By default, every session."),
    ] = None,
    format: Annotated[Format, typer.Option(help="What to write.")] = "markdown",
    view: Annotated[View | None, typer.Option(help="For csv and parquet: which view.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PATH", help="By default, text goes to stdout.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, max=1 << 40, help="The newest so many; 0 for all.")] = 0,
    db: Db = None,
) -> None:
    """Write a session, a view or the events for other people and tools."""
    if None not in (session_, filters.session):
        raise UsageError("Name the session once: as the argument, or with --session.")
    session = filters.session if session_ is None else session_
    if session is None and format in ("markdown", "md", "html"):
        raise UsageError(f"The {format} format is for one session. Name it, or use `last`.")
    writer = import_module(f"{__package__}.{'markdown' if format == 'md' else format}")
    with current_views(db) as views:
        writer.write(views, Request(options.select(views, filters._replace(session=session), limit), view, output))
