"""One thing that happened in a session, merged from every event that tells of it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ...events.facts import CallDetails, Doubt, Flag, Outcome, Prompts, Ruling
from ...events.own import OwnEvent
from ...events.system.records import EMPTY, Record

STEPS_VERSION = 5
"""Raise it when steps are merged or stored differently."""

COMMAND_TOOLS = frozenset({"Bash", "Monitor", "PowerShell"})
EDIT_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit", "Delete"})
AGENT_TOOLS = frozenset({"Agent", "Task"})
PROPOSAL_TOOLS = frozenset({"ExitPlanMode", "EnterPlanMode", "AskUserQuestion"})

Order = tuple[int, int]
BEFORE_ALL = (-1, 0)


class Folders(Record):
    """Where a step happened, beyond its project and working folder."""

    remote: str = ""
    worktree: str = ""
    start: str = ""
    home: str = ""
    config_dir: str = ""
    tmpdir: str = ""


class GateVerdict(Record):
    """The strictest that the gate gave a call. Empty if it only abstained."""

    verdict: Literal["", "deny", "ask", "allow", "abstain"] = ""
    rule: str = ""
    reason: str = ""
    target: str = ""
    enforced: bool = True
    understood: bool = True
    policy: str = ""

    @property
    def in_effect(self) -> str:
        return self.verdict if self.enforced else ""


class Approval(Record):
    """What is known of how a call came to run, or not to. `rulings.py` draws the conclusion."""

    policy: str = ""
    prompts: Prompts = ""
    asked_at: int | None = None
    began_at: int | None = None
    told: Sequence[str] = ()
    """The fields of the `Ruling` that the host gave."""
    requested: str = ""
    """The subject as first asked for, if another hook rewrote the call."""
    kept_wait_ms: float | None = None
    checked: bool = False
    """Another tool's hook judged it."""
    ran: bool = False
    """Something shows that it began to run."""
    doubt: Doubt = ""
    """Set while its error does not show whether it ran."""

    @property
    def ruling(self) -> Ruling | None:
        return Ruling._make(self.told) if self.told else None


Role = Literal["request", "prompt", "decision", "result"]

# A surer account of an outcome replaces a less sure one. The gate's refusal yields to proof that the call ran.
GUESSED, BY_GATE, IN_A_FORK, BY_HOOK, FINAL, CARRIED_OUT = range(1, 7)


class Step(Record):
    """Treat it as read-only. Times are microseconds."""

    session_id: str = ""
    """The name of its speaker's account of the session, which is usually the session's id."""
    recorded_as: str = ""
    """The session's id, where the account has another name."""
    imported: bool = False
    """It came in another ledger's export."""
    key: str = ""
    """Unique within the session."""
    kind: str = ""
    """`prompt`, `command`, `notice`, `briefing`, `message`, `tool_call`, `stop`, `interrupt`, `subagent`,
    `subagent_stop`, `compaction`, `notification`, `session_start`, `session_end`, `event`, `damaged`, or for one of
    Hookledger's own events its type in snake case."""
    position: int = 0
    ref: str = ""
    """Position and lasting name of the first event that told of it."""
    updated: int = 0
    """Position of the last event that changed it."""
    at: int = 0
    ended_at: int | None = None
    sort_at: int = 0
    serial: int = 0
    times: Mapping[str, Sequence[int | None]] = EMPTY
    """Start and end by each source's clock, which also says which sources saw it."""
    pruned: bool = False
    """Its text was erased. Its ruling and timings are as they were then."""
    damaged: bool = False
    """An event behind it no longer matches its hash. Only `in_whole` finds that out."""

    host: str = ""
    project: str = ""
    cwd: str = ""
    branch: str = ""
    folders: Folders = Folders()
    agent_id: str = ""
    """Empty for the main agent."""
    prompt_id: str = ""
    prompt_key: str = ""
    """The key of the person's prompt that led here."""
    mode: str = ""

    text: str = ""
    detail: str = ""
    """A start's source, an end's or interrupt's reason, a compaction's trigger, a stop's error, an agent's type."""
    files: Sequence[str] = ()
    """Those that a subagent says it changed."""
    own: OwnEvent = OwnEvent()
    parent_key: str = ""
    """On a `subagent` step, the key of the call that started it."""
    warm_up: bool = False
    """On a `subagent` step: the host started it for no work."""
    linked_session: str = ""
    """On a plan's call, the session that carried it out. On that session's prompt, the one that made the plan."""

    tool: str = ""
    tool_use_id: str = ""
    """On a `subagent` step, the call that started it."""
    record: str = ""
    """The transcript's record of the request. Kept where the id does not tell calls apart."""
    input: dict[str, Any] = EMPTY
    subject: str = ""
    path: str = ""
    batch: str = ""
    outcome: Outcome = "unknown"
    certainty: int = 0
    output: str = ""
    failed_in_output: bool = False
    flag: Flag = ""
    """`cancelled` (a sibling failed), `interrupted`, or `invalid` (the host rejected the input)."""
    reported_ms: float | None = None
    result: CallDetails = CallDetails()
    gate: GateVerdict = GateVerdict()
    approval: Approval = Approval()
    citations: Sequence[tuple[int, Role, str]] = ()
    """The position, role and type of each event behind a call."""

    @property
    def order(self) -> Order:
        return self.sort_at, self.serial

    @property
    def origin(self) -> str:
        return self.ref.rpartition(":")[0]

    def positions(self, *roles: Role) -> list[int]:
        """Of the events behind a call, or only of those in these roles."""
        return [position for position, role, _ in self.citations if not roles or role in roles]

    @property
    def sources(self) -> list[int]:
        """The position of every event that may hold its text, for an erasure to follow."""
        return sorted({self.position, self.updated, *self.positions()})

    @property
    def wait_ms(self) -> float | None:
        """How long a permission prompt or question waited for its answer."""
        if self.pruned:
            return self.approval.kept_wait_ms
        asked_at, began_at, ruling = self.approval.asked_at, self.approval.began_at, self.approval.ruling
        finished = self.times.get("hook", [None, None])[1]
        if asked_at is not None and self.reported_ms is None and (began_at or 0) >= asked_at:
            return ((began_at or 0) - asked_at) / 1000
        if asked_at is not None and finished is not None:
            ran = 0 if self.tool == "AskUserQuestion" else self.reported_ms or 0
            return round(max(0, (finished - asked_at) / 1000 - ran), 3)
        requested, finished = self.times.get("transcript", [None, None])
        answered = finished if self.outcome == "denied" or self.tool == "AskUserQuestion" else began_at
        if ruling and ruling.by == "user" and requested is not None and answered is not None:
            return max(0, answered - requested) / 1000
        return None

    @property
    def duration_ms(self) -> float | None:
        """How long a call ran, without any known wait for approval."""
        if self.reported_ms is not None:
            return self.reported_ms
        for _, (started, finished) in sorted(self.times.items()):
            if started is not None and finished is not None and self.outcome != "denied" and self.flag != "cancelled":
                return round(max(0, (finished - started) / 1000 - (self.wait_ms or 0)), 3)
        return None
