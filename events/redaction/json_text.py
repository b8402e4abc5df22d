"""Finds the secrets in printed JSON that only a neighbouring field gives away, in whichever order the fields come.

The text need not be whole or valid: it may be cut, numbered, part of a diff, or itself a string of other JSON.
"""

import re
from collections.abc import Iterator

from .budget import spend
from .fields import VALUE_FIELDS, holds_a_secret_value
from .values import Span, is_placeholder

_MARKS = ('"Secret', "lease_duration", "patch secret", '"value"', '"Value"', '"value\\"', '"Value\\"')
"""Any JSON whose values are secret because of a field beside them holds one of these strings."""
SIGN = r'"Secret|lease_duration|patch secret|"[Vv]alue\\*"'
_SECRET_KINDS = ("Secret", "SecretList")
_DATA = ("data", "stringData")
_STORED = ("SecretString", "SecretBinary")
_MOST_NESTED = 2


class _Object:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fields: set[str] = set()
        self.texts: dict[str, tuple[str, Span]] = {}
        self.data: list[tuple[str, Span]] = []
        """The values under `data`, its own and those of its items."""
        self.nested: list[tuple[str, Span]] = []
        """The texts in an object or a list that is its field `value`."""
        self.is_sensitive = False
        """True if it has `"sensitive": true`, with which Terraform marks a secret output."""


def secrets_in_json(text: str) -> Iterator[Span]:
    if not any(mark in text for mark in _MARKS):
        return
    spend(text.count('"') + 12 * (text.count("{") + text.count("}")))
    is_patch = "patch secret" in text  # the JSON of `kubectl patch secret` has no field `kind`
    for nesting in range(_MOST_NESTED):
        if nesting == 0 or '\\"' in text:
            found = (entry for closed in _objects(text, nesting) for entry in _secrets_of(closed, is_patch))
            yield from (span for value, span in found if len(value) >= 4 and not _is_stand_in(value))


def _is_stand_in(value: str) -> bool:
    return is_placeholder(value) and not value.startswith('{\\"')  # a stored secret is often itself JSON


def _secrets_of(found: _Object, is_patch: bool) -> list[tuple[str, Span]]:
    fields: dict[str, object] = {name: value for name, (value, _) in found.texts.items()}
    is_from_vault = "lease_duration" in found.fields
    if fields.get("kind") in _SECRET_KINDS or is_from_vault or (is_patch and "kind" not in fields):
        return found.data
    is_secret = holds_a_secret_value(fields | {"sensitive": found.is_sensitive}, found.name)
    names = (*_STORED, *VALUE_FIELDS) if is_secret else _STORED
    return [found.texts[name] for name in names if name in found.texts] + (found.nested if found.is_sensitive else [])


def _objects(text: str, nesting: int) -> Iterator[_Object]:
    string = r'\\"((?:[^"\\\n]|\\\\\\.|\\[^"])*+)\\"' if nesting else r'"((?:[^"\\\n]|\\.)*+)"'
    opened, name, in_value_list = [_Object("")], "", False
    # A string that does not end takes the rest of its line, so that no part is read twice.
    unended = r'\\"[^\n]*' if nesting else r'"[^\n]*'
    for token in re.finditer(f"{string}( ?:)?|[{{}}]|{unended}", text):
        if token[2]:
            opened[-1].fields.add(name := token[1])
            if name == "sensitive":
                opened[-1].is_sensitive = text.startswith(("true", " true"), token.end())
            in_value_list = name == "value" and text.startswith(("[", " ["), token.end())
            continue
        if token[1] is not None and in_value_list:
            opened[-1].nested.append((token[1], token.span(1)))
        elif token[1] is not None:
            opened[-1].texts[name] = token[1], token.span(1)
        elif token[0] == "{":
            opened.append(_Object(name))
        elif token[0] == "}":
            yield _closed(opened)
        name = ""
    while len(opened) > 1:
        yield _closed(opened)
    yield opened[0]


def _closed(opened: list[_Object]) -> _Object:
    last = opened.pop()
    if not opened:  # its opening was cut off
        opened.append(_Object(""))
    if last.name == "value":
        opened[-1].nested += last.texts.values()
    if last.name in _DATA:
        opened[-1].data += last.texts.values()
        opened[-1].data += last.data if opened[-1].name not in _DATA else ()
    elif last.name in ("items", "") and "kind" not in last.texts and len(opened) < 4:
        opened[-1].data += last.data
    return last
