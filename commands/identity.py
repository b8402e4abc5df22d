"""The `session` commands, which show, restore and correct what is remembered of a session."""

import os
import sys
from typing import Annotated

import typer

from ..events.own import IdentityPersisted, ItemForgotten
from ..events.system.errors import LedgerError
from ..hooks.advisers.health.actions import Session, metrics
from ..hooks.advisers.health.settings import read_health_settings
from ..hooks.advisers.health.telling import restored
from ..projections.memory.recall import Told
from ..projections.memory.snapshot import public
from ..projections.memory.view import find_item
from ..projections.memory.view import snapshot as snapshot_of_session
from .output import counted, local_time, print_json, print_result, say
from .parameters import AsJson, Group
from .session_choice import SessionId, chosen_session

_SECTIONS = (
    "goal", "latest_request", "ending", "shipped", "last_passed", "decisions", "open_tasks", "failing", "fixes",
    "links", "files_changed", "subagents",
)  # fmt: skip


def say_to_agent(session: Session, told: Told) -> None:
    """Prints the text. If that is not to a terminal a model will read it, so it is recorded and counts in `usage`."""
    if told.text:
        if not sys.stdout.isatty():
            session.record_told(told)
        say(told.text)


def snapshot(session_id: SessionId = None, as_json: AsJson = False) -> None:
    """Show everything remembered of a session, with each item's id and position."""
    with chosen_session(session_id, required=True) as (session, views):
        found = snapshot_of_session(views, session.id)
    if as_json:
        print_json(found)
        return
    branch = f", branch {found['branch']}" if found["branch"] else ""
    say(f"Session {session.id}{branch}, last active {local_time(found['last_at']) or 'never'}", "bold")
    if previous := found["previous"]:
        ic = previous["cross_session_ic"]
        continuity = "" if ic is None else f", cross-session IC={ic:.2f} (1.00: the same work)"
        say(f"Follows {previous['session_id']} of {local_time(previous['last_at'])}{continuity}")
    for name in _SECTIONS:
        if found[name]:
            say(f"\n{name.replace('_', ' ').capitalize()}", "bold")
            for item in found[name] if isinstance(found[name], list) else [found[name]]:
                say(f"  {item['id']} {item['position']:>7}  {item['text']}")
    say(f"\n{counted(len(found['pending_curation']), 'item')} to curate. `session forget-item ID` removes one.", "dim")


def restore_identity(session_id: SessionId = None, as_json: AsJson = False) -> None:
    """Print what a session's start restores: its own identity, or else the matching earlier one."""
    with chosen_session(session_id, may_be_new=True) as (session, _):
        tokens = read_health_settings(session.views.log.home)[0].start_tokens
        told = restored(session.views, session.memory(), session.place(os.getcwd()), "", tokens)
        if as_json:
            print_json({"session_id": session.id or None, "text": told.text, "items": list(map(public, told.items))})
        elif told.text:
            say_to_agent(session, told)
        else:
            say("No identity to restore.")


def persist_identity(session_id: SessionId = None, as_json: AsJson = False) -> None:
    """Bring the session's snapshot up to date, and mark the point in the log."""
    with chosen_session(session_id, required=True) as (session, views):
        found = snapshot_of_session(views, session.id)
        session.record(IdentityPersisted(to_position=found["position"]))
    words = f"Identity of session {session.id} persisted up to position {found['position'] or 0}."
    print_result(found, words, as_json=as_json)


def export_metrics(session_id: SessionId = None, as_json: AsJson = False) -> None:
    """Print a session's health and counts, always as JSON."""
    with chosen_session(session_id, required=True) as (session, _):
        print_json({"session_id": session.id, **metrics(session)})


def forget_item(
    item_id: Annotated[str, typer.Argument(metavar="ID", help="As `session snapshot` shows it.")],
    session_id: Annotated[
        str | None, typer.Option("--session", "--session-id", help="By default, any session.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Remove a wrong memory. The events behind it stay in the log."""
    with chosen_session(session_id) as (session, views):
        wanted = item_id.strip().lower()
        found = find_item(views, wanted, session.id if session_id else None) if wanted.isalnum() else None
        if found is None:
            raise LedgerError(f"No remembered item has the id {item_id!r}. `hookledger session snapshot` lists them.")
        state, item = found
        session._replace(id=state["session_id"]).record(ItemForgotten(item=item["id"]))
    words = f"Forgot the {item['kind']}: {item['text']}"
    print_result({**public(item), "session_id": state["session_id"]}, words, as_json=as_json)


GROUP = Group(
    "What a session remembers, and hands to the next.",
    [snapshot, restore_identity, persist_identity, export_metrics, forget_item],
)
