"""What each program does with its arguments. A function takes a `Run` and returns its output, if that is known."""

from functools import cache

from ...paths.comparing import FETCHED, UNKNOWN, base_name, is_unknown
from .catalogue import PROGRAMS, SCRIPT_RUNNERS
from .families import HAZARDS, VERBS
from .run import Program, Run, family, unknown_program


def follow_program(run: Run) -> str:
    entry = PROGRAMS.get(run.name) or PROGRAMS.get(family(run.name))
    program = _load(*entry) if entry else None
    if not program and (run.trace.call.tool == "PowerShell" or run.name.lower() == "remove-item"):
        from .powershell import CMDLETS

        program = CMDLETS.get(run.name.lower())
    if FETCHED in run.words[0]:
        run.flag("shell.download")
    elif is_unknown(base_name(run.words[0])):
        # Given a download and nothing to do with it, `$PYTHON` may well run it.
        may_run_input = FETCHED in (run.stdin or "") and run.arguments[:1] in ([], ["-"], ["-s"])
        run.shell.give_up(run.shell.text if may_run_input else run.line)
    elif "/" in run.words[0] and run.shell.files and not program:
        _load("interpreters", "run_written_file")(run)
    _check_hazards(run, is_unknown_program=not program)
    output = (program or unknown_program)(run)
    if output is None:
        # Whatever a filter makes of a download still came from the network.
        return FETCHED if run.stdin and FETCHED in run.stdin else UNKNOWN
    return output


def _check_hazards(run: Run, *, is_unknown_program: bool) -> None:
    modules = HAZARDS.get(run.name) or HAZARDS.get(family(run.name), [])
    if is_unknown_program:
        modules = [*modules, *(VERBS[word] for word in run.arguments[:3] if word in VERBS)]
    for module in dict.fromkeys(modules):
        _load(f"hazards.{module}", "check")(run)
    # Launchers are too many to list: `sail artisan`, `fvm flutter`, `cargo sqlx`, `go run PATH/goose`.
    if (is_unknown_program or run.name in ("cargo", "go", "composer")) and run.name not in SCRIPT_RUNNERS:
        words = run.arguments[1:] if run.arguments[:1] in (["run"], ["exec"], ["tool"]) else run.arguments
        if words[1:] and family(base_name(words[0])) in HAZARDS:
            _check_hazards(Run(run.shell, run.scope, words, run.stdin, run.piped), is_unknown_program=False)


@cache
def _load(module: str, function: str) -> Program:
    # Not importlib.import_module, which would cost a fresh interpreter two more modules.
    program: Program = getattr(__import__(f"{__name__}.{module}", fromlist=[function]), function)
    return program
