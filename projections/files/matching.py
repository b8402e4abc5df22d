"""Matches the lines that each commit added to the lines that recorded calls added. When in doubt, to none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..steps.hunks import Hunk, removed, squeezed, tagged

_NEIGHBOURS, _MOST_FOR_A_NEIGHBOUR = 3, 20
_PUNCTUATION, _TELLING, _UNMISTAKABLE = 2, 12, 40
"""In characters, of a line and of those around it that agree."""
_MOST_REWRAPPED = 16


class Edit(NamedTuple):
    """One call's change of one file."""

    session_id: str
    step_index: int
    at: int
    file: str
    hunks: Sequence[Hunk]
    is_here: bool
    """It was made in this very checkout."""
    seen: str = ""
    """For a blind write: what the agent had read of the file, squeezed."""


class Line(NamedTuple):
    number: int
    text: str
    is_added: bool


class Patch(NamedTuple):
    """One commit's change of one file, or that of the working tree."""

    commit: str
    authored_at: int
    committed_at: int
    """A rebase or a squash keeps the first of these, and moves the second."""
    paths: Sequence[str]
    """The file's name after it, and before if it had one."""
    hunks: Sequence[Sequence[Line]]
    """As they were left."""
    removed: frozenset[str]


@dataclass(eq=False)
class _Written:
    """A line that is not blank, as a call left it."""

    edit: Edit
    hunk: Hunk
    texts: list[str]
    """Of all such lines in its hunk."""
    index: int
    is_new: bool
    blanks: list[int] = field(default_factory=lambda: [0, 0])
    """How many blank lines the call added just before it, and just after."""
    committed_as: set[str] = field(default_factory=set)
    """Once a commit has it, the same text in a later one is someone else's."""
    removed_at: int | None = None

    @property
    def text(self) -> str:
        return self.texts[self.index]


Placed = dict[int, _Written]


def attribute(
    patches: Iterable[Patch], edits: Sequence[Edit], rivals: frozenset[str] = frozenset()
) -> dict[tuple[str, int, str], Edit]:
    """By commit, line number and squeezed text. Both lists are oldest first.

    `rivals` are former names of the file that another file has now.
    """
    written = _written_by(edits)
    replaced = {line for edit in edits for hunk in edit.hunks for line in removed(hunk)}
    found: dict[tuple[str, int, str], Edit] = {}
    for patch in patches:
        free = [one for one in written if _may_be_in(one, patch, rivals)]
        hunks = [[line._replace(text=squeezed(line.text)) for line in hunk] for hunk in patch.hunks]
        placed = _place(patch, [[line for line in hunk if line.text] for hunk in hunks], free, replaced)
        for hunk in hunks:
            for line in (line for line in hunk if line.number in placed):
                placed[line.number].committed_as.add(line.text)
            placed |= _blank_lines(hunk, placed)
            found |= {(patch.commit, at, text): placed[at].edit for at, text, _ in hunk if at in placed}
    return found


def _written_by(edits: Sequence[Edit]) -> list[_Written]:
    """The new lines of them all, oldest first."""
    written: list[_Written] = []
    standing: dict[str, list[_Written]] = defaultdict(list)
    for edit in edits:
        gone = {line for hunk in edit.hunks for line in removed(hunk)}
        lines = [one for hunk in edit.hunks for one in _lines_of(edit, hunk)]
        for one in lines:
            was_there = one.hunk.is_blind and (standing[one.text] or one.text in edit.seen)
            one.is_new = one.is_new and not was_there and not (one.text in gone and len(one.text) >= _TELLING)
        for text in gone - {one.text for one in lines}:
            if len(holders := [one for one in standing[text] if one.is_new]) == 1 and any(map(str.isalnum, text)):
                holders[0].removed_at = edit.at
                del standing[text]
        for one in lines:
            standing[one.text].append(one)
        written += [one for one in lines if one.is_new]
    return written


def _lines_of(edit: Edit, hunk: Hunk) -> list[_Written]:
    texts, blanks = list(filter(None, hunk.after)), 0
    lines: list[_Written] = []
    for text, is_new in tagged(hunk):
        if text:
            lines.append(_Written(edit, hunk, texts, len(lines), is_new, [blanks, 0]))
        blanks = 0 if text else blanks + is_new
        if lines:
            lines[-1].blanks[1] = blanks
    return lines


def _may_be_in(one: _Written, patch: Patch, rivals: frozenset[str]) -> bool:
    # A commit that takes a line out and puts it back elsewhere has only moved it.
    is_free = not one.committed_as or not one.committed_as.isdisjoint(patch.removed)
    stood = one.removed_at is None or one.removed_at > patch.authored_at
    is_this_file = one.edit.file not in rivals or one.edit.file in patch.paths
    return is_free and stood and is_this_file and one.edit.at < patch.committed_at


def _place(patch: Patch, hunks: list[list[Line]], free: list[_Written], replaced: set[str]) -> Placed:
    """The surest matches first. Each written line accounts for one line at most."""
    placed: Placed = {}
    used: set[_Written] = set()
    for _, number, one in sorted(_equal_lines(patch, hunks, free, replaced), key=lambda match: match[0], reverse=True):
        if number not in placed and (one not in used or one.hunk.repeats):
            placed[number] = one
            used.add(one)
    free = [one for one in free if one not in used]
    placed |= _rewrapped(hunks, placed, free)
    known = patch.removed | {text for one in [*free, *used] for text in one.texts} if free else set()
    return placed | _changed_in_part(hunks, placed, [one for one in free if one.hunk.is_partial], known)


