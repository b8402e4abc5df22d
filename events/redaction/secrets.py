"""Runs all the secret detectors over a text, in linear time, and replaces what they find with `[REDACTED]`.

Every hook runs this, so a detector's regex is compiled only once the text holds one of its keywords ("needles").
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from . import names, options, phrases
from .budget import spend
from .colours import beneath_colours
from .manifests import manifest_values
from .needles import Search, search_for
from .shapes import shaped_tokens
from .values import REDACTED, Span, looks_chosen, looks_generated

ShapeFinder = Callable[[str, bytes], Iterable[Span]]

_MANIFEST = b"kind: secret"
_JSON_NEEDLES = frozenset((b'"secret', b"lease_duration", b"patch secret", b'"value'))
ALL_NEEDLES = frozenset((*names.ALL_NEEDLES, *phrases.NEEDLES, *options.NEEDLES, *_JSON_NEEDLES, _MANIFEST))
_search = search_for(ALL_NEEDLES)
_SHORTEST_SECRET = len("://:a@")
_MOST_REPEATED = 16
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-./"


def redact(text: str, patterns: Sequence[str] = ()) -> str:
    """Returns the text with its secrets blanked. `patterns` are the user's own regular expressions for more."""
    return blank(text, secrets_in(text, patterns))


def secrets_in(
    text: str, patterns: Sequence[str] = (), search: Search = _search, find_shapes: ShapeFinder = shaped_tokens
) -> list[Span]:
    """Returns the spans of the secrets. An import passes a faster `search` and `find_shapes`, with equal results."""
    spans = []
    if len(text) >= _SHORTEST_SECRET:
        spans = _detected(search, find_shapes, text)
        if "\x1b" in text:  # a colour code may stand between any two characters
            spans += beneath_colours(text, partial(_detected, search, find_shapes))
    if spans:  # a secret that is named in one place may stand alone in another
        spans += occurrences_of((text[start:end] for start, end in spans), text)
    for pattern in patterns:
        spans += [match.span() for match in re.finditer(pattern, text) if match.end() > match.start()]
    return spans


def occurrences_of(secrets: Iterable[str], text: str) -> list[Span]:
    """Returns where these secrets stand in the text as whole words, except any that could be an ordinary word."""
    distinct = [secret for secret in dict.fromkeys(secrets) if 8 <= len(secret) <= 400][: _MOST_REPEATED * 4]
    spans = []
    for secret in [secret for secret in distinct if looks_generated(secret) or looks_chosen(secret)][:_MOST_REPEATED]:
        at = text.find(secret)
        while at >= 0:
            spend(2)
            end = at + len(secret)
            if not text[end : end + 1].isalnum() or not text[end].isascii():
                spans.append((at, end))
            at = text.find(secret, end)
    return spans


def blank_together(parts: Sequence[str], joint: str, spans: list[Span]) -> list[str]:
    """Blanks spans in a list of strings, such as a patch's lines. The spans are those of `joint.join(parts)`."""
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


def _detected(search: Search, find_shapes: ShapeFinder, text: str) -> list[Span]:
    """Returns what all the detectors find in the text as it is written."""
    lower = text.encode("ascii", "replace").lower()  # one byte for each character, so that positions agree
    # A name, id or path has none of the marks that set a secret off from what tells of it.
    if len(text) < 400 and not lower.translate(None, _WORD_BYTES):
        return list(find_shapes(text, lower))
    present = search(lower)
    spans: list[Span] = []
    if found := names.names_in(text, lower, present):
        from .named_values import values_of

        spans += values_of(found, text, lower)
    spans += find_shapes(text, lower)
    if not present.isdisjoint(phrases.NEEDLES):
        spans += phrases.found_by(phrases.FINDERS, text, lower, present)
    if not present.isdisjoint(options.NEEDLES):
        spans += phrases.found_by(options.FINDERS, text, lower, present)
    if _MANIFEST in present:
        spans += manifest_values(text)
    if not present.isdisjoint(_JSON_NEEDLES):
        from .json_text import secrets_in_json  # few texts need it

        spans += secrets_in_json(text)
    return spans


def blank(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
