"""Folds the team's views, a batch at a time under the views' lock, so that any writer can take up the work."""

from itertools import islice
from typing import NamedTuple

from ...events.system.errors import LedgerError
from ...events.team.log import TeamLog
from .. import fast_reads
from ..engine.bookkeeping import CHECKPOINTS, SET_ASIDE, SNAPSHOTS
from ..engine.checkpoints import Folded, progress_in
from ..engine.folding import fold_batch, version_of
from ..engine.views import Progress
from .copies import ready_to_fold
from .projects import team_projections

BATCH_EVENTS = 1000


class Mismatch(NamedTuple):
    """A view that the server lacks, or holds in another version than this release's."""

    name: str
    ours: str
    theirs: str | None

    @property
    def is_newer(self) -> bool:
        return self.theirs is not None and _numbers(self.theirs) > _numbers(self.ours)

    def __str__(self) -> str:
        if self.theirs is None:
            return f"the server has no `{self.name}` view"
        return f"the server's `{self.name}` view has version {self.theirs}, and this release has {self.ours}"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]


def _folded(team: TeamLog) -> dict[str, Folded]:
    exists = team.value("SELECT to_regclass('checkpoints') IS NOT NULL")
    return progress_in(team.run(fast_reads.CHECKPOINTS)) if exists else {}


def mismatches(team: TeamLog) -> list[Mismatch]:
    versions = {name: version for name, (version, _) in _folded(team).items()}
    pairs = (Mismatch(view.name, version_of(view), versions.get(view.name)) for view in team_projections())
    return [pair for pair in pairs if pair.ours != pair.theirs]


def positions_of(team: TeamLog) -> dict[str, int]:
    """Returns how far each view has come, for those that have this release's version."""
    stored = _folded(team)
    usable = (view for view in team_projections() if stored.get(view.name, Folded()).version == version_of(view))
    return {view.name: stored[view.name].checkpoint.position for view in usable}


def lag_of(team: TeamLog) -> int:
    last = team.last_position()
    return last - min([last, *positions_of(team).values()])


def fold(team: TeamLog, progress: Progress | None = None) -> None:
    """Folds everything appended so far, unless the server's views have other versions than this release's."""
    with team.reading():
        until, behind = team.last_position(), lag_of(team)
    while behind:
        with team.writing("views"):
            if mismatches(team):
                return
            positions = positions_of(team)
            batch = list(ready_to_fold(team, islice(team.read(min(positions.values()), until), BATCH_EVENTS)))
            if batch:
                fold_batch(team.connection, team_projections(), positions, batch)
        if not batch or batch[-1].position >= until:
            return
        if progress:
            progress(batch[-1].position - until + behind, behind)


def require_same_views(team: TeamLog) -> None:
    if other := mismatches(team):
        advice = "Upgrade Hookledger" if other[0].is_newer else "Have the owner run `hookledger team setup URL`"
        raise LedgerError(f"{team.place}: {other[0]}. {advice} first.")
    if unknown := sorted(_folded(team).keys() - {view.name for view in team_projections()}):
        raise LedgerError(f"{team.place}: this release lacks the `{unknown[0]}` view. Upgrade Hookledger first.")


def empty_views(team: TeamLog) -> None:
    """Makes every view start again. The caller holds the views' lock."""
    require_same_views(team)
    for table in (SET_ASIDE, SNAPSHOTS, *(table for view in team_projections() for table in view.tables)):
        team.connection.execute(table.delete())
    team.connection.execute(CHECKPOINTS.update().values(position=0, chain_hash=None))


def rebuild(team: TeamLog, progress: Progress | None = None) -> None:
    with team.writing("views"):
        empty_views(team)
    fold(team, progress)
