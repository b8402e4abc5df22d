"""The `usage` command, which prints tokens and their cost, grouped as the user chooses."""

from functools import partial
from typing import Annotated

import typer

from ..events.system.errors import UsageError
from ..events.system.home import find_home
from ..events.system.text import Json
from ..projections.usage.grouping import kind_of_uses
from ..projections.usage.shares import CAUSES, LONG_CONTEXT
from ..projections.usage.storage import KINDS, UNKNOWN_MODEL
from ..projections.usage.view import FURTHER_GROUPS, GROUPS
from ..projections.usage.view import usage as usage_of
from . import options
from .options import current_prices, current_views
from .output import PROJECT_COLUMN, Column, dollars, print_json, print_rows, say, short_id, with_project_names
from .parameters import AsJson, Db, Filters

_COLUMNS = {
    "day": Column("Day", "day"),
    "week": Column("Week of", "week"),
    "project": PROJECT_COLUMN,
    "session_id": Column("Session", short_id),
    "model": Column("Model", "model", wide=True),
    **{name: Column(name.capitalize(), name, yields=True) for name in ("agent", "tool", "cause", "skill", "command")},
    "mcp": Column("MCP server", "mcp", yields=True),
}
METHODS = {
    "week": "A week begins on Monday, in local time.",
    "agent": "Subagents are grouped by their type. Each has only its own responses.",
    "tool": "A response counts for the tools that it called, in equal parts, and not for the results that it read.",
    "skill": "A skill counts from its call until the next skill or prompt. One that you type counts as a command.",
    "command": "A slash command counts for the whole turn that it began, with its subagents.",
    "mcp": "A server counts for the responses that called it. `insights outputs` shows what its results cost.",
    "cause": f"long_context is what was read again beyond a request's first {LONG_CONTEXT:,} tokens; "
    "`insights outputs` shows what filled it. "
    "cache_rewrite is what the cache had held, written again after 5 minutes without a response. "
    "compaction is the cache written after one, and its own request where the host records that.",
}


def usage(
    filters: Filters,
    by: Annotated[
        str | None,
        typer.Option(
            help="Any of day, week, project, session, model, agent, tool, cause, skill, command, mcp, with commas. "
            "Default day,model, and with --json also project,session."
        ),
    ] = None,
    limit: Annotated[
        int,
        typer.Option(
            min=0, help="The dearest so many rows, or by day or week the latest; 0 for all. Totals cover all."
        ),
    ] = 0,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show tokens and their cost."""
    names = [name.strip().lower() for name in by.split(",")] if by else GROUPS if as_json else ("day", "model")
    groups = list(dict.fromkeys("session_id" if name == "session" else name for name in names))
    if not set(groups) <= {*GROUPS, *FURTHER_GROUPS}:
        raise UsageError(
            f"--by takes day, week, project, session, model, agent, tool, cause, skill, command and mcp, not {by!r}."
        )
    with current_views(db, may_lag=True) as views:
        result = usage_of(views, options.select(views, filters, limit), groups, current_prices())
    if as_json:
        print_json(result)
        return
    kinds = (*KINDS, "unsplit") if result["totals"]["unsplit"] else KINDS
    counts = [Column(kind.replace("_", " ").capitalize(), partial(_tokens, kind), number=True) for kind in kinds]
    if {"skill", "command", "mcp"} & set(groups):  # Their long names leave room for only one count of tokens.
        counts = [Column("Tokens", _all_tokens, number=True)]
    uses = [Column("Runs" if "agent" in groups else "Uses", "uses", number=True)] * bool(kind_of_uses(groups))
    columns = (*(_COLUMNS[name] for name in groups), *uses, *counts, Column("Cost", dollars, number=True))
    if result["rows"]:
        total = {"project_name" if groups[0] == "project" else groups[0]: "Total", **result["totals"]}
        print_rows([*with_project_names(result["rows"]), total], columns, as_json=False, empty="")
        for row in result["rows"] if groups == ["cause"] else ():
            if row["cause"] == "cache_rewrite":
                say(f"{dollars(row)} went on {CAUSES[row['cause']]}, {row['responses']:,} times.")
        for name in groups:
            if name in METHODS:
                say(METHODS[name], "dim")
        say(f"Costs are the host's own where it gives them, or else list prices of {result['prices_as_of']}.", "dim")
        if result["totals"]["output_lower_bound"] or result["totals"]["cost_lower_bound"]:
            say("≥ marks a lower bound: the host did not record every token, or a tier has no list price.", "dim")
        if from_totals := sum(result["from_totals"].values()):
            say(f"{from_totals:,} of these tokens are known only from a run's or a subagent's totals.", "dim")
        if result["totals"]["unsplit"]:
            say("Unsplit tokens are subagents' that the host gave as one sum. They are priced as cache reads.", "dim")
    else:
        say("No token counts match. They come from transcripts: try `hookledger import`.")
    if UNKNOWN_MODEL in result["unpriced_models"]:
        say("Some tokens have no price, because the host did not record their model.")
    if unpriced := [model for model in result["unpriced_models"] if model != UNKNOWN_MODEL]:
        say(f"Unpriced: {', '.join(unpriced)}. Add them under [prices] in {find_home().config}.")
    if result["hookledger"]["injections"]:
        say(
            "Hookledger itself added about {estimated_tokens:,} tokens, in {injections:,} injections.".format(
                **result["hookledger"]
            )
        )


def _tokens(kind: str, row: Json) -> str:
    is_lower_bound = row["output_lower_bound" if kind == "output" else "input_lower_bound"] and kind != "unsplit"
    return f"{'≥' * is_lower_bound}{row[kind]:,}"


def _all_tokens(row: Json) -> str:
    return f"{'≥' * row['output_lower_bound']}{sum(row[kind] for kind in (*KINDS, 'unsplit')):,}"
