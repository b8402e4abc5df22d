"""Hands a command of PowerShell or cmd to its follower. Each of its words is one value, which may be an array."""

import re

from ......events.shell.options import generic_name
from ......events.shell.powershell.cmdlets import cmdlet_of
from ......events.shell.syntax import Language
from ....paths.comparing import BREAK, PIPED, base_name
from ...expansion import Scope, Shell
from ..interpreters import follow_script
from ..run import Run
from .batch import BUILT_IN
from .cmdlets import follow_cmdlet
from .expressions import follow_expression
from .system import PROGRAMS, scope_of_script
from .values import as_path, items

_WEB_PARAMETERS = re.compile(r"(?i)-(?:uri|outfile|useb\w*|method|infile)")
"""In Windows PowerShell, `curl` and `wget` are aliases of a cmdlet. These show that the cmdlet is meant."""


def follow_in(language: Language, shell: Shell, scope: Scope, words: list[str], stdin: str | None) -> str:
    def run_as(name: str, given: list[str]) -> Run:
        return Run(shell, scope, name, given, stdin and stdin.removeprefix(PIPED), (stdin or "").startswith(PIPED))

    name = words[0].lower()
    if language == "expression":
        return follow_expression(run_as(name, words))
    if name in ("curl", "wget") and any(map(_WEB_PARAMETERS.fullmatch, words)):
        name = "invoke-webrequest"
    if language == "powershell" and cmdlet_of(name):
        shell.trace.commands.append([word.strip(BREAK).replace(BREAK, ",") for word in words])
        return follow_cmdlet(run_as(cmdlet_of(name), words))
    run = run_as(name, [each for word in words for each in items([word]) or [""]])
    if language == "cmd" and name in BUILT_IN:
        shell.trace.commands.append(run.words)
        return BUILT_IN[name](run) or ""
    return _follow_program(run)


def _follow_program(run: Run) -> str:
    program = as_path(run, run.words[0])
    if program.lower().endswith((".ps1", ".bat", ".cmd")) and (code := run.content(program)) is not None:
        language: Language = "powershell" if program.lower().endswith(".ps1") else "cmd"
        return follow_script(run, code, scope_of_script(run, program), language)
    name = re.sub(r"(?i)\.(?:exe|cmd|bat|com)$", "", program)
    arguments = run.arguments
    if generic_name(base_name(name).lower()) not in PROGRAMS:
        arguments = [as_path(run, word) if _may_be_a_path(word) else word for word in arguments]
    return run.shell.run_words([name, *arguments], run.scope, run.handed_on())


def _may_be_a_path(word: str) -> bool:
    """True unless the word is a sentence or a piece of code, whose backslashes must stay."""
    return "\\" in word and "\n" not in word and (" " not in word or re.match(r"[A-Za-z]:|[/.~]", word) is not None)


def follow_windows_program(run: Run) -> str | None:
    run.name = generic_name(run.name)
    return PROGRAMS[run.name](run)
