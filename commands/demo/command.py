"""Defines the `demo` command, which records made-up sessions in a scratch ledger and shows them."""

from pathlib import Path
from typing import Annotated

import typer

from ...events.system.home import find_home
from ...projections.engine.selection import Selection
from ...projections.queries.audit import list_audit
from ...projections.queries.replay import replay
from ..audit import AUDIT_COLUMNS
from ..changes.diff import diff
from ..changes.undo import undo
from ..options import current_views
from ..output import Column, console, make_table, progress_bar, say
from ..step_lines import print_steps
from ..web.command import NoOpen, Port
from ..web.server import listen, serve
from .agent import Agent
from .stage import Stage, make_project, scratch_home
from .stories import rounding_bug, script_gone_wrong
from .week import play_week

_COLUMNS = (*AUDIT_COLUMNS[3:], Column("Rule", "rule"))


def demo(
    ui: Annotated[bool, typer.Option("--ui", help="Open the dashboard on a made-up week of work.")] = False,
    port: Port = None,
    no_open: NoOpen = False,
) -> None:
    """Record made-up sessions, and show a replay, an audit and an undo. Your ledger and settings are not touched."""
    with scratch_home() as user:
        if not ui:
            return _show_in_the_terminal(user)
        with progress_bar("Recording a made-up week") as progress:
            play_week(user, find_home(), progress)
        # A browser keeps one pass for each port, and the demo must not replace that of the user's own ledger.
        with listen(port) as listener:
            return serve(listener, None, browser_pass="", open_browser=not no_open)


def _show_in_the_terminal(user: Path) -> None:
    say("Playing made-up sessions through the real hook command, into a scratch ledger. None of their calls is run.")
    stage, project = Stage(find_home()), make_project(user, "storefront", "fix/discount-rounding")
    agent = Agent(stage, project, "demo")
    rounding_bug(agent)
    with current_views() as views:
        steps, calls = replay(views, agent.session_id), list_audit(views)
    for row in (*steps, *calls):
        row["subject"] = (row.get("subject") or "").removeprefix(f"{project}/")
    say("\n$ hookledger replay last", "bold")
    print_steps(steps)
    say("\n$ hookledger audit", "bold")
    console().print(make_table(calls, _COLUMNS))
    _show_an_undo(stage, make_project(user, "checkout", "rename-cents"))
    say(f"\nThat was {stage.hooks_sent} hooks. The scratch ledger is removed. Next:")
    say("  hookledger demo --ui   the dashboard, on a made-up week")
    say("  hookledger init        record your own sessions")
    say("  hookledger import      bring in your past ones")


def _show_an_undo(stage: Stage, project: Path) -> None:
    say("\nIn another session, a script deletes notes that were never committed. The user sees:")
    stage.told.clear()
    script_gone_wrong(agent := Agent(stage, project, "rename"))
    for line in stage.told:
        say(line)
    say("\n$ hookledger diff last --stat", "bold")
    diff(agent.session_id, stat=True)
    with current_views() as views:
        position = list_audit(views, Selection(session_id=agent.session_id))[-1]["position"]
    say(f"\n$ hookledger undo last --only {position}", "bold")
    undo(agent.session_id, only=position, yes=True)
