"""Defines `Call`, the merged record of one tool call: its input, who allowed or refused it, and how it ended."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

from ...events.facts import CallDetails, ErrorWording, Flag, Outcome, Prompts, Ruling
from ...events.own import FileChange
from ...events.shell.invocations import Invocation, invocations
from ...events.sources import language_of
from ...events.system.records import EMPTY, Record
from ...events.tools import Traits, traits_of
from .step import Kind, Step

Role = Literal["request", "prompt", "decision", "result", "poll", "files"]
"""A `poll` is one of the pieces in which the result of a long-running call came."""

# How certain an outcome is, from least to most. A more certain report replaces a less certain one, so that the gate's
# refusal, for example, yields to a result which proves that the call ran.
GUESSED, BY_GATE, IN_A_FORK, BY_HOOK, FINAL, CARRIED_OUT = range(1, 7)


class Citation(NamedTuple):
    """One of the events behind a call, and the part that it played."""

    position: int
    role: Role
    event_type: str


class GateVerdict(Record):
    """The strictest verdict that Hookledger's policy gate gave a call. It is empty if the gate only abstained."""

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
    """What is known of how a call came to run, or not to run. `rulings.py` concludes from it who decided."""

    policy: str = ""
    """The digest of the gate's policy, if the gate saw the call."""
    prompts: Prompts = ""
    asked_at: int | None = None
    began_at: int | None = None
    ruling: Ruling | None = None
    """Who decided, as far as the host's own records show it."""
    review: Ruling | None = None
    review_outcome: Outcome = "unknown"
    """The ruling of the host's automatic reviewer, and whether that was `ok` or `denied` if its verdict is known."""
    requested: str = ""
    """The subject that was first asked for, if another hook rewrote the call."""
    kept_wait_ms: float | None = None
    """The wait that was measured before the call was pruned."""
    checked: bool = False
    """True if another tool's hook judged the call."""
    ran: bool = False
    """True if something shows that the call began to run."""
    unclear_error: ErrorWording = ""
    """How the call's error reads, for as long as it is not known whether the call ran or was refused."""

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        values |= {name: Ruling(*values[name]) for name in ("ruling", "review") if values.get(name)}
        return super().of(values)


class Call(Step):
    kind: Kind = "tool_call"
    tool: str = ""
    tool_use_id: str = ""
    record: str = ""
    """The transcript's record of the request. It is kept only where the id does not tell calls apart."""
    batch: str = ""
    """Shared by the calls that the model made together."""
    input: dict[str, Any] = EMPTY
    subject: str = ""
    path: str = ""

    outcome: Outcome = "unknown"
    certainty: int = 0
    output: str = ""
    output_size: int = 0
    """The length of the whole output in characters. `output` keeps only an excerpt of a long one."""
    failed_in_output: bool = False
    """True if the call succeeded, but its output shows that a build, test or linter failed."""
    flag: Flag = ""
    """`cancelled` if a sibling call failed, `interrupted`, or `invalid` if the host rejected the input."""
    reported_ms: float | None = None
    result: CallDetails = CallDetails()
    carried_out_in: str = ""
    """The session that carried out, with a cleared context, the plan which this call presented. It may be its own."""

    gate: GateVerdict = GateVerdict()
    approval: Approval = Approval()
    is_watched: bool = False
    """True if a hook looked out for the files that it changed."""
    changes: Sequence[FileChange] = ()
    """What changed while it was under way. `file_changes.py` says which of those are its own doing."""
    tree: str = ""
    """The root of the folder that was watched, once there is something to say of it."""
    gap: str = ""
    """Why other changes may have been missed, as a key of `own.GAPS`."""
    citations: Sequence[Citation] = ()

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        if "citations" in values:
            values["citations"] = [Citation(*citation) for citation in values["citations"]]
        return super().of(values)

    @property
    def traits(self) -> Traits:
        return traits_of(self.tool)

    @property
    def commands(self) -> tuple[Invocation, ...]:
        """The programs that its shell command runs. A call to any other kind of tool has none."""
        if not self.traits.runs_command:
            return ()
        return invocations(self.subject, language_of(self.host, self.tool, self.input, self.cwd or self.project))

    @property
    def shows_failure(self) -> bool:
        """True if the call failed, or if its output shows that a build, test or linter did."""
        return self.outcome == "failed" or self.failed_in_output

    @property
    def counts_as_failed(self) -> bool:
        """The rule behind every count of failed calls. One that a person or a failing sibling stopped is left out."""
        return self.shows_failure and self.flag not in ("cancelled", "interrupted")

    def positions(self, *roles: Role) -> list[int]:
        """The positions of the events behind the call, or only of those in these roles."""
        return [position for position, role, _ in self.citations if not roles or role in roles]

    @property
    def sources(self) -> list[int]:
        return sorted({self.position, self.updated, *self.positions()})

    @property
    def wait_ms(self) -> float | None:
        """How long a permission prompt or a question waited for its answer."""
        if self.pruned:
            return self.approval.kept_wait_ms
        asked_at, began_at, ruling = self.approval.asked_at, self.approval.began_at, self.approval.ruling
        if asked_at is not None and self.reported_ms is None and (began_at or 0) >= asked_at:
            return ((began_at or 0) - asked_at) / 1000
        if asked_at is not None and (finished := self.span_in("hook").ended) is not None:
            ran = 0 if self.traits.asks_the_user else self.reported_ms or 0
            return round(max(0, (finished - asked_at) / 1000 - ran), 3)
        requested, finished = self.span_in("transcript")
        answered = finished if self.outcome == "denied" or self.traits.asks_the_user else began_at
        if ruling and ruling.by == "user" and requested is not None and answered is not None:
            return max(0, answered - requested) / 1000
        return None

    @property
    def duration_ms(self) -> float | None:
        """How long the call ran, without any known wait for approval."""
        if self.reported_ms is not None:
            return self.reported_ms
        for _, (started, finished) in sorted(self.times.items()):
            if started is not None and finished is not None and self.outcome != "denied" and self.flag != "cancelled":
                return round(max(0, (finished - started) / 1000 - (self.wait_ms or 0)), 3)
        return None
