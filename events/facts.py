"""Defines facts: typed statements of what an event means, such as `CallRequested`, alike for every coding agent.

A reader in `sources/` turns one event into a `Reading`, which holds its facts. The host is the program that runs the
agent, such as Claude Code. The gate is Hookledger's check that allows or denies a tool call.
"""

from typing import Any, Literal, NamedTuple

from .own import OwnEvent
from .system.records import Record

Outcome = Literal["ok", "failed", "denied", "unknown"]
Flag = Literal["", "cancelled", "interrupted", "invalid"]
Prompts = Literal["", "reported", "hidden"]
"""Whether the host tells its hooks when it asks a person about a call. Empty where no hook saw the call."""
Pairs = Literal["", "named", "nameless"]
"""Set where the events about one call share no id: `named` if this event has the host's id, or else `nameless`."""
ErrorWording = Literal["", "like_prose", "like_a_refusal_report", "like_program_output"]
"""How an error reads, where it does not show whether its call ran or was refused. Otherwise it is empty."""
TIER_NOT_STATED = "not stated"
"""The `tier` of a response for which a host that has several has not said which it used."""


class SessionStarted(NamedTuple):
    source: str = "startup"
    model: str = ""


class SessionEnded(NamedTuple):
    reason: str = ""


class Prompted(NamedTuple):
    text: str
    author: Literal["person", "command", "system", "agent"] = "person"
    """`command` was typed by a person and never reached the model; `agent` briefs a subagent."""
    plan: str = ""
    """A plan that was approved in another session, and that this one is started to carry out."""
    planned_in: str = ""
    """That session, if the prompt names it."""
    record: str = ""
    """The host's name for the record that holds the prompt, by which a `Rewound` can refer to it."""
    ordinal: int | None = None
    """The record's number, where the host numbers a conversation's records, and numbers them afresh after a rewind."""
    plan_call: str = ""
    """The id of the call that presented the `plan`, where the planning session has no result for that call."""


class Rewound(NamedTuple):
    """The user took turns back, and the conversation went on from before them. One of the fields says how far."""

    to_before: str = ""
    """The `record` of the earliest prompt that was taken back."""
    turns: int = 0
    """How many of the turns that still stood were taken back."""
    from_ordinal: int | None = None
    """The earlier prompts with at least this `ordinal` were taken back."""
    at: int | None = None
    """Set where it is not the time of the event."""
    replaced_by: str = ""
    """With `to_before`, the `record` of the prompt that came in their place, where that may have been read already."""
    withdrawn: bool = False
    """True if the same rewind was told of before, and its turns have proved to stand after all."""


class SessionNamed(NamedTuple):
    name: str
    by_user: bool = True
    """False for a title that the host made up."""


class Answered(NamedTuple):
    text: str
    id: str = ""
    may_repeat: bool = False
    """The host writes the same message again."""


class CallRequested(NamedTuple):
    id: str
    """Empty where the host gives none. Behind a gateway, many calls may have the same."""
    tool: str
    input: dict[str, Any]
    batch: str = ""
    """Shared by calls that the model made together."""
    policy: str = ""
    """The digest of the gate's policy, if the gate saw the call."""
    can_ask: bool = True
    """Whether the host would honour an `ask` here."""
    prompts: Prompts = ""
    record: str = ""
    """The host's name for the record that told of it, which a copy of that record keeps."""
    pairs: Pairs = ""


class PermissionAsked(NamedTuple):
    tool: str
    """Empty if the host does not say which call it is about."""
    input: dict[str, Any]
    id: str = ""
    """The call's id, where the host gives it."""


class CallStarted(NamedTuple):
    id: str


class CallProgressed(NamedTuple):
    id: str
    stage: Literal["checked", "running", "returned"]
    """`checked`: a hook other than ours is judging it."""


