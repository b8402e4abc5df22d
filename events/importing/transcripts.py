"""Parses, redacts and hashes a byte range (a stretch) of an agent's transcript, giving events ready to append."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import orjson

from ..redaction.screening import BulkCleaner
from ..sources.files import kind_named
from ..sources.session_files import Kept, SessionFiles
from ..store.bulk import encode_body_in_bulk
from ..store.envelope import Labels
from ..store.log import ReadyBlocks, Sealed
from ..store.reading import label
from ..system.clock import now
from ..system.text import Json
from .keyed_form import LONGEST_IN_A_KEY, keyed_form
from .record_files import MAX_LINE_BYTES, RecordFile, lines_of, parse_line

STRETCH_BYTES = 4 << 20
_LARGE_LINE = 4 << 20
_LOOK_BACK_BYTES = 64 << 20
_MOST_LOOKED_UP = 200


class Stretch(NamedTuple):
    """A part of a file: the lines that start between the byte offsets `start` and `end` of its unpacked content.

    A file that can only be parsed whole is one stretch.
    """

    path: str
    format: str
    start: int
    end: int
    context: Json
    patterns: Sequence[str]
    further: Sequence[Json] = ()
    """Records from outside the file, which are read as if they followed those lines."""


class Incoming(NamedTuple):
    """A record that is ready to append, with the fields that show whether it was erased. Its body is uncompressed."""

    sealed: Sealed
    call_ids: list[str]
    has_timestamp: bool
    former_key: str = ""


class Prepared(NamedTuple):
    records: list[Incoming]
    heartbeats: int
    """How many records were left out, as repeating others."""
    skipped: list[tuple[int, str]]
    """The number of each line that was skipped, counted from the stretch's start, with the reason."""
    lines: int
    offset: int | None
    """Where the next unread line starts, if any line started here."""
    blocks: ReadyBlocks = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Sends the records to another process as plain tuples, which are several times quicker to pickle."""
        rows = [(record.sealed[:-1], record.sealed.labels[:], record[1:]) for record in self.records]
        return _unpickled, (rows, *self[1:])


def _unpickled(rows: list[tuple[Any, Any, Any]], *others: Any) -> Prepared:
    new = tuple.__new__
    records = [new(Incoming, (new(Sealed, (*sealed, new(Labels, labels))), *rest)) for sealed, labels, rest in rows]
    return Prepared(records, *others)


def prepare(stretch: Stretch) -> Prepared:
    records, done = parse_stretch(stretch)
    records = [*records, *stretch.further]
    files, cleaner = kind_named(stretch.format), BulkCleaner(stretch.patterns)
    kept = files.select(records, stretch.context)
    shared = cleaner.clean(stretch.context)
    encoded_shared = orjson.dumps(shared)
    for (record, own), command in zip(kept, _commands_answered(stretch, files, kept), strict=True):
        context = shared | own
        record, encoded = cleaner.clean_and_encode(record, command)
        keyed = keyed_form(record) if len(encoded) > LONGEST_IN_A_KEY else record
        key, recorded_at = files.delivery_key(keyed, context), now()
        body = encode_body_in_bulk(encoded, orjson.dumps(context) if own else encoded_shared)
        labels = label(files.format, record, context, recorded_at)
        sealed = Sealed(files.format, key, recorded_at, hashlib.sha256(body).digest(), body, labels)
        former_key = files.former_key(record, context)
        done.records.append(Incoming(sealed, files.call_ids(record), "timestamp" in record, former_key))
    return done._replace(heartbeats=len(records) - len(kept))


def _commands_answered(stretch: Stretch, files: SessionFiles, kept: Sequence[Kept]) -> list[str]:
    """Returns for each record the command whose output it holds, if any. The call may lie before the stretch."""
    known: dict[str, str] = {}
    answered: list[dict[str, str | None]] = []
    for record, _ in kept:
        known |= files.commands(record)  # a gateway may use an id again, and then the latest call counts
        answered.append({call_id: known.get(call_id) for call_id in files.answered(record) if call_id})
    missing = {call_id for calls in answered for call_id, command in calls.items() if command is None}
    earlier = _commands_before(stretch, files, missing) if missing and stretch.start else {}
    return [
        "\n".join(earlier.get(call_id, "") if command is None else command for call_id, command in calls.items())
        for calls in answered
    ]


def _commands_before(stretch: Stretch, files: SessionFiles, call_ids: set[str]) -> dict[str, str]:
    """Finds these calls' commands by reading backwards, since a call is seldom far before its result."""
    found: dict[str, str] = {}
    wanted = {call_id: call_id.encode("utf-8", "replace") for call_id in islice(sorted(call_ids), _MOST_LOOKED_UP)}
    with RecordFile(stretch.path).open(resume=True) as file:
        for line in _lines_backwards(file, stretch.start):
            if any(spelled in line for spelled in wanted.values()):
                with suppress(ValueError):
                    for commands in map(files.commands, parse_line(line)):
                        found |= {call_id: commands[call_id] for call_id in wanted.keys() & commands.keys()}
                if not (wanted := {call_id: wanted[call_id] for call_id in wanted.keys() - found.keys()}):
                    break
    return found


def _lines_backwards(file: BinaryIO, end: int) -> Iterator[bytes]:
    """Yields the lines that start before `end`, the last first, as far back as `_LOOK_BACK_BYTES`."""
    file.seek(end := end - 1)
    rest, floor, size = file.readline(_LARGE_LINE), max(0, end - _LOOK_BACK_BYTES), 1 << 16
    while end > floor:
        start = max(floor, end - size)
        file.seek(start)
        rest, *lines = (file.read(end - start) + rest).split(b"\n")
        yield from reversed(lines)
        end, size = start, size * 2
    yield rest


def parse_stretch(stretch: Stretch) -> tuple[list[Json], Prepared]:
    """Returns the stretch's records, and a `Prepared` that so far says only how far it was read."""
    records: list[Json] = []
    done = Prepared([], 0, [], 0, None)
    lines, offset, source = 0, None, RecordFile(stretch.path)
    if source.whole is not None:
        return source.whole, done._replace(offset=stretch.end)
    with source.open(resume=True) as file:
        if stretch.start:
            file.seek(stretch.start - 1)
            while (rest := file.readline(1 << 20)) and not rest.endswith(b"\n") and file.tell() < stretch.end:
                pass
        for line in lines_of(file) if file.tell() < stretch.end else ():
            lines += 1
            try:
                if line is None:
                    raise ValueError(f"longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
                if len(line) > 64 or line.strip(b" \t\r\n\0\xef\xbb\xbf"):
                    records.extend(parse_line(line))  # it keeps those that come before an error
            except ValueError as error:
                if line and not line.endswith(b"\n"):
                    done.skipped.append((lines, "half-written last line; it will be read once it is whole"))
                    return records, done._replace(lines=lines - 1, offset=file.tell() - len(line))
                done.skipped.append((lines, f"broken line: {error}" if line else str(error)))
            offset = file.tell()
            if offset >= stretch.end:
                break
    return records, done._replace(lines=lines, offset=offset)
