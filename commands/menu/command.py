"""Reads the arguments of `menu`, finds the agent's tmux pane, and has the driver carry out the action there."""

import re
from typing import Annotated

import typer

from ...events.system import layout
from ...events.system.errors import UsageError
from ...events.system.files import FileLock
from ...events.system.home import find_home
from ..options import current_views
from ..output import plain
from . import driver
from .pane import Pane, find_pane, panes_of_agents

_WITH_TEXT = ("choose", "type", "clear_then")
_BARE = ("enter", "esc", "submit", "snapshot")


def menu(
    tmux_session: Annotated[str, typer.Argument(metavar="TMUX_SESSION", help="Its whole name.")],
    action: Annotated[
        str,
        typer.Argument(metavar="ACTION", help="choose N, type TEXT, clear_then COMMAND, enter, esc, submit, snapshot."),
    ],
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Put -- before any with a dash.")] = None,
    socket: Annotated[
        str, typer.Option(metavar="PATH", help="The tmux server. By default, the one that the hooks saw.")
    ] = "",
    force: Annotated[bool, typer.Option("--force", help="Let `enter` approve a permission dialog.")] = False,
) -> None:
    """Answer the question that an agent is showing in a tmux session."""
    text = " ".join(words or ())
    if action not in (*_WITH_TEXT, *_BARE):
        raise UsageError(f"{action!r} is not an action. They are {', '.join((*_WITH_TEXT, *_BARE))}.")
    if bool(text) != (action in _WITH_TEXT):
        raise UsageError(f"`{action}` takes nothing after it." if text else f"`{action}` needs something after it.")
    if action == "choose" and not re.fullmatch(r"[0-9]{1,3}(?:[, ]+[0-9]{1,3})*", text):
        raise UsageError(f"`choose` takes an option's number, or several as in 1,3; not {text!r}.")
    with current_views() as views:
        agents = list(panes_of_agents(views))
    pane = find_pane(tmux_session, socket, agents)
    # Two answers at once would both see the question, and the second key would land after it.
    with FileLock(find_home().path(layout.MENU_LOCK)):
        print(plain(_perform(pane, action, text, force)))


def _perform(pane: Pane, action: str, text: str, force: bool) -> str:
    match action:
        case "choose":
            return driver.choose(pane, list(dict.fromkeys(map(int, re.findall("[0-9]+", text)))))
        case "type":
            return driver.type_answer(pane, text)
        case "clear_then":
            return driver.clear_then(pane, text)
        case "enter":
            return driver.enter(pane, force=force)
    return {"esc": driver.escape, "submit": driver.submit, "snapshot": driver.snapshot}[action](pane)
