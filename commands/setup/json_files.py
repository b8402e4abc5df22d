"""Reads a host's JSON settings, and edits them in place: the text of every value that stays is kept as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...events.system.text import Json, comments_blanked, decode_text
from ..file_changes import editable_text, left_untouched, saved_like

_GONE = object()
_SEPARATOR = re.compile(r"[\s,:]*")
_STRING_OR_COMMENT = re.compile(r'(?s)"(?:[^"\\]|\\.)*+"|(//[^\n]*|/\*.*?\*/)')


class _Item(NamedTuple):
    """A member of an object, or an element of an array, with its place in the container's text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def parse_settings(path: str, data: bytes | None, *, allows_comments: bool = False, exact: bool = False) -> Json:
    """Returns the settings. With `exact` they include comments, repeated keys and the spelling of numbers."""
    written = editable_text(path, data)
    text = comments_blanked(written) if allows_comments else written
    hooks: Json = {"object_pairs_hook": _with_hidden_keys, "parse_float": lambda digits: (digits,)} if exact else {}
    try:
        settings = json.loads(text, **hooks) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise left_untouched(f"{path}, line {error.lineno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise left_untouched(f"{path} is nested too deeply, or holds an oversized number") from None
    if not isinstance(settings, dict):
        raise left_untouched(f"{path}, line 1: expected a JSON object")
    return {**settings, "\0comments": _comments_in(written)} if exact else settings


def _with_hidden_keys(pairs: Sequence[tuple[str, Any]]) -> Json:
    """Builds an object that also keeps the earlier value of a key that is set twice, since that is the user's text."""
    members: Json = {}
    for key, value in pairs:
        if key in members:
            members.setdefault("\0hidden", []).append((key, members[key]))
        members[key] = value
    return members


def _comments_in(text: str) -> list[str]:
    return [comment.rstrip() for comment in _STRING_OR_COMMENT.findall(text) if comment]


def render_settings(settings: Json, like: bytes | None) -> bytes:
    """Returns the file `like` with only those edits that make it say `settings`."""
    text = decode_text(like or b"")
    blanked = comments_blanked(text)
    indent = found[1] if (found := re.search(r'^([ \t]+)"', blanked, re.MULTILINE)) else "  "
    if not blanked.strip():
        return saved_like(like, f"{text.rstrip()}\n{_written(settings, '', indent)}\n".lstrip("\n"))
    start, end = blanked.index("{"), blanked.rindex("}") + 1
    return saved_like(like, text[:start] + _edited(text[start:end], settings, "", indent) + text[end:])


def _written(value: Any, margin: str, indent: str | None) -> str:
    """Returns the value as JSON for a line that starts with `margin`. Without an indent it takes one line."""
    text = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", f"\n{margin}")
    return text.encode(errors="backslashreplace").decode()


def _edited(text: str, wanted: Any, margin: str, indent: str | None) -> str:
    """Edits the text of one JSON value until it says `wanted`. The value's line starts with `margin`."""
    if text[0] != ("{" if isinstance(wanted, dict) else "[" if isinstance(wanted, list) else ""):
        return _written(wanted, margin, indent)
    items = list(_items(comments_blanked(text)))
    indent = None if items and "\n" not in text else indent
    values, added = _paired_members(items, wanted) if isinstance(wanted, dict) else _paired_elements(items, wanted)
    inner = margin + (indent or "")
    if added:
        labels = ("" if key is None else f"{_written(key, '', None)}: " for key, _ in added)
        pieces = [label + _written(value, inner, indent) for label, (_, value) in zip(labels, added, strict=True)]
        text = _with_items(text, items[-1].end if items else None, pieces, margin, indent)
    for item, value in reversed(list(zip(items, values, strict=True))):
        if value is _GONE:
            text = _without_item(text, item, inner)
        elif value != item.value:
            edited = _edited(text[item.value_start : item.end], value, inner, indent)
            text = text[: item.value_start] + edited + text[item.end :]
    return text if text[1:-1].strip() else text[0] + text[-1]


def _items(container: str) -> Iterator[_Item]:
    """Yields the items of an object or array, whose text must be valid JSON with its comments blanked."""
    read, end = json.JSONDecoder().raw_decode, 1

    def after_separator(at: int) -> int:
        return found.end() if (found := _SEPARATOR.match(container, at)) else at

    while (start := after_separator(end)) < len(container) - 1:
        key, end = read(container, start) if container[0] == "{" else (None, start)
        value, end = read(container, value_start := after_separator(end))
        yield _Item(key, value, start, value_start, end)


def _paired_members(items: Sequence[_Item], wanted: Json) -> tuple[list[Any], list[tuple[str | None, Any]]]:
    """Returns each member's new value, and the members to add. A member that a later one hides stays as it is."""
    last = {item.key: item for item in items}
    values = [wanted.get(item.key or "", _GONE) if last[item.key] is item else item.value for item in items]
    return values, [(key, value) for key, value in wanted.items() if key not in last]


def _paired_elements(items: Sequence[_Item], wanted: list[Any]) -> tuple[list[Any], list[tuple[str | None, Any]]]:
    """Returns each element's new value, and the elements to add. A list is shortened by dropping mismatches."""
    values, waiting = [], list(wanted)
    for index, item in enumerate(items):
        is_surplus = len(items) - index > len(waiting) and waiting[:1] != [item.value]
        values.append(_GONE if is_surplus else waiting.pop(0))
    return values, [(None, value) for value in waiting]


def _with_items(text: str, last_end: int | None, pieces: Sequence[str], margin: str, indent: str | None) -> str:
    """Adds items at the end of a container, below any comment there. The comma goes straight after the last value."""
    head = text[:-1].rstrip()
    closing = text[len(head) :]
    head = head if last_end is None else f"{head[:last_end]},{head[last_end:]}"
    if indent is None:
        return head + " " * (last_end is not None) + ", ".join(pieces) + closing
    lines = ",".join(f"\n{margin}{indent}{piece}" for piece in pieces)
    return head + lines + (closing if "\n" in closing else f"\n{margin}{text[-1]}")


def _without_item(text: str, item: _Item, margin: str) -> str:
    """Removes an item and one comma from a container. A comment inside the item stays."""
    head, tail = text[: item.start], text[item.end :]
    before, after = comments_blanked(head).rstrip(), comments_blanked(tail).lstrip()
    if after.startswith(","):
        comma = len(tail) - len(after)
        tail = tail[:comma] + tail[comma + 1 :]
    elif before.endswith(","):
        head = head[: len(before) - 1] + head[len(before) :]
    head = head.rstrip() + "".join(f"\n{margin}{comment}" for comment in _comments_in(text[item.start : item.end]))
    ends_in_comment = comments_blanked(head).endswith(" ")
    return head + (f"\n{margin}" if ends_in_comment and not tail.startswith("\n") else "") + tail
