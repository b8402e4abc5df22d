"""Checks a tool call against a project's reflexes, which are prohibitions listed in its `_brain_v1/` folder.

Sensory reflexes name paths that may not be read, motor ones paths that may not be changed, and inhibitions name
commands or MCP calls that may not run.
"""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import chain

from ..effects.tools import command_of
from ..effects.trace import Trace
from ..model import Reflexes
from ..paths.access import CHANGES
from ..paths.comparing import portable, shown
from .patterns import access_matches, as_seen
from .searches import reached_by_searches


def reflex_findings(trace: Trace, reflexes: Reflexes) -> Iterator[tuple[str, str]]:
    if reflexes.sensory or reflexes.motor:
        yield from _path_findings(trace, reflexes)
    if reflexes.inhibition:
        texts = [_normalized(text) for text in _inhibitable_texts(trace)]
        for pattern in reflexes.inhibition:
            wanted = _normalized(pattern)
            glob = wanted.replace("[", "[[]").replace("?", "[?]")  # only * is special in a reflex
            if wanted and any(fnmatchcase(text, glob) if "*" in wanted else wanted in text for text in texts):
                yield "reflex.inhibition", pattern


def _path_findings(trace: Trace, reflexes: Reflexes) -> Iterator[tuple[str, str]]:
    root = portable(reflexes.root or trace.call.project)
    roots = [root.rstrip("/") or "/", trace.places.resolve(root)]
    # The command `ls secrets` may list a protected folder, but a tool such as Glob may not.
    sensed = ("read", "mention") if trace.commands else ("read", "list")
    accesses = trace.each_access()
    if trace.searches and reflexes.sensory:
        accesses = chain(accesses, reached_by_searches(trace, reflexes.sensory))
    for access in accesses:
        if access.operation in sensed:
            rule, patterns = "reflex.sensory", reflexes.sensory
        elif access.operation in CHANGES:
            rule, patterns = "reflex.motor", reflexes.motor
        else:
            continue
        for pattern in patterns:
            if access_matches(access, pattern, roots, trace.places):
                yield rule, f"{shown(access.path)} matches {pattern}"


def _inhibitable_texts(trace: Trace) -> list[str]:
    call = trace.call
    if call.tool.startswith("mcp__"):
        whole = json.dumps(call.input, ensure_ascii=False, default=str)
        return [call.tool, call.tool.rpartition("__")[2], f"{call.tool} {whole}", *_strings_in(call.input)]
    command = command_of(call)
    return [command, *(" ".join(words) for words in trace.commands)] if command else []


def _strings_in(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)


def _normalized(text: str) -> str:
    return " ".join(as_seen(text).casefold().split())
