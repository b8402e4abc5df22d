"""YAML as people type it: a tree of text in which every value knows its line, and keys have no letter case."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ...events.system.errors import FileError

MAX_CHARACTERS = 65_536
MAX_DEPTH = 32
MAX_VALUES = 10_000
"""Counting each use of an alias in full."""
_NULLS = ("", "~", "null")
_QUOTE_IT = "put quotes around a value that starts with * or !"


class Node(NamedTuple):
    value: "str | list[Node] | dict[str, Node] | None" = None
    line: int = 0
    size: int = 1
    twice: "dict[str, int] | None" = None
    """The line on which a mapping repeats a key. Only a key that is looked up matters."""
    key_line: int = 0
    unquoted: bool = False
    wrapped: bool = False
    """Whether it is unquoted text that runs on over several lines."""


def plain_key(key: object) -> str:
    return str(key).lower().replace("_", "").replace("-", "").replace(" ", "")


def parse_nodes(text: str) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise FileError(f"longer than the limit of {MAX_CHARACTERS:,} characters")
    try:
        stream = YAML(typ="safe", pure=True).parse(tidy(text))
        documents = [_node(next(stream), stream, {}, 0) for event in stream if type(event) is events.DocumentStartEvent]
    except YAMLError as error:
        raise _located(error, text) from None
    except (AssertionError, ValueError, OverflowError):  # an unknown %YAML version, or an escape that is no character
        raise FileError("not valid YAML: check its % directives and \\ escapes") from None
    filled = [document for document in documents if document.value is not None]
    if len(filled) > 1:
        raise FileError("a second document starts here; remove the --- above it", filled[1].line)
    return filled[0] if filled else Node()


def tidy(text: str) -> str:
    """Without the blanks that YAML refuses and no editor shows: no-break spaces, and tabs that indent nothing."""
    text = re.sub(r"(?m)(?:^|(?<=[:,-]))[ \xa0]+", lambda gap: " " * len(gap[0]), text.rstrip("\0\x1a"))
    return re.sub(r"(?m)(?<![ \t])[ \t]++(?=#|$)|(?<=[:-])\t++", lambda gap: gap[0].replace("\t", " "), text)


def _located(error: Any, text: str) -> FileError:
    if not getattr(error, "problem_mark", None):
        return FileError("holds a control character", text.count("\n", 0, getattr(error, "position", 0)) + 1)
    last = text.rstrip().count("\n") + 1
    line, problem, context = min(error.problem_mark.line + 1, last), str(error.problem), error.context or ""
    if "'\\t'" in problem:
        return FileError("a tab is not allowed here; use spaces", line)
    if "alias" in context or "tag" in context:
        return FileError(_QUOTE_IT, line)
    opened = error.context_mark.line + 1 if error.context_mark else line
    # A bracket, quote or key that is left open is noticed only further down.
    if opened < line and any(part in context for part in ("flow", "quoted", "simple key")):
        return FileError(f"what starts here is not finished ({problem})", opened)
    if "<block end>" in problem:
        return FileError(
            "this does not fit the line above: check its indentation, its - and any text after quotes", line
        )
    if "mapping values are not allowed" in problem:
        return FileError("a colon is out of place: check the indentation, or put quotes around the value", line)
    return FileError(problem, line)


def _node(event: Any, stream: Iterator[Any], anchors: dict[str, Node], depth: int) -> Node:
    line = event.start_mark.line + 1
    if type(event) is events.AliasEvent:
        if event.anchor not in anchors:
            raise FileError(_QUOTE_IT, line)
        return anchors[event.anchor]
    if type(event) is events.ScalarEvent:
        if event.tag and not event.value and str(event.tag).startswith("!"):
            raise FileError(_QUOTE_IT, line)
        unquoted = not event.style
        value = None if unquoted and event.value.lower() in _NULLS else event.value
        node = Node(value, line, unquoted=unquoted, wrapped=unquoted and event.end_mark.line >= line)
    elif depth >= MAX_DEPTH:
        raise FileError(f"nested deeper than the limit of {MAX_DEPTH} levels", line)
    else:
        children, size = [], 1
        while not isinstance(child := next(stream), events.CollectionEndEvent):
            children.append(_node(child, stream, anchors, depth + 1))
            if (size := size + children[-1].size) > MAX_VALUES:
                raise FileError(f"holds more than the limit of {MAX_VALUES:,} values", child.start_mark.line + 1)
        node = (
            Node(children, line, size) if type(event) is events.SequenceStartEvent else _mapping(children, line, size)
        )
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _mapping(children: list[Node], line: int, size: int) -> Node:
    merged: dict[str, Node] = {}
    own: dict[str, Node] = {}
    twice: dict[str, int] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key.value == "<<":
            for source in reversed(value.value) if isinstance(value.value, list) else [value]:
                merged |= source.value if isinstance(source.value, dict) else {}
        elif isinstance(key.value, str):
            if plain_key(key.value) in own:
                twice[plain_key(key.value)] = key.line
            own[plain_key(key.value)] = value._replace(key_line=key.line)
    return Node(merged | own, line, size, twice)
