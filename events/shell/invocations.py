"""Lists the programs that a command line runs, looking through wrappers, loops, conditions and substitutions.

Nothing is expanded: `$HOME` stays as written, and the body of a loop or a function is listed once.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from . import syntax
from .languages import read_in
from .limits import MAX_COMMAND_LENGTH, MAX_DEPTH, StepBudget, TooComplex
from .powershell.cmdlets import PROGRAM_LIKE, cmdlet_of
from .syntax import Command, Language, Redirect, Statement, Text, Variable, Word
from .wrappers import unwrap

_UNKNOWN_TEXT = "$(…)"


class Invocation(NamedTuple):
    """One program that a command line runs."""

    words: tuple[str, ...]
    """The program's name, without its folder, and then its arguments: `pytest -q` for `timeout 9 uv run pytest -q`.

    A common cmdlet goes by the name of the POSIX program that is most like it.
    """
    launched_as: tuple[str, ...] = ()
    """The same with its launcher, which is how a person would name the command: `uv run pytest -q`."""
    redirects: tuple[Redirect, ...] = ()
    decides_exit_code: bool = False
    """True if an exit code of 0 shows that it succeeded: so for `a` in `a && b | c`, but not for `b`."""
    in_background: bool = False
    folder: str = ""
    """The folder that a wrapper runs it in, as written: `/tmp` for `env -C /tmp make`."""

    @property
    def program(self) -> str:
        return self.words[0]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    @property
    def output_files(self) -> list[str]:
        """The files that its redirects write to."""
        written = (spelled(redirect.word) for redirect in self.redirects if ">" in redirect.operator)
        return [name for name in written if name not in ("/dev/null", "-") and not name.isdigit()]

    @property
    def input_text(self) -> str:
        """The text of its heredoc or here-string."""
        return next((spelled(redirect.word) for redirect in self.redirects[::-1] if "<<" in redirect.operator), "")


@lru_cache(2048)
def invocations(text: str, language: Language = "sh") -> tuple[Invocation, ...]:
    """Returns the programs in the order written, and never raises. A text past a limit runs one program, named ""."""
    try:
        if len(text) <= MAX_COMMAND_LENGTH:
            budget = StepBudget()
            return tuple(_in_statement(read_in(language, text, budget)[0].body, _Context(budget)))
    except TooComplex:
        pass
    return (Invocation(("",), ("",)),)


def spelled(word: Word) -> str:
    """Returns a word without its quotes. A variable is given as written, and any other expansion as `$(…)`."""
    return "".join([part.text if isinstance(part, Text) else getattr(part, "source", _UNKNOWN_TEXT) for part in word])


class _Context(NamedTuple):
    """What a statement inherits from those around it."""

    budget: StepBudget
    depth: int = 0
    redirects: tuple[Redirect, ...] = ()
    decides_exit_code: bool = True
    in_background: bool = False
    folder: str = ""

    def inside(self, passes_failure: bool, redirects: Iterable[Redirect] = (), detached: bool = False) -> "_Context":
        """Returns the context of a part. `passes_failure` is True if the whole fails whenever that part does."""
        self.budget.spend(len(self.redirects))
        if self.depth > 3 * MAX_DEPTH:  # one level of nesting is up to three statements deep
            raise TooComplex
        decides, unseen = self.decides_exit_code and passes_failure and not detached, self.in_background or detached
        return _Context(self.budget, self.depth + 1, (*self.redirects, *redirects), decides, unseen, self.folder)


def _in_statement(statement: Statement, context: _Context) -> Iterator[Invocation]:
    match statement:
        case Command():
            if words := _words_of(statement):
                inner = context.inside(not statement.negated, statement.redirects)
                like = PROGRAM_LIKE.get(cmdlet_of(words[0])) if statement.language == "powershell" else None
                yield from _in_command([like or words[0], *words[1:]], inner, tuple(words) if like else ())
            yield from _in_words([*statement.words, *(redirect.word for redirect in statement.redirects)], context)
        case syntax.Sequence():
            for step in statement.steps:
                yield from _in_statement(step, context.inside(statement.stops_at_failure))
        case syntax.Pipeline(stages=parts) | syntax.Choice(branches=parts):
            for part in parts:
                yield from _in_statement(part, context.inside(False))
        case syntax.Subshell():
            yield from _in_statement(statement.body, context.inside(True, detached=statement.in_background))
        case syntax.Redirected():
            yield from _in_statement(statement.body, context.inside(True, statement.redirects))
        case syntax.Loop():
            yield from _in_words(statement.values or [], context)
            yield from _in_statement(statement.body, context.inside(False))
        case syntax.Fallback() | syntax.Function():
            yield from _in_statement(statement.body, context.inside(False))
        case syntax.Words():
            yield from _in_words(statement.words, context)


def _words_of(command: Command) -> list[str]:
    """Returns the program and its arguments. On Windows, `.\\bin\\npm.cmd` is the program `./bin/npm`."""
    words = [spelled(word) for word in command.words[len(command.assignments()) :]]
    if command.language in ("powershell", "cmd") and words:
        words[0] = re.sub(r"(?i)\.(?:exe|cmd|bat)$", "", words[0].replace("\\", "/"))
    return [] if command.language == "expression" else words


def _in_words(words: list[Word], context: _Context) -> Iterator[Invocation]:
    for part in [part for word in words for part in word if not isinstance(part, Text)]:
        match part:
            case syntax.Substitution():
                yield from _in_statement(part.script.body, context.inside(False)._replace(redirects=()))
            case Variable(argument=inner) | syntax.Arithmetic(expression=inner):
                yield from _in_words([inner], context)
            case syntax.Array():
                yield from _in_words(part.words, context)


def _in_command(words: list[str], context: _Context, launcher: tuple[str, ...] = ()) -> Iterator[Invocation]:
    context.budget.spend(len(words))
    own = (words[0].rpartition("/")[2], *words[1:])
    found = Invocation(
        own, launcher or own, context.redirects, context.decides_exit_code, context.in_background, context.folder
    )
    wrapped = unwrap(own[0], words[1:])
    if wrapped is None or not (wrapped.words or wrapped.scripts or (wrapped.runs_input and found.input_text)):
        yield found
        return
    context = context.inside(True, detached=wrapped.detached)._replace(folder=wrapped.folder or context.folder)
    if wrapped.words:
        yield from _in_command(list(wrapped.words), context, launcher or (own if wrapped.is_launcher else ()))
    # The script's commands do not read the heredoc that they came from, and its substitutions are listed already.
    outputs = tuple(redirect for redirect in found.redirects if "<<" not in redirect.operator)
    for text in [found.input_text] if wrapped.runs_input else wrapped.scripts:
        script, _ = read_in(wrapped.language, text.replace(_UNKNOWN_TEXT, "$()"), context.budget)
        yield from _in_statement(script.body, context._replace(redirects=outputs))
