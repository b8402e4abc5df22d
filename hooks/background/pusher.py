"""Pushes to the team's server in a background process, for as long as new events keep coming."""

import time
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from ...events.store.bookmarks import read_bookmark, write_bookmark
from ...events.store.log import Log
from ...events.system import layout
from ...events.system.files import FileLock
from ...events.system.home import Home
from ...events.system.keys import content_key
from ...events.team.address import NO_DRIVER
from ...events.team.settings import read_team
from .. import faults
from ..processes import start_unless_running
from .runner import run_while_needed

ROLE = "push"
"""The name of the process that pushes, under which `doctor` also shows its faults."""


class Pushed(NamedTuple):
    """A bookmark that only saves a needless connection. The server alone knows where a push resumes."""

    position: int = 0
    chain_hash: str = ""
    server: str = ""


def push_if_configured(log: Log) -> None:
    """This job of upkeep never waits for the server. It starts a process that does the pushing."""
    if _is_due(log) and not faults.is_open(log.home, ROLE):
        start_unless_running(ROLE, log.home)


def push_while_needed(home: Home) -> None:
    # Recorded as a timeout, so that the next attempt waits for the breaker.
    on_fault = partial(faults.record_fault, home, ROLE, timeout=True)
    run_while_needed(home, FileLock(home.path(layout.PUSH_LOCK)), _is_due, _push, on_fault)


def mark_pushed(log: Log, url: str, position: int) -> None:
    write_bookmark(log, log.home.path(layout.PUSHED), Pushed(position, server=content_key(url)))


def _is_due(log: Log) -> bool:
    team = read_team(log.home)[0]
    if not team.url or not team.continuous:
        return False
    mark = read_bookmark(log, log.home.path(layout.PUSHED), Pushed)
    return (mark.position, mark.server) != (log.last_position(), content_key(team.url))


def _push(log: Log) -> None:
    from ...projections.ledger.team.pushing import push  # SQLAlchemy loads only once this process has the lock

    team, position = read_team(log.home)[0], log.last_position()
    push(log, team.url)
    mark_pushed(log, team.url, position)
    faults.record_success(log.home, ROLE)
    time.sleep(team.interval_seconds)


def problems(home: Home) -> list[str]:
    """Returns what `doctor` reports about the `[team]` settings."""
    team, problem = read_team(home)
    return list(filter(None, [problem, NO_DRIVER if team.url and not find_spec("psycopg") else ""]))
