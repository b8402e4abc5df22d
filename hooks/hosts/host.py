"""What a host is, and what passes between it and the handler."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...events.config.settings import Settings
from ...events.facts import Reading
from ...events.sources.reader import Reader
from ...events.system.records import Record
from ...events.system.text import Json

SESSION_VARIABLE = "CONTEXT_GRAPH_SESSION_ID"
"""Lets the agent's own shell commands name their session."""
MCP_SERVER = "hookledger"
PROJECT_VARIABLE = "HOOKLEDGER_PROJECT"
"""Tells the MCP server its project, where the host does not start it there."""
KEPT_WITHOUT_MEMORY = 65_536
Recorded = Callable[[str], Iterable[Json]]
"""Gives the session's payloads of one type."""


class Delivery(NamedTuple):
    data: bytes
    key: str
    received_at: int
    environment: Mapping[str, str]
    problem: str = ""
    """Set if the payload was damaged on its way here."""
    abandoned: bool = False
    """Its hook is gone, so nothing that is decided would be delivered."""
    answer_by: int | None = None
    """After this time its hook may have stopped waiting for the worker."""
    handed_back: bool = False
    """The worker had it first, and may have recorded it without its reply getting through."""


def cut_short(delivery: Delivery) -> Delivery:
    """Its start still says which event it is."""
    return delivery._replace(data=delivery.data[:KEPT_WITHOUT_MEMORY], problem="memory ran out while it was read")


class Abilities(Record):
    """Which parts of an answer the host honours at one event."""

    refuse: bool = False
    context: bool = False
    block: bool = False
    message: bool = False


class Request(Record):
    """A delivery, understood."""

    host: "Host"
    delivery: Delivery
    payload: Json
    reading: Reading
    """Of the payload as it came: the gate must see what would really run."""
    can: Abilities
    keys: tuple[str, ...]
    """Its delivery key, then those that its twin may have."""
    settings: Settings


class Answer(Record):
    verdict: str = "abstain"
    reason: str = ""
    context: str = ""
    """For the model."""
    block: str = ""
    """Why the agent should keep working rather than stop."""
    message: str = ""
    """For the person."""


class Installed(NamedTuple):
    """One settings file that has Hookledger's hooks, as `doctor` found it."""

    path: str
    settings: Json
    handlers: Mapping[str, Json]
    """Ours, by event."""
    user_folder: str
    project: str


class McpList(NamedTuple):
    """Where a host lists its MCP servers."""

    path: str
    """Of a JSON or TOML file, from the host's folder at that scope."""
    keys: Sequence[str] = ("mcpServers",)
    fields: Json = {}  # noqa: RUF012
    """What an entry needs beyond its command."""
    has_folder_lock: bool = False
    """The host rewrites the file as it runs, and holds the folder `FILE.lock` while it does."""


class Obstacle(NamedTuple):
    """Why a host will not run hooks that are in its settings."""

    problem: str
    remedy: str
    is_risk: bool = False
    """The host will ask the user before it matters."""


class ProjectObstacle(Obstacle):
    """One that holds in this project alone, wherever the hooks are set."""


class Host(NamedTuple):
    """All that differs between hosts. Its reader recognises its payloads, and gives its tools their common names."""

    reader: Reader
    title: str
    abilities: Callable[[Json], Abilities]
    reply: Callable[[Request, Answer], str]

    # Its settings, for `init`, `doctor` and the gate.
    folder: str = ""
    """In the home folder and in a project."""
    settings_files: Mapping[str, str] = {}
    """By scope: `user`, and perhaps `project` and `local`."""
    allows_comments: bool = False
    events: Sequence[str] = ()
    """Those that `init` hooks."""
    entry: Callable[[Json], Json] = lambda handler: handler
    """How a handler is listed under an event."""
    required_settings: Json = {}  # noqa: RUF012
    newer_events: Mapping[str, tuple[int, ...]] = {}
    """Hooked only from this version of the client on."""
    timeouts: Mapping[str, int] = {}
    """In seconds, for the events that may not have the usual one."""
    is_named_in_command: bool = False
    """Its payloads cannot always be told from another host's."""
    next_step: str = ""
    """What the user must still do after `init`."""
    obstacles: Callable[[Installed], Iterable[Obstacle]] = lambda installed: ()
    other_installs: Callable[[str], Iterable[str]] = lambda user_folder: ()
    """Where Hookledger's hooks are in force without `init`."""
    fails_closed: Json = {}  # noqa: RUF012
    """What a handler says to have the host refuse a call when the hook crashes or times out."""
    package: str = ""
    """The npm package that tells the version."""
    has_status_line: bool = False
    takes_allow_rules: bool = False
    instructions_file: str = ""
    """Set if it reads the files of `init --agent-files`."""

    mcp_list: Callable[[str, str], McpList | None] = lambda scope, project: None

    # Its environment. `relay.sh` must pass on each variable that a hook reads.
    start_variable: str = ""
    folder_variable: str = ""
    presence_variable: str = ""
    reply_to_nothing: str = ""
    """For a host that blocks on silence: said when there is no payload, or Hookledger is gone."""

    # Its ways.
    call_events: Collection[str] = ()
    """Those around a call at which the advisers are heard."""
    asks_later: Callable[[Request, str], bool] = lambda request, tool: False
    """Whether a call of this tool comes again, at an event that honours an ask."""
    added_folders: Callable[[Json, Json, Recorded], Sequence[str]] = lambda context, payload, recorded: ()
    """Those that the user has put beside the project."""
    started_in: Callable[[Json], str] = lambda payload: ""
    """The session's folder, where neither the payload nor the environment has it."""
    starts_after_compaction: bool = True
    """Whether a compaction is followed by a hook at which memory is restored. If not, the next prompt serves."""
    look_around: Callable[[Json, Mapping[str, str]], Json] = lambda payload, environment: {}
    """What its payload lacks and a hook can find out. It joins the event's context."""
    may_come_twice: Callable[[Json], bool] = lambda payload: True
    """Whether the reader's `twin_keys` apply to this delivery."""
    forked_from: Callable[[Json, str], str] = lambda payload, session_id: ""

    @property
    def name(self) -> str:
        return self.reader.host
