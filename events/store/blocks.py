"""Stores many event bodies in one zstd-compressed row, a block, since a transcript's records repeat one another.

A block has one body on each line. The event's row in `bodies` then holds a "place": a number that names the block and
the line. See docs/reference/log.md.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from .bulk import in_batches
from .log_reader import LogReader

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_BYTES = 1 << 20
"""Larger blocks would compress better, but reading one body means decompressing its whole block."""
LARGEST_BODY = BLOCK_BYTES // 4
LINES = 1024
_LEVEL = 7
_PIECE_BYTES = 1 << 17
_SALVAGE_STEP = 256
_DAMAGED = b"?"


def write_blocks(
    log: LogReader, bodies: Mapping[int, bytes], ready: Sequence[tuple[list[bytes], bytes]] = ()
) -> dict[int, int]:
    """Stores uncompressed bodies, and returns the place of each by position. One that fits no block is left out."""
    places: dict[int, int] = {}
    for group in _groups(bodies):
        lines = [bodies[position] for position in group]
        block = next((block for held, block in ready if held == lines), None) or _compressed(lines)
        # A position is packed only once, so it can name its block.
        log.run("INSERT INTO blocks VALUES (?, ?)", [group[0], block])
        places |= {position: group[0] * LINES + line for line, position in enumerate(group)}
    return places


def blocks_for(bodies: Sequence[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
    """Yields the blocks that `write_blocks` would make of these bodies, each after the bodies that it holds."""
    for group in _groups(dict(enumerate(bodies))):
        lines = [bodies[index] for index in group]
        yield lines, _compressed(lines)


def _groups(bodies: Mapping[int, bytes]) -> Iterator[list[int]]:
    fitting = (number for number, body in bodies.items() if len(body) <= LARGEST_BODY and b"\n" not in body)
    return in_batches(fitting, lambda number: len(bodies[number]), LINES, BLOCK_BYTES)


def read_blocks(log: LogReader, places: Iterable[int]) -> dict[int, bytes | None]:
    """Returns the body at each place, or None if it has been erased since its place was looked up."""
    found: dict[int, bytes | None] = {}
    for block, numbers in _by_block(places).items():
        lines = _lines(log, block, max(numbers) + 1)
        found |= {block * LINES + number: (lines[number : number + 1] or [b""])[0] or None for number in numbers}
    return found


def blank_lines(log: LogReader, places: Iterable[int]) -> None:
    """Removes the bodies at these places, and keeps the places of the others. Call it inside `log.maintenance()`."""
    for block, numbers in _by_block(places).items():
        lines = [b"" if number in numbers else line for number, line in enumerate(_lines(log, block)[:LINES])]
        if any(lines):
            log.run("UPDATE blocks SET data = ? WHERE id = ?", [_compressed(lines), block])
        else:
            log.run("DELETE FROM blocks WHERE id = ?", [block])


def _by_block(places: Iterable[int]) -> dict[int, set[int]]:
    numbers = defaultdict(set)
    for place in places:
        numbers[place // LINES].add(place % LINES)
    return numbers


def _lines(log: LogReader, block: int, needed: int = LINES) -> list[bytes]:
    """Returns the block's lines. It may stop decompressing once it has the first `needed`."""
    rows = log.run("SELECT data FROM blocks WHERE id = ?", [block])
    if not rows:
        return []
    reader, data, rest = zstd.ZstdDecompressor(), rows[0][0], b""
    lines: list[bytes] = []
    try:
        while len(lines) < needed and not reader.eof:
            *whole, rest = (rest + reader.decompress(data, _PIECE_BYTES)).split(b"\n")
            lines, data = lines + whole, b""
            if reader.needs_input and not reader.eof:
                raise EOFError
    except (zstd.ZstdError, TypeError, EOFError):
        # The other bodies then fail their hashes, and so `verify` reports them.
        return [*_lines_before_damage(rows[0][0]), *[_DAMAGED] * LINES]
    return [*lines, rest] if reader.eof else lines


def _lines_before_damage(data: bytes) -> list[bytes]:
    reader, read = zstd.ZstdDecompressor(), b""
    with suppress(zstd.ZstdError, TypeError, EOFError):
        for start in range(0, len(data), _SALVAGE_STEP):
            read += reader.decompress(data[start : start + _SALVAGE_STEP])
    return read.split(b"\n")[:-1]


def _compressed(lines: Iterable[bytes]) -> bytes:
    return zstd.compress(b"\n".join(lines), _LEVEL)
