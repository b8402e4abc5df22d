"""Finds Claude Code's old debug logs, and picks out the lines that mark the start and the end of each tool call."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from ..system.clock import from_iso, to_iso
from ..system.keys import content_key
from ..system.text import Json
from .claude_debug_log import CALL_MARKS
from .claude_hooks import FOLDER, FOLDER_VARIABLE
from .places import user_folder

_LONGEST_LINE = 500
_LINES_TO_RECOGNISE = 2000
_BATCH_MICROSECONDS = 2_000_000
"""Calls that begin within this many microseconds of each other may be running in parallel."""


def _lines(path: str) -> Iterator[str]:
    """Yields the start of each line, without colour codes. Only an unfinished last line lacks its newline."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(_LONGEST_LINE):
            rest = line
            while rest and not rest.endswith("\n"):
                rest = file.readline(1 << 20)
            ending = "\n" if rest else ""
            yield re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", line).strip("\ufeff \t\r\n") + ending


def is_debug_log(path: str) -> bool:
    return any("[DEBUG]" in line for line in islice(_lines(path), _LINES_TO_RECOGNISE))


def records_in(path: str, session_id: str) -> Iterator[tuple[str, Json, Json]]:
    """Yields the delivery key, payload and context of each line that marks the start or the end of a call."""
    at = int(os.path.getmtime(path) * 1_000_000)
    running: dict[str, list[tuple[int, int]]] = defaultdict(list)
    calls = batch = began = 0
    for whole in _lines(path):
        line = whole.rstrip()
        stated = from_iso(line.partition("[")[0].strip() or line[1:].partition("]")[0])
        found = re.search(CALL_MARKS, line)
        at = stated or at + bool(found)  # a line without a time comes a microsecond after the last
        if not found:
            continue
        tool, ends = found["tool"], bool(found["ends"])
        if ends and not running[tool] and not whole.endswith("\n"):
            return  # the client is in the middle of writing the tool's name
        if not ends or not running[tool]:
            calls += 1
            running[tool].append((calls, at))
            batch = calls if at - began > _BATCH_MICROSECONDS else batch
        began = 0 if ends else at
        call = _take_ended(running[tool]) if ends else calls
        context = {"session_id": session_id, "call": call, "batch": batch, "at": to_iso(at)}
        yield content_key(session_id, call, ends, line), {"line": line}, context


def _take_ended(running: list[tuple[int, int]]) -> int:
    """Removes and returns the call that has ended: the first of those that began last. A failed call logs no end."""
    running[:] = [call for call in running[-64:] if running[-1][1] - call[1] <= _BATCH_MICROSECONDS]
    return running.pop(0)[0]


def folder() -> str:
    return os.path.join(user_folder(FOLDER, FOLDER_VARIABLE), "debug")


def transcripts_of(path: str, session_id: str) -> list[str]:
    projects = os.path.join(glob.escape(os.path.dirname(os.path.dirname(path))), "projects")
    return glob.glob(os.path.join(projects, "*", f"{glob.escape(session_id)}.jsonl"))