class Ruling(NamedTuple):
    """Who let a call run or stopped it, and how we know."""

    by: Literal["gate", "user", "host", "unknown"] = "unknown"
    via: str = ""
    evidence: Literal["observed", "inferred", "none"] = "none"
    rule: str = ""
    reason: str = ""


class PermissionAnswered(NamedTuple):
    id: str
    granted: bool
    ruling: Ruling


class ReviewAsked(NamedTuple):
    """The host put a call to its automatic reviewer, a model that answers in the user's place."""

    tool: str
    input: dict[str, Any]
    agent_id: str = ""
    """The subagent that made the call, where the event is the reviewer's own."""


class Reviewed(NamedTuple):
    """The reviewer's verdict on the call that it was last asked about."""

    granted: bool
    ruling: Ruling


class CallDetails(Record):
    """What a result says beyond its text."""

    diff: str = ""
    answers: Any = None
    """The user's answers, by question."""
    task_id: str = ""
    agent_id: str = ""
    """The task or subagent that the call created."""
    is_receipt: bool = False
    """True if the result only says that a subagent was launched, and its report comes later."""
    user_said: str = ""
    """What the user said on refusing the call."""
    seems: Flag = ""
    """What an error's wording suggests, where nothing else flags it."""


class CallFinished(NamedTuple):
    id: str
    tool: str
    input: dict[str, Any]
    outcome: Outcome
    output: str = ""
    duration_ms: float | None = None
    result: Any = None
    """The host's structured result, if any."""
    ruling: Ruling | None = None
    flag: Flag = ""
    batch: str = ""
    guessed: bool = False
    """The outcome was read from the wording of the result alone."""
    as_run: bool = False
    """`input` is exactly what ran, so any difference from the request is another hook's doing."""
    details: dict[str, Any] | None = None
    """The values of a `CallDetails`. A fact is plain data, which a program may compare or write as JSON."""
    doubt: ErrorWording = ""
    ran: bool = False
    """The host says that it began to run, whatever came of it."""
    record: str = ""
    answers_record: str = ""
    """These two are the host's names for this transcript record and, if known, for the record of the request."""
    pairs: Pairs = ""
    running_as: str = ""
    """Set if the call is still running, to the handle by which the agent can poll it for more."""
    is_later: bool = False
    """A poll brought this result, whose output goes on from that of the call's earlier results."""


class GateDecided(NamedTuple):
    id: str
    tool: str
    verdict: str
    rule: str
    reason: str
    target: str
    enforced: bool
    understood: bool
    policy: str


class TurnEnded(NamedTuple):
    text: str = ""
    error: str = ""
    continued: bool = False
    """A stop hook has already kept this turn going."""


class Interrupted(NamedTuple):
    reason: str = ""


class SubagentStarted(NamedTuple):
    agent_id: str
    agent_type: str = ""
    call_id: str = ""
    warm_up: bool = False
    """The host started it to fill a cache, and not for any work."""


class SubagentStopped(NamedTuple):
    agent_id: str
    agent_type: str = ""
    text: str = ""
    continued: bool = False
    files: tuple[str, ...] = ()


class SubagentReported(NamedTuple):
    """What a subagent answered in the end. It is ignored unless the session has a subagent with this id."""

    agent_id: str
    text: str
    relayed: bool = False
    """True if it is the host's message to the parent, which may be cut, and not the subagent's own words."""


class ModeChanged(NamedTuple):
    """The permission mode changed between two prompts."""

    mode: str
    """Empty if the new mode is not known."""


class CompactionStarted(NamedTuple):
    trigger: str = ""


class Compacted(NamedTuple):
    trigger: str = ""


class Notified(NamedTuple):
    text: str
    type: str = ""


