"""Says which command a wrapper such as `env`, `timeout`, `bash -c` or `uv run` would run, given its arguments."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, takewhile

from ..system.records import Record
from .options import Options, generic_name
from .syntax import Language
from .windows_wrappers import cmd_line, powershell_launch


class Wrapped(Record):
    """What a wrapper runs: one command's words, or pieces of shell text, or the shell text on its standard input."""

    words: Sequence[str] = ()
    scripts: Sequence[str] = ()
    runs_input: bool = False
    language: Language = "sh"
    folder: str = ""
    assignments: Sequence[str] = ()
    keeps_input: bool = False
    """True if the wrapper does not hand its standard input on."""
    detached: bool = False
    """True if the wrapper does not wait for the command, or does not pass on its exit code."""
    is_launcher: bool = False
    """True if the wrapper chooses which copy of the program runs, as `uv run` does, so the command needs it."""


Unwrap = Callable[[list[str]], Wrapped | None]

SHELLS = "sh bash zsh dash ksh mksh ash fish csh tcsh nu xonsh elvish"
SUDO_LIKE, SU_LIKE = "sudo sudoedit doas pkexec run0 gsudo", "su runuser"
XARGS_VALUED = "a arg-file d delimiter E I J L n max-args P max-procs s max-chars j jobs"
RUNNER_VALUED = "with from p python package project directory dir group extra n name env-file filter C"
_PACKAGES = {
    # A package that npx runs, and its program.
    **{f"{name}-cli": name for name in ("netlify", "eas", "fkill")},
    **{f"@{name}/cli": name for name in ("railway", "mikro-orm")},
    "firebase-tools": "firebase",
    "@changesets/cli": "changeset",
    "@aws-amplify/cli": "amplify",
}


def unwrap(program: str, arguments: list[str]) -> Wrapped | None:
    """Returns what the program runs. For `timeout` and `-s KILL 60 pytest -q`, that is the words `pytest -q`."""
    read = WRAPPERS.get(program) or WRAPPERS.get(generic_name(program))
    return read(arguments) if read else None


def _prefix(valued: str = "", *, operands: int = 0, is_launcher: bool = False) -> Unwrap:
    """Returns the parser for a wrapper whose command follows its options and a number of `operands`."""

    def read(arguments: list[str]) -> Wrapped:
        words = Options(arguments, valued, leading=True).operands[operands:]
        return Wrapped(words=words[1:] if words[:1] == ["--"] else words, is_launcher=is_launcher)

    return read


def _env(arguments: list[str]) -> Wrapped:
    options = Options(arguments, "u unset C chdir S split-string P", leading=True)
    words = [*options.value("S split-string").split(), *options.operands]
    assignments = list(takewhile(lambda word: "=" in word or word in ("-", "--"), words))
    return Wrapped(words=words[len(assignments) :], assignments=assignments, folder=options.value("C chdir"))


def _command(arguments: list[str]) -> Wrapped | None:
    options = Options(arguments, leading=True)
    return None if options.has("v V") else Wrapped(words=options.operands)


def _sudo(arguments: list[str]) -> Wrapped:
    words = Options(arguments, "u user g group h p prompt C D chdir T U", leading=True).operands
    return Wrapped(words=["env", *words] if words and "=" in words[0] else words)


def shell_options(arguments: list[str]) -> Options:
    arguments = ["-" + word[1:] if word in ("+o", "+e", "+x", "+u") else word for word in arguments]
    return Options(arguments, "o O rcfile init-file", leading=True)


def _shell(arguments: list[str]) -> Wrapped | None:
    options = shell_options(arguments)
    if "n" in options.given or options.has("version help"):
        return Wrapped(scripts=[])
    if "c" in options.given or options.has("command"):
        return Wrapped(scripts=options.operands[:1] or [""])
    return Wrapped(runs_input=True) if "s" in options.given or options.operands[:1] in ([], ["-"]) else None


def _powershell(program: str, arguments: list[str]) -> Wrapped | None:
    script = powershell_launch(program, arguments).script
    return Wrapped(scripts=[script], language="powershell") if script else None


def _python(arguments: list[str]) -> Wrapped | None:
    """Unwraps `python -m pytest`, but not `python script.py -m pytest`."""
    if "-m" not in arguments or Options(arguments[: arguments.index("-m")], "W X").operands:
        return None
    return Wrapped(words=arguments[arguments.index("-m") + 1 :], is_launcher=True)


def _file_and_command(arguments: list[str], *, joins_flags: bool = False) -> Wrapped:
    """Unwraps flock and script, which take a file and then a command or `-c text` (or `-qc text`)."""
    for option, text in pairwise(arguments):
        if option in ("-c", "--command", "--run") or (joins_flags and option[:1] + option[-1:] == "-c"):
            return Wrapped(scripts=[text])
    return Wrapped(words=Options(arguments, "w timeout E", leading=True).operands[1:])


def _after_dashes(arguments: list[str], markers: Sequence[str] = ("--",)) -> Wrapped | None:
    """Unwraps a command that follows a marker, as in `op run --env-file x -- make`."""
    for index, word in enumerate(arguments):
        if word in markers:
            return Wrapped(words=arguments[index + 1 :], is_launcher=True)
        if word == "--command":
            return Wrapped(scripts=arguments[index + 1 : index + 2])
    return None


def _command_lines(arguments: list[str], valued: str = "") -> Wrapped:
    """Unwraps a program whose operands, and values of the options in `valued`, are each a command line."""
    options = Options(arguments, valued)
    return Wrapped(scripts=options.values(valued) + options.operands, keeps_input=True)


