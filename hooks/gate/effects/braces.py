"""Expands braces as the shell does: `a/{b,c}` becomes `a/b` and `a/c`."""

from ....events.shell.limits import TooComplex
from ..limits import MAX_ALTERNATIVES
from ..paths.comparing import MAX_PATH


def alternatives(text: str, marks: str = "{,}") -> list[str]:
    """Returns every text that the braces stand for. `marks` are the characters that act as the braces and the comma."""
    opener, comma, closer = list(marks)
    plain = str.maketrans(marks, "{,}")
    if len(text) > 4 * MAX_PATH:
        raise TooComplex
    # Each open group holds its finished choices, and the ways to spell what precedes it.
    groups: list[tuple[list[str], list[str], bool]] = []
    current = [""]
    for count, piece in enumerate(_pieces(text, marks)):
        if count * len(current) > 16 * MAX_ALTERNATIVES:
            raise TooComplex
        if piece == opener:
            groups.append(([], current, False))
            current = [""]
        elif piece == comma and groups:
            choices, before, _ = groups.pop()
            groups.append((choices + current, before, True))
            current = [""]
        elif piece == closer and groups:
            choices, before, has_comma = groups.pop()
            choices = choices + current if has_comma else [_range_start(choice) for choice in current]
            if len(before) * len(choices) > MAX_ALTERNATIVES:
                raise TooComplex
            current = [start + choice for start in before for choice in choices]
        else:
            current = [start + piece for start in current]
    return [choice.translate(plain) for choice in ([text] if groups else current)]


def _pieces(text: str, marks: str) -> list[str]:
    for mark in marks:
        text = text.replace(mark, f"\0{mark}\0")
    return [piece for piece in text.split("\0") if piece]


def _range_start(inner: str) -> str:
    """Returns the first member of a range such as `1..9`. All its members lie in the same folder, so one is enough."""
    first, dots, last = inner.partition("..")
    return first if dots and first.isalnum() and last.isalnum() else f"{{{inner}}}"
