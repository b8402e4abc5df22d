"""Defines `Access`: one thing that a tool call would do to one path, such as reading or deleting it."""

from typing import Literal, NamedTuple

Operation = Literal["read", "list", "mention", "write", "replace", "link", "delete", "move", "chmod"]
"""`list` sees only names. `mention` is a path in an option's value, which the program may or may not open.

`replace` is recorded as a write that loses what was there, `link` as one that replaces a link instead of following it,
and `move` as a deletion that loses nothing.
"""
CHANGES = ("write", "delete", "chmod")


class Access(NamedTuple):
    operation: Operation
    path: str
    """The path as the call spelled it, made absolute."""
    real: str
    """The same path with its symbolic links followed."""
    recursive: bool
