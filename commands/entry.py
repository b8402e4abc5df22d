"""The `hookledger` command. What scripts call under a deadline is dispatched before Typer loads."""

import atexit
import gc
import os
import sys

# The first words of a command, and the module whose `run(arguments)` serves it. It returns
# the exit code, or None to leave the arguments to Typer, as for --help.
FAST_PATHS = {
    ("hook",): "hooks.direct",
    ("statusline",): "hooks.status.statusline",
    ("consciousness", "brief"): "hooks.status.brief",
    ("status", "--quick"): "commands.quick_status",
}


def main() -> None:
    take_fast_path()
    _run_with_typer()


def take_fast_path() -> None:
    """If one serves the command, it runs that and ends the process."""
    for words, module in FAST_PATHS.items():
        if tuple(sys.argv[1 : 1 + len(words)]) == words and "--help" not in sys.argv:
            code = __import__(f"hookledger.{module}", fromlist=["run"]).run(sys.argv[1 + len(words) :])
            if code is not None:
                sys.stdout.flush()
                os._exit(code)  # tearing the interpreter down takes as long as the work


def _run_with_typer() -> None:
    # Loading the libraries makes very many objects and no garbage, so searching them for cycles only takes time.
    gc.set_threshold(400_000)
    # Typer checks options with pydantic, which would otherwise search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    ending: list[object] = []
    atexit.register(_exit_without_teardown, ending)  # The first to be registered is the last to run.
    from .app import run

    try:
        run()
    except SystemExit as request:
        ending.append(request.code)
        raise


def _exit_without_teardown(ending: list[object]) -> None:
    """Spares the user the wait while Python frees every object. If the output cannot be written, Python reports it."""
    if ending and isinstance(code := ending[0], int):
        try:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
        except (OSError, ValueError):
            return
        os._exit(code)


if __name__ == "__main__":
    main()
