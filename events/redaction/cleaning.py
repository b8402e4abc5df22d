"""Prepares a payload for storage: it redacts secrets, caps sizes, and makes sure that the result is valid JSON."""

from collections.abc import Sequence
from typing import Any

from ..system.text import Json
from .budget import Budget, OverBudget
from .fields import VALUE_FIELDS, holds_a_secret_value, is_secret_header, kind_of_field, without_secret
from .names import Kind
from .results import RESULT_FIELDS, command_beside, with_results_replaced, without_printed_secrets
from .secrets import blank, blank_together, secrets_in
from .values import Span

WHOLE_CAP = 2_000_000
"""A string that is longer than this keeps only its start and its end."""
BODY_CAP = 8_000_000
MAX_DEPTH = 64
LONGEST_FIELD_NAME = 1000

FILE_COPIES = frozenset({"originalFile", "originalFileContents", "original_file", "updated_file", "base64"})
JOINTS = {"lines": "\n", "args": " ", "argv": " ", "command": " ", "cmd": " "}
"""The lists in these fields are one text in parts, such as a patch's lines. Each has the string that joins it."""
# The margin is longer than any secret, so that one lying across a cut is still seen whole.
_MARGIN = 16_384
_SHORT = 200
_LONGEST_COMMAND = 100_000


