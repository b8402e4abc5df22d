"""Changes to other programs' files: planned in full first, so that one bad file stops them all."""

import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..events.system.errors import FileError, LedgerError
from ..events.system.files import read_bytes, write_atomically
from ..events.system.text import Json, comments_blanked, decode_text, encode_like, encoding_of

_MAX_SETTINGS_BYTES = 16 << 20


class Change(NamedTuple):
    path: str
    content: bytes | None
    """None removes the file."""
    note: str
    private: bool = False


def apply_changes(changes: Iterable[Change]) -> None:
    for change in changes:
        # Settings are often links into a dotfiles repository.
        path = os.path.realpath(change.path)
        if change.content is None:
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
    """Two parts of a plan may change one file."""
    contents = [change.content for change in planned if change.path == path]
    return contents[-1] if contents else read_if_present(path)


def merged(planned: Sequence[Change]) -> list[Change]:
    """One change for each file: the last, with the notes of all."""
    last = {change.path: change for change in planned}
    notes = {path: dict.fromkeys(one.note for one in planned if one.path == path) for path in last}
    return [change._replace(note=", ".join(notes[path])) for path, change in last.items()]


def parse_settings(path: str, data: bytes | None, *, allows_comments: bool = False) -> Json:
    text = decode_text(data or b"")
    text = comments_blanked(text) if allows_comments else text
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise LedgerError(
            f"{path}, line {error.lineno}: {error.msg}. It was left untouched; mend it and try again."
        ) from None
    except (RecursionError, ValueError):
        raise LedgerError(
            f"{path} is nested too deeply, or holds an oversized number. It was left untouched."
        ) from None
    if not isinstance(settings, dict):
        raise LedgerError(f"{path}, line 1: expected a JSON object. It was left untouched; mend it and try again.")
    return settings


def render_settings(settings: Json, like: bytes | None) -> bytes:
    """Laid out like the file that it replaces, but always in UTF-8, which is what hosts read."""
    like = like or b""
    old = decode_text(like)
    indent = found[1] if (found := re.search(r'^([ \t]+)"', old, re.MULTILINE)) else "  "
    if comments_blanked(old) != old and "{" in comments_blanked(old):
        text = _changed_in_place(old, settings, indent)
    else:
        text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    return encode_like(like if encoding_of(like) == "utf-8" else b"", text)


def _changed_in_place(text: str, settings: Json, indent: str) -> str:
    """Comments stay, except inside a value that changes. A key that is gone is left with an empty object."""

    def written(value: Any) -> str:
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", f"\n{indent}")

    blanked = comments_blanked(text)
    members, opening = list(_members(blanked)), blanked.index("{") + 1
    for key, value, start, end in reversed(members):
        if settings.get(key, {}) != value:
            text = text[:start] + written(settings.get(key, {})) + text[end:]
    present = {key for key, *_ in members}
    added = ",".join(
        f"\n{indent}{written(key)}: {written(value)}" for key, value in settings.items() if key not in present
    )
    return text[:opening] + added + "," * bool(added and members) + text[opening:]


def _members(text: str) -> Iterator[tuple[str, Any, int, int]]:
    """Of a valid JSON object: each key, its value, and where that starts and ends."""
    read, separator, end = json.JSONDecoder().raw_decode, re.compile(r"[\s,:]*"), text.index("{") + 1

    def after_separator(at: int) -> int:
        return found.end() if (found := separator.match(text, at)) else at

    while text[start := after_separator(end)] != "}":
        key, end = read(text, start)
        value, end = read(text, start := after_separator(end))
        yield key, value, start, end


def without(items: list[Any], unwanted: Callable[[Any], bool]) -> list[Any]:
    return [item for item in items if not unwanted(item)]
