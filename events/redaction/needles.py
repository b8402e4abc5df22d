"""Speeds up redaction by finding once which keywords a text holds, so that only the relevant detectors run.

Such a keyword is called a needle. It is a fixed string in lower case, such as `token` or `curl `.
"""

from collections.abc import Callable, Iterable
from functools import cache

Search = Callable[[bytes], set[bytes]]
"""Takes a text in lower case, and returns the needles that it holds."""

_ONLY_LETTERS = b" " * ord("a") + bytes(range(ord("a"), ord("z") + 1)) + b" " * (255 - ord("z"))
_SHORT_TEXT = 1000


def search_for(needles: Iterable[bytes]) -> Search:
    """Returns a search for hooks to use, which needs only the standard library and compiles no pattern."""
    # Bytes are slow to search for other bytes, since `in` first tries to read the needle as a number.
    spelled = [needle.decode() for needle in needles]

    def search(lower: bytes) -> set[bytes]:
        text = lower.decode()
        if len(text) < _SHORT_TEXT:
            return {needle.encode() for needle in spelled if needle in text}
        # A long text repeats its words, so its vocabulary is several times shorter and rules out most needles.
        vocabulary = " ".join(set(lower.translate(_ONLY_LETTERS).decode().split()))
        return {needle.encode() for needle in spelled if _longest_word(needle) in vocabulary and needle in text}

    return search


@cache
def _longest_word(needle: str) -> str:
    return max(needle.encode().translate(_ONLY_LETTERS).decode().split(), key=len, default="")