class Cleaner:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.patterns = patterns
        self._room = 0
        self._budget = Budget()
        # Payloads repeat their keys, folders and ids.
        self._short: dict[str, str] = {}
        self._keys: dict[str, tuple[str, Kind]] = {}

    def clean(self, payload: Json, command: str = "") -> Json:
        """Returns the payload as it may be stored. If it is a result that lacks its command, pass `command`."""
        self._start_afresh()
        payload = {key: value for key, value in payload.items() if key != "user_email"}
        self._room = BODY_CAP
        return self._object(self._as_result_of(command, payload), 0)

    def text(self, text: str, cap: int = WHOLE_CAP) -> str:
        """Redacts a text that is no part of a payload."""
        self._start_afresh()
        return self._text(text, cap)

    def _start_afresh(self) -> None:
        """Renews the work budget, and empties the caches if they are large."""
        # If the budget ran out, the caches hold "not stored" notes that must not be reused.
        if len(self._short) + len(self._keys) > 8192 or self._budget.was_exceeded:
            self._short, self._keys = {}, {}
        self._budget = Budget()

    def _text(self, text: str, cap: int = WHOLE_CAP) -> str:
        """Redacts and caps a text. If that exceeds the budget, it is left out whole, since any part may be a secret."""
        try:
            return self._budget.run(self._capped, text, cap)
        except OverBudget:
            return left_out(text)

    def _capped(self, text: str, cap: int) -> str:
        if len(text) <= cap:
            return self._redacted(text)
        half = cap // 2
        if len(text) <= cap + 4 * _MARGIN:
            whole = self._redacted(text)
            if len(whole) <= cap:
                return whole
            head, tail = whole[:half], whole[-half:]
        else:
            head = self._redacted(text[: half + _MARGIN])[:-_MARGIN]
            tail = self._redacted(text[-half - _MARGIN :])[_MARGIN:]
        return f"{head}\n[... cut from {len(text)} characters ...]\n{tail}"

    def _redacted(self, text: str) -> str:
        text = _encodable(text)
        return blank(text, self._secrets_in(text))

    def _secrets_in(self, text: str) -> list[Span]:
        return secrets_in(text, self.patterns)

    def _as_result_of(self, command: str, fields: Json) -> Json:
        """Redacts the output in `fields` by what the command reveals, as `gh auth token` prints a secret."""
        if not command:
            return fields
        try:
            return self._budget.run(without_printed_secrets, fields, command, self._secrets_given_to(command))
        except OverBudget:
            return with_results_replaced(fields, left_out)

    def _secrets_given_to(self, command: str) -> list[str]:
        command = _encodable(command[:_LONGEST_COMMAND])
        return [command[start:end] for start, end in self._budget.run(self._secrets_in, command)]

    def _value(self, value: Any, depth: int) -> Any:
        kind = type(value)
        self._room -= 8
        if kind is str:
            if len(value) > _SHORT:
                if value.startswith("data:") and ";base64," in value[:100]:  # an image or a document
                    return left_out(value)
                cap = _SHORT * 2 if self._room < 0 else WHOLE_CAP
                # What is read counts, not what is kept, so that the cap also bounds the agent's wait.
                self._room -= min(len(value), cap + 4 * _MARGIN)
                return self._text(value, cap)
            value = self._short[value] if value in self._short else self._short.setdefault(value, self._text(value))
            self._room -= len(value)
        elif kind is dict or kind is list or kind is tuple:
            if depth >= MAX_DEPTH:
                return "[nested too deeply]"
            return (self._object if kind is dict else self._array)(value, depth + 1)
        elif kind is float and value - value != 0:
            return str(value)  # NaN and the infinities are not JSON
        return value

    def _array(self, items: Sequence[Any], depth: int) -> list[Any]:
        kept = []
        if len(items) == 2 and type(items[0]) is str and is_secret_header(items[0]):
            items = [items[0], without_secret(items[1], "secret")]
        for index, item in enumerate(items):
            if self._room < 0:
                kept.append(f"[... {len(items) - index} more items ...]")
                break
            kept.append(self._value(item, depth))
        return kept

    def _together(self, parts: list[Any], joint: str) -> list[Any]:
        """Redacts the leading strings of a list as one text, since a secret and its name may be in different parts."""
        room = self._room
        for count, part in enumerate(parts):
            if type(part) is not str or (room := room - len(part) - 8) < 0:
                return [*self._together(parts[:count], joint), *parts[count:]]
        parts = list(map(_encodable, parts))
        whole = joint.join(parts)
        try:
            return blank_together(parts, joint, self._budget.run(self._secrets_in, whole))
        except OverBudget:
            return [left_out(whole)]

    def _object(self, fields: Json, depth: int) -> Json:
        kept: Json = {}
        if not RESULT_FIELDS.isdisjoint(fields):
            fields = self._as_result_of(command_beside(fields), fields)
        image = "data" in fields and (fields.get("type") in ("base64", "image", "audio") or "mimeType" in fields)
        labelled = ("value" in fields or "Value" in fields) and holds_a_secret_value(fields)
        manifest = fields.get("kind") == "Secret"
        # This is how a browser tool types a password into a form.
        typed = "element" in fields and "password" in str(fields["element"])[:_SHORT].lower()
        for name, value in fields.items():
            # The outermost fields say what the event is, so they outlast a bulky neighbour.
            if self._room < 0 and (depth or len(kept) > 200):
                kept["..."] = f"{len(fields) - len(kept)} more fields"
                break
            known = self._keys.get(name)
            if known is None:
                known = self._keys[name] = self._text(name, LONGEST_FIELD_NAME), kind_of_field(name)
            key, secrecy = known
            if (labelled and name in VALUE_FIELDS) or (typed and name == "text"):
                value = without_secret(value, "secret")
            elif secrecy:
                value = without_secret(value, secrecy)
            elif manifest and name in ("data", "stringData") and type(value) is dict:
                value = {entry: without_secret(held, "secret") for entry, held in value.items()}
            kind = type(value)
            if kind is int or kind is bool or value is None:
                kept[key] = value
                self._room -= len(key) + 8
                continue
            if kind is str and value and (name in FILE_COPIES or (image and name == "data")):
                value = left_out(value)
            elif kind is list and name in JOINTS:
                value = self._together(value, JOINTS[name])
            self._room -= len(key)
            kept[key] = self._value(value, depth)
        return kept


def left_out(value: Any) -> str:
    """Returns the note that is stored in place of a value, such as `[not stored: 120 characters]`."""
    if not isinstance(value, str):
        return "[not stored]"
    already = value.startswith("[not stored: ") and value.removesuffix(" characters]")[13:].isdigit()
    return value if already else f"[not stored: {len(value)} characters]"


def _encodable(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot encode."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
