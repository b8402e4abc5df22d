"""Edits files that belong to the user or to other programs, such as a host's settings.

A command first plans every `Change` and then applies them together, so that one bad file stops them all.
"""

import codecs
import os
import re
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from ..events.system.errors import FileError, LedgerError
from ..events.system.files import read_bytes, write_atomically
from ..events.system.text import decode_text

_MAX_SETTINGS_BYTES = 16 << 20


class Change(NamedTuple):
    path: str
    before: bytes | None
    """The content that the plan was made from. None if there was no such file."""
    content: bytes | None
    """The new content, or None to remove the file."""
    note: str
    private: bool = False


def left_untouched(problem: str) -> LedgerError:
    """Returns the error for a file that cannot be edited as it is. `problem` should name the file."""
    return LedgerError(f"{problem}. It was left untouched; mend it and try again.")


def checked(change: Change, others_part: Callable[[bytes | None], object]) -> Change:
    """Returns the change if it touches only our entry. `others_part` parses the file, and leaves that entry out."""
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
        raise left_untouched(f"{path}: {error}") from None


def content_after(planned: Sequence[Change], path: str) -> bytes | None:
    """Returns the file's content as the plan so far leaves it, since two parts of a plan may change one file."""
    contents = [change.content for change in planned if change.path == path]
    return contents[-1] if contents else read_if_present(path)


def merged(planned: Sequence[Change]) -> list[Change]:
    """Returns one change for each file, from its first content to its last, with all the notes."""
    by_path: dict[str, list[Change]] = {}
    for change in planned:
        by_path.setdefault(change.path, []).append(change)
    return [
        steps[-1]._replace(before=steps[0].before, note=", ".join(dict.fromkeys(step.note for step in steps)))
        for steps in by_path.values()
    ]


def editable_text(path: str, data: bytes | None) -> str:
    """Returns the text of a file that is about to be edited. A file that is not UTF-8 is refused."""
    try:
        return decode_text(data or b"", path)
    except FileError as error:
        raise left_untouched(str(error)) from None


def saved_like(original: bytes | None, text: str) -> bytes:
    """Encodes the edited text with the byte-order mark and the line endings of the original file."""
    original = original or b""
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    old, ending = original.removeprefix(mark), line_ending(original)
    new = text.encode().replace(b"\n", ending)
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    if re.search(b"[\r\n]", old.replace(ending, b"")):
        # The file mixes line endings, so each line that was there gets its own ending back.
        for _, old_start, old_end, start, end in SequenceMatcher(
            None, old.splitlines(), new.splitlines()
        ).get_opcodes():
            for index, line in zip(range(start, end), old_lines[old_start:old_end], strict=False):
                new_lines[index] = new_lines[index].replace(ending, line.removeprefix(line.rstrip(b"\r\n")) or ending)
    return mark + b"".join(new_lines)


def line_ending(data: bytes) -> bytes:
    """Returns the ending for the lines that are added to this file."""
    return b"\r\n" if b"\r\n" in data else b"\n"
