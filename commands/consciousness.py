"""Defines `status`, which checks the ledger, and the `consciousness` commands on a session's health and memory.

Health scores whether the agent is stuck (a "crisis"). A "dream" consolidates what is remembered of the session.
"""

import os
from typing import Annotated, Literal

import typer

from ..events.own import FileChangeTracked, NotificationLogged, OwnEvent, SubagentTracked
from ..events.system.errors import LedgerError, UsageError
from ..events.system.home import find_home
from ..events.system.keys import short_form
from ..hooks.advisers.health import actions
from ..hooks.advisers.health.settings import MOST_TOKENS
from ..hooks.advisers.health.telling import dream_findings, on_request
from ..hooks.status import brief as fast_brief
from ..projections.health import wording
from ..projections.health.bands import HEALTHY, LEGEND, in_plain_words
from ..projections.health.view import findings, subagent_health
from ..projections.memory.snapshot import snapshot_of
from . import quick_status
from .identity import say_to_agent
from .output import counted, note, print_json, print_result, say
from .parameters import AsJson, Group
from .session_choice import SessionId, chosen_session

_MOST_PATHS = 100
_MOST_FINDINGS = 5


def status(
    format: Annotated[Literal["brief", "summary", "json"], typer.Option(help="How much to say.")] = "summary",
    output: Annotated[Literal["text", "json"], typer.Option(help="`json` is the same as --format json.")] = "text",
    session_id: SessionId = None,
    as_json: AsJson = False,
) -> None:
    """Show a session's health, and the reasons for it."""
    with chosen_session(session_id) as (session, views):
        now, subagents, found = session.status(), subagent_health(views, session.id), findings(views, session.id)
    if as_json or "json" in (format, output):
        print_json({**now, "session_id": session.id or None, "findings": found, "subagents": subagents})
    elif format == "brief":
        say(wording.brief(now))
    else:
        say(wording.summary(now))
        say(f"- In plain words: {now['in_plain_words']}. {LEGEND}")
        for reason in now["reasons"][:3]:
            say(f"- Reason: {wording.cited(reason)}")
        for finding in found[-_MOST_FINDINGS:]:
            say(f"- Finding: {wording.cited(finding)}")
        if len(found) > _MOST_FINDINGS:
            say(f"- `hookledger replay` shows {counted(len(found) - _MOST_FINDINGS, 'earlier finding')}.")
        for agent in [agent for agent in subagents if agent["identity_status"] != HEALTHY][-3:]:
            words = in_plain_words(agent["ic"])
            why = "".join(f": {wording.cited(reason)}" for reason in agent["reasons"][:1])
            say(f"- Subagent {agent['agent_id']}: {agent['identity_status']} (IC={agent['ic']:.2f}), {words}{why}")
    if not session.id:
        note("No session is recorded for this project, so these are a new session's values.")


def brief(session_id: SessionId = None) -> None:
    """Print a session's health in one line."""
    fast_brief.run(["--session-id", session_id] if session_id else [])


