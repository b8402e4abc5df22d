"""Splits text into the words that search works with, in the same way for the index, a query and both databases."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from ..checks.failures import without_colours

# Scripts beyond Latin, Greek, Cyrillic and Armenian. Most either put no spaces between words or attach particles to
# them, so any part of a run can be searched for, by way of its pairs of letters.
_JOINED = (
    "\u05d0-\u05ea\u0620-\u064a\u0660-\u0669\u066e-\u06d3\u06d5-\u0963\u0966-\u1dbf"
    "\u3005-\u3007\u3041-\u30fa\u30fc-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
)
_SPACED = rf"[^\W_{_JOINED}]"
_RUN = re.compile(f"[{_JOINED}]+")
_PIECE = re.compile(f"[{_JOINED}]+|{_SPACED}+")
_OTHER_SIGNS = re.compile(rf"[^\x00-\x7f\w{_JOINED}]+")
# Accents, the optional vowels of Hebrew and Arabic, and marks that are not seen.
_IGNORED = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670\u200b-\u200f\ufe0f]+")
_STROKED = {"ł": "l", "ø": "o", "đ": "d", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
_ASCII, _MOST_SIGNS = bytes(range(128)), 64
LONGEST_WORD = 60
MOST_TERMS = 50


class Token(NamedTuple):
    text: str
    is_prefix: bool


class Term(NamedTuple):
    """One word of a query, which punctuation may split into pieces that must follow each other."""

    tokens: list[Token]
    """The index lists these for every text that holds the term, and for some that do not."""
    pattern: re.Pattern[str]
    """Finds it in folded text."""


def folded(text: str) -> str:
    """Returns the text without letter case, accents, or the colours of a terminal."""
    text = without_colours(text)
    if text.isascii():
        return text.lower()
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _STROKED.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def indexable(text: str) -> str:
    """Returns the words with only ASCII signs and spaces between them, so that both databases split them alike."""
    # Most output is ASCII but for a few arrows or ticks, and is ten times as quick to fold without them.
    others = () if text.isascii() else set(text.encode("utf-8", "replace").translate(None, _ASCII).decode())
    for sign in others if len(others) <= _MOST_SIGNS and all(map(_separates_words, others)) else ():
        text = text.replace(sign, " ")
    return _spaced(text)


@lru_cache(4096)
def _separates_words(character: str) -> bool:
    return _spaced(f"a{character}a").split() == ["a", "a"]


def _spaced(text: str) -> str:
    text = folded(text).replace("\0", " ")
    if text.isascii():
        return text
    return _RUN.sub(lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", _OTHER_SIGNS.sub(" ", text))


def _pairs(run: str) -> list[str]:
    return [run[index : index + 2] for index in range(len(run) - 1)]


def terms_of(query: str) -> list[Term]:
    """Splits a query into terms. Nothing in it is an operator, and one with no word is matched literally."""
    query = folded(query[:10_000]).replace("\0", " ").strip()
    words = (_PIECE.findall(word) for word in query.split())
    terms = [_term(pieces[:MOST_TERMS]) for pieces in words if pieces][:MOST_TERMS]
    return terms or ([Term([], re.compile(re.escape(query)))] if query else [])


def _term(pieces: list[str]) -> Term:
    tokens = []
    for number, piece in enumerate(pieces, 1):
        if _RUN.match(piece):
            tokens += [Token(pair, False) for pair in _pairs(piece)] or [Token(piece, True)]
        else:
            tokens.append(Token(piece[:LONGEST_WORD], number == len(pieces) or len(piece) > LONGEST_WORD))
    # The lookbehind comes after the literal, so that the regex engine can scan quickly for the literal.
    first = pieces[0] if _RUN.match(pieces[0]) else f"{pieces[0]}(?<!{_SPACED}{pieces[0]})"
    between = rf"(?:[^\w{_JOINED}]|_){{0,80}}"
    return Term(list(dict.fromkeys(tokens))[:MOST_TERMS], re.compile(between.join([first, *pieces[1:]])))
