"""Finds a text inside Base64 or hexadecimal, wherever in the encoded data it starts."""

import re
from base64 import b64encode

_SHORTEST_HEX = 8
"""The hex digits of a text with fewer bytes would turn up by chance in hashes and ids."""
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_FOR_URLS = {"+": "+-", "/": "/_"}


class EncodedForms:
    def __init__(self, text: str) -> None:
        # PowerShell encodes its commands from UTF-16.
        spellings = [text.encode(encoding, "replace") for encoding in ("utf-8", "utf-16-le")]
        self._base64 = [_base64_pattern(data, offset) for data in spellings for offset in range(3)]
        self._hex = spellings[0].hex() if len(spellings[0]) >= _SHORTEST_HEX else ""

    def are_in(self, printed: str) -> bool:
        unwrapped = "".join(printed.split())
        if self._hex and self._hex in unwrapped.lower():
            return True
        return any(middle in unwrapped and whole.search(unwrapped) for middle, whole in self._base64)


def _base64_pattern(data: bytes, offset: int) -> tuple[str, re.Pattern[str]]:
    """Returns the Base64 of the data after `offset` other bytes: a part that is quick to find, and a pattern.

    The first and the last character may share their bits with the bytes around the data, so each has several values.
    """
    count = -(-(offset + len(data)) * 8 // 6)
    lowest, highest = (b64encode(filler * offset + data + filler * 2).decode()[:count] for filler in (b"\0", b"\xff"))
    choices = []
    for low, high in zip(map(_ALPHABET.index, lowest), map(_ALPHABET.index, highest), strict=True):
        values = [value for value in range(low, high + 1) if value & low == low and value | high == high]
        choices.append("".join(_FOR_URLS.get(_ALPHABET[value], _ALPHABET[value]) for value in values))
    choices = choices[offset * 8 // 6 :]
    middle = max("".join(choice if len(choice) == 1 else " " for choice in choices).split(), key=len, default="")
    return middle, re.compile("".join(f"[{re.escape(choice)}]" for choice in choices))
