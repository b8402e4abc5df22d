"""Plans and carries out the erasure of a project or a session on the team's server, and then rebuilds its views."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from ....events.erasing.plans import Erasure, plan, plan_sessions
from ....events.store.envelope import Event
from ....events.store.log_reader import Match
from ....events.store.speakers import Speakers
from ....events.team.erasing import Request, erase_bodies, plan_positions, require_eraser
from ....events.team.log import TeamLog
from ...engine.views import Progress, Views
from ...sessions import SESSIONS, find_session
from ...team.folding import empty_views, fold


def plan_project(team: TeamLog, project: str) -> Erasure:
    in_project = sa.select(SESSIONS.c.session_id, SESSIONS.c.origin).where(SESSIONS.c.project == project)
    listed = team.connection.execute(in_project).all()
    # Another login's account of one of these sessions may be in another project.
    speakers = Speakers(team)
    events = (event for account, origin in listed for event in _events_of(team, speakers, account, origin))
    return plan(team, "team", [*events, *team.matching(Match(repository=[project]))])


def _events_of(team: TeamLog, speakers: Speakers, account: str, origin: str) -> Iterator[Event]:
    events = team.at_positions(speakers.positions(Match(session_id=account)))
    return (event for event in events if speakers.of(event.origin) == speakers.of(origin))


def plan_session(views: Views, team: TeamLog, name: str) -> Erasure:
    """`ID~LOGIN` names only what that login recorded of the session. A plain id names what anyone did."""
    speakers = Speakers(team)
    account = name if speakers.split(name)[1] else find_session(views, name)
    if speakers.split(account)[1]:
        return plan_positions(team, speakers.positions(Match(session_id=account)))
    return plan_sessions(team, [account])


def erase_on_server(
    team: TeamLog, erasure: Erasure, requests: Sequence[Request] = (), progress: Progress | None = None
) -> None:
    """Records the erasure, deletes the bodies and empties the views in one transaction. Then it folds again."""
    with team.writing("views", "log"):
        require_eraser(team)
        empty_views(team)
        erase_bodies(team, erasure, requests)
    fold(team, progress)
