"""Turns PowerShell's values into lists of items and paths. An array is text whose items are separated by `BREAK`."""

import re
from collections.abc import Callable, Iterable

from ......events.shell.powershell.cmdlets import Bound
from ....paths.comparing import BREAK, EITHER, UNKNOWN, portable
from ...braces import alternatives
from ..run import Run

Cmdlet = Callable[[Run, Bound], str]
"""Records what a cmdlet would do with these parameters, and returns its output, one item to a line."""
_WITHOUT_FILES = re.compile(r"(?i)(?:env|variable|function|alias|cert|wsman):")
_REGISTRY = re.compile(r"(?i)hk(?:lm|cu|cr|u)\b|hkey_|registry::")


def items(values: Iterable[str]) -> list[str]:
    """Returns each item of these arrays, and each value that a variable in them may have."""
    choices = (
        choice for value in values for choice in (alternatives(value, EITHER) if EITHER[0] in value else [value])
    )
    return [item for choice in choices for item in choice.split(BREAK) if item]


def piped_items(run: Run) -> list[str]:
    return items((run.stdin or "").split("\n"))


def lines(found: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in found)


def as_path(run: Run, text: str) -> str:
    """Spells a path as the gate does. One that begins with a backslash is on the current drive."""
    if text[:1] == "\\" and text[1:2] != "\\" and run.trace.places.is_windows and run.scope.cwd[:1] == "/":
        text = run.scope.cwd[:2] + text
    elif re.match(r"~(?:[\\/]|$)", text):
        text = run.scope.variables.get("USERPROFILE", UNKNOWN) + text[1:]
    return portable(f"{text}/" if re.fullmatch(r"[A-Za-z]:", text) else text).replace("\\", "/")


def is_in_the_registry(path: str) -> bool:
    return _REGISTRY.match(path) is not None


def paths(run: Run, given: Bound, name: str = "path") -> list[str]:
    """Returns the files that a parameter names. A cmdlet that was given no path takes those from its pipe."""
    found = items(given[name]) if name in given else piped_items(run) if name == "path" else []
    return [as_path(run, path) for path in found if not _WITHOUT_FILES.match(path) and not is_in_the_registry(path)]
