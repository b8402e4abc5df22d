"""Tells whether a path, in any spelling, is in a folder excluded from recording, or an event names such a path."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from ..facts import CallRequested, PermissionAsked, Prompted, Reading
from ..sources.fields import text
from ..sources.places import read_git, repository_of
from ..system.text import Json

_LONGEST_PATH = 4096
_MOST_LOOKED_UP = 500
"""At most this many of an event's paths are resolved on disk, to keep the hook quick. The rest go by spelling."""
_LONGEST_FOLLOWED, _DEEPEST_QUOTES = 300, 3
"""These limits keep an odd command from making the hook time out before the gate has seen it."""
_PATH_KEY = r"(?i)(?!transcript).*(?:path|file|dir|folder|cwd|root|uri|url|pattern)"
_COMMAND_KEY = r"(?i)command$|cmd$"
_WORD = r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;|&<>()=,`"'\\])+"""


class ExcludedFolders:
    """Matches paths with the excluded folders. It caches what it finds on disk, so make one for each hook or import."""

    def __init__(self, listed: Sequence[str], user_home: str = "") -> None:
        self._user_home = user_home or os.path.expanduser("~")
        paths = [os.path.normpath(self._expanded(folder)) for folder in listed]
        self._spellings = {
            _comparable(spelling): os.path.realpath(path)
            for path in paths
            for spelling in (path, os.path.realpath(path))
        }
        self.real_paths = frozenset(self._spellings.values())
        self._known: dict[str, set[str]] = {}
        self._read_git = cache(read_git)

    def holding(self, path: str) -> set[str]:
        """Returns the real paths of the excluded folders that hold this absolute path."""
        if path not in self._known:
            self._known[path] = self._holding_any(self._forms_of(path))
        return self._known[path]

    def reached_by(self, payload: Json, reading: Reading) -> set[str]:
        """Returns the excluded folders in which the event's session works, or in which the event names a path."""
        start = text(reading.context.get("start"))
        base = reading.cwd or start
        folders = list(filter(None, (base, start, text(reading.context.get("git_root")))))
        inputs = [fact.input for fact in reading.facts if isinstance(fact, CallRequested | PermissionAsked)]
        prompts = (fact.text for fact in reading.facts if isinstance(fact, Prompted))
        named = [*folders, *(path for prompt in prompts for path in re.findall(r"(?<!\S)@(\S+)", prompt))]
        for key, value in _keyed_strings([payload, inputs]):
            if re.search(_COMMAND_KEY, key):
                named += self._paths_in_command(value, base)
            elif "\n" not in value and re.match(_PATH_KEY, key[:100]):
                named.append(value.removeprefix("file://"))
        paths = list(dict.fromkeys(os.path.join(base, self._expanded(path)) for path in named))
        looked_up = (real for path in paths[:_MOST_LOOKED_UP] for real in self.holding(path))
        return {*looked_up, *self._holding_any(map(os.path.normpath, paths[_MOST_LOOKED_UP:]))}

    def _holding_any(self, paths: Iterable[str]) -> set[str]:
        forms = map(_comparable, paths)
        return {real for form in forms for spelling, real in self._spellings.items() if form.startswith(spelling)}

    def mentioned_in(self, line: str) -> set[str]:
        """Returns the excluded folders that are named in free text, such as a line of a debug log."""
        folded, paths = _comparable(line), re.findall(r"(?:\b[A-Za-z]:)?[/\\][^\s\"',:;()]+", line)
        spelled = {real for spelling, real in self._spellings.items() if spelling in folded}
        return spelled.union(*map(self.holding, paths))

    def _paths_in_command(self, command: str, folder: str, depth: int = 0) -> Iterator[str]:
        """Yields every word as a path, relative to the last `cd`. A quoted word is also read as a command."""
        previous = ""
        for written in re.findall(_WORD, command):
            word = re.sub(r"""\\(\W)|["']""", r"\1", written)
            yield (path := os.path.join(folder, self._expanded(word)))
            if previous in ("cd", "pushd", "-C") and len(path) <= _LONGEST_FOLLOWED:
                folder = path
            if depth < _DEEPEST_QUOTES and " " in written and written[0] == written[-1] and written[0] in "\"'":
                yield from self._paths_in_command(written[1:-1], folder, depth + 1)
            previous = word

    def _expanded(self, path: str) -> str:
        found = re.match(r"(?:~|\$HOME|\$\{HOME\})(?=[/\\]|$)", path)
        return self._user_home + path[found.end() :] if found else path

    def _forms_of(self, path: str) -> Iterator[str]:
        """Yields the path as written, with links resolved, and as the main checkout names it if it is in a worktree."""
        if not os.path.isabs(path) or len(path) > _LONGEST_PATH:
            return
        yield os.path.normpath(path)
        with suppress(OSError, ValueError):
            yield (real := os.path.realpath(path))
            if git := self._read_git(real if os.path.isdir(real) else os.path.dirname(real)):
                yield git["git_root"] + real[len(git["worktree"]) :]
            if not os.path.exists(real):
                yield repository_of(real)


def _comparable(path: str) -> str:
    """Adds a separator, so that `app` does not cover `app2`, and folds case, which macOS and Windows ignore."""
    return os.path.join(path if sys.platform == "linux" else path.casefold(), "")


def _keyed_strings(value: object) -> Iterator[tuple[str, str]]:
    """Yields every string in JSON data, with the key that it stands under."""
    waiting = [("", value)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += ((key, item) for item in value)
