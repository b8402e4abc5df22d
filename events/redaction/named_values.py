"""Given the names of secrets that were found in a text, such as `DB_PASSWORD`, finds the values that belong to them."""

from collections.abc import Iterator

from .assignments import assigned_values
from .budget import spend
from .names import Name
from .prose import announced_values
from .tables import column_values
from .values import Span


def values_of(found: list[Name], text: str, lower: bytes) -> Iterator[Span]:
    """Yields the secrets that are assigned to these names, announced by them, or listed in a column under them."""
    reached = 0
    for name in found:
        if name.start >= reached:
            spend(40)
            for span in list(assigned_values(text, name)) or announced_values(text, name):
                reached = span[1] if span[0] - name.end < 8 else reached
                yield span
    if "\n" in text or "(" in text:
        yield from column_values(text, lower, found)
