"""Decides which of an agent's edits wrote each line that a commit added, by comparing lines and their neighbours.

A line is left unmatched when in doubt. All texts here are squeezed, that is, stripped of their whitespace.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from ..steps.hunks import Hunk, removed, tagged

# Two equal lines are compared with so many neighbours on each side, each of which counts for so many characters.
_NEIGHBOURS, _MOST_FOR_A_NEIGHBOUR = 3, 20
# The number of equal characters that proves nothing, that is unlikely to be chance, and that settles a match.
_PUNCTUATION, DISTINCTIVE, _UNMISTAKABLE = 2, 12, 40
_MOST_REWRAPPED_LINES = 16


class Edit(NamedTuple):
    """One call's change of one file."""

    session_id: str
    step_index: int
    at: int
    file: str
    hunks: Sequence[Hunk]
    in_this_checkout: bool
    text_read: str = ""
    """What the agent had read of the file, if it then overwrote the file whole."""


class Line(NamedTuple):
    number: int
    text: str
    is_added: bool


class Patch(NamedTuple):
    """The change of one file in one commit, or in the working tree."""

    commit: str
    authored_at: int
    committed_at: int
    """A rebase or a squash moves this time, and keeps `authored_at`."""
    paths: Sequence[str]
    """The file's name after the change, and then its name before, unless the file is new."""
    hunks: Sequence[Sequence[Line]]
    """The added lines and the context around them."""
    removed: frozenset[str]

    @property
    def added(self) -> list[Line]:
        return [line for hunk in self.hunks for line in hunk if line.is_added]

    @property
    def creates_file(self) -> bool:
        return len(self.paths) == 1


@dataclass(eq=False)
class _Written:
    """A line that is not blank, as a call left it."""

    edit: Edit
    hunk: Hunk
    texts: list[str]
    """All the lines of its hunk that are not blank. This one is at `index`."""
    index: int
    is_new: bool
    blanks: list[int]
    """How many blank lines the call added just before it, and just after."""
    committed_as: set[str] = field(default_factory=set)
    """The texts that it has been matched to. The same text in a later commit is someone else's."""
    removed_at: int | None = None

    @property
    def text(self) -> str:
        return self.texts[self.index]


Authorship = dict[tuple[str, int, str], Edit]
"""The edit that wrote each line, by the line's commit, its number in that commit, and its text."""
_Placed = dict[int, _Written]
"""The matches within one patch, by line number."""


def attribute(patches: Iterable[Patch], edits: Sequence[Edit], reused_names: Set[str]) -> Authorship:
    """Returns the edit that wrote each line of one file's patches. Both patches and edits are given oldest first.

    `reused_names` are former names of the file that another file has now.
    """
    all_written = _new_lines(edits)
    replaced = {line for edit in edits for hunk in edit.hunks for line in removed(hunk)}
    found: Authorship = {}
    for patch in patches:
        candidates = [written for written in all_written if _may_be_in(written, patch, reused_names)]
        without_blanks = patch._replace(hunks=[[line for line in hunk if line.text] for hunk in patch.hunks])
        placed = _place(without_blanks, candidates, replaced)
        for hunk in patch.hunks:
            for line in (line for line in hunk if line.number in placed):
                placed[line.number].committed_as.add(line.text)
            placed |= _blank_lines(hunk, placed)
            found |= {(patch.commit, number, text): placed[number].edit for number, text, _ in hunk if number in placed}
    return found


def _new_lines(edits: Sequence[Edit]) -> list[_Written]:
    """Returns the lines that the edits added, oldest first, noting when a later edit removed one."""
    new: list[_Written] = []
    in_file: dict[str, list[_Written]] = defaultdict(list)
    for edit in edits:
        gone = {line for hunk in edit.hunks for line in removed(hunk)}
        lines = [line for hunk in edit.hunks for line in _lines_of(edit, hunk)]
        for line in lines:
            was_there = line.hunk.overwrites_unseen and (in_file[line.text] or line.text in edit.text_read)
            was_moved = line.text in gone and len(line.text) >= DISTINCTIVE
            line.is_new = line.is_new and not was_there and not was_moved
        for text in gone - {line.text for line in lines}:
            if len(holders := [line for line in in_file[text] if line.is_new]) == 1 and any(map(str.isalnum, text)):
                holders[0].removed_at = edit.at
                del in_file[text]
        for line in lines:
            in_file[line.text].append(line)
        new += [line for line in lines if line.is_new]
    return new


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


def _may_be_in(written: _Written, patch: Patch, reused_names: Set[str]) -> bool:
    # A commit that takes a line out and puts it back elsewhere has only moved it.
    is_unclaimed = not written.committed_as or not written.committed_as.isdisjoint(patch.removed)
    was_still_there = written.removed_at is None or written.removed_at > patch.authored_at
    is_this_file = written.edit.file not in reused_names or written.edit.file in patch.paths
    return is_unclaimed and was_still_there and is_this_file and written.edit.at < patch.committed_at


def _place(patch: Patch, candidates: list[_Written], replaced: set[str]) -> _Placed:
    """Matches a patch's lines, the surest first. Each written line accounts for one line at most."""
    placed: _Placed = {}
    used: set[_Written] = set()
    matches = sorted(_equal_lines(patch, candidates, replaced), key=lambda match: match[0], reverse=True)
    for _, number, written in matches:
        if number not in placed and (written not in used or written.hunk.replaces_all):
            placed[number] = written
            used.add(written)
    unused = [written for written in candidates if written not in used]
    placed |= _rewrapped(patch, placed, unused)
    known = patch.removed | {text for written in candidates for text in written.texts} if unused else set()
    return placed | _changed_in_part(patch, placed, unused, known)


