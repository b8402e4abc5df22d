"""Decides which of the changes between an error and the same command's next success have to do with that error."""

import re
from collections.abc import Sequence

from ...events.shell.invocations import Invocation
from .families import family_of
from .probes import is_probe

_PROSE_FILES = (".md", ".mdx", ".rst", ".txt", ".adoc")
_TEST_FILE = r"(?i)(?:^|[/_.-])(?:tests?|specs?)(?:[/_.-]|$)|(?-i:[a-z]Tests?\.)"
_PROVIDERS = ("mkdir", "touch", "chmod", "ln", "New-Item")
"""These make or open up a file, and can lose nothing."""
_INSTALLS = frozenset({"install", "add", "sync", "tidy", "get"})
_MISSING = r"(?i)not found|cannot find|no module|not installed|could not (?:find|resolve)|missing|no required module"


def files_bearing_on(error: str, edited: Sequence[str]) -> list[str]:
    """Returns the files that the error names, or else the only file that was edited. If that is unclear, none.

    `tests/test_cart.py` names `cart.py` too.
    """
    words = error.lower()
    named = [path for path in edited if re.search(rf"(?<![a-z]){re.escape(_stem(path))}(?:[_.]?tests?)?\.\w", words)]
    code = [path for path in edited if not path.endswith(_PROSE_FILES)]
    # To name only the test would suggest that the test was changed to pass, when other code was changed too.
    if all(re.search(_TEST_FILE, path) for path in named) and not set(code) <= set(named):
        return code if len(code) == 1 else []
    return named


def command_mends(error: str, command: Invocation) -> bool:
    """True if the command installs something that the error misses, or provides a file that the error names."""
    installs = _INSTALLS.intersection(command.launched_as[1:4]) and command.program != "git"
    return bool(installs and re.search(_MISSING, error)) or (command.program in _PROVIDERS and _names(error, command))


def command_meddles(error: str, command: Invocation) -> bool:
    """True if the command does something unknown to what the error names. It may have thrown work away."""
    return not family_of(command) and not is_probe(command) and _names(error, command)


def _names(error: str, command: Invocation) -> bool:
    # A plain word counts only where the error sets it off as a name, as in `cannot access 'invoices'`.
    named = set(re.findall(r"""(?<=['"`\u2018])[^'"`\u2019]+|[\w./-]+(?=: )|\w*[/._-][\w/.-]*\w""", error))
    return any(word.rstrip("/") in named for word in command.arguments if not word.startswith("-"))


def _stem(path: str) -> str:
    return re.split(r"[/\\]", path.lower())[-1].lstrip(".").partition(".")[0]
