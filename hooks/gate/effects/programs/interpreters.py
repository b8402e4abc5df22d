"""Finds the code that bash, python, `eval` and their like would run, has it analysed, and flags it if downloaded."""

from .....events.shell.options import Options, generic_name
from .....events.shell.syntax import Language
from .....events.shell.wrappers import shell_options, unwrap
from ...paths.comparing import FETCHED, UNKNOWN, base_name
from ..expansion import Scope
from .filters import substituted
from .hazards.index import HAZARDS
from .inline_code import follow_code
from .run import Run, unknown_program

INTERPRETERS = {
    # Name: the options that carry code, and the other options that take a value.
    "python": ("c", "m W X"),
    "pypy": ("c", "m W X"),
    "node": ("e eval p print", "r require import loader input-type env-file"),
    "ts-node": ("e eval p print", "r require P project"),
    "zx": ("e eval", ""),
    "ipython": ("c", "m"),
    "R": ("e", "f file"),
    "elixir": ("e", "r"),
    "groovy": ("e", ""),
    "luajit": ("e", "l"),
    "irb": ("", "r"),
    "nodejs": ("e eval p print", "r require"),
    "bun": ("e eval", ""),
    "deno": ("eval", ""),
    "tsx": ("e eval", ""),
    "ruby": ("e", "r I"),
    "perl": ("e E", "I M"),
    "php": ("r", "d c"),
    "lua": ("e", "l"),
    "Rscript": ("e", ""),
    "julia": ("e", ""),
    "osascript": ("e", "l"),
    "tclsh": ("", ""),
}
STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_MARKS = FETCHED + UNKNOWN + " "


def shell(run: Run) -> str | None:
    wrapped, options, scope = unwrap(run.name, run.arguments), shell_options(run.arguments), run.subshell()
    if wrapped is not None and not wrapped.runs_input:
        if not wrapped.scripts:
            return ""
        text, rest = wrapped.scripts[0], options.operands[2:]
        scope.variables["0"] = options.operands[1] if len(options.operands) > 1 else run.name
        scope.set_arguments(rest)
        if run.piped and not options.operands:
            run.flag("shell.pipe")
        return "" if runs_download(run, text) else run.interpret(text, scope)
    script, *rest = ["-", *options.operands] if "s" in options.given else options.operands or ["-"]
    scope.set_arguments(rest)
    return _run_file(run, script, scope)


def source(run: Run) -> str | None:
    return _run_file(run, run.arguments[0], run.scope) if run.arguments else ""


def _run_file(run: Run, script: str, scope: Scope) -> str | None:
    text = run.content(script)
    if script not in STANDARD_INPUT:
        run.touch("read", [script])
    elif run.piped:
        run.flag("shell.pipe")
    if text is None or runs_download(run, text) or not text.strip(UNKNOWN + "\n"):
        return None
    return run.shell.run_text(text, scope, None)


def runs_download(run: Run, code: str) -> bool:
    """Flags code in which a whole statement is downloaded text. Such text within a statement is only data."""
    statements = code.replace(";", "\n").split("\n") if FETCHED in code else []
    found = any(FETCHED in statement and not statement.strip(_MARKS) for statement in statements)
    if found:
        run.flag("shell.download")
    return found


def follow_script(run: Run, code: str, scope: Scope, language: Language) -> str:
    """Follows a script of PowerShell's or cmd's, unless it is downloaded text, and returns its output."""
    return "" if runs_download(run, code) else run.shell.run_text(code, scope, None, language)


def run_written_file(run: Run) -> None:
    """Analyses the script that `./x` runs, if this same call wrote or downloaded x."""
    text = run.content(run.words[0])
    if text is None or runs_download(run, text):
        return
    first_line = text.partition("\n")[0]
    if UNKNOWN not in first_line and (not first_line.startswith("#!") or "sh" in first_line):
        scope = run.subshell()
        scope.set_arguments(run.arguments)
        run.interpret(text, scope)


def interpreter(run: Run) -> str | None:
    name = generic_name(run.name)
    code_options, valued = INTERPRETERS[name]
    arguments = run.arguments[1:] if name in ("deno", "bun") and run.arguments[:1] == ["run"] else run.arguments
    if name == "deno" and arguments[:1] == ["eval"]:
        arguments = ["--eval", *Options(arguments[1:]).operands]
    if module := unwrap(name, arguments):
        return run.execute(list(module.words))
    options = Options(arguments, f"{code_options} {valued}", leading=True)
    if name == "bun" and options.operands[:1] in (["add"], ["install"], ["i"]):
        run.trace.risks.add("install")
    code, files = "\n".join(options.values(code_options)), options.operands
    if code:
        run.connect("code", [code, *files])
    program = files[1:] if name == "bun" and files[:1] == ["x"] else files
    if not code and program and generic_name(base_name(program[0])) in HAZARDS and run.content(program[0]) is None:
        return run.execute(program)  # manage.py, artisan
    if not code and not options.has("m version help V" + (" check" if name == "node" else "")):
        # After `php --` come the arguments of a script on standard input.
        script = "-" if not files or (name == "php" and options.after_dashes) else files[0]
        if script.startswith(("http://", "https://")):
            run.flag("shell.download")
        code = run.content(script) or ""
        unknown_program(run)
    else:
        run.touch("read", files)
        if name in ("perl", "ruby") and "i" in options.given:
            run.touch("edit", files)
    if not runs_download(run, code) and code.strip(UNKNOWN):
        follow_code(run, code)
    if name == "perl" and "p" in options.given and not files:
        return substituted(run.stdin, code)
    return None


def evaluate(run: Run) -> str:
    run.flag("strict.eval")
    text = " ".join(run.arguments)
    return "" if runs_download(run, text) else run.interpret(text, run.scope)
