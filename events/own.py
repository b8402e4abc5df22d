"""Defines the "own events": those that Hookledger itself writes, such as a verdict on a tool call or an erasure.

A class's name is the `type` in the log, and its fields are the payload. A new field needs only a default. For any other
change, raise `version` and add an upcaster, which converts a payload from the version before.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Literal, Self, cast

from .system.errors import LedgerError
from .system.records import Record, as_json
from .system.text import Json

TYPES: dict[str, type["OwnEvent"]] = {}
Upcaster = Callable[[Json], Json]


class OwnEvent(Record):
    type: ClassVar[str] = ""
    version: ClassVar[int] = 1
    upcasters: ClassVar[Sequence[Upcaster]] = ()
    """The first turns a payload of version 1 into one of version 2, and so on."""
    needs_redaction: ClassVar[bool] = True

    session_id: str | None = None
    agent_id: str | None = None
    host: str | None = None
    project: str | None = None
    quotes: Sequence[str] | None = None
    """The refs of the events whose text it repeats, so that an erasure can follow."""

    def __init_subclass__(cls, version: int = 0, type: str = "") -> None:
        """A class without a version only shares its fields with others."""
        super().__init_subclass__()
        if version:
            cls.type, cls.version = type or cls.__name__, version
            TYPES[cls.type] = cls

    @classmethod
    def of(cls, values: Json) -> Self:
        """Returns a stored payload as its own class, in the present version. An unknown type stays as it is."""
        kind, version = TYPES.get(values.get("type", "")), values.get("version", 1)
        if kind and version > kind.version:
            raise LedgerError(f"{kind.type} version {version} needs a newer Hookledger")
        for upcast in kind.upcasters[version - 1 :] if kind else ():
            values = {**upcast(values), "version": (version := version + 1)}
        return cast(Self, super(OwnEvent, kind or cls).of(dict(values)))

    def payload(self) -> Json:
        """Returns the event as it is stored. Fields that are None are left out, and so is a version of 1."""
        heading = {"type": self.type, "version": self.version if self.version > 1 else None}
        return {name: value for name, value in (heading | as_json(self)).items() if value is not None}


# The gate


class GateDecided(OwnEvent, version=1):
    """The gate's verdict on the call that caused it. A plain abstention has no event."""

    verdict: Literal["deny", "ask", "allow", "abstain"]
    rule: str = ""
    reason: str = ""
    target: str = ""
    enforced: bool = True
    understood: bool = True
    policy: str = ""
    tool: str | None = None
    tool_use_id: str | None = None


class PolicyLoaded(OwnEvent, version=1):
    """What a policy's digest stands for."""

    policy: str
    content: Json


# Health and memory


class AdviceData(Record):
    """What later hooks need to know of a piece of advice."""

    status: str | None = None
    items: Sequence[str] = ()
    forked_from: str | None = None


class ContextInjected(OwnEvent, version=1):
    """Words for the agent (the channel `context` or `block`) or the user (`message`), recorded before they are said."""

    text: str
    part: str = ""
    topic: str = ""
    channel: str = ""
    data: AdviceData = AdviceData()


class DreamTriggered(OwnEvent, version=1):
    """A session's memory was consolidated over a range of positions."""

    phase: str
    reason: str
    from_position: int
    to_position: int
    text: str


class MetricsRecorded(OwnEvent, version=1):
    """A session's numbers at its end."""

    metrics: Json


class IdentityPersisted(OwnEvent, version=1):
    """A script marked how far a session's snapshot reaches."""

    to_position: int | None = None


class ItemForgotten(OwnEvent, version=1):
    """A remembered item was removed."""

    item: str


class FileChangeTracked(OwnEvent, version=1):
    """A script reported changes that no hook saw."""

    paths: Sequence[str]


class SubagentTracked(OwnEvent, version=1):
    """A script reported a subagent that no hook saw."""

    agent_type: str
    text: str | None = None


class NotificationLogged(OwnEvent, version=1):
    """A script left a note in the session."""

    text: str


