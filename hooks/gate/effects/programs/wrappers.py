"""Programs whose job is to run another."""

from .catalogue import INSTALLERS, PACKAGES, RUNNERS, WRAPPERS
from .families import HAZARDS
from .run import Options, Run, family, unknown_program

RUNNER_VALUED = "with from p python package project directory dir group extra n name env-file filter C"


def wrapper(run: Run) -> str:
    valued, skipped = WRAPPERS.get(run.name, ("", 0))
    command = Options(run.arguments, valued, leading=True).operands[skipped:]
    return run.execute(command[1:] if command[:1] == ["--"] else command)


def env(run: Run) -> str | None:
    options = Options(run.arguments, "u unset C chdir S split-string P", leading=True)
    scope = run.subshell(options.value("C chdir"))
    words = [*options.value("S split-string").split(), *options.operands]
    while words and ("=" in words[0] or words[0] in ("-", "--")):
        scope.assign(words.pop(0))
    return run.execute(words, scope) if words else None


def watch(run: Run) -> str:
    return run.interpret(" ".join(Options(run.arguments, "n interval", leading=True).operands))


def scheduler(run: Run) -> str:
    return run.shell.run_text(run.stdin or "", run.subshell(), None)


def with_command_option(run: Run) -> str:
    """flock and script take a file, and then either a command or `-c text`."""
    for option, text in zip(run.arguments, run.arguments[1:], strict=False):
        if option in ("-c", "--command", "--run") or (run.name == "script" and option[:1] + option[-1:] == "-c"):
            return run.interpret(text)
    return run.execute(Options(run.arguments, "w timeout E", leading=True).operands[1:])


def with_environment(run: Run) -> str | None:
    """After its own subcommand and options comes `--` or `-c`, and then the command."""
    for index, word in enumerate(run.arguments):
        if word == "--" or (run.name == "nix" and word in ("-c", "--command")):
            return run.execute(run.arguments[index + 1 :])
        if word == "--command":
            return run.interpret("".join(run.arguments[index + 1 : index + 2]))
    unknown_program(run)
    return None


def with_command_lines(run: Run) -> str:
    """Each operand is a command line of its own, except that entr's make up one."""
    hooks = "p prepare s setup cleanup conclude" if run.name == "hyperfine" else ""
    options = Options(run.arguments, hooks, leading=run.name == "entr")
    if run.name == "entr" and not options.has("s"):
        return run.shell.run_words(options.operands, run.subshell(), None)
    return "".join(run.shell.run_text(text, run.subshell(), None) for text in options.values(hooks) + options.operands)


def terminal(run: Run) -> str:
    """What tmux or screen is told to start, or to type."""
    if run.name == "screen":
        return run.execute(Options(run.arguments, "S c t", leading=True).operands)
    action, *rest = Options(run.arguments, "L S f", leading=True).operands or [""]
    if not action.startswith(("new", "split", "send", "run", "respawn")):
        return ""
    words = Options(rest, "s t n c x y e F", leading=True).operands
    # Keys may be meant for any program, so text that is no shell command is let be.
    if action.startswith("send") and any(word.count("'") % 2 or "(" in word for word in words):
        return ""
    return run.interpret(" ".join(word for word in words if word not in ("Enter", "C-m")))


def privileged(run: Run) -> str:
    run.flag("privilege.sudo")
    if run.name in ("su", "runuser"):
        return run.interpret(Options(run.arguments, "c command s shell u user").value("c command"))
    words = Options(run.arguments, "u user g group h p prompt C D chdir T U", leading=True).operands
    return run.execute(["env", *words] if words and "=" in words[0] else words)


def package_manager(run: Run) -> str | None:
    name = family(run.name)
    leading = Options(run.arguments, RUNNER_VALUED, leading=True)
    operands = leading.operands
    if operands and operands[0] in RUNNERS.get(name, ()):
        rest = operands[1:]
        if name in ("mise", "direnv"):
            return run.execute(rest[rest.index("--") + 1 :] if "--" in rest else rest[1:])
        options = Options(rest, RUNNER_VALUED + " c call", leading=True)
        run.scope = run.subshell(options.value("directory") or leading.value("C dir directory"))
        if text := options.value("c call"):
            return run.interpret(text)
        is_script = any(word == "-" or word.endswith(".py") for word in options.operands[:1])
        program = [PACKAGES.get(word[0] + word[1:].partition("@")[0], word) for word in options.operands[:1] if word]
        return run.execute(["python", *options.operands] if is_script else program + options.operands[1:])
    if name == "yarn" and operands[:1] == ["workspace"] and operands[2:]:
        return run.execute([name, *operands[2:]])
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


def npx(run: Run) -> str:
    return run.execute(["npm", "exec", *run.arguments])
