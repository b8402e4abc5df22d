"""Defines the JSON state from which a session's health is scored, that is, whether its agents seem stuck.

Each agent has a `Lane`, with a mark for each recent step. The score r says how cleanly those steps went, and IC is r
lowered by drift off course. `Evidence` holds clear signs of trouble, such as complaints. A "digest" is a short hash.
"""

from typing import Literal, NotRequired, TypedDict

from ..steps.step import Step
from .bands import HEALTHY

WINDOW = 13
"""An agent's health is measured over this many of its latest steps."""
# The marks ("phasors") that a step adds to the window, one character each. A setback that keeps coming back adds two.
CLEAN, SLIP, SETBACK, RELAPSE = ".", "~", "x", "xx"

TroubleKind = Literal["failed", "refused", "interrupted", "complaint", "undone", "repeated"]
FindingKind = Literal[
    "failure_reported", "frustration", "repeated_correction", "claim_after_failure", "claim_after_edit",
    "test_deleted", "loop", "fall", "stopped_again", "sent_back", "work_discarded",
]  # fmt: skip


class Trouble(TypedDict):
    """One thing that went wrong, perhaps several times. Occurrences with equal `kind` and `signature` are one."""

    kind: TroubleKind
    signature: str
    times: int
    streak: int  # how many of those times came since the call last succeeded
    last_step: int  # the lane's count of steps at the latest occurrence
    positions: list[int]
    what: str  # the kind of call, such as "test command"
    subject: str  # its command, or its file's name
    call: str  # the signature of the latest call that failed or was refused
    varied: bool  # different calls met this trouble
    family: str  # a digest of what must succeed for a failure to be over
    changes: int | None  # the session's count of changes at the latest failure
    hidden: bool  # the call succeeded, and only its output showed the failure
    count: int  # how many tests or issues the latest failure counted, or 0
    first: int  # the position at which the streak began


class Work(TypedDict):
    """What one call worked on. Entropy and coherence are computed from these."""

    target: str  # a digest of the file, or of a command's first two words
    area: str  # a digest of the folder, or of the program
    coherence: float  # 1 if it built on earlier work, 0.5 if it only stayed in the same area, otherwise 0


class Edit(TypedDict):
    file: str  # a digest of the path if the whole file was written, and empty for a replacement within it
    change: str  # a digest of the content, or of the path with the old and new text


class BeforeHalt(TypedDict):
    """The values from before a person stopped the agent. They are put back if a prompt follows."""

    window: str
    drift: int
    lowest_ic: float


class Lane(TypedDict):
    """The health of one agent."""

    window: str  # the latest phasors, oldest first
    r: float
    ic: float
    drift: int  # in degrees
    steps: int  # how many steps were scored
    misses: list[int]  # the squared errors of the latest forecasts, in hundredths
    troubles: list[Trouble]
    work: list[Work]
    files: list[str]  # digests of the names of files that were read, edited or mentioned
    calls: list[str]  # digests of the latest successful calls with their output, to notice a repeat
    edits: list[Edit]
    refusals: list[str]  # the signatures of the latest calls that a person refused
    changed_at: int  # the count of steps when this agent last changed something
    setback_batch: str  # the batch of the last call that went wrong
    setback_end: int  # when that call ended
    halted: bool  # the agent was stopped, so an interrupt that follows is no new setback
    pre_halt: BeforeHalt | None
    troubled_turn: bool
    in_episode: bool  # a crisis began, and the agent has not been healthy since
    done: list[str]  # the warnings and the "dream" (memory cleanup) given since the agent was last healthy
    counts: dict[str, int]  # how often the agent has had each of those, and a brief, in the whole session
    briefed: str  # the identity status that the agent was last told


class Quote(TypedDict):
    """A command or a file's name, and the position of the call that it comes from."""

    text: str
    position: int


class FailedRun(Quote):
    family: list[str]  # the fields of a `Family`
    error: str


class FailingTest(TypedDict):
    name: str
    line: str  # the line of output that names it
    position: int


class Suite(TypedDict):
    """What is known of the session's test runs since it last edited code."""

    last_run: Quote | None
    failed_run: FailedRun | None
    failing: list[FailingTest]
    untested_edit: Quote | None
    objected: bool  # a claim was already reported, and there has been no edit or failure since


class Reason(TypedDict):
    """A sentence about what went wrong, and the positions of the events that show it."""

    text: str
    positions: list[int]


class Finding(Reason):
    kind: FindingKind
    position: int  # where it first shows
    step: str  # the key of the step at which it was recognised
    at: int
    test: NotRequired[str]  # for `test_deleted`, the test's name
    fact: NotRequired[str]  # for a claim, what contradicts it


