"""Simulates a shell script without running it, to record which programs it would run and which files it would touch.

It goes statement by statement, keeping track of the folder, the variables and what flows through each pipe.
"""

from ....events.shell import syntax
from ....events.shell.languages import read_in
from ....events.shell.limits import MAX_COMMAND_LENGTH, MAX_DEPTH, TooComplex
from ....events.shell.syntax import Command, Language, Redirect, Script, Statement, Word, is_assignment
from ..limits import MAX_WORDS, Budget, capped, check_length
from ..model import Call
from ..paths.access import Operation
from ..paths.comparing import BREAK, EITHER, FETCHED, MARKS, PIPED, SOME, UNKNOWN, tidy
from .braces import alternatives
from .expansion import Scope, fields, starting_variables, value
from .programs.catalogue import follow_program, windows
from .trace import Trace, join
from .upstream import Upstream

DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")
MOVERS = frozenset({"cd", "pushd", "popd"})
COPYING_FILTERS = ("cat", "sed", "awk", "jq", "sort", "tr", "envsubst", "gzip", "base64", "tar")
LEAVERS = ("exit", "return", "continue", "break")


def follow_command(command: str, trace: Trace) -> None:
    """Simulates the command line, and records its effects in the trace. Raises TooComplex past a limit."""
    if len(command) > MAX_COMMAND_LENGTH:
        raise TooComplex
    if (language := trace.call.language) != "sh":
        read_in(language, "", Budget())
        windows()
    trace.budget = Budget()  # loading these modules is not the command's cost
    if not command.isascii():
        command = command.translate(dict.fromkeys(MARKS, "\ufffd"))
    Walk(trace).start(command, None, language)


