"""What `import` must know of one host's session files, beyond the reader of their records."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..system.text import Json

Kept = tuple[Json, Json]
"""A record, and what only its neighbours tell of it. That joins its context."""


class SessionFiles(NamedTuple):
    format: str
    folders: Callable[[], list[str]]
    """Where the host keeps them."""
    recognises: Callable[[Json], bool]
    """By a file's first record."""
    describe: Callable[[str, Iterable[Json]], Json]
    """The context of a file's records, from its path and its first ones."""
    select: Callable[[Sequence[Json], Json], list[Kept]]
    """Of a stretch, the records to store, without copies of text that an erasure could not follow."""
    delivery_key: Callable[[Json, Json], str]
    call_ids: Callable[[Json], list[str]] = lambda record: []
    """Those that a fork may copy, and so must stay erased there too."""
    commands: Callable[[Json], dict[str, str]] = lambda record: {}
    """The command of each call that a record makes, by the call's id. Redaction reads a result in its light."""
    answered: Callable[[Json], list[str]] = lambda record: []
    """The ids of the calls whose output a record holds without their commands."""
    subagents_folder: Callable[[str, Json], str] = lambda path, context: ""
    records_of_document: Callable[[Json], list[Json]] | None = None
    """For a host that once kept a session as one JSON document."""
