"""`push` and the `team` commands, which send events to a team's PostgreSQL server and look after it."""

import json
import sys
from typing import Annotated

import typer

from ..events.erasing.plans import plan_text, ranges_of
from ..events.system.errors import LedgerError, UsageError
from ..events.system.home import find_home
from ..events.system.text import Json, decode_text
from ..events.team.connection import open_server
from ..events.team.erasing import chosen_requests, mend_labels, plan_one, plan_positions, require_eraser
from ..events.team.settings import CONFIGURED
from ..events.team.witness import get_cosigned, witness_key
from ..projections.engine.views import Views
from ..projections.ledger.team.erasing import erase_on_server, plan_project, plan_session
from ..projections.ledger.team.pushing import push as push_log
from ..projections.ledger.team.serving import serve_team
from ..projections.ledger.team.setup import set_up
from ..projections.ledger.team.status import team_status
from ..projections.team import folding
from ..projections.team.checking import compare_views
from ..projections.team.reading import private_views
from .options import confirm, current_log, find_project
from .output import Column, console, counted, local_time, make_table, note, print_json, progress_bar, say
from .parameters import AsJson, DryRun, Group, Yes

Url = Annotated[
    str,
    typer.Argument(
        metavar="URL",
        show_default=False,
        help="postgresql://USER@HOST/DATABASE. By default, the one in config.toml.",
    ),
]
_ROLES = {
    "pusher": "a developer: appends, and reads nothing",
    "reader": "an auditor: reads everything",
    "eraser": "also erases",
    "writer": "pushes, but can read everything and change the views",
}
_ORIGIN_COLUMNS = (
    Column("Origin", "origin"),
    Column("User", lambda row: "(erasures)" if row["is_server"] else row["user"]),
    Column("Machine", "machine"),
    Column("Role", "role"),
    Column("Events", "events", number=True),
    Column("Newest", lambda row: local_time(row["last_at"])),
)
_REQUEST_COLUMNS = (
    Column("Request", "request"),
    Column("Made", lambda row: local_time(row["at"])),
    Column("By", "by"),
    Column("Events", "events", number=True),
)


