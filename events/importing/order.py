"""Chooses the order in which an import reads transcripts: the newest sessions first, but none before its original.

A fork repeats its original's records, and a record belongs to the first file in which it is read.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from ..sources import claude_files
from ..sources.fields import text
from ..system.clock import from_iso
from .compressed import is_compressed
from .record_files import RecordFile

Age = tuple[bool, str, float]
_TIMESTAMP = re.compile(rb'"timestamp": ?"([0-9][ !#-~]{9,39})"')
_OPENING, _TAIL_BYTES = 20, 1 << 17
_SOON_AFTER = 300_000_000
"""A session that begins within five minutes of another's end may carry out its plan, so they are folded together."""


class _Session(NamedTuple):
    ended: int
    rank: int
    """Its place among the sessions if originals come first."""
    started: int
    paths: list[str]


def originals_first(ages: Mapping[str, Age]) -> list[str]:
    """Orders files by their ages, so that a session comes before its subagents and before its forks."""
    ordered = []
    for (is_subagent, started), group in groupby(sorted(ages, key=ages.__getitem__), lambda path: ages[path][:2]):
        paths = list(group)
        if len(paths) > 1 and started and not is_subagent:
            with suppress(OSError):  # reported when the file is read
                paths = sorted(paths, key=lambda path: claude_files.fork_order(RecordFile(path).first_records(1 << 30)))
        ordered += paths
    return ordered


def newest_first(sessions_by_path: Mapping[str, str]) -> list[list[str]]:
    """Regroups files that are in the order of `originals_first`, given the session of each.

    A group is the newest session that is left, after those of which it may be a fork: any that ran as it began.
    """
    files: dict[str, list[str]] = {}
    for path, session_id in sessions_by_path.items():
        files.setdefault(session_id or path, []).append(path)
    unread = sorted(_session(rank, paths) for rank, paths in enumerate(files.values()))
    groups = []
    while unread:
        group = [unread.pop()]
        for session in group:  # The list grows, since an original may itself be a fork.
            first = bisect_left(unread, (session.started - _SOON_AFTER,))
            group += [other for other in unread[first:] if other.rank < session.rank]
            unread[first:] = [other for other in unread[first:] if other.rank > session.rank]
        groups.append([path for session in sorted(group, key=lambda session: session.rank) for path in session.paths])
    return groups


def _session(rank: int, paths: list[str]) -> _Session:
    try:
        # A fork may open with a record of its own time, and only then repeat its original's.
        times = (from_iso(text(record.get("timestamp"))) for record in RecordFile(paths[0]).first_records(_OPENING))
        started = min(filter(None, times), default=0)
        return _Session(max(started, *map(_last_time, paths)), rank, started, paths)
    except OSError:  # reported when the file is read
        return _Session(0, rank, 0, paths)


def age_of(file: RecordFile) -> Age:
    return claude_files.import_order(file.path, file.first_records(_OPENING))


def _last_time(path: str) -> int:
    """Returns the latest time that the file's last records give, or else when the file was written."""
    if not is_compressed(path):
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
            if times := _TIMESTAMP.findall(file.read(_TAIL_BYTES)):
                return max(from_iso(time.decode()) or 0 for time in times)
    return os.stat(path).st_mtime_ns // 1000