def _equal_lines(
    patch: Patch, candidates: list[_Written], replaced: set[str]
) -> Iterator[tuple[tuple[int, ...], int, _Written]]:
    """Yields a rank, the line's number and the written line, for each convincing pair of lines with the same text."""
    by_text: dict[str, list[_Written]] = defaultdict(list)
    by_neighbour: dict[tuple[str, int, str], list[_Written]] = defaultdict(list)
    for written in candidates:
        by_text[written.text].append(written)
        for side in (-1, 1):
            by_neighbour[written.text, side, _at(written.texts, written.index + side)].append(written)
    counts = Counter(line.text for line in patch.added)
    changed = set(counts) | patch.removed | replaced
    in_sight = changed | {line.text for hunk in patch.hunks for line in hunk}
    recorded_hunks = {id(written.texts): written.texts for written in candidates}
    mostly_here = {key for key, texts in recorded_hunks.items() if _share_among(texts, in_sight) >= 0.5}
    for hunk in patch.hunks:
        texts = [line.text for line in hunk]
        for index, (number, text, is_added) in enumerate(hunk):
            near = [found for side in (-1, 1) for found in by_neighbour.get((text, side, _at(texts, index + side)), ())]
            is_unique = counts[text] == 1 and any(map(str.isalnum, text))
            alone = [found for found in by_text.get(text, ()) if is_unique or found.hunk.replaces_all]
            for written in dict.fromkeys([*near, *alone]) if is_added else ():
                if (agreement := _agreement(texts, index, written)) > _PUNCTUATION:
                    is_sure = id(written.texts) in mostly_here or len(text) + agreement >= _UNMISTAKABLE
                else:
                    is_sure = written in alone and _needs_no_neighbour(written, patch, changed)
                if is_sure:
                    edit = written.edit
                    yield (agreement, edit.at <= patch.authored_at, edit.in_this_checkout, edit.at), number, written


def _needs_no_neighbour(written: _Written, patch: Patch, changed: set[str]) -> bool:
    """True if the line may match although its neighbours do not, usually because they have been changed since.

    Neighbours that stand unchanged elsewhere show that the call wrote this text in another place.
    """
    if others := [text for text in written.texts if text != written.text]:
        made_the_file = written.edit.in_this_checkout and not written.hunk.before and patch.creates_file
        return made_the_file or _share_among(others, changed) >= 1 / 3
    return written.edit.at <= patch.authored_at or written.edit.in_this_checkout


def _at(texts: Sequence[str], index: int) -> str:
    return texts[index] if 0 <= index < len(texts) else ""


def _agreement(texts: Sequence[str], index: int, written: _Written) -> int:
    """Counts the characters of the neighbours that `texts[index]` and the written line have in common."""
    total = 0
    for side in (-1, 1):
        for distance in range(side, side * (_NEIGHBOURS + 1), side):
            if (text := _at(texts, index + distance)) != _at(written.texts, written.index + distance):
                break
            total += min(len(text), _MOST_FOR_A_NEIGHBOUR)
    return total


def _share_among(texts: Sequence[str], others: set[str]) -> float:
    return sum(len(text) for text in texts if text in others) / sum(map(len, texts))


def _rewrapped(patch: Patch, placed: _Placed, unused: list[_Written]) -> _Placed:
    """Matches lines that a formatter split or joined. Commas are ignored, since it may add or drop a last one."""
    runs = {}
    for start, first in enumerate(unused):
        joined = ""
        for offset, written in enumerate(unused[start : start + _MOST_REWRAPPED_LINES]):
            if written.texts is not first.texts or written.index != first.index + offset:
                break
            joined += written.text.replace(",", "")
            runs[joined] = unused[start : start + offset + 1]
    found: _Placed = {}
    for hunk in patch.hunks if runs else ():
        for start in range(len(hunk)):
            joined = ""
            for end, line in enumerate(hunk[start : start + _MOST_REWRAPPED_LINES], start + 1):
                if not line.is_added or line.number in placed or line.number in found:
                    break
                joined += line.text.replace(",", "")
                run = runs.get(joined, ())
                if run and len(run) != end - start and len(joined) >= 2 * DISTINCTIVE:
                    found |= {part.number: run[0] for part in hunk[start:end]}
                    for written in runs.pop(joined):
                        written.committed_as.add(hunk[start].text)
    return found


def _changed_in_part(patch: Patch, placed: _Placed, unused: list[_Written], known: Set[str]) -> _Placed:
    """Matches lines of which a call replaced only a part. Putting the old part back must give a `known` line."""
    parts = [(new, old) for new in unused if new.hunk.is_partial for old in _replaced_parts(new)]
    return {
        line.number: new
        for line in patch.added
        if line.number not in placed
        for new, old in parts
        if new.text in line.text and line.text.replace(new.text, old, -1 if new.hunk.replaces_all else 1) in known
    }


def _replaced_parts(written: _Written) -> set[str]:
    """Returns what the first or last line of a hunk replaced. Only those two can be parts of a line."""
    before = list(filter(None, written.hunk.before))
    return {before[end] for end in (0, -1) if before and written.index == end % len(written.texts)} - set(written.texts)


def _blank_lines(hunk: Sequence[Line], placed: _Placed) -> _Placed:
    """Gives added blank lines to the call that wrote the line beside them, if it added so many there."""
    found: _Placed = {}
    for side, lines in ((1, hunk), (0, hunk[::-1])):
        beside, left = None, 0
        for line in lines:
            if line.text:
                beside = placed.get(line.number)
                left = beside.blanks[side] if beside else 0
            elif beside and left and line.is_added:
                found[line.number], left = beside, left - 1
    return found