class TokensUsed(NamedTuple):
    message_id: str
    model: str
    """Empty if it is not known."""
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int = 0
    cost: float | None = None
    at: int | None = None
    """Set where it is not the time of the event."""
    tier: str = ""
    """The class of service, such as `fast`, `priority` or `flex`, if it is not the standard one."""
    partial: bool = False
    """The counts are from the start of the stream, so `output` is a lower bound."""
    summed: bool = False
    """The counts are the sum of several requests, so the size of each is not known."""
    request_id: str = ""
    part: str = ""
    """Names a further request behind the same message, such as an advisor's."""
    stamp: str = ""
    """Equal in the copies of one record. Given only where the ids cannot tell messages apart."""
    unsplit: int = 0
    """Tokens that the host gives as one sum, without saying which are input, output or cached."""
    incomplete: bool = False
    """Some tokens were not recorded, so every count is a lower bound."""
    run: str = ""
    """Names the run of the host whose `TokensTotalled` includes these tokens, if the run comes to report one."""


class TokensTotalled(NamedTuple):
    """A total that may include responses which are also recorded one by one. Only the rest of it counts."""

    of: Literal["run", "subagent", "last_response", "workflow"]
    """A `last_response` is a subagent's. A `workflow` is several subagents that are not named."""
    name: str
    """The `run` that its responses name, or the id of the subagent or the workflow."""
    counts: tuple[TokensUsed, ...]
    """One for each model."""


class CostReported(NamedTuple):
    """The host's running total for one model in this session."""

    model: str
    cost: float
    tokens: int
    started: int = 0
    """When the count began. A fork carries on its parent's."""
    until: int | None = None
    """The time up to which it covers messages, where that is known."""


class LimitReported(NamedTuple):
    """How much of one window of the user's plan the host says is used."""

    window_minutes: int
    used_percent: float
    resets_at: int | None = None
    name: str = ""
    """Names the limit, where a plan has several."""
    plan: str = ""


class StepKept(NamedTuple):
    """What is left of a step that was pruned."""

    fields: dict[str, Any]


class Unrecognised(NamedTuple):
    """A hook whose meaning is not known. It still shows in a replay."""

    type: str


class NotUnderstood(NamedTuple):
    """A transcript's record of a type that its reader does not know, which may mean that the host's format changed."""

    type: str
    """The record's type, with any inner type after a slash, as in `event_msg/plan_update`."""


class Noted(NamedTuple):
    """One of Hookledger's own events."""

    type: str
    data: dict[str, Any]

    @property
    def event(self) -> OwnEvent:
        """`data` as its class, in the present version."""
        return OwnEvent.of(self.data)


Fact = (
    SessionStarted
    | SessionEnded
    | Prompted
    | Rewound
    | SessionNamed
    | Answered
    | CallRequested
    | PermissionAsked
    | PermissionAnswered
    | ReviewAsked
    | Reviewed
    | CallStarted
    | CallProgressed
    | CallFinished
    | GateDecided
    | TurnEnded
    | Interrupted
    | SubagentStarted
    | SubagentStopped
    | SubagentReported
    | ModeChanged
    | CompactionStarted
    | Compacted
    | Notified
    | TokensUsed
    | TokensTotalled
    | CostReported
    | LimitReported
    | StepKept
    | Unrecognised
    | NotUnderstood
    | Noted
)


class Reading(NamedTuple):
    """One event, interpreted. Text fields are empty where the event does not say."""

    source: str
    """`hook`, `transcript`, `debug-log`, `own` or `residue`."""
    type: str
    at: int | None
    host: str = ""
    session_id: str = ""
    agent_id: str = ""
    prompt_id: str = ""
    mode: str = ""
    cwd: str = ""
    branch: str = ""
    facts: tuple[Fact, ...] = ()
    context: dict[str, Any] = {}  # noqa: RUF012
    follows: str | None = None
    """The delivery key of the record before it in the conversation. Empty for the first, None if it is outside one."""
    forked_from: str = ""
    """The session that this one is a fork of, where the record says so outright."""
    strand: str = ""
    """Names the record's file, where one agent's transcript is spread over several. Empty for the first."""
    remote: str = ""
    """The git remote that a file's header names. It holds for the later records of the same agent too."""
