"""Defines `Reader`, the functions that translate one format of event, such as Cursor's hooks, into common facts."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ..facts import Fact, Reading
from ..system.text import Json
from .fields import text

HOOK, OWN = "hook", "hookledger"
"""The formats of all agents' hooks and of Hookledger's own events. Each kind of session file has its own format."""
Notes = Callable[[str], Json]
"""Returns what a view keeps under a name for a reader, from one of a session's records to the next. It is mutable."""


class Reader(NamedTuple):
    """Its functions are pure, and accept any JSON object. A host is a coding agent, such as Claude Code."""

    format: str
    version: int
    """Raise it when any event is read differently. Every view is then folded again."""
    describe: Callable[[Json, Json, int], Reading]
    """Returns a reading without facts, given a payload, its context and the time at which it was recorded.

    The log's index columns come from this, so it must go on giving the same for events that are already stored.
    """
    facts: Callable[[Json, Json, Reading], Iterable[Fact]] = lambda payload, context, reading: ()
    """Yields what happened, given a payload, its context and the reading from `describe`."""
    host: str = ""
    """The host's name, as `sessions` shows it and `init --host` takes it."""
    product: str = ""
    """The name by which other tools know the host, if that differs."""
    readable: Callable[[str], str] = str
    """Removes the host's markup from a result or a notice."""
    in_sequence: Callable[[Json, Reading, Notes], Reading] | None = None
    """For a host whose records depend on earlier ones, returns the reading as it counts, given each record in turn."""
    tokens_depend_on_sequence: bool = True
    """False if `in_sequence` never changes a count of tokens, so that the view of usage need not spend time on it."""

    # The remaining fields are only for readers of hooks.
    recognises: Callable[[Json], bool] = lambda payload: False
    is_named_in_context: bool = False
    """True if a stored hook counts as this host's only when its context names it, so old events keep their host."""
    folders: Callable[[Json], tuple[str, str]] = lambda payload: ("", text(payload.get("cwd")))
    """Returns the folder in which the host started, if the payload says, and the one in which it is working."""
    prefers_powershell: bool = False
    """True if its one shell tool, which is called `Bash` here, runs PowerShell on Windows."""
    naming_fields: Collection[str] = ()
    """Any unusual keys that name the host, event or session. They are salvaged from a damaged payload."""
    for_storage: Callable[[Json], Json] = lambda payload: payload
    """Removes from a payload whatever must never be stored."""
    twin_keys: Callable[[Json, int], tuple[str, ...]] = lambda payload, received_at: ()
    """For a hook that may be delivered twice, returns its deduplication key and then those that its copy may have."""
    routine_events: Collection[str] = ()
    """The events that often give no fact, and are then not shown as unrecognised."""
    transcript_events: Collection[str] = ()
    """The events after which the session's transcript has more to read."""
    transcript_of: Callable[[Json], str] = lambda payload: ""
