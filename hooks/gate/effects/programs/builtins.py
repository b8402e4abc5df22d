"""Simulates `cd`, `export`, `echo` and their like, so that the gate knows the paths that later commands would use."""

import os

from .....events.shell.options import Options
from .....events.shell.quoting import unescape
from .....events.shell.scanner import read_script
from .....events.shell.wrappers import unwrap
from ...paths.comparing import BREAK, SOME, UNKNOWN, any_of, base_name, has_glob, native, portable, shown, tidy
from .run import Run

MAKE_NO_FOLDER = ("cd", "pushd", "popd", "pwd", "ls", "echo", "printf", "export", "cat", "rm", "set-location")


def change_folder(run: Run) -> str:
    scope = run.scope
    operands = Options(run.arguments).operands
    target = operands[0] if operands else scope.variables.get("HOME", UNKNOWN)
    if run.name == "popd":
        target = scope.pushed.pop() if scope.pushed else "."
    elif run.name == "pushd":
        scope.pushed.append(scope.cwd)
    elif target == "-":
        target = scope.variables.get("OLDPWD", UNKNOWN)
    run.touch("list", [target])
    scope.variables["OLDPWD"] = scope.cwd
    scope.just_left = scope.folders
    scope.enter(target)
    if _fails_unnoticed(run):
        scope.may_be_in(scope.folders + scope.just_left)
    return ""


def _fails_unnoticed(run: Run) -> bool:
    """True if the `cd` will fail and the script will go on, as in `cd missing; rm -rf *`.

    That is known only if the script's folder is on this machine, and no earlier command may have made the new one.
    """
    command, folder = run.shell.command, run.scope.cwd
    if command.tested or not command.certain or has_glob(folder) or shown(folder) != folder:
        return False
    if not os.path.isdir(native(run.scope.just_left[0])) or os.path.isdir(native(folder)):
        return False
    return all(words[0].lower() in MAKE_NO_FOLDER for words in run.trace.commands)


def alias(run: Run) -> str:
    """Defines a function that runs both the name and its alias, because the shell may or may not expand the alias."""
    for name, equals, text in (argument.partition("=") for argument in run.arguments):
        if equals and name.replace("-", "_").isidentifier():
            script, _ = read_script(f'{name} "$@"\n{text} "$@"', run.trace.budget)
            run.scope.functions[name] = script.body
    return ""


def declare(run: Run) -> str:
    run.trace.plain = False
    for argument in run.arguments:
        if "=" in argument:
            run.scope.assign(argument, certain=run.shell.command.certain)
    return ""


def unset(run: Run) -> str:
    run.scope.variables.update(dict.fromkeys(Options(run.arguments).operands, ""))
    return ""


def set_arguments(run: Run) -> str:
    if "--" in run.arguments:
        run.scope.set_arguments(run.arguments[run.arguments.index("--") + 1 :])
    return ""


def shift(run: Run) -> str:
    run.scope.set_arguments(run.scope.variables.get("@", UNKNOWN).split(BREAK)[1:] or [UNKNOWN])
    return ""


def read(run: Run) -> str:
    """Gives the variable every line of the input at once, because a loop's body is simulated only once."""
    options = Options(run.arguments, "d n N p t u a")
    for name in options.operands + options.values("a") or ["REPLY"]:
        run.scope.variables[name] = any_of((run.stdin or UNKNOWN).strip("\n").split("\n"))
    return ""


def echo(run: Run) -> str:
    words = run.arguments
    flags = ""
    while words and words[0][:1] == "-" and words[0][1:] and not words[0][1:].strip("neE"):
        flags, words = flags + words[0], words[1:]
    text = " ".join(words)
    return (unescape(text) if "e" in flags else text) + "\n"


def printf(run: Run) -> str:
    options = Options(run.arguments, "v", leading=True)
    form, *values = options.operands or [""]
    first, *pieces = unescape(form).replace("\0", "\n").replace("%%", "").split("%")
    text = "" if pieces else first
    for start in range(0, len(values) or 1, len(pieces)) if pieces and len(form) < 200 else ():
        filled = zip([*values[start : start + len(pieces)], *[""] * len(pieces)], pieces, strict=False)
        text += first + "".join(value + piece.lstrip("-0123456789.")[1:] for value, piece in filled)
    if pieces and len(form) >= 200:
        text = unescape(form) + " ".join(values)
    if name := options.value("v"):
        run.scope.variables[name] = text
        return ""
    return text


def command(run: Run) -> str:
    """Simulates `command` and `builtin`, which run their command in the same shell, so that a `cd` lasts."""
    wrapped = unwrap(run.name, run.arguments)
    return run.execute(list(wrapped.words), run.scope) if wrapped else which(run)


def trap(run: Run) -> str:
    operands = Options(run.arguments, leading=True).operands
    if len(operands) > 1:
        run.interpret(operands[0])
    return ""


def make_temp(run: Run) -> str:
    options = Options(run.arguments, "p suffix")
    folder = options.value("p tmpdir")
    if options.operands and not folder and not options.has("t tmpdir"):
        return options.operands[0] + "\n"
    return f"{folder or portable(run.trace.call.tmpdir) or '/tmp'}/tmp.{SOME}\n"


def which(run: Run) -> str:
    return "".join(f"/usr/bin/{base_name(name)}\n" for name in Options(run.arguments).operands)


def basename(run: Run) -> str:
    path = run.path(next(iter(Options(run.arguments).operands), UNKNOWN))
    # `basename other/*` must not give `*`, which would mean every file in the current folder.
    if base_name(path) == "*" and tidy(path) != f"{run.scope.cwd}/*":
        return SOME + "\n"
    return base_name(path).replace(UNKNOWN, SOME) + "\n"


def dirname(run: Run) -> str:
    parts = (path.rstrip("/").rpartition("/") for path in Options(run.arguments).operands or [UNKNOWN])
    return "".join((folder or slash or (UNKNOWN if UNKNOWN in name else ".")) + "\n" for folder, slash, name in parts)


def real_path(run: Run) -> str:
    paths = map(run.path, Options(run.arguments).operands or [UNKNOWN])
    return "".join((run.trace.places.resolve(path) if path.startswith("/") else path) + "\n" for path in paths)


def user_name(run: Run) -> str:
    return SOME if run.name == "id" and not Options(run.arguments).has("n") else run.scope.variables.get("USER", SOME)


def test(run: Run) -> str:
    pairs = zip(run.arguments, run.arguments[1:], strict=False)
    paths = (tidy(run.path(path)) for option, path in pairs if option in ("-e", "-f", "-s", "-r"))
    run.shell.tested |= dict.fromkeys(paths, "!" in run.arguments)
    return ""


def opens_no_file(run: Run) -> None:
    """Records nothing, for a program that never shows or changes the files that its arguments may name."""
