"""The `hookledger` command. What scripts call under a deadline is dispatched before Typer loads."""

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
    for words, module in FAST_PATHS.items():
        if tuple(sys.argv[1 : 1 + len(words)]) == words and "--help" not in sys.argv:
            code = __import__(f"hookledger.{module}", fromlist=["run"]).run(sys.argv[1 + len(words) :])
            if code is not None:
                sys.stdout.flush()
                os._exit(code)  # tearing the interpreter down takes as long as the work
    from .app import run

    run()


if __name__ == "__main__":
    main()
