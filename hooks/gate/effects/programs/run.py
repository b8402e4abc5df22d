"""One program about to run, and the reading of its options."""

from collections.abc import Callable, Iterable

from ...paths.access import Operation
from ...paths.comparing import PIPED, base_name
from ..shell.expansion import Scope, Shell
from ..trace import join
from .catalogue import PROGRAMS, SCRIPT_RUNNERS
from .families import HAZARDS


class Options:
    """Options in any order and spelling: `-rf`, `-r -f`, `-ofile`, `--out=file`, `--out file`, up to `--`."""

    def __init__(self, arguments: list[str], valued: str = "", *, leading: bool = False) -> None:
        """`valued` names the options that take a value. If `leading`, the first operand ends the options."""
        self.given: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self.after_dashes: list[str] = []
        takes_value = valued.split()
        remaining = iter(arguments)
        for argument in remaining:
            if argument == "--":
                self.after_dashes = list(remaining)
                self.operands += self.after_dashes
            elif argument.startswith("--"):
                name, equals, value = argument[2:].partition("=")
                self._add(name, next(remaining, "") if name in takes_value and not equals else value)
            elif argument.startswith("-") and len(argument) > 1:
                for end, letter in enumerate(argument[1:64], 2):
                    if letter in takes_value:
                        self._add(letter, argument[end:] or next(remaining, ""))
                        break
                    self._add(letter, "")
            else:
                self.operands += [argument, *remaining] if leading else [argument]

    def _add(self, name: str, value: str) -> None:
        self.given.setdefault(name, []).append(value)

    def has(self, names: str) -> bool:
        """Any of `names`, or an abbreviation of a long one."""
        return any(
            name == given or (len(given) > 2 and name.startswith(given))
            for name in names.split()
            for given in self.given
        )

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.given.get(name, ())]

    def value(self, names: str) -> str:
        return next(reversed(self.values(names)), "")


class Run:
    def __init__(self, shell: Shell, scope: Scope, words: list[str], stdin: str | None, piped: bool) -> None:
        self.shell = shell
        self.trace = shell.trace
        self.scope: Scope = scope
        self.words = words
        name = base_name(words[0])
        self.name = name.lower() if name not in PROGRAMS and _is_known(family(name.lower())) else name
        self.arguments: list[str] = words[1:]
        self.stdin = stdin
        self.piped = piped

    @property
    def line(self) -> str:
        return " ".join(self.words)

    def flag(self, rule: str, target: str = "") -> None:
        self.trace.flag(rule, target or self.line)

    def path(self, path: str) -> str:
        return join(self.scope.cwd, path)

    def touch(self, operation: Operation, paths: Iterable[str], *, recursive: bool = False) -> None:
        for path in paths:
            for cwd in self.scope.folders if path != "-" else ():
                self.trace.touch(operation, path, cwd, recursive=recursive)

    def overwrite(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.touch(self.shell.overwriting(path, self.scope), [path])

    def content(self, path: str) -> str | None:
        """What a file holds, if this same command put it there."""
        return self.stdin if path in ("-", "/dev/stdin", "/dev/fd/0") else self.shell.content(path, self.scope)

    def subshell(self, cwd: str = "") -> Scope:
        scope = self.scope.copy()
        if cwd:
            scope.enter(cwd)
        return scope

    def execute(self, words: list[str], scope: Scope | None = None) -> str:
        """Run another program on the same input."""
        return self.shell.run_words(words, scope or self.subshell(), self._input())

    def interpret(self, text: str, scope: Scope | None = None) -> str:
        """Run shell text on the same input."""
        return self.shell.run_text(text, scope or self.subshell(), self._input())

    def _input(self) -> str | None:
        return PIPED + (self.stdin or "") if self.piped else self.stdin


def family(name: str) -> str:
    """python3.12 is python, mkfs.ext4 is mkfs, rm.exe is rm, and rimraf@5 is rimraf."""
    if name.startswith(("mkfs.", "newfs_")):
        return "mkfs"
    return name.partition("@")[0].removesuffix(".exe").removesuffix(".cmd").rstrip("0123456789.")


def _is_known(name: str) -> bool:
    return name in PROGRAMS or name in HAZARDS


Program = Callable[[Run], str | None]

OUTPUT_OPTIONS = (
    *("-o", "-out", "-keyout", "--out", "--output", "--outfile", "--out-file", "--outdir", "--outDir", "--out-dir"),
    *("--output-dir", "--target"),
)
"""Where a program that the gate does not know will most likely write."""
KEY_OPTIONS = frozenset({"-in", "--body", "--file", "--input", "--from-file"})


def unknown_program(run: Run) -> None:
    """An operand is taken for a file that it reads. An option's value may be a key that it only uses."""
    previous = ""
    opaque = run.name in SCRIPT_RUNNERS or " ".join([run.name, *run.arguments[:1]]) in SCRIPT_RUNNERS
    for argument in run.arguments:
        option, word = argument.partition("=")[::2] if argument.startswith("-") else (previous, argument)
        if argument.startswith("-o/"):
            option, word = "-o", argument[2:]
        previous = argument if argument.startswith("-") and "=" not in argument else ""
        if not word or "://" in word or "\n" in word or (" " in word and not word.startswith("/")):
            continue
        if opaque:
            run.touch("mention", [word])
        elif option in OUTPUT_OPTIONS and ("/" in word or word.startswith(".env")):
            run.overwrite([word])
        elif not option or option in KEY_OPTIONS:
            run.touch("read", [word])
        elif "/" in word or "." in word:
            run.touch("mention", [word])
