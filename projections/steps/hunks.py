"""Works out which lines a tool call took out of each file and put in, from the call's recorded input and result."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ...events.sources.fields import tables, text
from ...events.system.paths import RecordedPath
from .call import Call
from .call_text import paths_of

_FILE_HEADING = r"(?:\*\*\* (?:Add File|Update File|Move to|Delete File):|\+\+\+) (.+)"


class Hunk(NamedTuple):
    """A stretch of a file before and after a call."""

    before: list[str]
    after: list[str]
    is_partial: bool = False
    """True if its first and last lines may be only parts of the file's lines."""
    overwrites_unseen: bool = False
    """True if it replaces a whole file, and the record does not say what the file held."""
    replaces_all: bool = False
    """True if it was applied to every place in the file where `before` occurred."""
    starts: tuple[int, int] | None = None
    """The number of its first line before the call and after it, if that is recorded."""


def squeezed(line: str) -> str:
    """Returns the line without any whitespace, so that reformatting it does not count as a change."""
    return "".join(line.replace("\ufeff", "").split())


def hunks_of(call: Call) -> dict[str, list[Hunk]]:
    """Like `hunks_as_written`, but with squeezed lines."""
    return {path: list(map(with_squeezed_lines, hunks)) for path, hunks in hunks_as_written(call).items()}


def with_squeezed_lines(hunk: Hunk) -> Hunk:
    return hunk._replace(before=list(map(squeezed, hunk.before)), after=list(map(squeezed, hunk.after)))


def hunks_as_written(call: Call) -> dict[str, list[Hunk]]:
    """Returns the call's hunks by each file's absolute path. A call that failed or was refused has none."""
    if call.outcome != "ok" or call.pruned:
        return {}
    if call.traits.runs_command:
        return dict(_here_documents(call)) if "<<" in call.subject else {}
    paths = list(filter(None, paths_of(call))) if call.traits.edits_files else []
    if not paths:
        return {}
    found: dict[str, list[Hunk]] = {path: [] for path in paths}
    if diff := call.result.diff or text(call.input.get("patch")):
        return found | _from_diff(diff, paths)
    if isinstance(content := call.input.get("content"), str):
        is_new = re.match(r"(?i)\W*(?:type\W+|file |successfully )?create", call.output)
        return {paths[0]: [Hunk([], _lines(content), overwrites_unseen=not is_new)]}
    for edit in tables(call.input.get("edits")) or [call.input]:
        old, new = text(edit.get("old_string")), text(edit.get("new_string"))
        if "\n[... cut from " in old:
            continue  # the log no longer shows which of its lines were there before
        found[paths[0]].append(
            Hunk(_lines(old), _lines(new), is_partial=True, replaces_all=edit.get("replace_all") is True)
        )
    return found


def tagged(hunk: Hunk) -> Iterator[tuple[str, bool]]:
    """Yields each line of `hunk.after`, and whether it is new. A line that was only moved or indented is not."""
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
    return source.removesuffix("\n").split("\n") if source else []


def _from_diff(diff: str, paths: list[str]) -> dict[str, list[Hunk]]:
    """Reads a unified diff, or a patch in OpenAI's apply_patch format.

    A diff library cannot do this. Recorded diffs lack file headings and may have lost their middle, so that the line
    counts are wrong, and apply_patch has no counts at all.
    """
    pieces: dict[str, list[list[str]]] = defaultdict(lambda: [[]])
    path = paths[0]
    for line in diff.split("\n"):
        if named := _file_named(line, paths):
            path = named
        elif line.startswith("@@"):
            pieces[path].append([line])
        elif line[:1] in " +-" and not _file_named(line.replace("---", "+++", 1), paths):
            pieces[path][-1].append(line)
    return {
        path: [_hunk(lines) for lines in found if any(line[:1] != "@" for line in lines)]
        for path, found in pieces.items()
    }


def _file_named(line: str, paths: list[str]) -> str:
    """Returns the one of `paths` that a file heading names, or "" if the line is not such a heading."""
    if not (heading := line.startswith(("***", "+++")) and re.match(_FILE_HEADING, line)):
        return ""
    ending = "/" + RecordedPath("").resolve(heading[1].strip()).replace("../", "").lstrip("/")
    return min((path for path in paths if f"/{path}".endswith(ending)), key=len, default="")


def _hunk(lines: list[str]) -> Hunk:
    before, after = ([line[1:] for line in lines if line[:1] not in marks] for marks in (("+", "@"), ("-", "@")))
    numbers = re.match(r"@@ -([0-9]{1,9})\S* \+([0-9]{1,9})", lines[0])
    return Hunk(before, after, starts=(int(numbers[1]), int(numbers[2])) if numbers else None)


def _here_documents(call: Call) -> Iterator[tuple[str, list[Hunk]]]:
    """Finds files written by `cat > FILE <<EOF`. A relative path after a `cd` is skipped, as its folder is unknown."""
    has_moved = False
    for command in call.commands:
        has_moved = has_moved or command.program in ("cd", "pushd")
        if command.words == ("cat",) and command.input_text and len(command.output_files) == 1:
            (name,) = command.output_files
            if re.fullmatch(r"[\w./@+-]+", name) and (name.startswith("/") or not has_moved):
                appends = any(redirect.operator == ">>" for redirect in command.redirects)
                hunk = Hunk([], _lines(command.input_text), overwrites_unseen=not appends)
                yield RecordedPath(call.cwd).resolve(name), [hunk]