class Interrupts(TypedDict):
    count: int  # the turns that the user stopped
    in_a_row: list[int]  # the positions at which the latest turns with calls were stopped, if all were
    has_calls: bool  # this and the rest are about the present turn
    is_stopped: bool
    handed_over: bool  # its last call handed a plan to a new session, for which the host interrupts it


class Asked(TypedDict):
    """A prompt that followed edits of code."""

    position: int
    opening: list[str]  # digests of its first few words
    is_terse: bool
    round: int  # which return in a row it led to, counting from 1


class Returns(TypedDict):
    """The prompts that sent the agent back to the code of its last turn with edits."""

    count: int
    before: list[str]  # digests of the files of that turn
    edited: list[str]  # and of this turn
    waiting: list[Asked]  # the prompts since the last edit
    asked: list[Asked]  # those that led to this turn's edits, until one of them proves to be a return
    run: list[Asked]  # the prompts of the latest returns in a row
    run_before: list[Asked]  # the same as this turn began to edit


class Uncommitted(TypedDict):
    """The session's edits of one file since its last commit."""

    lines: list[str]  # digests of a few lines that it wrote
    is_new: bool  # the session wrote the whole file, so git may not know it
    is_stashed: bool
    discarded_at: int  # the position of the call that discarded them, or 0


class Correction(TypedDict):
    keywords: list[str]
    position: int
    turn: int


class Evidence(TypedDict):
    """The session's findings, and what is needed to recognise the next one."""

    found: list[Finding]
    dropped: int  # how many older findings are no longer kept
    interrupts: Interrupts
    returns: Returns
    prompts: int
    refusals: int  # refused calls, apart from plans and questions
    failures: int
    suite: Suite
    uncommitted: dict[str, Uncommitted]  # by path
    corrections: list[Correction]
    turns: int
    reply: int  # the position of the main agent's latest message, or 0 if a call has followed it
    claim: Finding | None  # a doubtful claim in that message, which is kept if the turn ends there
    just_claimed: Finding | None  # the claim on which the turn has just stopped
    finished: int  # the position at which the agent finished its turn, or 0 if a prompt has followed
    worked: bool  # the session has made a call
    delivered: bool  # it has edited a file, shipped something or passed a check
    asked_to_delete: bool  # the latest prompt speaks of deleting something
    complained: bool  # the latest prompt was a complaint


class Health(TypedDict):
    lanes: dict[str, Lane]  # by agent id, which is empty for the main agent
    evidence: Evidence
    changes: int  # rises whenever the workspace or the agent's context may have changed
    lowest_ic: float
    setbacks: int
    crises: int
    unclosed: str | None  # the ref of the session's end, until its metrics are recorded


def new_lane() -> Lane:
    """Returns a lane whose window is all clean, so that one early failure is no crisis."""
    return Lane(
        window=CLEAN * WINDOW, r=1.0, ic=1.0, drift=0, steps=0, misses=[], troubles=[],
        work=[], files=[], calls=[], edits=[], refusals=[], changed_at=-WINDOW,
        setback_batch="", setback_end=0, halted=False, pre_halt=None,
        troubled_turn=False, in_episode=False, done=[], counts={}, briefed=HEALTHY,
    )  # fmt: skip


def new_health() -> Health:
    suite = Suite(last_run=None, failed_run=None, failing=[], untested_edit=None, objected=False)
    interrupts = Interrupts(count=0, in_a_row=[], has_calls=False, is_stopped=False, handed_over=False)
    returns = Returns(count=0, before=[], edited=[], waiting=[], asked=[], run=[], run_before=[])
    evidence = Evidence(
        found=[], dropped=0, interrupts=interrupts, returns=returns, prompts=0, refusals=0, failures=0, suite=suite,
        uncommitted={}, corrections=[], turns=0, reply=0, claim=None, just_claimed=None, finished=0,
        worked=False, delivered=False, asked_to_delete=False, complained=False,
    )  # fmt: skip
    lanes = {"": new_lane()}
    return Health(lanes=lanes, evidence=evidence, changes=0, lowest_ic=1.0, setbacks=0, crises=0, unclosed=None)


def new_finding(kind: FindingKind, step: Step, text: str, *earlier: int, since: int = 0) -> Finding:
    """Returns a finding that cites this step and the `earlier` positions. `since` is given if it began before."""
    positions = sorted({*filter(None, earlier), since or step.position, step.position})
    return Finding(
        kind=kind, text=text, positions=positions, position=since or step.position, step=step.key, at=step.at
    )


def lane_of(state: Health, agent_id: str = "") -> Lane:
    return state["lanes"].get(agent_id) or new_lane()
