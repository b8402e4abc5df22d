"""Defines `Site`, which holds what all pages of a running dashboard share: its token, ledger and chain check."""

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
        """Returns a value that changes whenever a page might have changed."""
        with chosen_log(self.db) as log:
            return self.version_of(log)

    def version_of(self, log: LogReader) -> str:
        position = str(log.last_position())
        if isinstance(log, TeamLog):  # there the views are folded after the events arrive
            position += f".{lag_of(log)}"
        return f"{position}-{self.chain.last.finished if self.chain.last else 0}"

    def views(self, tell: Callable[[str], None]) -> AbstractContextManager[Views]:
        """Opens the views. `tell` is called with a warning if a team's views lag or cannot be used."""
        return open_team_views(self.db, tell) if self.db else current_views()