class Walk:
    """Simulates one script. Each `run_` method takes standard input, None if there is none, and returns the output."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.files: dict[str, str] = {}
        """The text that the call itself has put in files, in case it goes on to run one."""
        self.branch = trace.call.branch
        self.command = Command()
        """The command whose program is being followed."""
        self.environment = starting_variables(trace.call)
        self.upstream = Upstream(trace)
        self.tested: dict[str, bool] = {}
        """The paths that `test` has looked for. The value is True if it tested for the path's absence."""
        self._is_in_else = False
        self._sinks: dict[str, Script] = {}
        self._texts: list[str] = []
        self._depth = 0

    @property
    def text(self) -> str:
        """The text of the script that is being followed."""
        return self._texts[-1]

    def start(self, text: str, stdin: str | None, language: Language = "sh") -> None:
        self.run_text(text, Scope([self.trace.places.cwd], dict(self.environment)), stdin, language)

    def run_elsewhere(self, text: str, stdin: str | None, host_names: list[str]) -> Trace:
        """Follows a script on another machine, whose folders are not known, and returns its own trace."""
        call = Call("Bash", {"command": text}, f"/home/{SOME}", "", f"/home/{SOME}", "")
        walk = Walk(Trace(call, [*self.trace.host_names, *host_names, SOME]))
        walk.trace.budget, walk._depth = self.trace.budget, self._depth
        walk.start(text, stdin)
        return walk.trace

    def run_text(self, text: str, scope: Scope, stdin: str | None, language: Language = "sh") -> str:
        script, is_complete = read_in(language, text.replace(BREAK, " "), self.trace.budget)
        self.trace.plain &= language == "sh"
        if not is_complete:
            self.trace.give_up(text)
        self._texts.append(text)
        output = self.run_script(script, scope, stdin)
        self._texts.pop()
        return output

    def run_script(self, script: Script, scope: Scope, stdin: str | None) -> str:
        if not script.is_valid:
            self.trace.give_up(self.text)
        return self._run(script.body, scope, stdin)

    def run_words(self, words: list[str], scope: Scope, stdin: str | None, language: Language = "sh") -> str:
        if not words:
            return ""
        self._descend(len(words))
        if words[0] in scope.functions:
            self.trace.commands.append(words)
            output = self._call_function(words, scope, stdin)
        elif language != "sh":
            output = windows().follow_in(language, self, scope, words, stdin)
        else:
            self.trace.commands.append(words)
            piped = stdin is not None and stdin.startswith(PIPED)
            output = follow_program(self, scope, words, stdin and stdin.removeprefix(PIPED), piped)
        self._depth -= 1
        return output

    def process_file(self, script: Script, scope: Scope, *, is_sink: bool) -> str:
        """Follows `<(script)` or `>(script)`, and returns the file name that stands for it."""
        name = f"/dev/fd/{len(self.files) + 100}"
        self.files[name] = ""
        self.files[name] = self.run_script(script, scope.copy(), None)
        if is_sink:
            self._sinks[name] = script
        return name

    def content(self, path: str, scope: Scope) -> str | None:
        return self.files.get(tidy(join(scope.cwd, path))) if self.files else None

    def store(self, path: str, text: str, scope: Scope, *, append: bool = False) -> None:
        if path in self._sinks:
            self.run_script(self._sinks[path], scope.copy(), PIPED + text)
        elif path != "/dev/null":
            before = (self.content(path, scope) or "") if append else ""
            self.files[tidy(join(scope.cwd, path))] = capped(before + text)

    def overwriting(self, path: str, scope: Scope) -> Operation:
        """Returns "replace", or "write" if a test has shown the file to be absent, as in `[ -f a ] || cp b a`."""
        for_absence = self.tested.get(tidy(join(scope.cwd, path))) if self.tested else None
        return "write" if for_absence == (not self._is_in_else) and not self.command.certain else "replace"

    def _descend(self, words: int) -> None:
        self._depth += 1
        self.trace.budget.spend(words)
        # A level of nesting takes up to three steps here: a sequence, its command, and that command's program.
        if self._depth > 3 * MAX_DEPTH:
            raise TooComplex

    def _run(self, statement: Statement, scope: Scope, stdin: str | None) -> str:
        self._descend(1)
        output = ""
        if not isinstance(statement, syntax.Fallback):
            scope.just_left = []
        match statement:
            case Command():
                output = self._run_command(statement, scope, stdin)
            case syntax.Sequence():
                for step in statement.steps:
                    output = capped(output + self._run(step, scope, stdin))
            case syntax.Pipeline():
                output = self._run_pipeline(statement.stages, scope, stdin)
            case syntax.Subshell():
                output = self._run(statement.body, scope.copy(), stdin)
            case syntax.Fallback():
                output = self._run_fallback(statement.body, scope, stdin)
            case syntax.Choice():
                output = self._run_choice(statement.branches, scope, stdin)
            case syntax.Redirected():
                stdin, targets = self._redirect(statement.redirects, scope, stdin)
                output = self._deliver(self._run(statement.body, scope, stdin), targets, scope)
            case syntax.Loop():
                output = self._run_loop(statement, scope, stdin)
            case syntax.Function():
                self.trace.plain = False
                scope.functions["".join(self._expand(statement.name, scope))] = statement.body
            case syntax.Words():
                self._expand(statement.words, scope)
        self._depth -= 1
        return output

    def _run_fallback(self, fallback: Statement, scope: Scope, stdin: str | None) -> str:
        """Simulates what follows `||`, which may run or not. After a `cd`, it runs in the folder before that `cd`."""
        skipped = scope.folders
        output, folders = self._run_branch(fallback, scope.just_left or skipped, scope, stdin, is_else=True)
        scope.may_be_in(skipped + folders)
        return FETCHED if FETCHED in output else ""

    def _run_choice(self, branches: list[Statement], scope: Scope, stdin: str | None) -> str:
        start = scope.folders
        output, ends = "", []
        for index, branch in enumerate(branches):
            text, folders = self._run_branch(branch, start, scope, stdin, is_else=index > 0)
            output = capped(output + text)
            ends += folders
        scope.may_be_in(ends or start)
        return output

    def _run_branch(
        self, branch: Statement, start: list[str], scope: Scope, stdin: str | None, *, is_else: bool
    ) -> tuple[str, list[str]]:
        """Returns the branch's output, and the folders that it may move to: none if it stays put or ends the script."""
        scope.folders = start
        before = len(self.trace.commands)
        outer, self._is_in_else = self._is_in_else, is_else
        output = self._run(branch, scope, stdin)
        self._is_in_else = outer
        scope.just_left = []
        programs = [words[0] for words in self.trace.commands[before:]]
        moves = not MOVERS.isdisjoint(programs) and programs[-1] not in LEAVERS
        return output, scope.folders if moves else []

    def _run_pipeline(self, stages: list[Statement], scope: Scope, stdin: str | None) -> str:
        start = self.upstream.mark()
        output = self._run(stages[0], scope.copy(), stdin)
        for stage in stages[1:]:
            self.upstream.pipeline = start
            if FETCHED in output and self.trace.commands:
                self.trace.flag("strict.download-pipe", " ".join(self.trace.commands[-1]))
            output = self._run(stage, scope.copy(), PIPED + output)
        return output

    def _run_loop(self, loop: syntax.Loop, scope: Scope, stdin: str | None) -> str:
        self.trace.plain = False
        name = "".join(self._expand(loop.variable, scope))
        if loop.takes_input:
            items = [line for line in (stdin or UNKNOWN).removeprefix(PIPED).split("\n") if line]
            self.upstream.feed_variable(name, [], self.upstream.pipeline)
            stdin = None
        elif loop.values is None:
            items = scope.variables.get("@", UNKNOWN).split(BREAK)
        else:
            before = self.upstream.mark()
            items = self._expand(loop.values, scope)
            self.upstream.feed_variable(name, loop.values, before)
        output = ""
        for item in dict.fromkeys(items or [SOME]):
            scope.variables[name] = item
            output = capped(output + self._run(loop.body, scope, stdin))
        return output

    def _call_function(self, words: list[str], scope: Scope, stdin: str | None) -> str:
        # Taken out while it runs, so that a function which calls itself is followed once.
        body = scope.functions.pop(words[0])
        outer, before = dict(scope.variables), len(self.trace.commands)
        scope.set_arguments(words[1:])
        output = self._run(body, scope, stdin)
        scope.set_arguments(outer.get("@", UNKNOWN).split(BREAK))
        for program, *arguments in self.trace.commands[before:]:
            for name in (argument.partition("=")[0] for argument in arguments if program == "local"):
                scope.variables[name] = outer.get(name, UNKNOWN)
        scope.functions[words[0]] = body
        return output

    def _run_command(self, command: Command, scope: Scope, stdin: str | None) -> str:
        count = len(command.assignments())
        start = self.upstream.pipeline if stdin and stdin.startswith(PIPED) else self.upstream.mark()
        words = self._expand(command.words[count:], scope, splits=command.language == "sh")
        # Assignments before a command apply to it alone, and not to the expansion of its arguments.
        inner = scope.copy() if count and words and words[0] not in ("cd", "read", "eval") else scope
        for word in command.words[:count]:
            self.trace.plain = False
            before = self.upstream.mark()
            inner.assign(assignment := value(word, inner, self), certain=command.certain or bool(words))
            self.upstream.feed_variable(assignment.partition("=")[0], [word], before)
        self.command = command
        stdin, targets = self._redirect(command.redirects, scope, stdin)
        self.command = command  # a substitution in a redirect has run others
        self.upstream.feed_command(command, start)
        if words:
            output = self.run_words(words, inner, stdin, command.language)
            scope.variables["_"] = words[-1]
            if targets and _passes_all_on(words):
                self.trace.keep(self.trace.reads[start.reads :], join(scope.cwd, targets[0][0]))
        else:
            output = "" if count else stdin or ""
        return self._deliver(output.removeprefix(PIPED), targets, scope)

    def _expand(self, words: list[Word], scope: Scope, *, splits: bool = True) -> list[str]:
        found: list[str] = []
        length = 0
        for word in words:
            declares = found and found[0] in DECLARATIONS and is_assignment(word)
            expanded = [value(word, scope, self)] if declares or not splits else fields(word, scope, self)
            found += expanded
            length += sum(map(len, expanded))
            check_length(length)
            if len(found) > MAX_WORDS:
                raise TooComplex
        return found

    def _redirect(
        self, redirects: list[Redirect], scope: Scope, stdin: str | None
    ) -> tuple[str | None, list[tuple[str, bool]]]:
        """Returns the command's input, and the files that take its output, each with whether it is appended to."""
        targets = []
        for redirect in redirects:
            text = value(redirect.word, scope, self)
            if redirect.operator.startswith("<<"):
                stdin = text
            elif redirect.operator in (">&", "<&") and (text.rstrip("-").isdigit() or text == "-"):
                continue
            elif redirect.operator == "<":
                self._touch("read", text, scope)
                stdin = self.content(text, scope) or UNKNOWN
            else:
                if text != "/dev/null":
                    self.trace.plain = False
                    self.trace.redirected.append(join(scope.cwd, text))
                    self._touch("write" if ">>" in redirect.operator else self.overwriting(text, scope), text, scope)
                if redirect.descriptor in ("", "1") and text != "/dev/stdout":
                    targets.append((text, redirect.operator.endswith(">>")))
        return stdin, targets

    def _touch(self, operation: Operation, text: str, scope: Scope) -> None:
        paths = [text]
        if EITHER[0] in text:
            paths = alternatives(text, EITHER)
        for path in paths:
            for cwd in scope.folders:
                self.trace.touch(operation, path, cwd)

    def _deliver(self, output: str, targets: list[tuple[str, bool]], scope: Scope) -> str:
        for path, append in targets:
            self.store(path, output, scope, append=append)
        return "" if targets else output


def _passes_all_on(words: list[str]) -> bool:
    """True if the command's output is a copy of what it read, perhaps edited."""
    return words[0] in COPYING_FILTERS or (words[0] == "grep" and "-v" in words) or ".dump" in words
