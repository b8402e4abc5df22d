"""Reads the `[team]` table of `config.toml`, which names the server and says how often to push to it."""

from typing import NamedTuple

from ..config.tables import Mistakes, Table
from ..system.errors import UsageError
from ..system.home import Home
from .address import driver_url

CONFIGURED = "team"
"""This word stands for the configured URL wherever a URL is asked for."""
_LONGEST_INTERVAL = 3600


class TeamSettings(NamedTuple):
    url: str = ""
    continuous: bool = True
    interval_seconds: float = 5


def _mistakes(team: TeamSettings) -> Mistakes:
    try:
        if team.url:
            driver_url(team.url)
    except UsageError as error:
        yield ["url"], f"team.url: {error}"
    if not 0 <= team.interval_seconds <= _LONGEST_INTERVAL:
        yield ["interval_seconds"], f"team.interval_seconds should be from 0 to {_LONGEST_INTERVAL}"


read_team = Table("team", TeamSettings, _mistakes).read


def chosen_url(home: Home, given: str) -> str:
    if given != CONFIGURED:
        return given
    team, problem = read_team(home)
    if not team.url:
        raise UsageError(problem or f"Give the server's URL, or set `url` under [team] in {home.config}.")
    return team.url
