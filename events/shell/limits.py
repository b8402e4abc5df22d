"""Limits the work of parsing one shell command. Steps are counted, not timed, so every machine answers alike."""

MAX_COMMAND_LENGTH = 1_000_000
MAX_DEPTH = 32
"""How deeply quotes, substitutions, wrappers, functions and compound statements may be nested."""
MAX_STEPS = 50_000
"""A step is an operator, a line, a piece of a word, ten lines of a heredoc, or `CHARACTERS_PER_STEP` characters."""
CHARACTERS_PER_STEP = 100


class TooComplex(Exception):
    """The command is past one of the limits."""


class StepBudget:
    """Counts the steps spent on one command, including those spent on the scripts inside it."""

    def __init__(self) -> None:
        self._steps = MAX_STEPS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooComplex
