"""Finds secrets that terminal colour codes split, by searching the text without the codes."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

from .budget import spend
from .values import Span


def beneath_colours(text: str, find: Callable[[str], list[Span]]) -> Iterator[Span]:
    """Runs `find` on the text without its colour codes, and yields the spans as they lie in the original text."""
    spend(text.count("\x1b"))
    pieces = re.split(r"(\x1b(?:\[[0-9;]{0,40}[mK]|\(B))", text)
    places, shifts = [0], [0]
    for plain, code in zip(pieces[::2], pieces[1::2], strict=False):
        places.append(places[-1] + len(plain))
        shifts.append(shifts[-1] + len(code))
    for start, end in find("".join(pieces[::2])) if len(pieces) > 1 else ():
        yield start + shifts[bisect_right(places, start) - 1], end + shifts[max(0, bisect_left(places, end) - 1)]
