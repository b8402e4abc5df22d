"""Finds secrets in text, in time linear in its length, and blanks them.

Every hook runs this, so a pattern is compiled and tried only where a cheap substring search points.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from . import json_text, names, options, phrases, shapes
from .assignments import assigned_values
from .prose import announced_values
from .surroundings import beneath_colours, manifest_values
from .tables import column_values
from .values import REDACTED, Span, looks_chosen, looks_generated

__all__ = ["DETECTORS", "REDACTED", "Detector", "blank", "blank_together", "places_of", "redact", "secrets_in"]

_SHORTEST_SECRET = len("://:a@")
_MOST_REPEATED = 16
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-./"


class Detector(NamedTuple):
    find: Callable[[str, bytes], Iterable[Span]]
    """Takes the text, and the same in lower case with one byte for each character."""
    sign: Callable[[], str]
    """Makes a pattern that matches every text in which it finds something, also as JSON. Imports screen by it."""


def _named_secrets(text: str, lower: bytes) -> Iterator[Span]:
    found = list(names.names_in(text, lower))
    reached = 0
    for name in sorted(found):
        if name.start >= reached:
            for span in list(assigned_values(text, name)) or announced_values(text, name):
                reached = span[1] if span[0] - name.end < 8 else reached
                yield span
    if "\n" in text or "(" in text:
        yield from column_values(text, found)


def _stored_secrets(text: str, lower: bytes) -> Iterator[Span]:
    if b"kind: secret" in lower:
        yield from manifest_values(text)
    if any(mark in text for mark in json_text.MARKS):
        yield from json_text.secrets_in_json(text)


_SHAPES = Detector(shapes.shaped_tokens, shapes.sign)
DETECTORS = (
    Detector(_named_secrets, names.sign),
    _SHAPES,
    Detector(phrases.phrased_secrets, phrases.sign),
    Detector(options.secrets_in_commands, options.sign),
    Detector(_stored_secrets, lambda: f"(?i:kind: secret)|{json_text.SIGN}"),
)


def redact(text: str, patterns: Sequence[str] = ()) -> str:
    """`patterns` are the user's own."""
    return blank(text, secrets_in(text, patterns))


def secrets_in(text: str, patterns: Sequence[str] = (), detectors: Sequence[Detector] = DETECTORS) -> list[Span]:
    spans = []
    if len(text) >= _SHORTEST_SECRET and detectors:
        spans = _as_written(detectors, text)
        if "\x1b" in text:  # a colour code may stand between any two characters
            spans += beneath_colours(text, partial(_as_written, detectors))
    if spans:  # a secret that is named in one place may stand alone in another
        spans += places_of((text[start:end] for start, end in spans), text)
    for pattern in patterns:
        spans += [match.span() for match in re.finditer(pattern, text) if match.end() > match.start()]
    return spans


def places_of(secrets: Iterable[str], text: str) -> list[Span]:
    """Where these secrets stand in the text as whole words. One that could be an ordinary word is passed over."""
    distinct = [secret for secret in dict.fromkeys(secrets) if 8 <= len(secret) <= 400][: _MOST_REPEATED * 4]
    spans = []
    for secret in [secret for secret in distinct if looks_generated(secret) or looks_chosen(secret)][:_MOST_REPEATED]:
        at = text.find(secret)
        while at >= 0:
            end = at + len(secret)
            if not text[end : end + 1].isalnum() or not text[end].isascii():
                spans.append((at, end))
            at = text.find(secret, end)
    return spans


def blank_together(parts: Sequence[str], joint: str, spans: list[Span]) -> list[str]:
    """Blanks in the lines of a patch, or the words of a command, what was found in them once they were joined."""
    spans = sorted(spans, reverse=True)
    if not spans:
        return list(parts)
    kept, start = [], 0
    for part in parts:
        end, inside = start + len(part), []
        while spans and spans[-1][0] < end:
            inside.append(spans.pop())
        if inside and (reach := max(last for _, last in inside)) > end:
            spans.append((end, reach))
        inside = [(max(first - start, 0), last - start) for first, last in inside if last > start]
        kept.append(blank(part, inside) if inside and part else part)
        start = end + len(joint)
    return kept


def _as_written(detectors: Sequence[Detector], text: str) -> list[Span]:
    lower = text.encode("ascii", "replace").lower()
    # A name, id or path has none of the marks that set a secret off from what tells of it.
    if len(text) < 400 and not lower.translate(None, _WORD_BYTES):
        detectors = [_SHAPES]
    return [span for detector in detectors for span in detector.find(text, lower)]


def blank(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
