"""Imports transcripts a few megabytes at a time, each from where its last read stopped, and counts what happened."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..config.tables import read_settings
from ..erasing.tombstones import TombstonesInForce
from ..sources.fields import text
from ..sources.files import kind_named
from ..sources.session_files import SessionFiles
from ..store.blocks import BLOCK_BYTES, blocks_for
from ..store.bulk import collection_paused, in_batches
from ..store.envelope import deflated
from ..store.log import Log, ReadyBlocks, Sealed
from ..store.records import append_records, times_of
from ..system.errors import LedgerError
from ..system.text import Json
from ..system.workers import Workers
from . import compressed
from .excluded import Exclusion
from .order import newest_first
from .read_so_far import ReadSoFar, last_loss, mark_as_read, read_so_far
from .record_files import RecordFile
from .refusals import reason_for
from .transcripts import STRETCH_BYTES, Incoming, Prepared, Stretch, prepare

# Hooks wait for the write lock, so it is taken for a few milliseconds at a time.
APPEND_BATCH = 200
_MOST_IN_A_BLOCK = 600
_MOST_LISTED = 1000
_PARALLEL_FROM_BYTES = 8 << 20
_AHEAD_FOR_EACH_WORKER = 4


class Report:
    def __init__(self) -> None:
        self.files = self.events = self.known = self.erased = self.skipped = self.heartbeats = 0
        self.excluded = self.excluded_files = 0
        """The records that were left out because their project is excluded, and the files that hold them."""
        self.reasons: list[dict[str, object]] = []
        self.exports: list[dict[str, object]] = []
        """For each export, its `path`, whether it was `sealed`, and the key of its `signer` where that is known."""
        self.passed_over = 0
        """The files in the given folders that show no sign of being a session, an export or a debug log."""
        self.sessions_by_file: dict[str, set[str]] = defaultdict(set)
        """For each transcript that gave new events, the sessions that its records name."""

    def leave_out_file(self, records: int) -> None:
        self.excluded += records
        self.excluded_files += 1

    def skip(self, path: str, reason: str, line: int | None = None) -> None:
        self.skipped += 1
        if len(self.reasons) < _MOST_LISTED:
            self.reasons.append({"path": path, "line": line, "reason": reason})


class Bulk(NamedTuple):
    """How to import many files at once, as opposed to the latest lines of a live session."""

    workers: Workers | None = None
    """The processes that parse, redact and compress."""
    progress: Callable[[int, int], None] = lambda done, total: None
    """Is told the bytes done and the bytes in all."""
    on_sessions_stored: Callable[[], None] = lambda: None
    """Is called whenever the log holds all of each session that was begun."""


def import_transcripts(log: Log, paths: Sequence[str], report: Report, bulk: Bulk | None = None) -> None:
    """Appends the new records of these transcripts, and counts them in `report`.

    In `bulk`, the newest sessions come first, and the bodies go into compressed blocks. A hook cannot read those.
    """
    patterns, lost_at = read_settings(log.home)[0].redaction.patterns, last_loss(log)
    marks: dict[str, ReadSoFar] = {}
    stretches: dict[str, list[Stretch]] = {}
    for path in paths:
        try:
            marks[path], unread = _unread_part(path, read_so_far(log, path, lost_at), patterns, report)
        except OSError as error:
            report.skip(path, reason_for(error))
            continue
        report.files += 1
        if unread:
            stretches[path] = unread
    sessions = {path: text(unread[0].context.get("session_id")) for path, unread in stretches.items()}
    groups = newest_first(sessions) if bulk else [list(stretches)]
    try:
        in_order = [[stretch for path in group for stretch in stretches[path]] for group in groups]
        _import_stretches(log, in_order, marks, report, bulk)
    finally:
        compressed.let_go()


def _unread_part(
    path: str, mark: ReadSoFar, patterns: Sequence[str], report: Report
) -> tuple[ReadSoFar, list[Stretch]]:
    """Returns the file's bookmark, with what is now known of the file, and the stretches that come after it."""
    file, (mark, size) = RecordFile(path), _measured(path, mark, report)
    if size <= mark.offset and not (mark.format and _new_name(kind_named(mark.format), path, mark)):
        return mark, []
    files, context = file.describe()
    starts = range(mark.offset, size, STRETCH_BYTES) if file.whole is None else [0]
    if file.whole is None and mark.offset < mark.read_before < size:
        starts = sorted({*starts, mark.read_before})
    stretches = [Stretch(path, files.format, start, end, context, patterns) for start, end in pairwise([*starts, size])]
    if named := _new_name(files, path, mark):
        last = stretches.pop() if stretches else Stretch(path, files.format, size, size, context, patterns)
        stretches.append(last._replace(further=[named]))
    return mark._replace(format=files.format, version=files.version), stretches


def _measured(path: str, mark: ReadSoFar, report: Report) -> tuple[ReadSoFar, int]:
    """Returns the size of the file's content, and the bookmark with the sizes of a compressed one."""
    size = os.path.getsize(path)
    if not compressed.is_compressed(path):
        return mark, size
    if (size, mark.offset) == (mark.compressed_size, mark.unpacked_size) and mark.offset:
        return mark, mark.offset
    unpacked_size, is_cut = compressed.measure(path)
    if is_cut:
        report.skip(path, "its compressed data is cut short; the records before the cut were read")
    return mark._replace(compressed_size=size, unpacked_size=0 if is_cut else unpacked_size), unpacked_size


def _new_name(files: SessionFiles, path: str, mark: ReadSoFar) -> Json:
    named = files.name_record(path)
    return {} if named.get("timestamp") == mark.named_at else named


