"""The shapes that a command line is read into."""

from typing import Any

Part = tuple[str, Any, bool]
"""A kind, its content, and whether it is quoted.

text: a string. variable: (name, operator, Word). output: a Script. source, sink: the Script of <(...) or >(...).
array: a list of Words. number: the Word inside $((...)).
"""
Word = list[Part]


class Redirect:
    __slots__ = ("descriptor", "operator", "word")

    def __init__(self, descriptor: str, operator: str, word: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.word = word
        """The file's name, or the text of a heredoc or here-string."""


class Command:
    __slots__ = ("certain", "redirects", "tested", "words")

    def __init__(self, certain: bool) -> None:
        self.certain = certain
        """False if it runs only on some condition."""
        self.tested = False
        """True if `&&` or `||` follows it."""
        self.words: list[Word] = []
        self.redirects: list[Redirect] = []


class Script:
    __slots__ = ("commands", "outline")

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.outline: list[str] = []
        """Keywords and operators, with `c0`, `c1` and so on in place of the commands."""


def literal(word: Word) -> str:
    """The word's text if it is all bare, as a keyword must be."""
    return word[0][1] if len(word) == 1 and word[0][0] == "text" and not word[0][2] else ""