# Files. Their paths are redacted one by one as they are recorded, since a cap on size would drop some.

FileKind = Literal["absent", "file", "link", "folder", "unknown"]
GAPS = {
    "home_folder": "it is a home, temporary or system folder",
    "too_many_files": "it has more files than copies.max_files, or takes too long to scan",
    "first_scan": "the call began before the first scan had ended",
    "too_many_changes": "more files changed at once than can be recorded",
    "scan_failed": "a scan failed, as `hookledger doctor` shows",
}
"""Why changes in a folder may have been missed."""


class Version(Record):
    """What was at a path. `copy_id` names its content in this machine's store, or `not_kept` says why it is not."""

    kind: FileKind = "absent"
    mode: int = 0
    copy_id: str = ""
    not_kept: str = ""


class FileChange(Record):
    """One path going from one version to another."""

    path: str
    path_bytes: str = ""
    """The path in hexadecimal, if it is not valid UTF-8."""
    before: Version = Version()
    after: Version = Version()
    serial: int = 0
    """Orders the changes of a path. A change that several calls may have made has the same serial under each."""
    since: int = 0
    at: int = 0
    """The path had held `before` from the time `since`, if that is known, and held `after` by the time `at`."""
    named: bool = False
    """True if the call names this path."""
    overlaps: Literal["", "call", "session"] = ""
    """Set if another call was running too, in this session or in another."""
    discards: bool = False
    """True if it threw away work that no commit or stash has."""
    is_only_copy: bool = False
    """True if the call did not make this new file, but moved it here from where no copy was kept."""
    undoes: Sequence[int] = ()
    """In an undo or a redo, the serials of the changes that are taken back or put back."""

    @property
    def real_path(self) -> str:
        return os.fsdecode(bytes.fromhex(self.path_bytes)) if self.path_bytes else self.path


class FilesChanged(OwnEvent, version=1):
    """Files changed while the call with the delivery key `request` ran, or without one, between a turn's calls.

    `gap` is set if other changes under `root` may have been missed.
    """

    needs_redaction: ClassVar[bool] = False
    root: str
    request: str = ""
    changes: Sequence[FileChange] = ()
    gap: str = ""


class UndoBegan(OwnEvent, version=1):
    """`undo` or `redo` is about to make these changes, and has kept what they replace.

    A redo has the `undo` of what it takes back, and so has an undo that finishes one that was cut short.
    """

    needs_redaction: ClassVar[bool] = False
    action: Literal["undo", "redo"]
    undo: str
    attempt: str
    command: str
    confirmed: Literal["at_terminal", "by_option", "in_agent"]
    changes: Sequence[FileChange] = ()


class UndoEnded(OwnEvent, version=1):
    """That attempt is over. `not_made` has the index of each of its changes that it did not make."""

    attempt: str
    text: str
    not_made: Sequence[int] = ()
    cut_short: bool = False
    needs_redaction: ClassVar[bool] = False


# A plan's limits


class LimitsSeen(OwnEvent, version=1):
    """A host told its status line how much of one window of the user's plan is used. It belongs to no session."""

    needs_redaction: ClassVar[bool] = False
    window_minutes: int
    used_percent: int
    resets_at: int | None = None


# The brain


class BrainRead(OwnEvent, version=1):
    """A workspace's brain, each time it is seen to change. Without `brain`, it is gone."""

    workspace: str | None = None
    brain: Json | None = None
    read_at: int | None = None


class PulseDue(OwnEvent, version=1):
    """A compaction has cost the session its pulse."""


class PulseGiven(OwnEvent, version=1):
    """The pulse of the brain with this digest went out."""

    digest: str
    at_start: bool


# The outbox


class DeliveryEvent(OwnEvent):
    delivery: str
    sink: str
    kind: str
    cause: str | None = None


class DeliveryQueued(DeliveryEvent, version=1):
    """A message about a step, or a change of state, is due to a sink."""

    step: str | None = None
    state: str | None = None


class DeliveryAttempted(DeliveryEvent, version=1):
    """Sending began."""

    attempt: int


