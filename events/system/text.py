"""Decodes the text files that people save, and holds the small helpers for text and JSON data that all layers use."""

import json
import re
from typing import Any

from .errors import FileError

Json = dict[str, Any]

encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def decode_text(data: bytes, name: str = "the file") -> str:
    """Returns UTF-8 text without its byte-order mark, and with every line ending as a newline.

    Any other encoding raises FileError, whose message calls the data by `name`.
    """
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(f"{name} is in another encoding than UTF-8 (see line {line}); save it as UTF-8") from None


def searchable_text(data: bytes) -> str:
    """Returns text in which to look for ASCII words, even if the data is not UTF-8. Never write it back to a file."""
    return data.decode("utf-8-sig", "replace").replace("\0", "").lstrip("\ufffd")


def comments_blanked(json_text: str) -> str:
    """Replaces each // or /* */ comment with spaces, so that the rest of the JSON keeps its offsets and lines."""
    tokens = r'(?s)"(?:[^"\\]|\\.)*+"?|(//[^\n]*|/\*.*?(?:\*/|\Z))'
    return re.sub(tokens, lambda token: re.sub(".", " ", token[1]) if token[1] else token[0], json_text)


def clipped(words: str, most: int) -> str:
    """Returns at most `most` characters of the text, ending in an ellipsis if it was cut."""
    return words if len(words) <= most else f"{words[: most - 1]}…"


def strings_in(value: Any, *, with_keys: bool = False) -> list[str]:
    """Returns every string and whole number in the JSON data as text, in order. `with_keys` adds the keys too."""
    found, waiting = [], [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += [*reversed(value.values()), *(value if with_keys else ())]
        elif isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, str | int) and not isinstance(value, bool):
            found.append(str(value))
    return found
