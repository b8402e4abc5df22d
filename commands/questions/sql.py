"""Defines `sql`, which answers one read-only query as a table, CSV or JSON."""

import sys
from typing import Annotated

import typer

from ...events.system.errors import UsageError
from ...projections.sql.running import run_query
from ...projections.sql.tables import TABLES, columns_of
from .. import options
from ..options import current_prices, current_views
from ..output import Column, plain, print_json, print_rows, say_wrapped, write_csv
from ..parameters import AsJson, Db, Filters

_LONGEST_NARROW_CELL = 40


def sql(
    filters: Filters,
    query: Annotated[str | None, typer.Argument(help="One SELECT in SQLite's dialect. Without it, the tables.")] = None,
    db: Db = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Ask the sessions, prompts, calls, usage and file changes in SQL. It can only read."""
    if as_csv and as_json:
        raise UsageError("Use one of --csv and --json.")
    if query is None:
        return print_json({name: columns_of(name) for name in TABLES}) if as_json else _print_tables()
    with current_views(db, may_lag=True) as views:
        names, rows = run_query(views, options.select(views, filters), current_prices(), query)
    if as_csv:
        return write_csv(rows, sys.stdout, names)
    shown = rows if as_json else [{name: _rounded(value) for name, value in row.items()} for row in rows]
    columns = [
        Column(
            plain(name, one_line=True),
            name,
            wide=any(len(str(row[name])) > _LONGEST_NARROW_CELL for row in shown),
            number=all(isinstance(row[name], int | float | None) for row in rows),
        )
        for name in names
    ]
    return print_rows(shown, columns, as_json=as_json, empty="No rows.")


def _rounded(value: object) -> object:
    """Returns a number as text, so that a position or a year gets no thousands separator."""
    return str(round(value, 6)) if isinstance(value, int | float) else value


def _print_tables() -> None:
    for name in TABLES:
        say_wrapped(", ".join(columns_of(name)), label=f"{name:<14}", lines=9)
