"""Analyses the command inside a wrapper such as `env` or `sudo`, and notes when a package manager would install."""

from .....events.shell.options import Options, generic_name
from .....events.shell.wrappers import RUNNER_VALUED, unwrap
from .hazards.index import HAZARDS
from .run import Program, Run, unknown_program

INSTALLERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("install", "i", "add", "ci", "update", "upgrade")),
    **dict.fromkeys(("pip", "pipx", "pipenv", "uv", "poetry", "pdm"), ("install", "add", "sync")),
    **dict.fromkeys(("conda", "mamba", "micromamba", "brew", "port", "gem", "bundle"), ("install", "upgrade")),
    **dict.fromkeys(("apt", "apt-get", "dnf", "yum", "zypper", "apk", "snap"), ("install", "add", "upgrade")),
    **dict.fromkeys(("cargo", "go", "composer", "mise", "asdf", "rustup"), ("install", "add", "get", "require")),
}
"""Each package manager, and its subcommands that install something."""


def wrapper(run: Run) -> str | None:
    wrapped = unwrap(run.name, run.arguments)
    if wrapped is None:
        return _manage_packages(run)
    if generic_name(run.name) == "env" and not wrapped.words:
        return None  # it prints the environment
    stdin = None if wrapped.keeps_input else run.handed_on()
    output = ""
    for text in [run.stdin or ""] if wrapped.runs_input else wrapped.scripts:
        output += run.shell.run_text(text, run.subshell(wrapped.folder), stdin)
    scope = run.subshell(wrapped.folder)
    for assignment in wrapped.assignments:
        scope.assign(assignment)
    return output + run.shell.run_words(list(wrapped.words), scope, stdin)


def flagged_wrapper(rule: str) -> Program:
    """Returns the handler of a wrapper that breaks a rule whatever it runs, as `sudo` does."""

    def follow(run: Run) -> str | None:
        run.flag(rule)
        return wrapper(run)

    return follow


def _manage_packages(run: Run) -> str | None:
    name = generic_name(run.name)
    operands = Options(run.arguments, RUNNER_VALUED, leading=True).operands
    if operands[:1] in (["pip"], ["tool"], ["global"]):
        operands = operands[1:]
    if (operands and operands[0] in INSTALLERS.get(name, ())) or (name == "yarn" and not run.arguments):
        run.trace.risks.add("install")
        run.touch("write", Options(run.arguments, "prefix root").values("prefix root"))
    if name == "uv" and operands[:1] == ["venv"]:
        return run.execute(operands)
    if operands[:1] in (["uninstall"], ["remove"]) and "hookledger" in operands:
        run.flag("settings.hooks")
    if operands[:1] == ["publish"] and "--dry-run" not in operands:
        run.trace.risks.add("remote-change")
    is_a_binary = name in ("pnpm", "yarn") and "".join(operands[:1]) in HAZARDS
    if operands[:1] == ["rimraf"] or is_a_binary:
        return run.execute(operands)
    unknown_program(run)
    return None
