"""Finds the tmux pane that an agent runs in, reads it and types into it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ...events.system.clock import now
from ...events.system.errors import LedgerError
from ...events.system.keys import new_key
from ...hooks.outbox.tmux import TmuxError, tmux
from ...hooks.processes import wait_until
from ...projections.activity.liveness import newest_contexts
from ...projections.activity.view import live_sessions
from ...projections.engine.views import Views
from .screen import read_menu


class Pane(NamedTuple):
    socket: str
    id: str

    def screen(self, history: int = 0) -> str:
        return tmux(self.socket, "capture-pane", "-p", "-t", self.id, "-S", str(-history))

    def press(self, key: str) -> None:
        # In copy mode tmux would keep the key for itself.
        tmux(self.socket, "copy-mode", "-q", "-t", self.id, ";", "send-keys", "-t", self.id, key)

    def paste(self, words: str) -> None:
        """Sends text as a paste, so that neither tmux nor the client reads any of it as a key."""
        buffer = f"hookledger-{new_key()}"
        tmux(self.socket, "load-buffer", "-b", buffer, "-", stdin=words)
        tmux(self.socket, "copy-mode", "-q", "-t", self.id, ";", "paste-buffer", "-pdr", "-b", buffer, "-t", self.id)

    def wait_until(self, condition: Callable[[str], object], seconds: float) -> bool:
        return wait_until(lambda: condition(self.screen()), seconds)


def panes_of_agents(views: Views) -> Iterator[Pane]:
    """Yields the panes of this machine's live sessions, beginning with those that wait for a person."""
    for session in live_sessions(views, now()):
        for context in newest_contexts(views.log, session["session_id"])[:1]:
            if context.get("tmux_socket") and context.get("tmux_pane"):
                yield Pane(context["tmux_socket"], context["tmux_pane"])


def find_pane(session: str, socket: str, agents: list[Pane]) -> Pane:
    """Returns the tmux session's pane that shows a question, or else one with an agent, or else the active one."""
    panes: list[Pane] = []
    # The caller may be far from the agent's terminal, but the hooks saw which server it runs under.
    for known in [] if socket else dict.fromkeys(pane.socket for pane in agents):
        with suppress(TmuxError):
            panes = panes or _panes(known, session)
    try:
        panes = panes or _panes(socket, session)
    except TmuxError as error:
        raise LedgerError(f"There is no tmux session {session!r} ({error}). For another server use --socket.") from None
    if not panes:
        raise LedgerError(f"There is no tmux session {session!r}. `tmux list-sessions` shows the names.")
    panes.sort(key=lambda pane: agents.index(pane) if pane in agents else len(agents))
    return next((pane for pane in panes if len(panes) == 1 or read_menu(pane.screen())), panes[0])


def _panes(socket: str, session: str) -> list[Pane]:
    """Lists the session's panes, the active one first. The name is compared here, as tmux would accept a prefix."""
    listing = tmux(socket, "list-panes", "-a", "-F", "#{window_active}#{pane_active} #{pane_id} #{session_name}")
    rows = sorted((line.split(" ", 2) for line in listing.splitlines()), key=lambda row: row[0], reverse=True)
    return [Pane(socket, row[1]) for row in rows if row[2:] == [session]]
