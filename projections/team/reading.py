"""Opens the team's views for queries. Nothing here needs write access."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager

from ...events.store.envelope import Event
from ...events.team.connection import open_team_log
from ...events.team.log import TeamLog
from ..engine.databases import views_of
from ..engine.views import Views
from .copies import without_copies
from .folding import lag_of, mismatches
from .projects import team_projections


def _to_stderr(text: str) -> None:
    print(f"hookledger: {text}", file=sys.stderr)


@contextmanager
def open_team_views(url: str, tell: Callable[[str], None] = _to_stderr) -> Iterator[Views]:
    """Opens the server's views as one snapshot. `tell` gets a message if they lag, or cannot be used."""
    with open_team_log(url) as team:
        if other := mismatches(team):
            advice = "Upgrading Hookledger" if other[0].is_newer else "`hookledger team setup`, run by the owner,"
            tell(f"{other[0]}, so this answer is folded here from the whole log. {advice} makes it quick again.")
            with private_views(team, team.read()) as views:
                yield views
            return
        if behind := lag_of(team):
            tell(f"the team's views lack the newest {behind:,} events of its log. `team serve` folds them.")
        yield Views(team.connection, team, private_views)


@contextmanager
def private_views(log: TeamLog, events: Iterable[Event], only: Collection[str] = ()) -> Iterator[Views]:
    """Folds the team's views of these events in this process's memory."""
    with views_of(team_projections(), log, without_copies(log, events), only) as views:
        yield views._replace(refold=private_views)
