"""A consistent copy of a log, taken while others write to it."""

from contextlib import closing

from ..system.files import replacing
from .connections import connect, connect_as_able
from .log import DamagedLog


def copy_database(source: str, target: str) -> int:
    """Returns how many events the copy holds."""
    with (
        replacing(target, sync=True) as partial,
        closing(connect_as_able(source, 30)[0]) as original,
        closing(connect(partial, 30)) as copy,
    ):
        original.backup(copy)
        # A damaged log must not replace the last good backup.
        if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DamagedLog(source, " ".join(verdict.split()))
        return int(copy.execute("SELECT count(*) FROM events").fetchone()[0])
