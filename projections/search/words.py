"""Splits text into the words that search works with, in the same way for the index, a query and both databases."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from Stemmer import Stemmer

from ..checks.failures import without_colours

# Scripts beyond Latin, Greek, Cyrillic and Armenian. Most either put no spaces between words or attach particles to
# them, so any part of a run can be searched for, by way of its pairs of letters.
_JOINED = (
    "\u05d0-\u05ea\u0620-\u064a\u0660-\u0669\u066e-\u06d3\u06d5-\u0963\u0966-\u1dbf"
    "\u3005-\u3007\u3041-\u30fa\u30fc-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
)
_SPACED = rf"[^\W_{_JOINED}]"
# These three take milliseconds to compile, and a query in ASCII needs none of them.
_RUN = f"[{_JOINED}]+"
_PIECE = f"[{_JOINED}]+|{_SPACED}+"
_OTHER_SIGNS = rf"[^\x00-\x7f\w{_JOINED}]+"
# Accents, the optional vowels of Hebrew and Arabic, and marks that are not seen.
_IGNORED = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670\u200b-\u200f\ufe0f]+")
_STROKED = {"ł": "l", "ø": "o", "đ": "d", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
_SIGNS_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
# This matches an identifier from its first inner capital on, as `SessionEnded` in `markSessionEnded`.
_INNER_PART = re.compile(r"[A-Z](?:(?<=[a-z0-9].)(?=[A-Za-z]{2})|(?<=[A-Z].)(?=[a-z]{2}))[A-Za-z0-9]{2,59}")
_QUOTED = re.compile('["\u201c\u201e\u300c]([^"\u201c\u201d\u300d]*)["\u201c\u201d\u300d]')
_BETWEEN = rf"(?:[^\w{_JOINED}]|_){{0,80}}"
LONGEST_WORD = 60
MOST_TERMS = 50


class Token(NamedTuple):
    text: str
    is_prefix: bool


class Term(NamedTuple):
    """One word or phrase of a query. Punctuation or spaces split it into pieces that must follow each other."""

    tokens: list[Token]
    """The index lists these for every text that holds the term, and for some that do not."""
    pattern: re.Pattern[str]
    """Finds it at the start of a word, in folded text."""
    pieces: Sequence[str] = ()
    is_phrase: bool = False

    def find(self, text: str, comparable: str) -> re.Match[str] | None:
        """Finds it at the start of a word, or of a part of an identifier. `comparable` is the text, folded."""
        if (found := self.pattern.search(comparable)) or not self.pieces or self.is_phrase:
            return found
        within = re.search(_BETWEEN.join(self.pieces), comparable)
        return within if within and any(part.startswith(self.pieces[0]) for part in _inner_parts(text)) else None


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
    """Returns the words in no order, with only ASCII signs and spaces between them, so that both databases
    split them alike.
    """
    # A text repeats its words, and few of them need more folding than a lower case.
    words = set(without_colours(text).encode("utf-8", "replace").translate(_SIGNS_TO_SPACES).split())
    vocabulary = b" ".join(words).decode()
    others = set() if vocabulary.isascii() else {word for word in words if not word.isascii()}
    plain = b" ".join(words - others).decode() if others else vocabulary
    return " ".join([plain.lower(), _spaced(b" ".join(others).decode()), *_inner_parts(vocabulary)])


def _inner_parts(text: str) -> list[str]:
    """Returns how the text's identifiers end from each inner capital on: `sessionended` and `ended`, for example."""
    parts: set[str] = set()
    while found := set(_INNER_PART.findall(text)) - parts:
        parts |= found
        text = " ".join(found)
    return sorted(part.lower() for part in parts)


def stems_in(text: str) -> list[str]:
    """Returns the words that rank sessions: English stems, identifiers and their parts, and pairs of signs."""
    identifiers = re.findall(r"(?<![A-Za-z])[A-Za-z]*[a-z][A-Z][A-Za-z]*", text)
    humps = re.findall("[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])", " ".join(identifiers))
    words = re.findall(r"[^\x00-/:-@[-`{-\x7f]+", _spaced(" ".join([text, *humps])))
    # The last sign of a run without spaces stands alone in the index, and is no word.
    return [_stem(word[:LONGEST_WORD]) for word in words if len(word) > 1]


@lru_cache(1 << 16)
def _stem(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word)) if word.isascii() and word.isalpha() else word


def _spaced(text: str) -> str:
    text = folded(text).replace("\0", " ")
    if text.isascii():
        return text
    return re.sub(_RUN, lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", re.sub(_OTHER_SIGNS, " ", text))


def _pieces_of(text: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+" if text.isascii() else _PIECE, text)


def _is_a_run(piece: str) -> bool:
    return not piece.isascii() and bool(re.match(_RUN, piece))


def _pairs(run: str) -> list[str]:
    return [run[index : index + 2] for index in range(len(run) - 1)]


def terms_of(query: str) -> list[Term]:
    """Splits a query into terms. Double quotes make a phrase, and a query with no word is matched literally."""
    query = folded(query[:10_000]).replace("\0", " ").strip()
    terms = []
    for number, part in enumerate(_QUOTED.split(query)):
        words = (_pieces_of(word) for word in ([part] if number % 2 else part.split()))
        terms += [_term(pieces[:MOST_TERMS], is_phrase=bool(number % 2)) for pieces in words if pieces]
    return terms[:MOST_TERMS] or ([Term([], re.compile(re.escape(query)))] if query else [])


def phrase_of(query: str) -> Term | None:
    """Returns the whole query as a phrase, if it has several words."""
    pieces = _pieces_of(folded(query[:10_000]))
    return _term(pieces[:MOST_TERMS], is_phrase=True) if len(pieces) > 1 and len(query.split()) > 1 else None


def term_for_stem(stem: str) -> Term:
    """Returns a term that finds the words with this stem. Its last letter may not be theirs, as in `librari`."""
    return _term([stem[:-1] if len(stem) > 4 and stem[-1] in "ie" else stem], is_phrase=False)


def _term(pieces: list[str], *, is_phrase: bool) -> Term:
    tokens = []
    for number, piece in enumerate(pieces, 1):
        if _is_a_run(piece):
            tokens += [Token(pair, False) for pair in _pairs(piece)] or [Token(piece, True)]
        else:
            is_prefix = (number == len(pieces) and not is_phrase) or len(piece) > LONGEST_WORD
            tokens.append(Token(piece[:LONGEST_WORD], is_prefix))
    # The lookbehind comes after the literal, so that the regex engine can scan quickly for the literal.
    first = pieces[0] if _is_a_run(pieces[0]) else f"{pieces[0]}(?<!{_SPACED}{pieces[0]})"
    end = f"(?!{_SPACED})" if is_phrase and not _is_a_run(pieces[-1]) else ""
    pattern = re.compile(_BETWEEN.join([first, *pieces[1:]]) + end)
    return Term(list(dict.fromkeys(tokens))[:MOST_TERMS], pattern, pieces, is_phrase)