def _equal_lines(
    patch: Patch, hunks: list[list[Line]], free: list[_Written], replaced: set[str]
) -> Iterator[tuple[tuple[int, ...], int, _Written]]:
    by_text: dict[str, list[_Written]] = defaultdict(list)
    by_neighbour: dict[tuple[str, int, str], list[_Written]] = defaultdict(list)
    for one in free:
        by_text[one.text].append(one)
        for side in (-1, 1):
            by_neighbour[one.text, side, _at(one.texts, one.index + side)].append(one)
    counts = Counter(line.text for hunk in hunks for line in hunk if line.is_added)
    changed = set(counts) | patch.removed | replaced
    in_sight = changed | {line.text for hunk in hunks for line in hunk}
    recorded = {id(one.texts): one.texts for one in free}
    mostly_here = {key for key, texts in recorded.items() if _share_among(texts, in_sight) >= 0.5}
    for hunk in hunks:
        texts = [line.text for line in hunk]
        for index, (number, text, is_added) in enumerate(hunk):
            near = [one for side in (-1, 1) for one in by_neighbour.get((text, side, _at(texts, index + side)), ())]
            is_unique = counts[text] == 1 and any(map(str.isalnum, text))
            alone = [one for one in by_text.get(text, ()) if is_unique or one.hunk.repeats]
            for one in dict.fromkeys([*near, *alone]) if is_added else ():
                if (agreement := _agreement(texts, index, one)) > _PUNCTUATION:
                    is_sure = id(one.texts) in mostly_here or len(text) + agreement >= _UNMISTAKABLE
                else:
                    is_sure = one in alone and _needs_no_neighbour(one, patch, changed)
                if is_sure:
                    yield (agreement, one.edit.at <= patch.authored_at, one.edit.is_here, one.edit.at), number, one


def _needs_no_neighbour(one: _Written, patch: Patch, changed: set[str]) -> bool:
    """Neighbours that stand unchanged elsewhere show that the call wrote this text in another place."""
    if others := [text for text in one.texts if text != one.text]:
        made_the_file = one.edit.is_here and not one.hunk.before and len(patch.paths) == 1
        return made_the_file or _share_among(others, changed) >= 1 / 3
    return one.edit.at <= patch.authored_at or one.edit.is_here


def _at(texts: Sequence[str], index: int) -> str:
    return texts[index] if 0 <= index < len(texts) else ""


def _agreement(texts: Sequence[str], index: int, one: _Written) -> int:
    total = 0
    for side in (-1, 1):
        for distance in range(side, side * (_NEIGHBOURS + 1), side):
            if (text := _at(texts, index + distance)) != _at(one.texts, one.index + distance):
                break
            total += min(len(text), _MOST_FOR_A_NEIGHBOUR)
    return total


def _share_among(texts: Sequence[str], others: set[str] | frozenset[str]) -> float:
    return sum(len(text) for text in texts if text in others) / sum(map(len, texts))


def _rewrapped(hunks: list[list[Line]], placed: Placed, free: list[_Written]) -> Placed:
    """A formatter broke a line in several, or joined some. It may have added or dropped a last comma."""
    runs = {}
    for start, first in enumerate(free):
        joined = ""
        for offset, one in enumerate(free[start : start + _MOST_REWRAPPED]):
            if one.texts is not first.texts or one.index != first.index + offset:
                break
            joined += one.text.replace(",", "")
            runs[joined] = free[start : start + offset + 1]
    found: Placed = {}
    for hunk in hunks if runs else ():
        for start in range(len(hunk)):
            joined = ""
            for end, line in enumerate(hunk[start : start + _MOST_REWRAPPED], start + 1):
                if not line.is_added or line.number in placed or line.number in found:
                    break
                joined += line.text.replace(",", "")
                run = runs.get(joined, ())
                if run and len(run) != end - start and len(joined) >= 2 * _TELLING:
                    found |= {one.number: run[0] for one in hunk[start:end]}
                    for one in runs.pop(joined):
                        one.committed_as.add(hunk[start].text)
    return found


def _changed_in_part(hunks: list[list[Line]], placed: Placed, free: list[_Written], known: Iterable[str]) -> Placed:
    """The call replaced part of a line: putting the old part back must give a line that was there before."""
    ends = [(one, old) for one in free for old in _replaced_part(one)]
    before = set(known) if ends else set()
    return {
        line.number: one
        for hunk in hunks
        for line in hunk
        if line.is_added and line.number not in placed
        for one, old in ends
        if one.text in line.text and line.text.replace(one.text, old, -1 if one.hunk.repeats else 1) in before
    }


def _replaced_part(one: _Written) -> set[str]:
    before = list(filter(None, one.hunk.before))
    return {before[end] for end in (0, -1) if before and one.index == end % len(one.texts)} - set(one.texts)


def _blank_lines(hunk: Sequence[Line], placed: Placed) -> Placed:
    """They go with the line beside them, if its call added so many there."""
    found: Placed = {}
    for side, lines in ((1, hunk), (0, hunk[::-1])):
        beside, left = None, 0
        for line in lines:
            if line.text:
                beside = placed.get(line.number)
                left = beside.blanks[side] if beside else 0
            elif beside and left and line.is_added:
                found[line.number], left = beside, left - 1
    return found
