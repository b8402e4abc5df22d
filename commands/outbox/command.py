"""Defines `outbox`, which lists notifications to sinks (webhooks, say), and `outbox test`, which sends one."""

from typing import Annotated

import typer

from ...events.system.home import find_home
from ...events.system.text import Json
from ...hooks.outbox.dispatch import forward
from ...hooks.outbox.sinks import read_sinks
from ...hooks.outbox.trial import try_sink
from ...projections.queries.deliveries import STATUSES, list_deliveries
from .. import options
from ..options import current_log, current_views
from ..output import Column, local_time, note, print_json, print_rows, say, short_id
from ..parameters import AsJson, Filters, Group, Limit


def _remark(row: Json) -> str:
    retry = f"retry at {local_time(row['retry_at'], '%H:%M:%S')}" if row["retry_at"] else None
    return "; ".join(filter(None, (row["reason"], row["error"], retry)))


_COLUMNS = (
    Column("Queued", lambda row: local_time(row["at"], "%Y-%m-%d %H:%M:%S")),
    Column("Sink", "sink"),
    Column("Kind", "kind"),
    Column("Session", short_id),
    Column("Status", "status"),
    Column("Tries", "attempts", number=True),
    Column("Why", _remark, wide=True),
)


def outbox(
    filters: Filters,
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Also those that were sent or dropped.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Show pending and failed deliveries, and resume any that a crash left pending."""
    if context.invoked_subcommand:
        return
    with current_log() as log:
        forward(log)
    with current_views() as views:
        selection = options.select(views, filters, limit, as_json=as_json)
        rows = list_deliveries(views, selection, STATUSES if everything else ("pending", "failed"))
    sinks, problem = read_sinks(find_home())
    if problem:
        note(f"hookledger: {problem}")
    empty = f"No sink is set up. Add one under [outbox] in {find_home().config}."
    if sinks:
        empty = f"{'No deliveries match' if everything else 'Nothing is pending or failed'}. Sinks: {', '.join(sinks)}."
    print_rows(rows, _COLUMNS, as_json=as_json, empty=empty)
    options.note_if_cut(rows, selection, limit)


def test(
    sink: Annotated[
        str, typer.Argument(metavar="SINK", help="`openclaw`, `chronos`, or a webhook's or command's name.")
    ],
    tmux_session: Annotated[
        str, typer.Option(metavar="NAME", help="For OpenClaw: wake this session's agent, not the registry's first.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Send a test message to one sink, and wait for the result."""
    with current_log() as log:
        result = try_sink(log, sink, tmux_session)
    if as_json:
        print_json(result)
    elif result["ok"]:
        say(f"{sink} took the test message.")
    else:
        note(f"hookledger: {sink}: {result['error']}")
    raise typer.Exit(0 if result["ok"] else 1)


GROUP = Group(outbox, [test])