def _import_stretches(
    log: Log, groups: Sequence[Sequence[Stretch]], marks: dict[str, ReadSoFar], report: Report, bulk: Bulk | None
) -> None:
    stretches = [stretch for group in groups for stretch in group]
    group_ends = set(accumulate(map(len, groups)))
    tombstones = TombstonesInForce(log)
    exclusion = Exclusion(log)
    exclusion.look_through(stretches)
    held_back: set[str] = set()
    done, total = 0, sum(stretch.end - stretch.start for stretch in stretches)
    workers = bulk.workers if bulk and total >= _PARALLEL_FROM_BYTES else None
    for count, (stretch, prepared) in enumerate(_prepare_all(stretches, workers), 1):
        done += stretch.end - stretch.start
        if isinstance(prepared, OSError):
            report.skip(stretch.path, reason_for(prepared))
            marks.pop(stretch.path, None)
        elif stretch.path in marks:
            allowed = exclusion.allowed_part(stretch, prepared.records)
            if (left_out := len(prepared.records) - len(allowed)) or stretch.path in held_back:
                report.excluded += left_out
                held_back.add(stretch.path)
                # The bookmark stays where it is, so that the rest is read once the exclusion is lifted.
                offset = marks[stretch.path].offset if allowed else None
                prepared = prepared._replace(records=allowed, offset=offset, lines=0, skipped=[])
            elif stretch.further:
                marks[stretch.path] = marks[stretch.path]._replace(named_at=text(stretch.further[-1].get("timestamp")))
                prepared = prepared._replace(offset=prepared.offset or marks[stretch.path].offset)
            marks[stretch.path] = _store(
                log, stretch.path, prepared, marks[stretch.path], tombstones, report, bool(bulk)
            )
        if bulk:
            bulk.progress(done, total)
            if count in group_ends:
                bulk.on_sessions_stored()
    report.excluded_files += len(held_back)


def _store(
    log: Log, path: str, prepared: Prepared, mark: ReadSoFar, tombstones: TombstonesInForce, report: Report, pack: bool
) -> ReadSoFar:
    for line, reason in prepared.skipped:
        report.skip(path, reason, mark.lines + line)
    report.heartbeats += prepared.heartbeats
    for batch in _in_blocks(prepared.records):
        if not pack:
            batch = [record._replace(sealed=_deflated(record.sealed)) for record in batch]
        with log.transaction():
            erased, batch = tombstones.current(), _without_those_held(log, batch, report)
            allowed = [sealed for sealed, call_ids, is_dated, _ in batch if not erased.bars(sealed, call_ids, is_dated)]
            if mark.offset < mark.read_before:
                # `forget --text` never searched what was skipped then, so that may hold the text which it erased.
                allowed = [sealed for sealed in allowed if not erased.until("part", sealed.labels.session_id)]
            if append_and_count(log, allowed, report, len(batch), prepared.blocks):
                report.sessions_by_file[path].update(record.labels.session_id or "" for record in allowed)
        if allowed and not mark.path:
            mark = mark._replace(path=os.path.realpath(path), session_id=allowed[-1].labels.session_id or "")
    if prepared.offset is None:
        return mark
    return mark_as_read(log, path, mark._replace(offset=prepared.offset, lines=mark.lines + prepared.lines))


def _in_blocks(records: list[Incoming]) -> Iterator[list[Incoming]]:
    return in_batches(records, lambda record: len(record.sealed.stored), _MOST_IN_A_BLOCK, BLOCK_BYTES)


def _deflated(sealed: Sealed) -> Sealed:
    return sealed._replace(stored=deflated(sealed.stored))


def _without_those_held(log: Log, batch: list[Incoming], report: Report) -> list[Incoming]:
    """Leaves out, and counts as known, the records that the log holds under a former key."""
    held = times_of(log, [record.former_key for record in batch if record.former_key])
    others = [record for record in batch if (record.former_key, record.sealed.labels.at) not in held]
    report.known += len(batch) - len(others)
    return others


def append_and_count(
    log: Log, allowed: Sequence[Sealed], report: Report, offered: int, blocks: ReadyBlocks = ()
) -> int:
    """Returns how many of the records were new."""
    added = append_records(log, allowed, blocks)
    report.events += added
    report.known += len(allowed) - added
    report.erased += offered - len(allowed)
    return added


def _try_prepare(stretch: Stretch) -> Prepared | OSError:
    try:
        with collection_paused():
            return prepare(stretch)
    except OSError as error:
        return error


def _prepare_with_blocks(stretch: Stretch) -> Prepared | OSError:
    """Compresses the blocks that will be stored if every record proves to be new, so that the writer need not."""
    if isinstance(prepared := _try_prepare(stretch), OSError):
        return prepared
    bodies = ([record.sealed.stored for record in batch] for batch in _in_blocks(prepared.records))
    return prepared._replace(blocks=[block for batch in bodies for block in blocks_for(batch)])


def _prepare_all(stretches: Iterable[Stretch], workers: Workers | None) -> Iterator[tuple[Stretch, Prepared | OSError]]:
    if not workers:
        yield from ((stretch, _try_prepare(stretch)) for stretch in stretches)
        return
    ahead: deque[tuple[Stretch, Future[Prepared | OSError]]] = deque()
    try:
        for stretch in stretches:
            ahead.append((stretch, workers.pool.submit(_prepare_with_blocks, stretch)))
            if len(ahead) > _AHEAD_FOR_EACH_WORKER * workers.size:
                yield ahead[0][0], ahead.popleft()[1].result()
        while ahead:
            yield ahead[0][0], ahead.popleft()[1].result()
    except BrokenExecutor:
        raise LedgerError(
            "A process of the import was killed, perhaps for lack of memory. Import again to go on."
        ) from None
