"""What a call did to each file, line by line. Lines are compared without their whitespace."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ...events.sources.fields import tables, text
from .call_text import paths_of
from .step import COMMAND_TOOLS, EDIT_TOOLS, Step

_FILE_HEADING = r"(?:\*\*\* (?:Add File|Update File|Move to|Delete File):|\+\+\+) (.+)"
_TARGET, _MARKER = (
    r""">(?P<appends>>)? *['"]?(?P<path>[\w./@+-]+)['"]?""",
    r"""<< *(?P<quote>['"]?)(?P<end>\w+)(?P=quote)""",
)
_HERE_DOCUMENTS = [
    rf"(?ms)(?:^|&& |; )cat +{opening} *\n(?P<body>.*?)\n(?P=end)$"
    for opening in (f"{_TARGET} *{_MARKER}", f"{_MARKER} *{_TARGET}")
]


class Hunk(NamedTuple):
    before: list[str]
    after: list[str]
    is_partial: bool = False
    """Its first and last lines may be only parts of the file's lines."""
    is_blind: bool = False
    """It replaces a whole file, and the record does not say what that held."""
    repeats: bool = False
    """It was applied wherever it fitted."""


def squeezed(line: str) -> str:
    return "".join(line.replace("\ufeff", "").split())


def hunks_of(step: Step) -> dict[str, list[Hunk]]:
    """By each file's whole path. Nothing for a call that failed or was refused."""
    if step.outcome != "ok" or step.pruned:
        return {}
    if step.tool in COMMAND_TOOLS:
        return dict(_here_documents(step)) if "<<" in step.subject else {}
    paths = list(filter(None, paths_of(step))) if step.tool in EDIT_TOOLS else []
    if not paths:
        return {}
    found: dict[str, list[Hunk]] = {path: [] for path in paths}
    if diff := step.result.diff or text(step.input.get("patch")):
        return found | _from_diff(diff, paths)
    if isinstance(content := step.input.get("content"), str):
        is_new = re.match(r"(?i)\W*(?:type\W+|file |successfully )?create", step.output)
        return {paths[0]: [Hunk([], _lines(content), is_blind=not is_new)]}
    for edit in tables(step.input.get("edits")) or [step.input]:
        old, new = text(edit.get("old_string")), text(edit.get("new_string"))
        if "\n[... cut from " in old:
            continue  # the log no longer shows which of its lines were there before
        found[paths[0]].append(Hunk(_lines(old), _lines(new), is_partial=True, repeats=edit.get("replace_all") is True))
    return found


def tagged(hunk: Hunk) -> Iterator[tuple[str, bool]]:
    """Each line that it left, and whether it is new. One that was only moved or indented is not."""
    matcher = SequenceMatcher(None, hunk.before, hunk.after, autojunk=len(hunk.after) > 2000)
    kept = {at for _, start, size in matcher.get_matching_blocks() for at in range(start, start + size)}
    gone = removed(hunk)
    taken_out = [
        line for tag, start, end, _, _ in matcher.get_opcodes() if tag != "equal" for line in hunk.before[start:end]
    ]
    moved = {line for line in taken_out if any(map(str.isalnum, line))} - gone
    for at, line in enumerate(hunk.after):
        yield line, at not in kept and line not in moved


def removed(hunk: Hunk) -> set[str]:
    return set(hunk.before) - set(hunk.after)


def _lines(source: str) -> list[str]:
    return list(map(squeezed, source.removesuffix("\n").split("\n"))) if source else []


def _from_diff(diff: str, paths: list[str]) -> dict[str, list[Hunk]]:
    """A unified diff, or a patch as OpenAI's models write it."""
    pieces: dict[str, list[list[str]]] = defaultdict(lambda: [[]])
    path = paths[0]
    for line in diff.split("\n"):
        if named := _file_named(line, paths):
            path = named
        elif line.startswith("@@"):
            pieces[path].append([])
        elif line[:1] in " +-" and not _file_named(line.replace("---", "+++", 1), paths):
            pieces[path][-1].append(line)
    return {path: [Hunk(_side(one, "+"), _side(one, "-")) for one in found if one] for path, found in pieces.items()}


def _file_named(line: str, paths: list[str]) -> str:
    if not (heading := line.startswith(("***", "+++")) and re.match(_FILE_HEADING, line)):
        return ""
    ending = "/" + os.path.normpath(heading[1].strip()).replace("../", "").lstrip("/")
    return min((path for path in paths if f"/{path}".endswith(ending)), key=len, default="")


def _side(lines: Iterable[str], other_side: str) -> list[str]:
    return [squeezed(line[1:]) for line in lines if line[:1] != other_side]


def _here_documents(step: Step) -> Iterator[tuple[str, list[Hunk]]]:
    """`cat > FILE <<EOF`, where the command shows which file that is."""
    for found in (one for pattern in _HERE_DOCUMENTS for one in re.finditer(pattern, step.subject[:200_000])):
        if found["path"].startswith("/") or not re.search(r"\b(?:cd|pushd) ", step.subject[: found.start()]):
            path = os.path.normpath(os.path.join(step.cwd, found["path"]))
            yield path, [Hunk([], _lines(found["body"]), is_blind=not found["appends"])]
