"""The types that a command line is read into. A script is a tree of statements, whose leaves are simple commands.

A command is a list of words, and a word is a list of parts: `"$HOME"/bin` is a `Variable` and then a `Text`.
"""

from typing import Literal, NamedTuple

from ..system.records import Record

Language = Literal["sh", "powershell", "cmd", "expression"]
"""What a script or a command is written in. An `expression` is an operator, property or method of PowerShell's."""


class Text(NamedTuple):
    """Literal text, with its quotes and escapes already removed."""

    text: str
    quoted: bool


class Variable(Record):
    """`$name`, or `${name:-argument}` and its like. The operator is "other" in forms such as `${name/old/new}`."""

    name: str
    operator: str
    argument: "Word"
    quoted: bool
    source: str


class Substitution(Record):
    """A script inside a word. Backticks count as `$(`. PowerShell's `(` gives an array of the output's lines."""

    opener: Literal["$(", "<(", ">(", "("] = "$("
    script: "Script"
    quoted: bool = True


class Array(Record):
    """The `(a b)` of `name=(a b)`."""

    words: list["Word"]
    quoted: bool = False


class Arithmetic(Record):
    """`$((expression))`."""

    expression: "Word"
    quoted: bool = True


Word = list[Text | Variable | Substitution | Array | Arithmetic]


class Redirect:
    """In `2>> log`, the descriptor is `2` and the operator is `>>`. The word of a heredoc is its whole text."""

    def __init__(self, descriptor: str, operator: str, word: Word, source: str) -> None:
        self.descriptor, self.operator, self.word, self.source = descriptor, operator, word, source


class Command:
    """A simple command, such as `A=1 make all > log`. The reader fills it in as it goes."""

    def __init__(
        self,
        *,
        certain: bool = True,
        piped: bool = False,
        negated: bool = False,
        start: int = 0,
        language: Language = "sh",
    ) -> None:
        self.language = language
        self.words: list[Word] = []
        self.redirects: list[Redirect] = []
        self.certain = certain
        """False if it runs only on some condition."""
        self.tested = False
        """True if `&&` or `||` follows it."""
        self.piped, self.negated = piped, negated
        """True if it follows `|`, and if it follows `!`."""
        self.start = self.end = start
        """Where it stands in the text."""

    def assignments(self) -> list[Word]:
        """Returns the leading words that set variables."""
        count = next((at for at, word in enumerate(self.words) if not is_assignment(word)), len(self.words))
        return self.words[:count]


class Sequence(Record):
    """Statements that run one after another."""

    steps: list["Statement"]
    stops_at_failure: bool = False
    """True if they are all joined by `&&`."""


class Pipeline(Record):
    stages: list["Statement"]


class Subshell(Record):
    """`( body )`, or `body &`."""

    body: "Statement"
    in_background: bool = False


class Fallback(Record):
    """The statement after `||`."""

    body: "Statement"


class Choice(Record):
    """The branches of an `if` or a `case`, of which at most one runs. The test is the statement before it."""

    branches: list["Statement"]


class Redirected(Record):
    """A compound statement with redirects, such as `{ a; b; } > log`."""

    body: "Statement"
    redirects: list[Redirect]


class Loop(Record):
    """`for variable in values; do body; done`. Without `in`, the values are None. A `while` is a `Sequence`."""

    variable: list[Word]
    values: list[Word] | None
    body: "Statement"
    takes_input: bool = False
    """True if the values are the lines of its input, as for PowerShell's `ForEach-Object`."""


class Function(Record):
    name: list[Word]
    body: "Statement"


class Words(Record):
    """Words that are expanded but not run: the subject and the patterns of a `case`."""

    words: list[Word]


Statement = Command | Sequence | Pipeline | Subshell | Fallback | Choice | Redirected | Loop | Function | Words


class Script(Record):
    body: Statement
    commands: list[Command]
    """Its commands in the order written, without those inside words."""
    is_valid: bool = True
    """False if its keywords and operators do not fit together. The body then simply has the commands in order."""


def literal(word: Word) -> str:
    """Returns the word's text if it has no quotes or expansions, as a keyword must, and otherwise ""."""
    return part.text if len(word) == 1 and isinstance(part := word[0], Text) and not part.quoted else ""


def fixed_text(word: Word) -> str:
    """Returns the word's text without its variables and substitutions."""
    return "".join(part.text for part in word if isinstance(part, Text))


def is_assignment(word: Word) -> bool:
    if not word or not isinstance(first := word[0], Text) or first.quoted:
        return False
    name, equals, _ = first.text.partition("=")
    return bool(equals) and name.removesuffix("+").partition("[")[0].isidentifier()
