"""Brings transcripts into the log: streaming, once only, and from where the last read stopped."""

import hashlib
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from typing import NamedTuple

from ..config.tables import read_settings
from ..store.blocks import BLOCK_BYTES
from ..store.bookmarks import read_bookmark, write_bookmark
from ..store.bulk import collection_paused
from ..store.envelope import deflated
from ..store.log import Log, Sealed
from ..system import layout
from ..system.home import Home
from ..system.keys import content_key
from .tombstones import Tombstones
from .transcripts import STRETCH_BYTES, Prepared, Stretch, describe, prepare

# Hooks wait for the write lock, so it is taken for a few milliseconds at a time.
APPEND_BATCH = 200
_MOST_IN_A_BLOCK = 600
_MOST_LISTED = 1000
_PARALLEL_FROM_BYTES = 8 << 20
_Record = tuple[Sealed, list[str], bool]


class Report:
    def __init__(self) -> None:
        self.files = self.events = self.known = self.erased = self.skipped = self.heartbeats = 0
        self.reasons: list[dict[str, object]] = []

    def skip(self, path: str, reason: str, line: int | None = None) -> None:
        self.skipped += 1
        if len(self.reasons) < _MOST_LISTED:
            self.reasons.append({"path": path, "line": line, "reason": reason})


class ReadSoFar(NamedTuple):
    offset: int = 0
    lines: int = 0
    fingerprint: str = ""
    """Of the bytes before `offset`: tells a file that grew from one that was rewritten."""
    position: int = 0
    chain_hash: str = ""


def import_transcripts(
    log: Log,
    paths: Sequence[str],
    report: Report,
    progress: Callable[[int, int], None] | None = None,
    processes: int = 0,
    *,
    pack: bool = False,
) -> None:
    """`progress` gets bytes done and bytes in all. `processes` are helpers to parse and redact in.

    With `pack` the bodies go into blocks, where a hook cannot read them until they are folded.
    """
    patterns = read_settings(log.home)[0].redaction.patterns
    tombstones = Tombstones(log)
    marks: dict[str, ReadSoFar] = {}
    stretches: list[Stretch] = []
    for path in paths:
        try:
            mark = marks[path] = _bookmark(log, path)
            size = os.path.getsize(path)
            described = describe(path) if size > mark.offset else None
        except OSError as error:
            report.skip(path, f"unreadable: {error.strerror}")
            continue
        report.files += 1
        if described:
            files, context = described
            for start in range(mark.offset, size, STRETCH_BYTES):
                stretches.append(
                    Stretch(path, files.format, start, min(size, start + STRETCH_BYTES), context, patterns)
                )
    done, total = 0, sum(stretch.end - stretch.start for stretch in stretches)
    for stretch, prepared in _prepare_all(stretches, processes if total >= _PARALLEL_FROM_BYTES else 0):
        done += stretch.end - stretch.start
        if isinstance(prepared, OSError):
            report.skip(stretch.path, f"unreadable: {prepared.strerror}")
            marks.pop(stretch.path, None)
        elif stretch.path in marks:
            if not pack:
                prepared = prepared._replace(
                    events=[one._replace(stored=deflated(one.stored)) for one in prepared.events]
                )
            marks[stretch.path] = _store(log, stretch.path, prepared, marks[stretch.path], tombstones, report)
        if progress:
            progress(done, total)


def _store(
    log: Log, path: str, prepared: Prepared, mark: ReadSoFar, tombstones: Tombstones, report: Report
) -> ReadSoFar:
    for line, reason in prepared.skipped:
        report.skip(path, reason, mark.lines + line)
    report.heartbeats += prepared.heartbeats
    for batch in _by_block(zip(prepared.events, prepared.call_ids, prepared.dated, strict=True)):
        with log.transaction():
            tombstones.refresh()
            append_counting(
                log,
                [one for one, calls, dated in batch if not tombstones.bar(one.labels, calls, dated)],
                report,
                len(batch),
            )
    if prepared.offset is None:
        return mark
    log.home.make(layout.BOOKMARKS)
    mark = ReadSoFar(
        prepared.offset, mark.lines + prepared.lines, _fingerprint(path, prepared.offset), log.last_position()
    )
    return write_bookmark(log, _bookmark_path(log.home, path), mark)


def _by_block(records: Iterable[_Record]) -> Iterator[list[_Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record[0].stored)
        if size >= BLOCK_BYTES or len(batch) >= _MOST_IN_A_BLOCK:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def append_counting(log: Log, allowed: Sequence[Sealed], report: Report, offered: int) -> None:
    added = len(log.append_new(allowed))
    report.events += added
    report.known += len(allowed) - added
    report.erased += offered - len(allowed)


def _try_prepare(stretch: Stretch) -> Prepared | OSError:
    try:
        with collection_paused():
            return prepare(stretch)
    except OSError as error:
        return error


def _prepare_all(stretches: Iterable[Stretch], processes: int) -> Iterator[tuple[Stretch, Prepared | OSError]]:
    if not processes:
        yield from ((stretch, _try_prepare(stretch)) for stretch in stretches)
        return
    ahead: deque[tuple[Stretch, Future[Prepared | OSError]]] = deque()
    pool = ProcessPoolExecutor(processes, get_context("spawn"), _end_with_parent)
    try:
        for stretch in stretches:
            ahead.append((stretch, pool.submit(_try_prepare, stretch)))
            if len(ahead) > 32:
                yield ahead[0][0], ahead.popleft()[1].result()
        while ahead:
            yield ahead[0][0], ahead.popleft()[1].result()
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def was_read(home: Home, path: str) -> bool:
    return os.path.exists(_bookmark_path(home, path))


def _bookmark_path(home: Home, path: str) -> str:
    return home.path(layout.BOOKMARKS, content_key(os.path.realpath(path)))


def _bookmark(log: Log, path: str) -> ReadSoFar:
    mark = read_bookmark(log, _bookmark_path(log.home, path), ReadSoFar)
    return mark if mark.offset and _fingerprint(path, mark.offset) == mark.fingerprint else ReadSoFar()


def _fingerprint(path: str, offset: int) -> str:
    try:
        with open(path, "rb") as file:
            opening = file.read(min(offset, 4096))
            file.seek(max(0, offset - 4096))
            return hashlib.sha256(opening + file.read(min(offset, 4096))).hexdigest()
    except OSError:
        return ""
