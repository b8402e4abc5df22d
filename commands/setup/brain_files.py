"""The working `_brain_v1/` that `init --brain` scaffolds."""

import os

from ...hooks.brain import FOLDER
from ...hooks.brain.formats import parse_scope
from ...hooks.brain.workspace import CORE_FILES, VITALS, writable_path
from ..file_changes import Change
from ..vitals.refresh import template, with_counts
from ..vitals.scan import Counts, count_markdown


def plan_brain_files(project: str) -> list[Change]:
    """Only the core files that are not there yet."""
    absent = [name for name in CORE_FILES if not os.path.lexists(os.path.join(project, FOLDER, name))]
    contents = {name: template(name) for name in absent}
    paths = {name: writable_path(project, f"{FOLDER}/{name}") for name in absent}
    if VITALS in contents:
        contents[VITALS] = _first_vitals(project, [contents[name] for name in absent if name.endswith(".md")])
    return [Change(paths[name], None, contents[name], "brain") for name in absent]


def _first_vitals(project: str, new_pages: list[bytes]) -> bytes:
    text = template(VITALS).decode()
    counts = count_markdown(project, parse_scope(text)[0]) if os.path.isdir(os.path.join(project, FOLDER)) else Counts()
    for page in new_pages:
        counts = counts.plus(page)
    return with_counts(text, counts).encode()