def check_identity(
    auto_dream: Annotated[bool, typer.Option("--auto-dream", help="In a crisis, trigger its one dream.")] = False,
    output: Annotated[Literal["text", "json", "brief"], typer.Option(help="How to say it.")] = "text",
    session_id: SessionId = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the session is in a crisis."""
    with chosen_session(session_id) as (session, _):
        triggered = auto_dream and actions.dream_if_in_crisis(session)
        now = session.status()
    values = {"ic": now["ic"], "status": now["identity_status"], "in_crisis": now["in_crisis"]}
    words = wording.brief(now) if output == "brief" else wording.check_line(now, dreamt=auto_dream)
    print_result({**values, "dream_triggered": triggered}, words, as_json=as_json or output == "json")


def inject_context(
    max_tokens: Annotated[
        int | None, typer.Option(min=0, max=MOST_TOKENS, help="Default 50, or 100 with --boost-identity.")
    ] = None,
    boost_identity: Annotated[
        bool, typer.Option("--boost-identity", help="Put the goal and the user's decisions first.")
    ] = False,
    session_id: SessionId = None,
) -> None:
    """Print the brief and what is remembered, within a budget."""
    tokens = max_tokens if max_tokens is not None else 100 if boost_identity else 50
    with chosen_session(session_id) as (session, _):
        line, place = wording.brief(session.status()), session.place(os.getcwd())
        say_to_agent(session, on_request(session.views, session.memory(), place, line, tokens, boost_identity))


def consolidate_if_needed(session_id: SessionId = None, as_json: AsJson = False) -> None:
    """Dream if work is scattered, 30 minutes have passed, or over 10 items wait for curation."""
    with chosen_session(session_id) as (session, _):
        need = actions.consolidate_if_due(session)
    values = f"entropy={need.entropy:.2f}, duration={need.minutes}min"
    if as_json:
        print_json({"triggered": need.phase is not None, **need._asdict()})
    elif need.phase:
        say(f"Consolidation triggered ({values}, tasks={need.pending})")
    else:
        say(f"No consolidation needed ({values}).")


def trigger_dream(
    phase: Annotated[
        Literal["nrem", "rem", "full"], typer.Option(help="nrem tidies, rem links what recurs, full does both.")
    ] = "full",
    session_id: SessionId = None,
    as_json: AsJson = False,
) -> None:
    """Consolidate a session's identity, and print what was found."""
    with chosen_session(session_id, required=True) as (session, _):
        actions.dream(session, phase, "manual")
        dream = snapshot_of(session.memory())["dreams"][-1]
        opening = "[Hookledger] Dream ({phase}) over positions {from_position} to {to_position}".format(**dream)
        opening += "." if phase == "rem" else ": {merged} merged, {dropped} dropped.".format(**dream)
        told = dream_findings(session.views, session.id, opening)
        if as_json:
            print_json({**dream, "session_id": session.id, "findings": told.text.splitlines()[1:]})
        else:
            say_to_agent(session, told._replace(text=told.text or opening))


def track_file_change(
    paths: Annotated[str, typer.Option(metavar="A,B", help="Files that changed, with commas.")],
    session_id: SessionId = None,
) -> None:
    """Remember files that changed where no hook saw it."""
    names = [os.path.abspath(os.path.expanduser(path.strip())) for path in paths.split(",") if path.strip()]
    if len(names) > _MOST_PATHS:
        raise UsageError(f"--paths takes at most {_MOST_PATHS} files, not {len(names)}.")
    if names:  # scripts pass an empty list when nothing changed
        _record(session_id, FileChangeTracked(paths=names))


def track_subagent(
    type: Annotated[str, typer.Option(help="What kind of subagent it was.")] = "general",
    result_summary: Annotated[str | None, typer.Option(metavar="TEXT", help="What it found or did.")] = None,
    session_id: SessionId = None,
) -> None:
    """Remember a subagent that no hook saw."""
    _record(session_id, SubagentTracked(agent_type=type, text=result_summary))


def log_notification(
    message: Annotated[str, typer.Option(metavar="TEXT", help="What to record.")], session_id: SessionId = None
) -> None:
    """Record a notification in the session."""
    _record(session_id, NotificationLogged(text=message))


def _record(session_id: str | None, event: OwnEvent) -> None:
    with chosen_session(session_id, may_be_new=True) as (session, _):
        session.record(event)
    if not session.id:
        note("No session is recorded for this project, so the event belongs to none. Name one with --session.")


def ledger_status(
    quick: Annotated[bool, typer.Option("--quick", help="Only check that the log opens.")] = False,
    session_id: SessionId = None,
    as_json: AsJson = False,
) -> None:
    """Exit 0 if the ledger is usable."""
    home = find_home()
    if quick and not as_json:
        raise typer.Exit(quick_status.report(home))
    problem = quick_status.ledger_problem(home)
    result: dict[str, object] = {"ok": not problem, "ledger": home.folder, "problem": problem or None}
    if not problem and not quick:
        with chosen_session(session_id) as (session, views):
            result |= {"events": views.log.last_position(), "session_id": session.id or None}
            now = session.status()
            result["brief"] = wording.brief(now) if session.id else None
    if as_json:
        print_json(result)
        raise typer.Exit(1 if problem else 0)
    if problem:
        raise LedgerError(problem)
    say(f"The ledger in {home.folder} is usable, and holds {result['events']:,} events.")
    if result["brief"]:
        say(f"Session {short_form(session.id)}: {result['brief']} {now['in_plain_words']}")


GROUP = Group(
    "A session's health, and dreams that consolidate its memory.",
    [
        status,
        brief,
        check_identity,
        inject_context,
        consolidate_if_needed,
        trigger_dream,
        track_file_change,
        track_subagent,
        log_notification,
    ],
)
