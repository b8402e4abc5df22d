"""Defines the JSON state of a session's memory: the goal, decisions, tasks and so on that later sessions are told.

An item's age is measured in tool calls: a field named `call` holds the session's count of calls at that moment.
A field that ends in `sources` holds the positions of quoted events. A "dream" is a cleanup that drops old items.
"""

from typing import Literal, TypedDict

Kind = Literal[
    "goal", "request", "reply", "ending", "shipped", "passed", "failing", "fix", "task", "file", "subagent",
    "answer", "correction", "instruction",
]  # fmt: skip
"""An `ending` says how the latest turn ended, and a `reply` is the closing words of an earlier turn."""
DECISIONS: tuple[Kind, ...] = ("answer", "correction", "instruction")
Why = Literal["duplicate", "superseded", "resolved", "stale"]


class Details(TypedDict, total=False):
    """The fields that only some kinds of item have."""

    # A goal, a request or an ending:
    turn: int  # the number of the turn that it belongs to
    answered: bool  # that turn came to a reply, and another has begun since
    is_plan: bool  # the goal is a plan's title, and not the first request
    # An instruction:
    lasting: bool  # it is a standing rule, as "Always use tabs" is
    momentary: bool  # the next request ends it, as with "Don't commit yet"
    # A check that failed or passed, a fix, or what was shipped:
    branch: str  # it holds only on this branch
    family: list[str]  # the fields of the failed check's `Family`
    narrowed: list[str]  # the names and paths to which that run was limited
    error: str
    signature: str  # a digest of the error
    has_tests: bool  # the checks that passed include tests
    shipped: dict[str, str]  # the words for the last "commit", "push" and "pull_request"
    commit_sources: list[int]
    commit_call: int
    # An ending:
    is_closing: bool  # it quotes the agent's closing words
    # A task or a file:
    todo: bool  # the task comes from the agent's to-do list
    agent_id: str  # the subagent that changed the file
    undone_by: str  # the command that has since put the file back, such as "git checkout"


class Item(Details):
    id: str
    kind: Kind
    text: str
    key: str  # a newer item of the same kind and key supersedes this one
    position: int
    ref: str
    at: int
    sources: list[int]  # the positions of the events that it quotes, for an erasure to follow
    call: int
    compactions: int  # how many came before it


class Settled(TypedDict):
    """An item that is no longer told to anyone, and that the next dream will drop."""

    id: str
    kind: Kind
    position: int
    why: Why


class Turn(TypedDict):
    number: int
    go_ahead: str  # its prompt, if that was only something like "yes" or "2"
    prompt_sources: list[int]
    replied: bool
    handed_over: bool  # its last call handed a plan to a new session
    read_the_web: bool
    has_recalled: bool  # the agent asked Hookledger about the past, so its words may repeat what it was told
    has_acted: bool  # it changed something, or ran a check
    last_call: str
    last_call_sources: list[int]


class Dream(TypedDict):
    phase: str
    reason: str
    from_position: int
    to_position: int
    position: int
    at: int
    merged: int
    dropped: int


class Memory(TypedDict):
    session_id: str
    forked_from: str | None
    project: str
    repository: str  # this and the next complete the `Checkout`
    checkout: str
    worktree: str
    branch: str
    recorded_branch: str | None  # the branch that the last step named, which in a transcript may be out of date
    first_position: int
    position: int
    started_at: int
    last_at: int
    imported: bool  # the session came in another ledger's export
    hooked: bool  # a hook has seen the session, and not only an import
    open: bool  # hooks have seen it, and not yet its end
    calls: int
    compactions: int
    turn: Turn
    taken_back_at: int  # when the user took back the latest turn, or 0 if it stands
    items: list[Item]  # oldest first
    settled: list[Settled]
    told: list[str]  # the ids of the items that the agent was told since the last compaction
    discarded_at: int  # the count of calls when git last took edits out of the files
    last_code_edit: int  # the count of calls when code was last edited
    last_task_update: int  # the count of calls when any task was last updated
    forgotten_todos: list[str]  # the keys of forgotten tasks, since the agent sends its whole list again each time
    dreams: list[Dream]  # only the latest few
    dream_count: int
    worked_since_dream: bool
    linked_at: int  # the time of the last dream that looked for links to other sessions, or 0


def new_turn(number: int, go_ahead: str, prompt_sources: list[int]) -> Turn:
    return Turn(
        number=number, go_ahead=go_ahead, prompt_sources=prompt_sources,
        replied=False, handed_over=False, read_the_web=False, has_recalled=False, has_acted=False,
        last_call="", last_call_sources=[],
    )  # fmt: skip


def new_memory() -> Memory:
    return Memory(
        session_id="", forked_from=None, project="", worktree="", branch="", recorded_branch=None,
        repository="", checkout="",
        first_position=0, position=0, started_at=0, last_at=0, imported=False, hooked=False, open=False,
        calls=0, compactions=0, turn=new_turn(0, "", []), taken_back_at=0, items=[], settled=[], told=[],
        discarded_at=0, last_code_edit=0, last_task_update=0, forgotten_todos=[],
        dreams=[], dream_count=0, worked_since_dream=False, linked_at=0,
    )  # fmt: skip
