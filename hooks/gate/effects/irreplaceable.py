"""Finds the files in the project that a call would delete or overwrite and that git cannot bring back."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from ....events.system.errors import FileError
from ....events.system.files import read_bytes
from ..model import Session
from ..paths import repository
from ..paths.comparing import SAMPLE_ENDINGS, SOME, base_name, has_glob, listing, name_matches, native, portable, within
from ..paths.names import is_precious_file, is_precious_folder, is_regenerable, is_throwaway
from .trace import Trace

RULE = "files.irreplaceable"
MOST_ENTRIES = 2000
"""How many entries of one deleted tree are looked at, starting with the nearest."""
MOST_FINDINGS = 8


def note_losses(trace: Trace) -> None:
    """Flags each such file, with a test that withdraws the flag if the file turns out to be recoverable."""
    for path in islice(_losses(trace), MOST_FINDINGS):
        trace.flag(RULE, path, unless=partial(_is_recoverable, path))


def note_worktree(trace: Trace) -> None:
    """Flags a call in which the host removes the current worktree, and its branch with it."""
    call = trace.call
    path = trace.places.resolve(portable(call.worktree or call.cwd))
    trace.flag(RULE, path, unless=partial(_is_all_saved, path) if call.worktree not in ("", call.project) else None)


def _is_all_saved(worktree: str, _: Session) -> bool:
    branch = repository.git(worktree, "branch", "--show-current").strip()
    return not repository.has_unsaved_work(worktree) and repository.is_on_another_branch(worktree, branch, [branch])


def _losses(trace: Trace) -> Iterator[str]:
    places = trace.places
    for access in trace.lost:
        trace.budget.spend(0)
        folder, _, name = access.real.rpartition("/")
        if (access.operation == "delete" or is_precious_file(name)) and places.zone(access.real) == "project":
            paths = places.matches(access.real) if has_glob(access.real) else [access.real]
            for path in (path for path in paths if not _is_remade(path, places.checkouts)):
                yield from _precious_in([path], deep=access.recursive)
                if (path != access.real or SOME in name) and is_precious_folder(base_name(folder)) and listing(folder):
                    yield folder
                    break
            if access.real in trace.swept and is_precious_file(name):
                below = [f"{folder}/{entry}" for entry in listing(folder)]
                yield from (found for found in _precious_in(below, deep=True) if name_matches(base_name(found), name))


def _is_remade(path: str, checkouts: list[str]) -> bool:
    root = max((checkout for checkout in checkouts if within(path, checkout)), key=len, default=path.rpartition("/")[0])
    return any(is_regenerable(name) or is_throwaway(name) for name in path[len(root) :].split("/")[:-1])


def _precious_in(paths: list[str], *, deep: bool) -> Iterator[str]:
    for path in islice(paths, MOST_ENTRIES):
        name, here = base_name(path), native(path)
        if os.path.islink(here):
            continue
        if not os.path.isdir(here):
            if is_precious_file(name) and os.path.isfile(here) and os.path.getsize(here):
                yield path
        elif deep and os.path.lexists(f"{here}/.git"):
            yield path
        elif deep and name != ".git" and not is_regenerable(name):
            entries = listing(here)
            if is_precious_folder(name) and set(entries) - {".gitkeep", ".keep", ".gitignore"}:
                yield path
            elif not is_throwaway(name):
                paths += [f"{path}/{entry}" for entry in entries]


def _is_recoverable(path: str, session: Session) -> bool:
    if os.path.lexists(native(f"{path}/.git")):
        return not repository.has_unsaved_work(path)
    return _equals_its_sample_file(path) or session.wrote_whole(path) or repository.is_committed(path)


def _equals_its_sample_file(path: str) -> bool:
    for ending in SAMPLE_ENDINGS:
        with suppress(OSError, FileError):
            return read_bytes(native(path + ending)) == read_bytes(native(path))
    return False
