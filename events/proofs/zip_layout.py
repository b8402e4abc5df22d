"""Checks that a signed report's zip file holds no hidden bytes, so that every unzip program sees the same files.

The file must be its parts, their directory and its end record, one straight after the other. See PKWARE's APPNOTE.
"""

import struct
import zipfile
import zlib
from typing import BinaryIO

from .notes import Untrue

_LOCAL = struct.Struct("<4sHHHHHLLLHH")
_CENTRAL = struct.Struct("<4s24xHHH12x")
_TOO_LARGE = 0xFFFFFFFF
"""This value stands in place of a size or an offset that is given in a Zip64 field."""
_HAS_DESCRIPTOR = 0x8
_ZIP64 = 0x0001
# The extra fields that zip programs add by themselves, with the sizes that each can have: Zip64, NTFS times,
# Unix times, and two forms of a Unix owner.
_EXTRA_SIZES = {_ZIP64: (8, 16, 24), 0x000A: (32,), 0x5455: (5, 9, 13), 0x5855: (8, 12), 0x7875: (7, 11)}
_CHUNK = 1 << 16


def check_layout(bundle: zipfile.ZipFile, path: str) -> None:
    """Raises Untrue if the file holds any byte that its directory does not account for."""
    with open(path, "rb") as file:
        for part in sorted(bundle.infolist(), key=lambda part: part.header_offset):
            if file.tell() != part.header_offset or not _passes_part(file, part):
                raise Untrue(f"something is hidden in or before {part.filename}")
        start = file.tell()
        if start != bundle.start_dir:
            raise Untrue("something is hidden after its last part")
        for part in bundle.infolist():
            if not _passes_directory_entry(file, part):
                raise Untrue(f"something is hidden in the entry of {part.filename}")
        endings = _endings(len(bundle.infolist()), start, file.tell())
        if file.read(_CHUNK) not in endings:
            raise Untrue("something was added to its end")


def _passes_part(file: BinaryIO, part: zipfile.ZipInfo) -> bool:
    """Reads past a part's header and data. False if they hold anything but what the directory says."""
    mark, _, flags, method, _, _, crc, packed, size, name_size, extra_size = _LOCAL.unpack(file.read(_LOCAL.size))
    name, fields = file.read(name_size), _fields(file.read(extra_size))
    if fields is None or (mark, flags, method) != (b"PK\3\4", part.flag_bits, part.compress_type):
        return False
    if _ZIP64 in fields:
        wide = struct.unpack("<QQ", fields[_ZIP64])
        if any(short not in (_TOO_LARGE, long) for short, long in zip((size, packed), wide, strict=True)):
            return False
        size, packed = wide
    true = (part.CRC, part.compress_size, part.file_size)
    # A program that writes to a stream leaves zeros here, and gives the values after the data.
    may_be_zero = flags & _HAS_DESCRIPTOR
    agrees = all(
        said == value or (may_be_zero and not said) for said, value in zip((crc, packed, size), true, strict=True)
    )
    if not agrees or name != part.filename.encode() or not _passes_data(file, part):
        return False
    return not may_be_zero or _passes_descriptor(file, true, is_wide=_ZIP64 in fields)


def _passes_data(file: BinaryIO, part: zipfile.ZipInfo) -> bool:
    """Reads past a part's data. False if it goes on beyond the point at which unzipping would stop."""
    if part.compress_type != zipfile.ZIP_DEFLATED:
        file.seek(part.compress_size, 1)
        return part.compress_type == zipfile.ZIP_STORED and part.compress_size == part.file_size
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    for left in range(part.compress_size, 0, -_CHUNK):
        size += len(inflater.decompress(file.read(min(left, _CHUNK))))
        if inflater.unused_data or size > part.file_size:
            return False
    return inflater.eof and size == part.file_size


def _passes_descriptor(file: BinaryIO, values: tuple[int, int, int], *, is_wide: bool) -> bool:
    expected = b"PK\7\10" + struct.pack("<LQQ" if is_wide else "<LLL", *values)
    return file.read(len(expected)) == expected


def _passes_directory_entry(file: BinaryIO, part: zipfile.ZipInfo) -> bool:
    mark, name_size, extra_size, comment_size = _CENTRAL.unpack(file.read(_CENTRAL.size))
    name, fields = file.read(name_size), _fields(file.read(extra_size))
    if fields is None or (mark, name, comment_size) != (b"PK\1\2", part.filename.encode(), 0):
        return False
    wide = {value for (value,) in struct.iter_unpack("<Q", fields.get(_ZIP64, b""))}
    return wide <= {part.file_size, part.compress_size, part.header_offset}


def _fields(extra: bytes) -> dict[int, bytes] | None:
    """Parses a part's extra fields. None if one is unknown, such as one that gives the part a second name."""
    fields: dict[int, bytes] = {}
    while extra:
        kind, size = struct.unpack("<HH", extra[:4])
        if kind in fields or size not in _EXTRA_SIZES.get(kind, ()) or len(extra) < 4 + size:
            return None
        fields[kind], extra = extra[4 : 4 + size], extra[4 + size :]
    return fields


def _endings(count: int, start: int, end: int) -> set[bytes]:
    """Returns each way to write the records that follow a directory of that many entries, between those offsets."""
    size = end - start
    wide = [
        struct.pack("<4sQHHLLQQQQ", b"PK\6\6", 44, made_by, 45, 0, 0, count, count, size, start)
        + struct.pack("<4sLQL", b"PK\6\7", 0, end, 1)
        for made_by in (45, 0x031E)  # as Python and Info-ZIP write it
    ]
    return {
        records + struct.pack("<4sHHHHLLH", b"PK\5\6", 0, 0, count, count, size, offset, 0)
        for records in (b"", *wide)
        for offset in (min(start, _TOO_LARGE), *([_TOO_LARGE] if records else ()))
    }
