"""Finds the values of a Kubernetes Secret in YAML text, so that they can be redacted."""

import re
from collections.abc import Iterator

from .budget import spend
from .values import LINE_NUMBER, Span, is_placeholder


def manifest_values(text: str) -> Iterator[Span]:
    """Yields the values under `data` and `stringData` in each YAML document that is a Kubernetes Secret."""
    spend(4 * text.count("\n"))
    at = 0
    for document in re.split(rf"(?m)^(?={LINE_NUMBER}[+]?---)", text):
        if re.search(r"kind: Secret\b", document):
            yield from ((at + start, at + end) for start, end in _data_values(document))
        at += len(document)


def _data_values(document: str) -> Iterator[Span]:
    depth = None
    for line in re.finditer(rf"(?m)^{LINE_NUMBER}[+-]?( *+)([\w.-]++: ?)?([^\r\n]*)", document):
        indent, name, value = line.groups()
        if depth is not None and (len(indent) > depth or not (name or value)):
            if len(value) >= 4 and not is_placeholder(value.lstrip("\"'")) and not value.startswith("#"):
                yield line.span(3)
        else:
            depth = len(indent) if name in ("data:", "stringData:") and not value else None
