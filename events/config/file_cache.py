"""Validates a hand-written file once, and caches the result by the file's digest, so that hooks seldom load a parser.

The cache also keeps the last good content, which stays in force while the file is broken.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from ..system import layout
from ..system.errors import FileError
from ..system.files import read_bytes, write_atomically
from ..system.home import Home
from ..system.text import decode_text
from .shapes import as_data


class ParsedFile(NamedTuple):
    value: Any = None
    """The last good content as JSON data, or None if the file is missing or was never good."""
    digest: str = ""
    """SHA-256 of the file that `value` came from."""
    problem: str = ""
    """What is wrong with the file now, with its path and line."""


class HomeOfExcludedProject(Home):
    """The ledger as work in an excluded project sees it. That project's own files are never written to the cache."""


_remembered: dict[str, tuple[bytes, ParsedFile]] = {}


def read_cached(home: Home, path: str, kind: str, parse: Callable[[str], Any]) -> ParsedFile:
    """Returns the file's content. `parse` turns text into values or raises FileError, and runs only on a change."""
    if not os.access(path, os.F_OK) and os.access(os.path.dirname(path), os.X_OK):
        return ParsedFile()
    cache = home.path(layout.CACHE, f"{kind}-{sha256(os.fsencode(path)).hexdigest()[:16]}.json")
    try:
        data = read_bytes(path)
    except (FileNotFoundError, NotADirectoryError):
        return ParsedFile()
    except (OSError, FileError) as error:
        return _load(cache)[1]._replace(problem=f"{path}: {getattr(error, 'strerror', error)}")
    if cache in _remembered and _remembered[cache][0] == data:
        return _remembered[cache][1]
    digest = sha256(data).hexdigest()
    seen, parsed = _load(cache)
    if seen != _stamp(digest):
        try:
            parsed = ParsedFile(as_data(parse(decode_text(data))), digest)
        except FileError as error:
            parsed = parsed._replace(problem=f"{path}: {error}")
        if isinstance(home, HomeOfExcludedProject) and path != home.config:
            return parsed
        with suppress(OSError):
            home.make(layout.CACHE)
            write_atomically(cache, json.dumps([_stamp(digest), parsed]).encode())
    _remembered[cache] = (data, parsed)
    return parsed


def _stamp(digest: str) -> str:
    """Returns what a cached value depends on: the text, and the installed release, which may read it differently."""
    return f"{digest}:{os.stat(__file__).st_mtime_ns}"


def _load(cache: str) -> tuple[str, ParsedFile]:
    try:
        seen, parsed = json.loads(read_bytes(cache, 1 << 24))
        return seen, ParsedFile(*parsed)
    except (OSError, ValueError, TypeError, FileError):
        return "", ParsedFile()
