"""Describes one thing that a call would do to one path, such as reading or deleting it."""

from typing import Literal, NamedTuple

Operation = Literal["read", "list", "mention", "write", "replace", "link", "delete", "move", "chmod"]
"""`list` sees names only. `mention` is an option's value, which a program may or may not open.

`replace` is recorded as a write that loses what was there, `link` as one that replaces a link instead of following it,
and `move` as a deletion that loses nothing.
"""


class Access(NamedTuple):
    operation: Operation
    path: str
    """Absolute and tidy, as the call spelled it."""
    real: str
    """With links followed."""
    recursive: bool
