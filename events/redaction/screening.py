"""A quick look at text and at encoded JSON, so that an import cleans only the records and strings that could change.

It may say yes in vain, but never no wrongly: a property test holds it to that.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import orjson
from pydantic_core import SchemaValidator, core_schema

from ..system.text import Json
from .cleaning import FILE_COPIES, JOINTS, MAX_DEPTH, Cleaner
from .printers import HINTS, printing_by
from .results import COMMAND_FIELDS, PATH_FIELDS
from .secrets import DETECTORS, secrets_in
from .values import Span

_LONGEST_SCREENED = 100_000
"""A longer record might have to be cut."""
_NAMES_A_CALL = "|".join((*COMMAND_FIELDS, *PATH_FIELDS))
_OF_STRUCTURE = (
    rf'"(?:{"|".join(FILE_COPIES)}|data)":"|"data:|"user_email"|"element":|\\u001b',
    # A command that may print a secret. One that is a list, or lies in JSON within a string, is not looked into.
    rf'"(?:{_NAMES_A_CALL})(?:":\[|\\|":"(?:[^"\\]|\\.)*(?i:{"|".join(HINTS)}))',
)


def _matcher(pattern: str) -> Callable[[str | bytes], bool]:
    """pydantic's engine tries every alternative in one pass, several times faster than `re` can take them in turn.

    It is quick only while its automaton is small, so the signs are not joined, and only ASCII letters have a case.
    """
    schema = core_schema.str_schema(pattern=pattern.replace("(?i:", "(?i-u:"), regex_engine="rust-regex")
    return SchemaValidator(schema).isinstance_python


_SIGNS = [(detector, _matcher(detector.sign())) for detector in DETECTORS]
_ALL_SIGNS = [*map(_matcher, _OF_STRUCTURE), *(has_sign for _, has_sign in _SIGNS)]
_JOINTS = [(f'"{name}":['.encode(), joint.encode("unicode_escape")) for name, joint in JOINTS.items()]
_LEFT_OUT = re.compile(rb'"originalFile":"\[not stored: \d+ characters]"')


def needs_cleaning(encoded: bytes) -> bool:
    """`encoded` is compact JSON with no needless escapes."""
    if len(encoded) > _LONGEST_SCREENED or encoded.count(b"{") + encoded.count(b"[") > MAX_DEPTH * 4:
        return True
    encoded = _LEFT_OUT.sub(b"", encoded)
    joined = (encoded.replace(b'","', joint) for opening, joint in _JOINTS if opening in encoded)
    return any(has_sign(form) for form in (encoded, *joined) for has_sign in _ALL_SIGNS)


class BulkCleaner(Cleaner):
    """It gives what a Cleaner gives. It remembers every text, so use one for a few megabytes only."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        super().__init__(patterns)
        self._seen: dict[str, list[Span]] = {}

    def clean_and_encode(self, record: Json, command: str = "") -> tuple[Json, bytes]:
        if not self.patterns and not (command and (printing_by(command) or self._secrets_given_to(command))):
            with suppress(orjson.JSONEncodeError):
                if not needs_cleaning(encoded := orjson.dumps(record)):
                    return record, encoded
                del encoded
        record = self.clean(record, command)
        return record, orjson.dumps(record)

    def _secrets_in(self, text: str) -> list[Span]:
        # A record holds a call's result twice.
        if text not in self._seen:
            is_coloured = "\x1b" in text
            detectors = [detector for detector, has_sign in _SIGNS if is_coloured or has_sign(text)]
            self._seen[text] = secrets_in(text, self.patterns, detectors)
        return self._seen[text]
