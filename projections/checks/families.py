"""Recognises the builds, tests and linters that a command runs, so that two spellings of one check can be matched."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ...events.shell.invocations import Invocation


class Family(NamedTuple):
    """Identifies a check. For `npm run test:unit` it is `Family("test", "js", "npm", "test:unit")`."""

    kind: str
    """`test`, `build` or `lint`."""
    toolchain: str
    """The language. It is empty for a task runner or a script, which may run the tools of any language."""
    tool: str
    task: str = ""


# Programs that are a check whatever their arguments.
_DIRECT = {
    ("test", "python"): "nox py.test pytest tox unittest",
    ("lint", "python"): "flake8 mypy pylint pyright",
    ("test", "js"): "jest mocha vitest",
    ("lint", "js"): "eslint",
    ("build", "js"): "tsc",
    ("lint", "markdown"): "markdownlint markdownlint-cli markdownlint-cli2",
    ("test", "powershell"): "Invoke-Pester",
    ("test", "go"): "gotestsum",
    ("test", "ruby"): "rspec",
    ("lint", "ruby"): "rubocop",
    ("test", "php"): "phpunit",
    ("test", "c"): "ctest",
    ("build", "c"): "cc clang g++ gcc ninja",
    ("build", "java"): "javac",
    ("build", "rust"): "rustc",
}
# Programs whose first arguments name a task.
_WITH_TASKS = {
    "": "bazel just make mise task",
    "c": "cmake",
    "dart": "dart flutter",
    "dotnet": "dotnet",
    "elixir": "mix",
    "go": "go golangci-lint",
    "java": "gradle gradlew mvn mvnw",
    "js": "biome bun deno node npm playwright pnpm yarn",
    "python": "hatch manage.py pdm ruff",
    "ruby": "rails rake",
    "rust": "cargo",
    "swift": "swift xcodebuild",
}
_KINDS = {
    "test": "ci e2e nextest spec test tests verify",
    "lint": "analyze check clippy lint typecheck vet",
    "build": "all assemble build compile package",
}
_DIRECT_FAMILY = {name: Family(*key, name) for key, names in _DIRECT.items() for name in names.split()}
_TOOLCHAIN = {name: toolchain for toolchain, names in _WITH_TASKS.items() for name in names.split()}
_KIND = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_RUNNERS = frozenset(
    {*_DIRECT_FAMILY, *_TOOLCHAIN, "bundle", "bunx", "npx", "pipenv", "pipx", "poetry", "rye", "uv", "uvx"}
)
_NO_CHECK = (("npm", ["ci"]), ("go", ["run"]), ("cargo", ["run"]))
_TAKE_A_VALUE = ("-C", "-f", "-w", "--cwd", "--dir", "--filter", "--prefix", "--workspace")


def families(commands: Iterable[Invocation]) -> list[Family]:
    return list(dict.fromkeys(family for command in commands if (family := family_of(command))))


def family_of(command: Invocation) -> Family | None:
    # What follows a launcher may be one of its tasks rather than a program, as in `hatch run test`.
    return _family_of(command.words) or (
        _family_of(command.launched_as) if command.launched_as != command.words else None
    )


@lru_cache(256)
def _family_of(words: tuple[str, ...]) -> Family | None:
    if words[0].lower() == "invoke-pester":
        return _DIRECT_FAMILY["Invoke-Pester"]
    if "--version" in words or "--help" in words:
        return None
    names = [
        word.rpartition("/")[2].partition("@")[0] if not word.startswith("--") else word[2:]
        for before, word in zip(("", *words), words[:12], strict=False)
        if before not in _TAKE_A_VALUE and (not word.startswith("-") or word in ("--test", "--build"))
    ]
    if len(names) > 1 and _is_interpreter(names[0]):
        del names[0]
    program, arguments = names[0] if names else "", [name for name in names[1:] if name not in ("run", "exec", "clean")]
    if program in _DIRECT_FAMILY:
        return _DIRECT_FAMILY[program]
    if program == "golangci-lint":
        return Family("lint", "go", program) if "run" in names else None
    if program in _TOOLCHAIN:
        task = arguments[0] if arguments else "all" if words == ("make",) else ""
        if task in _DIRECT_FAMILY:
            return _DIRECT_FAMILY[task]
        kind = "" if (program, names[1:2]) in _NO_CHECK else _kind_of(task)
        return Family(kind, _TOOLCHAIN[program], program, task) if kind else None
    is_script = program.endswith((".sh", ".py")) and not arguments
    kind = _kind_of(program[:-3]) if is_script else ""
    return Family(kind, "python" if program.endswith(".py") else "", program) if kind else None


def _is_interpreter(name: str) -> bool:
    return name in ("bash", "sh") or name.startswith("python")


def _kind_of(task: str) -> str:
    parts = task.replace(":", " ").replace("-", " ").replace("_", " ").split()
    return next((_KIND[part] for part in parts if part in _KIND), "")


def settles(passed: Family, failed: Family) -> bool:
    """True if a pass of one check makes an earlier failure of the other too doubtful to remember."""
    if passed.toolchain and failed.toolchain and passed.toolchain != failed.toolchain:
        return False
    if passed.kind != failed.kind:
        return (passed.kind, failed.kind) == ("test", "build")
    if passed.tool == failed.tool:
        return passed.task == failed.task or passed.task.endswith(("ci", "all"))
    return passed.kind != "lint" or not (passed.toolchain and failed.toolchain)


def may_check(command: Invocation) -> bool:
    """True if the command starts any tool that may build, test or lint, whatever it asks the tool to do."""
    program = next((word for word in command.launched_as if word != "-m" and not _is_interpreter(word)), "")
    program = program.rpartition("/")[2]
    is_script = program.endswith(".sh") and re.search("test|build|lint|check", program)
    return bool(program in _RUNNERS or is_script or family_of(command))
