"""Maintains the local log: recomputes its index columns (labels), deletes erased bodies, checks and copies the file."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from ..system.files import replacing
from .blocks import blank_lines
from .connections import connect, connect_as_able
from .envelope import Event, Labels
from .log import Log
from .log_file import DamagedLog
from .log_reader import listed
from .reading import corrected_labels

_BATCH = 500
_TRIGGERS_BY_REVISION = {"0001": 7, "0002": 10, "0003": 10, "0004": 16}


def _set_labels(log: Log, position: int, labels: Labels) -> None:
    """Overwrites an event's index columns. Call it inside `log.maintenance()`."""
    log.run(
        f"UPDATE events SET {', '.join(f'{name} = ?' for name in Labels._fields)} WHERE position = ?",
        [*labels, position],
    )


def relabel(log: Log) -> None:
    """Recomputes the index columns, so that a corrected reader corrects history."""
    for position, labels in corrected_labels(log.read()):
        with log.maintenance():
            _set_labels(log, position, labels)
    _drop_unused_names(log)


def _drop_unused_names(log: Log) -> None:
    """Deletes the name of each session or project that no event has any more."""
    if not log.has_table("names"):
        return
    named = ("origin", "host", "project", "session_id", "type")
    in_use = f"SELECT DISTINCT {', '.join(named)} FROM envelopes WHERE position > ?"
    # The long search holds no lock, so the events that come meanwhile are looked at afterwards.
    searched = log.last_position()
    unused = {number for (number,) in log.run("SELECT id FROM names")}.difference(*log.run(in_use, [0]))
    if unused:
        with log.maintenance():
            log.run(f"DELETE FROM names WHERE id IN ({listed(unused.difference(*log.run(in_use, [searched])))})")


def positions_erased(log: Log, erasures: Iterable[Event]) -> list[int]:
    """Returns the positions of the bodies that these `Erased` events cover, and that are still there."""
    sql = "SELECT position FROM events JOIN bodies USING (position) WHERE origin = ? AND sequence BETWEEN ? AND ?"
    spans = (
        (origin, span) for event in erasures for origin, ranges in event.payload()["events"].items() for span in ranges
    )
    return sorted({position for origin, span in spans for (position,) in log.run(sql, [origin, *span])})


def blank_erased(log: Log) -> None:
    """Removes every body that one of this ledger's erasures covers. `scrubbing.py` removes their traces."""
    positions = positions_erased(log, log.erasures_in_force())
    for start in range(0, len(positions), _BATCH):
        blank(log, positions[start : start + _BATCH])
        log.write_back()
    _drop_unused_names(log)


def blank(log: Log, positions: Sequence[int]) -> None:
    """Deletes the bodies, labels and digests of these events. Their links in the hash chain stay."""
    with log.maintenance():
        blank_lines(log, log.places_in_blocks(positions).values())
        for position in positions:
            log.run("DELETE FROM bodies WHERE position = ?", [position])
            _set_labels(log, position, Labels())
        if log.has_table("digests"):
            log.run(f"DELETE FROM digests WHERE position IN ({listed(positions)})")


def replace_body(log: Log, position: int, stored: bytes) -> None:
    with log.maintenance():
        log.run("DELETE FROM bodies WHERE position = ?", [position])
        log.insert_bodies({position: stored})


def move_digest(log: Log, position: int, to_position: int) -> None:
    log.run("UPDATE digests SET position = ? WHERE position = ?", [to_position, position])


def check_file(log: Log) -> None:
    """Reads every page of the file, and raises DamagedLog if one is broken."""
    if (verdict := log.run("PRAGMA quick_check(1)")[0][0]) != "ok":
        raise log.condemn(" ".join(verdict.split()))


def has_much_free_space(log: Log) -> bool:
    return bool(log.run("PRAGMA freelist_count")[0][0] * 5 > log.run("PRAGMA page_count")[0][0])


def has_its_guards(log: Log) -> bool:
    """True if the append-only triggers are there. It asks inside a write, to show that the log takes writes."""
    with log.maintenance():
        return len(log.run("SELECT 1 FROM sqlite_master WHERE type = 'trigger'")) >= _TRIGGERS_BY_REVISION[log.revision]


def copy_database(source: str, target: str) -> int:
    """Writes a consistent copy of a log while others write to it, and returns how many events the copy holds."""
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
