"""Speeds up redaction during an import, by skipping the records and strings that cannot hold a secret or need a cut.

Each secret detector has a "sign": a cheap regex that matches every text in which the detector could find something,
also inside a JSON string. A sign may match in vain but must never miss, which a property test checks.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import orjson
from ahocorasick_rs import BytesAhoCorasick, Implementation
from pydantic_core import SchemaValidator, core_schema

from ..system.text import Json
from . import json_text, names, options, phrases, shapes
from .budget import OverBudget
from .cleaning import FILE_COPIES, JOINTS, LONGEST_FIELD_NAME, MAX_DEPTH, WHOLE_CAP, Cleaner
from .printers import HINTS, printing_by
from .results import COMMAND_FIELDS, PATH_FIELDS
from .secrets import ALL_NEEDLES, secrets_in
from .values import Span

_LONGEST_SCREENED = 100_000
"""A longer record is always cleaned, since it might have to be cut."""
_NAMES_A_CALL = "|".join((*COMMAND_FIELDS, *PATH_FIELDS))
_FILE_COPY = rf'"(?:{"|".join(FILE_COPIES)}|data)":"'
_STRUCTURE = r'"data:|"user_email"|"element":|\\u001b'
# A command that may print a secret. One that is a list, or lies in JSON within a string, is not looked into.
_PRINTING_CALL = rf'"(?:{_NAMES_A_CALL})(?:":\[|\\|":"(?:[^"\\]|\\.)*(?i:{"|".join(HINTS)}))'
_SHORT_TEXT = 1000


def _matcher(*patterns: str) -> Callable[[str | bytes], bool]:
    """Returns a test for any of the patterns. It uses pydantic's engine, which is several times faster than `re`.

    It is quick only while its automaton is small. So only ASCII letters have a case, and signs that are mostly fixed
    words are kept apart from those that count characters or skip ahead.
    """
    pattern = "|".join(patterns).replace("(?i:", "(?i-u:")
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python


_has_telling_words = _matcher(
    names.sign(), phrases.sign(), options.sign(), json_text.SIGN, "(?i:kind: secret)", _STRUCTURE
)
_has_telling_command = _matcher(_PRINTING_CALL, options.WRITING_SIGN)
_has_token_shape = _matcher(shapes.sign())
_has_file_copy = _matcher(_FILE_COPY)
_has_text_in_parts = _matcher(rf'"(?:{"|".join(JOINTS)})":\[')
_NEEDLES = tuple(ALL_NEEDLES)
_AUTOMATON = BytesAhoCorasick(_NEEDLES, implementation=Implementation.DFA)
_JOINTS = [(f'"{name}":['.encode(), joint.encode("unicode_escape")) for name, joint in JOINTS.items()]
_LEFT_OUT = re.compile(rb'"originalFile":"\[not stored: \d+ characters]"')


def needs_cleaning(encoded: bytes) -> bool:
    """True if cleaning might change this record, which is given as compact JSON with no needless escapes."""
    if len(encoded) > _LONGEST_SCREENED or _has_a_sign(encoded):
        return True
    # It may be nested too deeply. Deleting a rare byte is several times faster than counting it.
    if len(encoded) - len(encoded.replace(b"{", b"").replace(b"[", b"")) > MAX_DEPTH * 4:
        return True
    if len(encoded) > LONGEST_FIELD_NAME and _may_have_a_long_name(encoded):
        return True
    if _has_file_copy(encoded) and _has_file_copy(_LEFT_OUT.sub(b"", encoded)):
        return True
    return _has_text_in_parts(encoded) and any(
        _has_a_sign(encoded.replace(b'","', joint)) for opening, joint in _JOINTS if opening in encoded
    )


def _may_have_a_long_name(encoded: bytes) -> bool:
    """True if the last string before some colon is long enough to be cut as a field's name."""
    pieces = encoded.replace(b"\\\\", b"__").replace(b'\\"', b"__").split(b'":')[:-1]
    return any(b'"' not in piece[-LONGEST_FIELD_NAME:] for piece in pieces if len(piece) >= LONGEST_FIELD_NAME)


def _has_a_sign(text: str | bytes) -> bool:
    return _has_telling_words(text) or _has_telling_command(text) or _has_token_shape(text)


def _needles_in(lower: bytes) -> set[bytes]:
    """Finds all the needles in one pass."""
    return {_NEEDLES[index] for index, _, _ in _AUTOMATON.find_matches_as_indexes(lower, overlapping=True)}


def _shaped_tokens(text: str, lower: bytes) -> Iterable[Span]:
    return shapes.shaped_tokens(text, lower) if _has_token_shape(text) else ()


class BulkCleaner(Cleaner):
    """A faster Cleaner for imports, with the same results. It caches every text, so use one for a few megabytes."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        super().__init__(patterns)
        self._seen: dict[str, list[Span]] = {}

    def clean_and_encode(self, record: Json, command: str = "") -> tuple[Json, bytes]:
        if not self.patterns and not (command and self._may_reveal_a_secret(command)):
            with suppress(orjson.JSONEncodeError):
                if not needs_cleaning(encoded := orjson.dumps(record)):
                    return record, encoded
                del encoded
        record = self.clean(record, command)
        return record, orjson.dumps(record)

    def _may_reveal_a_secret(self, command: str) -> bool:
        self._start_afresh()
        with suppress(OverBudget):
            return bool(printing_by(command) or self._secrets_given_to(command))
        return True

    def _text(self, text: str, cap: int = WHOLE_CAP) -> str:
        # Most strings are ids and labels. A long one usually has some sign, so looking for one first would not pay.
        is_plain = len(text) <= min(cap, _SHORT_TEXT) and text.isascii() and "\x1b" not in text
        return text if is_plain and not self.patterns and not _has_a_sign(text) else super()._text(text, cap)

    def _secrets_in(self, text: str) -> list[Span]:
        # The spans are cached because a transcript's record holds a call's result twice.
        if text not in self._seen:
            self._seen[text] = secrets_in(text, self.patterns, _needles_in, _shaped_tokens)
        return self._seen[text]
