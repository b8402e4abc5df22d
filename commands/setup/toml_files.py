"""Reads a host's TOML settings, and sets or removes one table in them. Every other line is kept as it is.

The library's own editing is not used on a whole file. It moves keys into a table that is added beside dotted keys, and
drops the comments below a table that is removed.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ...events.system.text import Json, decode_text
from ..file_changes import editable_text, left_untouched, saved_like

_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|[^=])*+""")


class _Statement(NamedTuple):
    """A heading, a key with its value, or a line that is blank or a comment."""

    text: str
    keys: tuple[str, ...] = ()
    """The keys that lead from the top of the file to what the statement defines."""
    table_depth: int | None = None
    """How many of `keys` come from the heading above. It is None unless the statement sets a value."""


def parse_toml_settings(path: str, data: bytes | None) -> Json:
    try:
        return tomlkit.parse(editable_text(path, data)).unwrap()
    except (TOMLKitError, RecursionError) as error:
        raise left_untouched(f"{path}: {error}") from None


def with_table(data: bytes | None, keys: Sequence[str], table: Json | None) -> bytes:
    """Returns the file with this table at `keys`, or with none. A new table goes last, where it captures no key."""
    keys, is_inline = tuple(keys), False
    kept: list[str] = []
    for text, defined, table_depth in _statements(decode_text(data or b"")):
        if defined[: len(keys)] == keys:
            if table_depth is None and kept[-1:] == ["\n"]:
                kept.pop()  # the blank line that was written above our heading
        elif table_depth is not None and defined == keys[: len(defined)]:
            kept.append(_edited_inline(text, keys[table_depth:], table))
            is_inline = True
        else:
            kept.append(text)
    text = "".join(kept)
    if table is not None and not is_inline:
        for key in reversed(keys):
            table = {key: table}
        text = (text and text.removesuffix("\n") + "\n\n") + tomlkit.dumps(table)
    lacked_last_newline = data and not data.endswith((b"\r", b"\n"))
    return saved_like(data, text.removesuffix("\n") if lacked_last_newline else text)


def _edited_inline(statement: str, keys: Sequence[str], table: Json | None) -> str:
    """Sets or removes the entry inside a table written in braces, to which no heading can add."""
    document = tomlkit.parse(statement)
    parent: Any = document
    for key in keys[:-1]:
        parent = parent[key]
    parent.pop(keys[-1], None)
    if table is not None:
        parent[keys[-1]] = tomlkit.inline_table()
        parent[keys[-1]].update(table)
    return tomlkit.dumps(document)


def _statements(text: str) -> Iterator[_Statement]:
    """Splits valid TOML into statements. A statement ends at the first line with which it parses."""
    heading: tuple[str, ...] = ()
    statement = ""
    for line in re.findall(r".*\n|.+", text):
        may_end = not statement or re.search(r"\"\"\"|'''|[\]}]", line)
        statement += line
        if not may_end or (parsed := _parsed(statement)) is None:
            continue
        if not parsed:
            yield _Statement(statement)
        elif statement.lstrip().startswith("["):
            yield _Statement(statement, heading := _only_path(parsed))
        else:
            name = found[0] if (found := _KEY.match(statement)) else ""
            yield _Statement(statement, (*heading, *_only_path(_parsed(f"{name}= 0"))), len(heading))
        statement = ""
    yield _Statement(statement)


def _parsed(statement: str) -> Json | None:
    with suppress(TOMLKitError):
        return tomlkit.parse(statement).unwrap()
    return None


def _only_path(value: object) -> tuple[str, ...]:
    """Returns the keys that lead to the one thing that a parsed statement holds."""
    return next(((key, *_only_path(inner)) for key, inner in value.items()), ()) if isinstance(value, dict) else ()