def _entr(arguments: list[str]) -> Wrapped:
    options = Options(arguments, leading=True)
    if options.has("s"):
        return Wrapped(scripts=options.operands, keeps_input=True)
    return Wrapped(words=options.operands, keeps_input=True)


def _tmux(arguments: list[str]) -> Wrapped:
    action, *rest = Options(arguments, "L S f", leading=True).operands or [""]
    words = Options(rest, "s t n c x y e F", leading=True).operands
    # Keys may be meant for any program, so text that does not look like a shell command is left alone.
    is_other_text = action.startswith("send") and any(word.count("'") % 2 or "(" in word for word in words)
    if is_other_text or not action.startswith(("new", "split", "send", "run", "respawn")):
        return Wrapped(scripts=[])
    return Wrapped(scripts=[" ".join(word for word in words if word not in ("Enter", "C-m"))], detached=True)


def _runner(*subcommands: str, names_tools: bool = False) -> Unwrap:
    """Returns the parser for a package manager that runs a program with these subcommands, as in `uv run pytest`.

    With `names_tools`, tools or a folder come before the program, as in `mise exec node@20 -- npm test`.
    """

    def read(arguments: list[str]) -> Wrapped | None:
        leading = Options(arguments, RUNNER_VALUED, leading=True)
        subcommand, *rest = leading.operands or [""]
        if subcommand == "tool" and rest:
            subcommand, *rest = rest
        if subcommand not in subcommands:
            return None
        if names_tools:
            return Wrapped(words=rest[rest.index("--") + 1 :] if "--" in rest else rest[1:], is_launcher=True)
        options = Options(rest, RUNNER_VALUED + " c call prefix w workspace", leading=True)
        folder = options.value("directory") or leading.value("C dir directory")
        if text := options.value("c call"):
            return Wrapped(scripts=[text], folder=folder)
        package, *rest = options.operands or [""]
        if package == "-" or package.endswith(".py"):
            return Wrapped(words=["python", package, *rest], folder=folder, is_launcher=True)
        program = [_PACKAGES.get(package[0] + package[1:].partition("@")[0], package)] if package else []
        return Wrapped(words=program + rest, folder=folder, is_launcher=True)

    return read


def _yarn(arguments: list[str]) -> Wrapped | None:
    operands = Options(arguments, RUNNER_VALUED, leading=True).operands
    if operands[:1] == ["workspace"] and operands[2:]:
        return Wrapped(words=["yarn", *operands[2:]], is_launcher=True)
    return WRAPPERS["npm"](arguments)


_ROWS: dict[str, Unwrap] = {
    "nohup setsid unbuffer chronic busybox toybox noglob nocorrect fakeroot torsocks shx prlimit arch xcrun": _prefix(),
    "valgrind eatmydata": _prefix(),
    "chrt taskset faketime envchain envdir": _prefix(operands=1),
    "time": _prefix("f format o output"),
    "timeout gtimeout": _prefix("s signal k kill-after", operands=1),
    "nice": _prefix("n adjustment"),
    "ionice": _prefix("c class n classdata"),
    "stdbuf": _prefix("i o e input output error"),
    "caffeinate": _prefix("t w"),
    "strace ltrace": _prefix("e o p s"),
    "xvfb-run": _prefix("n s e server-args"),
    "systemd-run": _prefix("u unit p property"),
    "proxychains": _prefix("f"),
    "dotenv": _prefix("e f c v"),
    "chroot": _prefix("userspec groups", operands=1),
    "unshare": _prefix("S G R w"),
    "numactl": _prefix("N m C"),
    "sshpass": _prefix("p f d P"),
    "retry": _prefix("t times d delay"),
    "exec": _prefix("a"),
    "xargs gxargs parallel": _prefix(XARGS_VALUED),
    "env cross-env": _env,
    "command builtin": _command,
    SUDO_LIKE: _sudo,
    SU_LIKE: lambda arguments: Wrapped(scripts=[Options(arguments, "c command s shell u user").value("c command")]),
    SHELLS: _shell,
    **{program: partial(_powershell, program) for program in ("powershell", "pwsh")},
    "cmd": lambda arguments: Wrapped(scripts=[cmd_line(arguments) or ""], language="cmd"),
    "eval": lambda arguments: Wrapped(scripts=[" ".join(arguments)]),
    "watch": lambda arguments: Wrapped(
        scripts=[" ".join(Options(arguments, "n interval", leading=True).operands)], detached=True
    ),
    "flock nix-shell sg": _file_and_command,
    "script": partial(_file_and_command, joins_flags=True),
    "concurrently": _command_lines,
    "hyperfine": partial(_command_lines, valued="p prepare s setup cleanup conclude"),
    "entr": _entr,
    "at batch": lambda arguments: Wrapped(runs_input=True, keeps_input=True, detached=True),
    "screen": lambda arguments: Wrapped(words=Options(arguments, "S c t", leading=True).operands, detached=True),
    "tmux": _tmux,
    "op doppler aws-vault infisical dotenvx chamber devbox watchexec": _after_dashes,
    "nix": partial(_after_dashes, markers=("--", "-c", "--command")),
    "python pypy": _python,
    "uv poetry pipenv pdm hatch pipx rye conda mamba micromamba railway": _runner("run"),
    "uvx": _prefix("from with p python", is_launcher=True),
    "npm pnpm bundle asdf rbenv pyenv": _runner("exec", "dlx", "x"),
    "mise direnv": _runner("exec", "dlx", "x", names_tools=True),
    "yarn": _yarn,
    "npx bunx pnpx": lambda arguments: Wrapped(words=["npm", "exec", *arguments], is_launcher=True),
}
WRAPPERS = {name: read for names, read in _ROWS.items() for name in names.split()}
