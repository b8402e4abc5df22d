"""Runs tmux commands. Text goes as arguments or on stdin, never through a shell."""

import subprocess

from ...events.system.errors import LedgerError

_TIMEOUT_SECONDS = 3


class TmuxError(LedgerError):
    """tmux ran, and refused: its server, session or pane is gone."""


def tmux(socket: str, *arguments: str, stdin: str = "") -> str:
    """Returns what the command printed. Without a socket, tmux chooses the server as it always does."""
    command = ["tmux", "-u", *(["-S", socket] if socket else []), *arguments]
    try:
        done = subprocess.run(
            command, input=stdin.encode("utf-8", "replace"), capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except FileNotFoundError:
        raise LedgerError("tmux is not on PATH. Install it, or add its folder to PATH.") from None
    except subprocess.TimeoutExpired:
        raise LedgerError(f"tmux did not answer within {_TIMEOUT_SECONDS} seconds.") from None
    if done.returncode:
        raise TmuxError(f"tmux: {done.stderr.decode('utf-8', 'replace').strip() or 'failed'}")
    return done.stdout.decode("utf-8", "replace")


def session_of_pane(socket: str, pane: str) -> str:
    """Returns the name of the session that holds a pane, or an empty string if the pane is gone."""
    try:
        return tmux(socket, "display-message", "-p", "-t", pane, "#S").rstrip("\n")
    except TmuxError:
        return ""
