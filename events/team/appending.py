"""How a login that may read no table pushes: through functions that run with the owner's rights."""

from collections.abc import Sequence

from ..store.envelope import GENESIS, Event, deflated
from .log import Standing, TeamLog

_ARRAYS = "bigint bigint text integer text bytea bytea bigint text text text text bytea".split()  # noqa: SIM905
"""The types of the arrays that `append_events` takes, one for each column."""


class AppendOnlyLog(TeamLog):
    """Of a `TeamLog`'s methods, it can use only these."""

    def standing(self, origin: str) -> Standing:
        is_anothers, held, head, server = self.run("SELECT * FROM own_head(?)", [origin])[0]
        return Standing(server, "another login" if is_anothers else None, held or 0, head or GENESIS)

    def holds(self, event: Event) -> bool:
        return bool(self.value("SELECT chain_holds(?, ?, ?)", event.origin, event.sequence, event.chain_hash))

    def append(self, events: Sequence[Event], user: str | None, machine: str | None) -> None:
        rows = [(*one[2:9], *one.labels, one.stored and deflated(one.stored)) for one in events]
        arrays = ", ".join(f"?::{kind}[]" for kind in _ARRAYS)
        self.run(
            f"SELECT append_events(?, ?, ?, {arrays})",
            [events[0].origin, user, machine, *map(list, zip(*rows, strict=True))],
        )


def for_appending(team: TeamLog) -> TeamLog:
    """Returns the log through which this login appends: an `AppendOnlyLog` if it may read no table."""
    with team.writing():
        if not team.value("SELECT has_table_privilege('events', 'SELECT')"):
            return AppendOnlyLog(team.connection, team.place)
        team.run("INSERT INTO bodies SELECT * FROM bodies WHERE false")  # the server refuses a mere reader here
    return team
