"""Creates or upgrades a team's database: the log's tables, the views' tables and the roles."""

import os

from ....events.system.errors import LedgerError
from ....events.team.connection import connect_to_server
from ....events.team.log import TeamLog
from ....events.team.schema import grant_roles, require_room_for, revision_of
from ...engine.bookkeeping import TABLES
from ...engine.folding import prepare
from ...engine.views import Progress
from ...team.folding import fold, mismatches
from ...team.projects import team_projections


def set_up(url: str, progress: Progress | None = None) -> dict[str, str]:
    """Creates or upgrades everything, and returns the roles by their job. Running it again changes nothing."""
    with connect_to_server(url) as team:
        with team.writing("views", "log"):
            _migrate(team)
            roles = grant_roles(team, _view_tables())
        fold(team, progress)
    return roles


def create_if_empty(team: TeamLog) -> None:
    """Creates the tables, without the roles, if there are none and this login may. A trial then needs no setup."""
    with team.reading():
        if revision_of(team) or not team.value("SELECT has_schema_privilege(current_schema(), 'CREATE')"):
            return
    with team.writing("views", "log"):
        if not revision_of(team):
            _migrate(team)


def _migrate(team: TeamLog) -> None:
    from ....migrations.upgrade import upgrade  # Alembic is slow to load

    if revision_of(team) is None:
        require_room_for(team, _view_tables())
    elif newer := [view for view in mismatches(team) if view.is_newer]:
        raise LedgerError(f"{team.place}: {newer[0]}. Upgrade Hookledger to set it up.")
    upgrade(team.connection)
    if not team.value("SELECT 1 FROM origins WHERE is_local"):
        team.run("INSERT INTO origins (origin, is_local) VALUES (?, true)", [os.urandom(8).hex()])
    prepare(team.connection, team_projections(), lambda checkpoint: True)


def _view_tables() -> list[str]:
    return [table.name for table in (*TABLES, *(table for view in team_projections() for table in view.tables))]
