"""Matches a command's arguments against patterns for destructive commands, such as `compose down -v|--volumes`.

| In a pattern | Matches |
|---|---|
| `volume rm\\|prune`, `delete-*` | Subcommands in order, from the first. An option's value may stand between them |
| `...` | Any further subcommands or operands |
| `--force`, `-f`, `--visibility=public` | An option anywhere, however its value is attached |
| `!--local`, `!list` | The lack of that option or word |
"""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from ......events.shell.options import generic_name
from ..run import Run

Table = Mapping[str, Sequence[str]]
"""A key names programs, separated by spaces, and its value lists their patterns."""

_TRIAL = "--help|--dry-run|--dryrun|--what-if|--whatif|--pretend|--preview|--preview-only|--generate-cli-skeleton"
_ALWAYS_VALUED = ("--filter", "--workspace", "--name", "--namespace", "--project", "--query", "-pl", "-x")
_FOR_REAL = "--dry-run=false|--dry-run=none"


def is_listed(run: Run, table: Table) -> bool:
    """True if the command matches one of its program's patterns in the table, and is not a dry run."""
    return any(matches(pattern, run.arguments) for pattern in _patterns(run, table)) and not is_dry_run(run.arguments)


def operands_of(run: Run, table: Table) -> list[str]:
    """Returns the plain words after the subcommands that a pattern matched."""
    ends = (
        _end_of(_subcommands(pattern), run.arguments)
        for pattern in _patterns(run, table)
        if matches(pattern, run.arguments)
    )
    rest = run.arguments[next(ends, None) or 0 :]
    pairs = zip(["", *rest], rest, strict=False)
    return [word for previous, word in pairs if "-" not in (previous[:1], word[:1]) and "=" not in word]


def _patterns(run: Run, table: Table) -> list[str]:
    own = {run.name, generic_name(run.name)}
    return [pattern for names, listed in table.items() if own.intersection(names.split()) for pattern in listed]


def is_dry_run(arguments: list[str]) -> bool:
    """True if the command only says what it would do, or how it is used."""
    asks_how = arguments[:1] == ["help"] or arguments[-1:] in (["help"], ["-h"], ["--version"])
    return asks_how or (_has_option(_TRIAL, arguments) and not _has_option(_FOR_REAL, arguments))


def matches(pattern: str, arguments: list[str]) -> bool:
    for token in pattern.split():
        wanted = token.removeprefix("!")
        if wanted.startswith("-"):
            if _has_option(wanted, arguments) != (wanted == token):
                return False
        elif wanted != token and any(_is_one_of(wanted, word) for word in arguments):
            return False
    return _end_of(_subcommands(pattern), arguments) is not None


def _subcommands(pattern: str) -> list[str]:
    return [token for token in pattern.split() if not token.startswith(("!", "-"))]


def _end_of(subcommands: list[str], arguments: list[str]) -> int | None:
    """Returns the index just after the subcommands, or None if the arguments do not start with them.

    No table says which options take a value, so a word after an option is tried both as its value and as not.
    """
    reached, may_be_value = {0}, False
    for index, (previous, word) in enumerate(pairwise(["", *arguments])):
        if len(subcommands) in reached or not reached:
            return index if reached else None
        if not word.startswith(("-", "+")) and previous not in _ALWAYS_VALUED:  # cargo's `+nightly`
            skipping = {at for at in reached if subcommands[at] == "..."}
            trying = (reached - skipping) | {at + 1 for at in skipping}
            matched = {at + 1 for at in trying if _is_one_of(subcommands[at], word)}
            reached = matched | (reached if may_be_value else skipping)
        may_be_value = word.startswith("-") and "=" not in word and word != "--"
    return len(arguments) if len(subcommands) in reached else None


def _is_one_of(alternatives: str, word: str) -> bool:
    word = word[:200].lower()
    return any(fnmatchcase(word, choice) if "*" in choice else word == choice for choice in alternatives.split("|"))


def _has_option(alternatives: str, arguments: list[str]) -> bool:
    wanted = [option.lstrip("-").partition("=")[::2] for option in alternatives.split("|")]
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if word.startswith("-"):
            given, equals, value = word.lstrip("-").partition("=")
            letters = given if word[1:2] != "-" and len(given) <= 4 else ""
            for name, pattern in wanted:
                is_named = name in letters if len(name) == 1 else name == given.lower()
                if is_named and (_is_one_of(pattern, value if equals else following) if pattern else value != "false"):
                    return True
    return False
