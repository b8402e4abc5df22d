"""Changes to other programs' files: planned in full first, so that one bad file stops them all."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..events.system.errors import FileError, LedgerError
from ..events.system.files import read_bytes, write_atomically
from ..events.system.text import decode, encode_like, encoding_of

_MAX_SETTINGS_BYTES = 16 << 20


class Change(NamedTuple):
    path: str
    before: bytes | None
    """The content that the plan was made from. None if there was no such file."""
    content: bytes | None
    """None removes the file."""
    note: str
    private: bool = False


def checked(change: Change, others_part: Callable[[bytes | None], object]) -> Change:
    """Refuses a change that reaches beyond our entry. `others_part` parses the file, and leaves that entry out."""
    expected = others_part(change.before)
    with suppress(LedgerError):  # the result does not parse
        if others_part(change.content) == expected:
            return change
    raise LedgerError(
        f"{change.path} cannot be edited without changing more than Hookledger's own entry. "
        "It was left untouched; look for a key that is set twice or shares its value, or edit it by hand."
    )


def apply_changes(changes: Sequence[Change]) -> None:
    changes = merged(changes)
    for change in changes:
        if read_if_present(change.path) != change.before:
            raise LedgerError(f"Another program has just changed {change.path}. Nothing was written; try again.")
    for change in changes:
        # Settings are often links into a dotfiles repository.
        path = os.path.realpath(change.path)
        if change.content is None:
            with suppress(FileNotFoundError):  # two links may lead to one file
                os.unlink(path)
            if os.path.basename(path) == "SKILL.md":
                with suppress(OSError):  # a skill is its folder, unless the user has put more there
                    os.rmdir(os.path.dirname(path))
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        mode = stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else None
        write_atomically(path, change.content, 0o600 if change.private else mode or 0o666, sync=True)
        if mode is not None:
            os.chmod(path, mode)


def read_if_present(path: str) -> bytes | None:
    try:
        return read_bytes(path, _MAX_SETTINGS_BYTES)
    except FileNotFoundError:
        return None
    except FileError as error:
        raise LedgerError(f"{path}: {error}. It was left untouched.") from None


def content_after(planned: Sequence[Change], path: str) -> bytes | None:
    """The file as the plan so far leaves it, since two parts of a plan may change one file."""
    contents = [change.content for change in planned if change.path == path]
    return contents[-1] if contents else read_if_present(path)


def merged(planned: Sequence[Change]) -> list[Change]:
    """One change for each file: from its first content to its last, with the notes of all."""
    by_path: dict[str, list[Change]] = {}
    for change in planned:
        by_path.setdefault(change.path, []).append(change)
    return [
        steps[-1]._replace(before=steps[0].before, note=", ".join(dict.fromkeys(step.note for step in steps)))
        for steps in by_path.values()
    ]


def editable_text(data: bytes | None) -> str:
    """A host's settings as text. A byte that is not UTF-8 is carried along, so that `saved_like` writes it back."""
    errors = "surrogateescape" if encoding_of(data or b"") == "utf-8" else "replace"
    return decode(data or b"", errors).replace("\r\n", "\n").replace("\r", "\n")


def saved_like(original: bytes | None, text: str) -> bytes:
    """With the original's line ending and byte-order mark, but always in UTF-8, which is what hosts read."""
    original = original if original and encoding_of(original) == "utf-8" else b""
    mark, ending = encode_like(original, ""), "\r\n" if b"\r\n" in original else "\n"
    return mark + text.replace("\n", ending).encode(errors="surrogateescape")