class DeliverySucceeded(DeliveryEvent, version=1):
    """The sink took the message."""

    attempt: int


class DeliveryFailed(DeliveryEvent, version=1):
    """An attempt failed. Without `retry_at`, it was the last."""

    attempt: int
    error: str
    retry_at: str | None = None


class DeliveryDropped(DeliveryEvent, version=1):
    """The message is no longer worth sending."""

    reason: str


# What was and was not recorded


class HooksInstalled(OwnEvent, version=1):
    """`init` added or renewed a host's hooks. At any scope but the user's, `project` is set."""

    scope: str
    path: str
    events: Sequence[str] = ()
    release: str = ""


class HooksRemoved(OwnEvent, version=1):
    """They were taken out. If that was only noticed later, `last_heard_at` is the time of their last event."""

    scope: str
    path: str
    still_hooked: bool = False
    """Another scope's hooks go on recording there."""
    last_heard_at: int | None = None


class StoppageEvent(OwnEvent):
    cause: Literal["disabled", "broken"]
    """The host was set not to run the hooks, or a file that they need was missing."""
    problem: str


class HooksStopped(StoppageEvent, version=1):
    """Hooks were found in a host's settings that do not run. `last_heard_at` is the last sign that they did."""

    last_heard_at: int | None = None
    checkout: str | None = None
    """For a project's hooks, the folder whose settings were read. It may be a worktree."""


class HooksResumed(StoppageEvent, version=1):
    """The problem that had stopped them was found to be gone."""


class SettingsChanged(OwnEvent, version=1):
    """These tables or keys of `config.toml` changed. Only the `values` that bear on recording are kept."""

    names: Sequence[str]
    values: Json


class ExclusionChanged(OwnEvent, version=1):
    """From now on this many folders are kept out of the ledger. Their names are kept out too."""

    folders: int


class RecordingDegraded(OwnEvent, version=1):
    """A part that records or judges calls kept failing between two times."""

    part: str
    message: str
    since: int
    until: int


class OriginForked(OwnEvent, version=1):
    """This ledger was found to be a copy. Events of the old origin past `after` are recorded again under this one."""

    origin: str
    after: int
    moved: int


class LogCutShort(OwnEvent, version=1):
    """The log was found to have lost its end: the events of `origin` past the sequence number `after`, up to `until`.

    They were recorded between the times `since` and `last_at`.
    """

    origin: str
    after: int
    until: int
    since: int
    last_at: int


# The log. These hold no recorded text, and a cap on their size would break them.


BY_DAMAGE = "damage"


class Erased(OwnEvent, version=1):
    """Bodies were removed: by origin, the ranges of their sequence numbers.

    `by` is `forget`, `prune`, `import` or `team`. With `damage`, the bodies could no longer be read, and nobody asked
    for them to go.
    """

    needs_redaction: ClassVar[bool] = False
    by: str
    events: Mapping[str, Sequence[Sequence[int]]]
    tombstones: Json | None = None
    role: str | None = None
    requests: Sequence[str] | None = None


class ExcerptImported(OwnEvent, version=1):
    """An import left gaps in a chain: for each, the origin, the sequence number after it, and the hash before that."""

    needs_redaction: ClassVar[bool] = False
    gaps: Sequence[Sequence[str | int]]


class LogRestored(OwnEvent, version=1):
    """A backup took the log's place, and this origin goes on from the `origins` that had recorded it.

    `left_behind` has the last event of each origin in the logs that were replaced: the origin, its sequence number and
    its chain hash. That hash vouches for the events before it, if they are imported again.
    """

    needs_redaction: ClassVar[bool] = False
    origins: Sequence[str]
    left_behind: Sequence[Sequence[str | int]] = ()


class PrunedSummary(OwnEvent, version=1, type="Residue"):
    """What `prune` kept of a session: who decided each call, and the token counts."""

    needs_redaction: ClassVar[bool] = False
    steps: Sequence[Json]
    messages: Sequence[Json]
    costs: Sequence[Json]
