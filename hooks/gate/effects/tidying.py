"""Recognises tool calls that only run formatters, generators or installers, whose changes are safe to discard."""

from ..paths.names import words
from .trace import Trace

_TASKS = words(
    "lint fmt format fix tidy generate codegen prettier eslint biome stylelint black isort ruff autopep8 yapf gofmt",
    "gofumpt goimports golangci-lint rustfmt clippy rubocop clang-format shfmt pre-commit ktlint swiftformat",
)
_INSTALLS = words("install i add ci sync update upgrade get")
_HARMLESS = words("grep rg cat ls echo cd head tail which find wc sort uniq true tee xargs pwd diff")
_CHECKS = words("test build check vet typecheck tsc pytest jest vitest mypy status diff")


def is_tidying(trace: Trace) -> bool:
    """True if the call tidies and does nothing else. No part of it may edit by hand, or run a script that could."""
    doers = [_names_in(line) for line in trace.commands if line[0] not in _HARMLESS]
    tasks = _TASKS | _INSTALLS if "install" in trace.risks else _TASKS
    if all(map(tasks.isdisjoint, doers)) or any(map((tasks | _CHECKS).isdisjoint, doers)):
        return False
    teed = (f"{trace.places.cwd}/{path}" for line in trace.commands if line[0] == "tee" for path in line[1:])
    written = (*trace.redirected, *(path for path in teed if "//" not in path and "/-" not in path))
    return all(trace.places.zone(trace.places.resolve(path)) != "project" for path in written)


def _names_in(line: list[str]) -> set[str]:
    """Returns the words that may name the program, its wrappers and its task. An editor's operands do not count."""
    if {"check", "--check", "eslint"} & {*line} and {"--fix", "--write", "--apply"}.isdisjoint(line):
        return {"check"}
    is_editor = line[0] in ("sed", "perl", "awk", "cp", "mv", "rm", "patch") or (
        line[0] == "git" and line[1:2] not in (["status"], ["diff"])
    )
    return set() if is_editor else {word.rpartition("/")[2].partition(":")[0] for word in line[:6]}
