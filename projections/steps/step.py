"""The kinds of step in a session. A step is one thing that happened, merged from every event that tells of it.

A step is immutable, and its times are microseconds since 1970. The step for a tool call is in `call.py`.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from ...events.own import OwnEvent
from ...events.system.records import EMPTY, Record

STEPS_VERSION = 11
"""Raise this when steps are merged or stored differently, so that every view of them is folded again."""

Kind = Literal[
    "prompt", "command", "notice", "briefing", "message", "tool_call", "stop", "interrupt", "subagent",
    "subagent_stop", "compaction", "notification", "session_start", "session_end", "event", "damaged", "review",
    "files_changed",
]  # fmt: skip
Order = tuple[int, int]
"""Sorts the steps of a session: by `sort_at`, and then by `serial`."""
BEFORE_ALL = (-1, 0)


class Span(NamedTuple):
    """When one source saw a step start and end. Either is None if that source has not told of it."""

    started: int | None = None
    ended: int | None = None


_UNSEEN = Span()


class Folders(Record):
    """Where a step happened, beyond its project and working folder."""

    remote: str = ""
    checkout: str = ""
    worktree: str = ""
    start: str = ""
    home: str = ""
    config_dir: str = ""
    tmpdir: str = ""


class Step(Record):
    """What every step has. An agent's `message`, and an `event` that no reader understood, have nothing more."""

    kind: Kind = "event"
    text: str = ""
    session_id: str = ""
    """The name of its speaker's account of the session, which is usually the session's id."""
    recorded_as: str = ""
    """The session's id, where the account has another name."""
    key: str = ""
    """Names the step within its session."""
    agent_id: str = ""
    """Empty for the main agent."""
    prompt_id: str = ""
    prompt_key: str = ""
    """The key of the person's prompt that led to this step."""
    mode: str = ""
    """The host's permission mode."""

    position: int = 0
    ref: str = ""
    """The position and the lasting name of the first event that told of it."""
    updated: int = 0
    """The position of the last event that changed it."""
    imported: bool = False
    """True if it came in another ledger's export."""
    pruned: bool = False
    """True if its text was erased. Its ruling and timings are as they were then."""
    was_hooked: bool = False
    """True if it was pruned, and a hook had told of it."""
    damaged: bool = False
    """True if an event behind it no longer matches its hash. Only `in_whole` finds that out."""

    is_undated: bool = False
    """True if its file gives no time up to this step, so that `at` is only when the file was read."""
    at: int = 0
    ended_at: int | None = None
    sort_at: int = 0
    serial: int = 0
    times: Mapping[str, Span] = EMPTY
    """Its span by each source that saw it, such as `hook` and `transcript`."""

    host: str = ""
    project: str = ""
    cwd: str = ""
    branch: str = ""
    folders: Folders = Folders()

    if not TYPE_CHECKING:
        # docs/api.md lets a user's reducer read a call's public fields on any step. Our own code must check the kind.
        tool = tool_use_id = subject = path = output = ""
        input, outcome, failed_in_output, duration_ms, wait_ms = EMPTY, "unknown", False, None, None

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        values["times"] = {source: Span(*span) for source, span in values["times"].items()}
        return super().of(values)

    @property
    def order(self) -> Order:
        return self.sort_at, self.serial

    @property
    def origin(self) -> str:
        return self.ref.rpartition(":")[0]

    @property
    def is_hooked(self) -> bool:
        """True if a hook told of it as it happened, and not only a file afterwards."""
        return "hook" in self.times

    @property
    def sources(self) -> list[int]:
        """The position of every event that may hold its text, for an erasure to follow."""
        return sorted({self.position, self.updated})

    def span_in(self, source: str) -> Span:
        return self.times.get(source, _UNSEEN)


class Prompt(Step):
    """Words that an agent was given: a person's `prompt`, the host's `notice`, or a subagent's `briefing`.

    A `command` is what a person typed for the host alone, such as /clear.
    """

    kind: Kind = "prompt"
    is_plan: bool = False
    """True if the host wrote it, to have a plan carried out that the user approved."""
    planned_in: str = ""
    """The session that made that plan, if it is another."""
    taken_back_at: int = 0
    """When the user rewound the conversation to before this prompt, or 0 if it still stands."""


class Stop(Step):
    """The end of an agent's turn."""

    kind: Kind = "stop"
    error: str = ""


class Interrupt(Step):
    kind: Kind = "interrupt"
    reason: str = ""


class Subagent(Step):
    """The run of the subagent that `agent_id` names."""

    kind: Kind = "subagent"
    agent_type: str = ""
    tool_use_id: str = ""
    parent_key: str = ""
    """The id and the key of the call that started it."""
    warm_up: bool = False
    """True if the host started it only to fill a cache."""
    report: str = ""
    """What it answered in the end. If it was resumed, this is its latest answer."""


class SubagentStop(Step):
    kind: Kind = "subagent_stop"
    agent_type: str = ""
    files: Sequence[str] = ()
    """The files that the subagent says it changed."""


class Compaction(Step):
    kind: Kind = "compaction"
    trigger: str = ""


class Notification(Step):
    kind: Kind = "notification"
    topic: str = ""
    """The host's word for what it is about, such as `permission_prompt`."""


class SessionStart(Step):
    kind: Kind = "session_start"
    source: str = ""
    """How the session began, such as `startup`, `resume` or `compact`."""


class SessionEnd(Step):
    kind: Kind = "session_end"
    reason: str = ""


class Review(Step):
    """Holds the place of an automatic review whose verdict is on the call that it judged. It is not shown."""

    kind: Kind = "review"


class Note(Step):
    """An event that Hookledger itself wrote. Its kind is the event's type in snake case, such as `context_injected`."""

    event: OwnEvent = OwnEvent()


def goes_with_turn(step: Step, taken_back_at: int) -> bool:
    """True if a step was taken back along with an earlier prompt, given when that prompt was.

    A prompt goes by its own mark, because a hook may see the next prompt just before the transcript shows the rewind.
    """
    if isinstance(step, Prompt) and step.kind == "prompt" and not step.agent_id:
        return bool(step.taken_back_at)
    return step.at < taken_back_at and step.kind not in ("command", "session_start", "session_end")


def detail_of(step: Step) -> str:
    """Returns the word that a replay shows in brackets after a step's kind, such as a session start's `resume`."""
    match step:
        case Subagent(agent_type=word) | SubagentStop(agent_type=word) | Compaction(trigger=word) | Stop(error=word):
            return word
        case SessionStart(source=word) | SessionEnd(reason=word) | Interrupt(reason=word) | Notification(topic=word):
            return word
    return ""
