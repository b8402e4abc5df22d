"""Defines the errors that a person can act on. A command shows one as a single line, without a traceback."""


class LedgerError(Exception):
    """Its message names the cause and, where there is one, the remedy."""


class UsageError(LedgerError):
    """The request itself is malformed."""


class FileError(LedgerError):
    """A file that a person wrote cannot be understood."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {problem}" if line else problem)
        self.line = line


class ViewsDiscarded(LedgerError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The views were damaged ({cause}) and are discarded. Ask again, and they are folded afresh.")
