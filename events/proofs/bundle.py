"""Writes and checks an audit report's zip file: its parts, a list of their digests, and a signature on that list."""

import struct
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from hashlib import sha256

from ..system.files import replacing
from .notes import PublicKey, Untrue, notes_in
from .sealed_exports import Checked, check_export
from .signing import Signer, require_seal
from .zip_layout import check_layout

EVENTS, CHECKPOINTS = "events.jsonl", "checkpoints.txt"
_DIGESTS, _SEAL = "SHA256SUMS", "SHA256SUMS.note"
_MOST_SMALL_BYTES, _MOST_BYTES = 1 << 20, 64 << 30


def write_bundle(path: str, parts: Mapping[str, Iterable[str]], signer: Signer) -> None:
    """Streams each part into the file, in order."""
    digests = ""
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, pieces in parts.items():
            digest = sha256()
            with bundle.open(name, "w", force_zip64=name == EVENTS) as part:
                for data in (piece.encode("utf-8", "replace") for piece in pieces):
                    digest.update(data)
                    part.write(data)
            digests += f"{digest.hexdigest()}  {name}\n"
        bundle.writestr(_DIGESTS, digests)
        bundle.writestr(_SEAL, signer.seal("report", sha256(digests.encode()).hexdigest()))


def check_bundle(path: str, key: PublicKey) -> Checked:
    """Raises Untrue unless the file is exactly what that key sealed."""
    try:
        with zipfile.ZipFile(path) as bundle:
            _check_parts(bundle, key)
            check_layout(bundle, path)
            notes = notes_in(_small(bundle, CHECKPOINTS).decode())
            if not bundle.getinfo(EVENTS).file_size:
                return Checked(0, 0, 0, notes, {})
            with bundle.open(EVENTS) as events:
                return check_export((line.decode().rstrip("\n") for line in events), key)
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise Untrue(f"it is a damaged zip file ({error})") from None


def _check_parts(bundle: zipfile.ZipFile, key: PublicKey) -> None:
    digests = _small(bundle, _DIGESTS)
    changed = f"{_DIGESTS} is not the list that was sealed"
    require_seal(_small(bundle, _SEAL).decode(), key, "report", sha256(digests).hexdigest(), changed)
    listed = {line[66:]: line[:64] for line in digests.decode().splitlines()}
    names = bundle.namelist()
    if added := [name for name in names if name not in (*listed, _DIGESTS, _SEAL) or names.count(name) > 1]:
        raise Untrue(f"{added[0]} was added to it")
    if bundle.comment or any(part.comment for part in bundle.infolist()):
        raise Untrue("a comment was added to it")
    if sum(part.file_size for part in bundle.infolist()) > _MOST_BYTES:
        raise Untrue(f"it would unpack to more than {_MOST_BYTES >> 30} GB")
    for name, digest in listed.items():
        with bundle.open(_part(bundle, name)) as part:
            found = sha256()
            while data := part.read(_MOST_SMALL_BYTES):
                found.update(data)
        if found.hexdigest() != digest:
            raise Untrue(f"{name} was altered")


def _part(bundle: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    if name not in bundle.namelist():
        raise Untrue(f"it lacks {name}")
    return bundle.getinfo(name)


def _small(bundle: zipfile.ZipFile, name: str) -> bytes:
    if _part(bundle, name).file_size > _MOST_SMALL_BYTES:
        raise Untrue(f"{name} is too large")
    return bundle.read(name)
