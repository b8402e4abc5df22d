"""Finds a text in an event in any form in which tools print it: escaped, encoded, coloured, wrapped or in a diff."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from ..redaction.values import REDACTED
from ..system.errors import UsageError
from .encoded_forms import EncodedForms

SHORTEST, LONGEST = 4, 100_000
_FEWEST_MATCHED = 12
"""A match with gaps in it counts only if this many characters of the text were found."""
_WIDEST_GAP = 300
_MOST_ENCODINGS = 3
_MARK = REDACTED.casefold()
_UNSEEN = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))|[\xad\u200b-\u200f\ufeff]")
# A file's name and a line's number, as from grep or cat, then the sign of a diff, a quotation or a comment.
_GUTTER = re.compile(r"(?:\n|\0(?=[ +-]))(?:(?:[^\s\0]{1,200}?[:-])? *\d+ ?[\t→:|│-])?[ \t]*(?:[+<>#*-]+|//)?")
_ESCAPE = re.compile(
    r"(?:\\u[0-9a-fA-F]{4})+|(?:\\U[0-9a-fA-F]{8})+|(?:\\x[0-9a-fA-F]{2})+|(?:\\[0-3][0-7]{2})+"
    r"""|'(?:"'"|\\')?'|\\[nrte\W]"""  # a quote within quotes, as shells and SQL write it
)
_CODECS = {"u": "utf-16-be", "U": "utf-32-be"}
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "e": "\x1b"}


class Wanted:
    """A text that is to be forgotten, prepared so that `is_in` can search many events for it."""

    def __init__(self, text: str, redacted: str) -> None:
        """`redacted` is the text as it would be stored if it stood alone."""
        if len(_comparable(text)) < SHORTEST:
            raise UsageError(f"Give at least {SHORTEST} characters of the text: a shorter one would erase too much.")
        if len(text) > LONGEST:
            raise UsageError(f"Give at most {LONGEST:,} characters of the text. Any telling part of it will do.")
        self._forms = {form for form in map(_comparable, _decodings(text)) if len(form) >= SHORTEST}
        self._forms.add(_comparable(text.strip().replace(" ", "+")))  # as a web form sends it
        is_telling = len(_comparable(redacted).replace(_MARK, "")) >= _FEWEST_MATCHED
        if is_telling:
            self._forms.add(_comparable(redacted))
        self._whole, self._words = _comparable(text), [_comparable(word) for word in text.split()]
        listed = {text, redacted} if is_telling else {text}
        self._listings = [[line for line in map(_comparable, version.splitlines()) if line] for version in listed]
        self._encoded = EncodedForms(text.strip())

    def is_in(self, strings: Sequence[str]) -> bool:
        """True if the text occurs in any form in these strings, which are those of one event."""
        for printed in _decodings("\0".join(strings)):
            if self._encoded.are_in(printed):
                return True
            found = _comparable(printed)
            if any(form in found for form in self._forms) or self._matches_around_redaction(found):
                return True
            if any(_has_lines(found, lines) for lines in self._listings):
                return True
            # It may have been wrapped, with something before each line.
            if len(self._words) > 1 and all(word in found for word in self._words):
                found = _comparable(_GUTTER.sub("\n", _UNSEEN.sub("", printed)))
                if any(form in found for form in self._forms):
                    return True
        return False

    def _matches_around_redaction(self, found: str) -> bool:
        """True if the text is there but for a part of one word, which was redacted because of its surroundings."""
        whole = self._whole
        for mark in _places(found, _MARK):
            before, after = found[max(0, mark - len(whole)) : mark], found[mark + len(_MARK) :][: len(whole)]
            head, tail = _overlap(before, whole), _overlap(after[::-1], whole[::-1])
            # Had the text gone on with the sign that ends the secret, more of it would have matched.
            hidden, borders = whole[head : len(whole) - tail], ("" if head else before[-1:], "" if tail else after[:1])
            differs = any(sign and not sign.isalnum() and sign in hidden for sign in borders)
            if (
                head + tail >= _FEWEST_MATCHED
                and hidden
                and not differs
                and self._is_in_one_word(head, head + len(hidden))
            ):
                return True
        return False

    def _is_in_one_word(self, start: int, end: int) -> bool:
        reached = 0
        for word in self._words:
            reached += len(word)
            if reached > start:
                break
        return end <= reached


def _has_lines(found: str, lines: Sequence[str]) -> bool:
    """True if the lines appear in order with little between them, such as line numbers or a diff's other side."""
    if len(lines) < 2 or sum(map(len, lines)) < _FEWEST_MATCHED or not all(line in found for line in lines):
        return False
    for start in _places(found, lines[0]):
        end = start
        for line in lines:
            if (at := found.find(line, end, end + _WIDEST_GAP + len(line))) < 0:
                break
            end = at + len(line)
        else:
            return True
    return False


def _comparable(text: str) -> str:
    """Returns the text without colours, letter case or spacing, and in one Unicode normal form."""
    if "\x1b" in text or not text.isascii():
        text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", _UNSEEN.sub("", text)).casefold())
    return "".join(text.lower().split())


def _decodings(text: str) -> Iterator[str]:
    """Yields the text, and then the text with one more layer of escapes undone each time."""
    yield text
    for _ in range(_MOST_ENCODINGS):
        encoded = text
        for decode in (_unescaped, unquote, html.unescape):
            if (decoded := decode(text)) != text:
                yield (text := decoded)
        if text == encoded:
            return


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(_decode_escape, text)


def _decode_escape(escape: re.Match[str]) -> str:
    if escape[0].startswith("'"):
        return "'"
    kind = escape[0][1]
    if len(escape[0]) == 2:
        return _LETTERS.get(kind, kind)
    if kind.isdigit():
        data = bytes(int(digits, 8) for digits in escape[0].split("\\")[1:])
    else:
        data = bytes.fromhex(escape[0].replace(f"\\{kind}", ""))
    text = data.decode(_CODECS.get(kind, "utf-8"), "replace")
    return data.decode("latin-1") if kind == "x" and "\ufffd" in text else text  # Python's \xe9 is a character


def _places(text: str, part: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def _overlap(before: str, text: str) -> int:
    """Returns the length of the longest start of `text` with which `before` ends."""
    return next((len(before) - at for at in _places(before, text[0]) if text.startswith(before[at:])), 0)
