"""What the pages of one running dashboard share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from urllib.parse import urlencode

from ...events.store.log_reader import LogReader
from ...events.team.log import TeamLog
from ...projections.engine.views import Views
from ...projections.team.folding import lag_of
from ...projections.team.reading import open_team_views
from ..options import chosen_log, current_views
from .chain import ChainWatch


class Site:
    def __init__(self, token: str, db: str | None = None, stopping: Callable[[], bool] = lambda: False) -> None:
        self.token, self.db, self.stopping = token, db, stopping
        self.chain = ChainWatch(partial(chosen_log, db))

    def link(self, path: str, /, **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{path}?{urlencode({**given, 'token': self.token})}"

    def version(self) -> str:
        """Changes whenever a page might."""
        with chosen_log(self.db) as log:
            return self.version_of(log)

    def version_of(self, log: LogReader) -> str:
        position = str(log.last_position())
        if isinstance(log, TeamLog):  # there the views are folded after the events arrive
            position += f".{lag_of(log)}"
        return f"{position}-{self.chain.last.finished if self.chain.last else 0}"

    def views(self, tell: Callable[[str], None]) -> AbstractContextManager[Views]:
        """`tell` hears when a team's views lag, or cannot be used."""
        return open_team_views(self.db, tell) if self.db else current_views()
