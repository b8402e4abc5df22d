"""Where a command's unknown input came from: the files and commands behind its pipe, substitutions and variables."""

from ..trace import Trace
from .syntax import Command, Word

Mark = tuple[int, int]
"""How many reads and commands the trace has."""
Stretch = tuple[Mark, Mark]


class Origins:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.pipeline: Mark = (0, 0)
        """Where the current one began."""
        self._direct = (self.pipeline, self.pipeline)
        self._variables: dict[str, list[Stretch]] = {}
        self._words: list[Word] = []

    def mark(self) -> Mark:
        return len(self._trace.reads), len(self._trace.commands)

    def feed_variable(self, name: str, words: list[Word], since: Mark) -> None:
        self._variables[name] = self._behind(words, (since, self.mark()))

    def feed_command(self, command: Command, since: Mark) -> None:
        self._words, self._direct = command.words, (since, self.mark())

    def variables(self) -> list[str]:
        """Those that the command names."""
        return _variables_in(self._words)

    def files(self) -> list[str]:
        return [path for start, end in self._stretches() for path in self._trace.reads[start[0] : end[0]]]

    def commands(self) -> list[list[str]]:
        return [words for start, end in self._stretches() for words in self._trace.commands[start[1] : end[1]]]

    def _stretches(self) -> list[Stretch]:
        return self._behind(self._words, self._direct)

    def _behind(self, words: list[Word], direct: Stretch) -> list[Stretch]:
        return sorted({direct, *(one for name in _variables_in(words) for one in self._variables.get(name, ()))})


def _variables_in(words: list[Word]) -> list[str]:
    return [content[0] for word in words for kind, content, _ in word if kind == "variable"]
