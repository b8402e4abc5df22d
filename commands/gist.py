"""Shortens a tool call to fit one line, keeping what matters: a file's name, or the risky part of a command."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.measure import Measurement
from rich.text import Text

from ..events.shell.limits import StepBudget, TooComplex
from ..events.shell.scanner import read_script
from ..events.system.text import Json
from ..events.tools import traits_of
from ..hooks.gate.effects.risks import RISKS, risks
from ..hooks.gate.model import Call
from ..projections.steps.file_changes import UNDO_TOOL
from .output import plain

_MOST_PIECES, _WIDEST = 200, 120
_GAP = " … "
_SEVERITY = sorted(RISKS, key=lambda risk: risk in ("install", "network", "outside-write"))


class Gist(NamedTuple):
    """A table's cell that shows a call's gist. Its width is known only when it is drawn."""

    call: Json

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        tool = "" if self.call["tool"] == UNDO_TOOL else plain(self.call["tool"], one_line=True)
        yield Text(
            f"{tool} {gist(self.call, min(options.max_width, _WIDEST) - len(tool) - 1)}".strip(), no_wrap=True, end=""
        )

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, min(_WIDEST, cell_len(f"{self.call['tool']} {(self.call['subject'] or '')[:_WIDEST]}")))


def gist(call: Json, width: int) -> str:
    """Returns the subject of a row that has `tool` and `subject`, shortened to `width` cells of a terminal."""
    subject, width = call["subject"] or "", max(width, 12)
    reach = 20 * width
    line = plain(subject if len(subject) <= 2 * reach else f"{subject[:reach]} … {subject[-reach:]}", one_line=True)
    if cell_len(line) <= width:
        return line
    if not traits_of(call["tool"]).runs_command:
        is_path = re.match(r"[/~.]|\w:[/\\]|[^\s:]+/[^\s:]+$", line)
        return f"…{_end(line, width - 1)}" if is_path else _start(line, width)
    risky = plain(_riskiest(subject, call.get("project") or "/project"), one_line=True)
    if not risky or risky in _start(line, width):
        return _start(line, width)
    ending = "" if line.endswith(risky) else _GAP.rstrip()
    if line.startswith(risky):
        return _shortened_command(risky, width - len(ending)) + ending
    kept = _shortened_command(risky, width * 3 // 4 - len(ending)) + ending
    return f"{set_cell_size(line, max(0, width - cell_len(kept) - len(_GAP))).rstrip()}{_GAP}{kept}"


def _shortened_command(command: str, width: int) -> str:
    """Shortens a command. If many options precede its subcommand, it leaves those out first."""
    program, *words = command.split(" ")
    verbs = (at for at, word in enumerate(words) if word.isalpha() and word.islower())
    if cell_len(command) > width and (at := next(verbs, 0)) > 2:
        command = f"{program}{_GAP}{' '.join(words[at:])}"
    return _start(command, width)


def _start(line: str, width: int) -> str:
    return line if cell_len(line) <= width else f"{set_cell_size(line, max(0, width - 1))}…"


def _end(line: str, width: int) -> str:
    return set_cell_size(line[::-1], width)[::-1]


def _riskiest(command: str, project: str) -> str:
    """Returns the first of the command's parts that have the most severe risk, or "" if none has a risk."""
    found = (
        (risks(Call("Bash", {"command": piece[:2000]}, project, project, "/home/user", "")), piece)
        for piece in _pieces(command)[-_MOST_PIECES:]
    )
    ranked = [(min(map(_SEVERITY.index, kinds)), piece) for kinds, piece in found if kinds]
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else ""


def _pieces(text: str) -> list[str]:
    """Returns the text of each pipeline. A stage that acts on its own, such as `xargs rm`, starts a new piece."""
    try:
        commands = read_script(text, StepBudget())[0].commands
    except TooComplex:
        return []
    spans: list[tuple[int, int]] = []
    for command in commands:
        continues = command.piped and spans and not text.startswith(("xargs", "sudo", "tee"), command.start)
        spans.append((spans.pop()[0] if continues else command.start, command.end))
    return [text[start:end] for start, end in spans]
