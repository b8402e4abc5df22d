"""Defines `Host`, which describes an agent program such as Claude Code, and a hook's request and answer types."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...events.config.settings import Settings
from ...events.facts import Reading
from ...events.sources.reader import Reader
from ...events.system.records import Record
from ...events.system.text import Json

SESSION_VARIABLE = "CONTEXT_GRAPH_SESSION_ID"
"""This variable tells the agent's own shell commands which session they belong to."""
MCP_SERVER = "hookledger"
PROJECT_VARIABLE = "HOOKLEDGER_PROJECT"
"""This variable tells the MCP server its project, if the host does not start it there."""
KEPT_WITHOUT_MEMORY = 65_536
Recorded = Callable[[str], Iterable[Json]]
"""Returns the payloads of one type that the session has recorded so far."""


class Delivery(NamedTuple):
    data: bytes
    key: str
    received_at: int
    environment: Mapping[str, str]
    problem: str = ""
    """Says how the payload was damaged on its way here, if it was."""
    abandoned: bool = False
    """True if the hook's process is gone, so that no reply could be delivered."""
    answer_by: int | None = None
    """After this time the hook may have stopped waiting for the worker."""
    handed_back: bool = False
    """True if the worker had it first, and so may have recorded it without its reply getting through."""


class TooLate(Exception):
    """The worker cannot finish by the delivery's `answer_by`, so a fresh interpreter must answer in its place."""


def cut_short(delivery: Delivery) -> Delivery:
    """Keeps only the start of a payload for which memory ran out. The start still says which event it is."""
    return delivery._replace(data=delivery.data[:KEPT_WITHOUT_MEMORY], problem="memory ran out while it was read")


class Abilities(Record):
    """Says which parts of an answer the host honours at one event."""

    refuse: bool = False
    context: bool = False
    block: bool = False
    message: bool = False


class Request(Record):
    """A delivery that has been parsed and interpreted, with the host that sent it and the user's settings."""

    host: "Host"
    delivery: Delivery
    payload: Json
    reading: Reading
    """This reading is of the unredacted payload, since the gate must see what would really run."""
    can: Abilities
    keys: tuple[str, ...]
    """The first is its delivery key. The others are keys that a duplicate delivery may have."""
    settings: Settings


class Answer(Record):
    verdict: str = "abstain"
    reason: str = ""
    context: str = ""
    """This text is added to the model's context."""
    block: str = ""
    """If it is set, it tells the agent why it should keep working rather than stop."""
    message: str = ""
    """This text is shown to the user."""


class Installed(NamedTuple):
    """One settings file that has Hookledger's hooks, as `doctor` found it."""

    path: str
    settings: Json
    handlers: Mapping[str, Json]
    """Hookledger's own handlers in the file, by event."""
    user_folder: str
    project: str


class McpList(NamedTuple):
    """Where a host lists its MCP servers."""

    path: str
    """The path of a JSON or TOML file, relative to the host's folder at that scope."""
    keys: Sequence[str] = ("mcpServers",)
    fields: Json = {}  # noqa: RUF012
    """The fields that an entry needs besides its command."""
    has_folder_lock: bool = False
    """True if the host rewrites the file as it runs, and holds the folder `FILE.lock` while it does."""


class Obstacle(NamedTuple):
    """A reason why a host will not run hooks that are in its settings."""

    problem: str
    remedy: str
    is_risk: bool = False
    """True if it is not yet a fault, because the host will ask the user before it matters."""


class ProjectObstacle(Obstacle):
    """An obstacle that applies only in this project, wherever the hooks are installed."""


