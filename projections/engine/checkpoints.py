"""Reads each view's checkpoint: the log position that it is folded up to, and the code version that folded it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ...events.sources import READERS_VERSION
from ...events.store.envelope import Checkpoint


class Folded(NamedTuple):
    """One view's row of the table `checkpoints`."""

    version: str = ""
    checkpoint: Checkpoint = Checkpoint()


def progress_in(rows: Iterable[Sequence[Any]]) -> dict[str, Folded]:
    """Returns each view's checkpoint by its name, from rows of the table `checkpoints`."""
    return {name: Folded(version, Checkpoint(position, link)) for name, version, position, link in rows}


def full_version(*versions: int) -> str:
    """Joins a view's own version with those of all that it rests on. When any is raised, the view is folded again."""
    return ".".join(map(str, (*versions, READERS_VERSION)))
