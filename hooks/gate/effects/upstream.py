"""Remembers which files and commands fed a command through its pipe, its substitutions and its variables.

That is how the gate knows that `kill $(pgrep node)` kills node, although the ids themselves are unknown.
"""

from typing import NamedTuple

from ....events.shell.syntax import Command, Variable, Word
from .trace import Trace


class Mark(NamedTuple):
    """A point in the script, given by how many reads and commands have been traced by then."""

    reads: int
    commands: int


Stretch = tuple[Mark, Mark]


class Upstream:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.pipeline = Mark(0, 0)
        """The moment at which the current pipeline began."""
        self._direct = (self.pipeline, self.pipeline)
        self._variables: dict[str, list[Stretch]] = {}
        self._words: list[Word] = []

    def mark(self) -> Mark:
        return Mark(len(self._trace.reads), len(self._trace.commands))

    def feed_variable(self, name: str, words: list[Word], since: Mark) -> None:
        self._variables[name] = self._behind(words, (since, self.mark()))

    def feed_command(self, command: Command, since: Mark) -> None:
        self._words, self._direct = command.words, (since, self.mark())

    def variables(self) -> list[str]:
        """Returns the names of the variables in the current command."""
        return _variables_in(self._words)

    def files(self) -> list[str]:
        return [path for start, end in self._stretches() for path in self._trace.reads[start.reads : end.reads]]

    def commands(self) -> list[list[str]]:
        return [
            words for start, end in self._stretches() for words in self._trace.commands[start.commands : end.commands]
        ]

    def _stretches(self) -> list[Stretch]:
        return self._behind(self._words, self._direct)

    def _behind(self, words: list[Word], direct: Stretch) -> list[Stretch]:
        return sorted({direct, *(fed for name in _variables_in(words) for fed in self._variables.get(name, ()))})


def _variables_in(words: list[Word]) -> list[str]:
    return [part.name for word in words for part in word if isinstance(part, Variable)]