class Host(NamedTuple):
    """All that differs between hosts. Its reader recognises its payloads, and gives its tools their common names."""

    reader: Reader
    title: str
    abilities: Callable[[Json], Abilities]
    reply: Callable[[Request, Answer], str]

    resumes_with: Sequence[str] = ()
    """The command that resumes a session, up to the session's id."""

    # These fields describe its settings files, for `init`, `doctor` and the gate.
    folder: str = ""
    """The name of its settings folder, both in the home folder and in a project."""
    settings_files: Mapping[str, str] = {}
    """Its settings file for each scope: `user`, and perhaps `project` and `local`."""
    state_folders: tuple[str, ...] = ()
    """The folders within its own that it has the agent write to. They may hold the user's past sessions too."""
    allows_comments: bool = False
    events: Sequence[str] = ()
    """The events for which `init` installs a hook."""
    entry: Callable[[Json], Json] = lambda handler: handler
    """Turns a handler into the entry that is listed under an event in the settings."""
    required_settings: Json = {}  # noqa: RUF012
    newer_events: Mapping[str, tuple[int, ...]] = {}
    """Further events, each with the first version of the client for which it is hooked."""
    timeouts: Mapping[str, int] = {}
    """The timeout in seconds of each event that cannot have the usual one."""
    is_named_in_command: bool = False
    """True if the hook command must name the host, whose payloads can look like another's."""
    next_step: str = ""
    """Tells the user what they must still do after `init`."""
    obstacles: Callable[[Installed], Iterable[Obstacle]] = lambda installed: ()
    other_installs: Callable[[str], Iterable[str]] = lambda user_folder: ()
    """Returns the places other than `init`'s files that install Hookledger's hooks, such as a plugin."""
    fails_closed: Json = {}  # noqa: RUF012
    """With these fields in a handler, the host refuses a call when the hook crashes or times out."""
    package: str = ""
    """The name of the client's npm package, from which its version is read."""
    has_status_line: bool = False
    takes_allow_rules: bool = False
    instructions_file: str = ""
    """The name of its instructions file, if it reads the files that `init --agent-files` writes."""

    git_bash: Callable[[], str] = str
    """Returns the path of Git Bash if the host runs hooks through it on Windows. Otherwise it uses PowerShell."""
    mcp_list: Callable[[str, str], McpList | None] = lambda scope, project: None

    # These name its environment variables. `relay.sh` must pass on each variable that a hook reads.
    start_variable: str = ""
    folder_variable: str = ""
    variable_names_a_home: bool = False
    """True if `folder_variable` stands in for the home folder, so that the host's folder is inside it."""
    presence_variable: str = ""
    reply_to_nothing: str = ""
    """For a host that takes silence as a refusal, this is the reply when there is no payload or no Hookledger."""

    # These describe how it behaves while a session runs.
    call_events: Collection[str] = ()
    """The events before and after a tool call at which the advisers are consulted."""
    batch_event: str = ""
    """The event that tells again of the calls that the model made together, before it reads their results."""
    asks_later: Callable[[Request, str], bool] = lambda request, tool: False
    """True if a call of this tool will come again, at an event where the host can ask the user."""
    added_folders: Callable[[Json, Json, Recorded], Sequence[str]] = lambda context, payload, recorded: ()
    """Returns the folders that the user has added to the session beside the project."""
    started_in: Callable[[Json], str] = lambda payload: ""
    """Returns the folder in which the session started, if neither the payload nor the environment has it."""
    starts_after_compaction: bool = True
    """True if a hook follows a compaction and can restore memory. Otherwise the next prompt does that."""
    look_around: Callable[[Json, Mapping[str, str]], Json] = lambda payload, environment: {}
    """Returns what the payload lacks but a hook can find out. It is added to the event's context."""
    may_come_twice: Callable[[Json], bool] = lambda payload: True
    """True if this payload may be delivered twice, so that the reader's `twin_keys` apply."""
    forked_from: Callable[[Json, str], str] = lambda payload, session_id: ""

    @property
    def name(self) -> str:
        return self.reader.host

    def moved_folder(self, environment: Mapping[str, str]) -> str:
        """Returns its folder at user scope if the environment moves that, and otherwise an empty string."""
        named = environment.get(self.folder_variable, "")
        return os.path.join(named, self.folder) if named and self.variable_names_a_home else named