def push(
    url: Url = CONFIGURED,
    anew: Annotated[
        bool,
        typer.Option("--new-origin", help="If the server refuses this history, send what differs under a new one."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Send this ledger's new events to the team's PostgreSQL server."""
    with current_log() as log, progress_bar("Pushing") as progress:
        pushed = push_log(log, url, progress, anew=anew)
        try:
            cosigned = get_cosigned(log, url)
        except LedgerError as error:  # the events are there all the same
            cosigned = None
            note(f"hookledger: {error}")
    if as_json:
        print_json({**pushed._asdict(), "cosigned": cosigned})
        return
    if pushed.forked_from:
        say(f"Another copy of this ledger has the origin {pushed.forked_from}, so this one is now {pushed.origin}.")
    say(f"Pushed {pushed.events:,} new events. {pushed.server} holds {pushed.held:,} of this ledger's.")
    if pushed.foreign:
        note(f"It also holds {pushed.foreign:,} imported events, which it does not push.")
    for reason in pushed.unfolded:
        note(f"Not folded: {reason}.")


def setup(url: Url = CONFIGURED, as_json: AsJson = False) -> None:
    """Create or upgrade the tables, and the roles. Run it as the database's owner."""
    with progress_bar("Folding") as progress:
        roles = set_up(url, progress)
    if as_json:
        print_json({"roles": roles})
        return
    say("The team's ledger is ready. Give each person a login of their own, in one of these roles:")
    for job, purpose in _ROLES.items():
        say(f'  CREATE ROLE name LOGIN IN ROLE "{roles[job]}";  -- {purpose}')
    say("Then keep `hookledger team serve` running beside the database, as its owner.")


def serve(
    url: Url = CONFIGURED,
    once: Annotated[bool, typer.Option("--once", help="Do what is waiting, and exit.")] = False,
    as_json: AsJson = False,
) -> None:
    """Fold the views and cosign checkpoints, for as long as it runs. Run it as the database's owner."""
    key = witness_key(home := find_home())
    greeting = json.dumps({"witness_key": key}) if as_json else f"Witness key: {key}"
    serve_team(home, url, lambda: print(greeting, flush=True), note, once=once)


def status(url: Url = CONFIGURED, as_json: AsJson = False) -> None:
    """Show who has pushed how much, how far the views lag, and the erasures that wait."""
    with open_server(url) as team, team.reading():
        found = team_status(team)
    if as_json:
        print_json(found)
        return
    say(f"{found['server']} holds {found['events']:,} events. The views lag by {found['lag']:,}.")
    for reason in found["other_versions"]:
        say(f"Another version: {reason}.", "yellow")
    if found["set_aside"]:
        say(f"The views set {found['set_aside']:,} events aside. The table set_aside says why.", "yellow")
    if found["origins"]:
        console().print(make_table(found["origins"], _ORIGIN_COLUMNS))
    for origin in found["origins"]:
        if origin["forked_from"]:
            say(f"{origin['origin']} began as a copy of {origin['forked_from']}.")
        if origin["refusal"]:
            say(f"The last checkpoint of {origin['origin']} was refused. {origin['refusal']}", "bold red")
    if found["erasure_requests"]:
        say("\nErased on their own machines, and held here until `hookledger team erase`:")
        console().print(make_table(found["erasure_requests"], _REQUEST_COLUMNS))


def check(url: Url = CONFIGURED, as_json: AsJson = False) -> None:
    """Fold the team's log again here, and compare the server's views with the result."""
    with open_server(url) as team, team.reading():
        result = compare_views(team)
    if as_json:
        print_json(result._asdict())
    elif not result.differences:
        unfolded = f" The {result.lag:,} after them are not folded yet." if result.lag else ""
        say(f"The views are what the log's {result.events:,} events give.{unfolded}", "green")
    else:
        for difference in result.differences:
            say("{table}: {missing:,} rows missing, {unexpected:,} unexpected.".format(**difference), "bold red")
        say("The views differ from the log. `hookledger team rebuild` folds them again.")
    for overlap in () if as_json else result.overlaps:
        _print_overlap(overlap)
    raise typer.Exit(0 if result.ok else 1)


def _print_overlap(overlap: Json) -> None:
    accounts = ", ".join(f"{told['login']} (as {told['account']})" for told in overlap["accounts"])
    say(f"Session {overlap['session_id']} was recorded by several logins: {accounts}.", "yellow")
    if calls := overlap["disputed_calls"]:
        listed = ", ".join(calls[:5]) + ", …" * (len(calls) > 5)
        say(f"  They disagree about {counted(len(calls), 'call')}: {listed}. `audit --session` shows both.", "bold red")


def rebuild(url: Url = CONFIGURED) -> None:
    """Empty the team's views, and fold them again from its log. An eraser also mends the index columns."""
    with open_server(url) as team, progress_bar("Rebuilding") as progress:
        if mended := mend_labels(team):
            say(f"Mended the index columns of {mended:,} events.")
        folding.rebuild(team, progress)
    say("Rebuilt the team's views.")


def erase(
    url: Url = CONFIGURED,
    request: Annotated[list[str] | None, typer.Option(metavar="REF", help="Only this one of `team status`.")] = None,
    session: Annotated[
        str | None, typer.Option(help="Instead, this session, or with ID~LOGIN one account of it.")
    ] = None,
    project: Annotated[str | None, typer.Option(help="Instead, this project.")] = None,
    text: Annotated[str | None, typer.Option(help="Instead, every event that holds it. `-` reads stdin.")] = None,
    position: Annotated[int | None, typer.Option(help="Instead, the event there.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Carry out on the server what writers have erased on their machines. It takes the eraser role."""
    if sum(choice is not None for choice in (request or None, session, project, text, position)) > 1:
        raise UsageError("Give only one of --request, --session, --project, --text and --position.")
    if "" in (session, project):
        raise UsageError("--session and --project cannot be empty.")
    requests = []
    with open_server(url) as team:
        with team.reading():
            if not dry_run:
                require_eraser(team)
            views = Views(team.connection, team, private_views)
            if session:
                erasure = plan_session(views, team, session)
            elif project:
                erasure = plan_project(team, find_project(views, project))
            elif text is not None:
                erasure = plan_text(
                    team, decode_text(sys.stdin.buffer.read(), "the text on stdin") if text == "-" else text
                )
            elif position is not None:
                erasure = plan_one(team, position)
            else:
                requests = chosen_requests(team, request or ())
                erasure = plan_positions(team, sorted({at for asked in requests for at in asked.positions}))
        origins = counted(len(ranges_of(erasure.refs)), "origin")
        extent = f"{counted(erasure.events, 'event')} of {origins} from {team.place}"
        if erasure.events and not dry_run:
            confirm(f"Erase {extent}? This cannot be undone.", yes)
            with progress_bar("Folding") as progress:
                erase_on_server(team, erasure, requests, progress)
    if as_json:
        print_json({"dry_run": dry_run, "events": erasure.events, "requests": [asked.ref for asked in requests]})
    else:
        say(f"{'Would erase' if dry_run else 'Erased'} {extent}." if erasure.events else "There is nothing to erase.")
    if erasure.events and not dry_run:
        note("The server's files hold the old rows until its owner runs VACUUM FULL ANALYZE, and so do its backups.")


GROUP = Group("Run a team's ledger in PostgreSQL.", [setup, serve, status, check, rebuild, erase])
