"""Defines Claude Code as a host: what each of its hooks can do, how to reply, and where its settings are."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress

from ...events.sources.claude_hooks import (
    CALL_EVENTS,
    FOLDER,
    FOLDER_ADDED,
    FOLDER_VARIABLE,
    GOVERNING_EVENTS,
    READER,
    SKILL_COMMAND,
)
from ...events.sources.fields import name, table, text
from ...events.system.files import names_in
from ...events.system.paths import RecordedPath
from ...events.system.text import Json
from ...events.tools import traits_of
from .host import SESSION_VARIABLE, Abilities, Answer, Host, Installed, McpList, Obstacle, Recorded, Request
from .replies import BLOCKS_A_STOP, SPEAKS, SPEAKS_AND_REFUSES, nested_reply, permission
from .surroundings import arguments_of, last_records, read_settings_file, runs_hookledger

_EVENTS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit"), SPEAKS),
    "PreToolUse": SPEAKS_AND_REFUSES,
    "PermissionRequest": Abilities(refuse=True),
    "PermissionDenied": Abilities(),
    **dict.fromkeys(("PostToolUse", "PostToolUseFailure", "PostToolBatch"), SPEAKS),
    **dict.fromkeys(("Notification", "SubagentStart"), Abilities()),
    **dict.fromkeys(("SubagentStop", "Stop"), BLOCKS_A_STOP),
    "StopFailure": Abilities(),
    "PreCompact": Abilities(context=True),
    **dict.fromkeys(("PostCompact", "SessionEnd"), Abilities()),
}
_NEWER_EVENTS = {SKILL_COMMAND: Abilities(refuse=True), **dict.fromkeys(("Interrupt", *GOVERNING_EVENTS), Abilities())}
MANAGED_FOLDERS = {
    "linux": "/etc/claude-code",
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}
_SETTINGS_FILES = {"user": "settings.json", "project": "settings.json", "local": "settings.local.json"}


def _abilities(payload: Json) -> Abilities:
    event = str(payload.get("hook_event_name"))
    can = _EVENTS.get(event) or _NEWER_EVENTS.get(event, Abilities())
    # A question to the user is never refused, and nothing is added to it.
    return Abilities() if can.refuse and traits_of(name(payload.get("tool_name"))).asks_the_user else can


def _reply(request: Request, answer: Answer) -> str:
    event = request.payload.get("hook_event_name")
    if event == "PreCompact":
        return answer.context  # plain text, which the host adds to its instructions
    if request.reading.type == "SessionStart" and request.reading.session_id:
        with suppress(OSError):
            _export_session_id(request.reading.session_id, request.delivery.environment.get("CLAUDE_ENV_FILE", ""))
    decision = permission(answer) if event in ("PreToolUse", SKILL_COMMAND) and answer.verdict != "abstain" else {}
    if event == "PermissionRequest" and answer.verdict == "deny":
        decision = {"decision": {"behavior": "deny", "message": answer.reason}}
    return nested_reply(event, answer, decision)


def _export_session_id(session_id: str, path: str) -> None:
    if path:
        line = f"\nexport {SESSION_VARIABLE}={shlex.quote(session_id)}\n"
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NONBLOCK", 0), 0o600)
        with open(descriptor, "wb") as file:
            file.write((line if os.fstat(descriptor).st_size else line[1:]).encode("utf-8", "replace"))


def _forked_from(payload: Json, session_id: str) -> str:
    """Returns the session that this one was forked from, which only the records copied into its transcript name."""
    path = READER.transcript_of(payload)
    records = last_records(path, "sessionId") if path.endswith(".jsonl") else ()
    writers = (name(table(record.get("forkedFrom")).get("sessionId") or record.get("sessionId")) for record in records)
    return next((writer for writer in writers if writer.isprintable() and writer not in ("", session_id)), "")


def _managed_settings() -> Iterator[tuple[str, Json]]:
    """Yields the path and content of each settings file that an administrator has installed."""
    folder = MANAGED_FOLDERS.get(sys.platform, MANAGED_FOLDERS["linux"])
    drop_ins = os.path.join(folder, "managed-settings.d")
    files = [file for file in names_in(drop_ins) if file.endswith(".json") and not file.startswith(".")]
    for path in (os.path.join(folder, "managed-settings.json"), *(os.path.join(drop_ins, file) for file in files)):
        yield path, read_settings_file(path)


def _obstacles(installed: Installed) -> Iterator[Obstacle]:
    """Yields the administrator's settings that turn hooks off. The last file that sets a key wins."""
    files = list(_managed_settings())
    is_managed = any(runs_hookledger(settings) for _, settings in files)
    for key in ("disableAllHooks", *(() if is_managed else ["allowManagedHooksOnly"])):
        for path, value in [(path, settings[key]) for path, settings in files if key in settings][-1:]:
            if value is True:
                remedy = "Ask your administrator to install Hookledger there: see docs/reference/installation.md."
                yield Obstacle(f"{path} sets {key}", remedy)


def _other_installs(user_folder: str) -> Iterator[str]:
    yield from (path for path, settings in _managed_settings() if runs_hookledger(settings))
    plugins = table(read_settings_file(os.path.join(user_folder, "settings.json")).get("enabledPlugins"))
    yield from (f"the plugin {key}" for key, is_on in plugins.items() if key.startswith("hookledger@") and is_on)


def _mcp_list(scope: str, project: str) -> McpList:
    if scope == "project":
        return McpList("../.mcp.json", fields={"type": "stdio"})
    # The file is in the home folder, unless the variable has moved Claude Code's folder.
    path = os.path.expanduser(os.path.join(os.environ.get(FOLDER_VARIABLE) or "~", ".claude.json"))
    keys = ("mcpServers",) if scope == "user" else ("projects", RecordedPath(project).text, "mcpServers")
    return McpList(path, keys, {"type": "stdio"}, has_folder_lock=True)


def _git_bash() -> str:
    """Looks where Claude Code does: at its variable, and beside the `git.exe` on the PATH."""
    beside_git = (
        os.path.join(os.path.dirname(folder), "bin", "bash.exe")
        for folder in os.get_exec_path()
        if os.path.isfile(os.path.join(folder, "git.exe"))
    )
    return next(filter(os.path.isfile, (os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", ""), *beside_git)), "")


def _added_folders(context: Json, payload: Json, recorded: Recorded) -> list[str]:
    """Collects the added folders from `--add-dir`, from recorded events and from the settings."""
    home, start = text(context.get("home")), text(context.get("start"))
    given = [*_after_add_dir(arguments_of(context.get("host_pid")))]
    given += [event.get("directory") for event in recorded(FOLDER_ADDED)]
    for scope, file in _SETTINGS_FILES.items():
        folder = context.get("config_dir") or f"{home}/{FOLDER}" if scope == "user" else f"{start}/{FOLDER}"
        listed = table(read_settings_file(f"{folder}/{file}").get("permissions")).get("additionalDirectories")
        given += listed if isinstance(listed, list) else []
    paths = filter(None, map(text, given))
    return [home + path[1:] if path.partition("/")[0] == "~" else os.path.join(start, path) for path in paths]


def _after_add_dir(arguments: list[str]) -> Iterator[object]:
    """Yields the values of `--add-dir`, which takes every word up to the next option."""
    takes = False
    for word in arguments:
        if word.startswith("-"):
            option, _, word = word.partition("=")
            takes = option == "--add-dir"
        if takes and word:
            yield word


HOST = Host(
    READER,
    "Claude Code",
    _abilities,
    _reply,
    resumes_with=("claude", "--resume"),
    folder=FOLDER,
    settings_files=_SETTINGS_FILES,
    state_folders=("handoffs", "teams", "scratchpad", "tmp"),
    events=tuple(_EVENTS),
    git_bash=_git_bash,
    mcp_list=_mcp_list,
    entry=lambda handler: {"hooks": [{"type": "command", **handler}]},
    # An event that the client does not know raises a dialog at every start.
    newer_events=dict.fromkeys(_NEWER_EVENTS, (2, 1, 358)),
    fails_closed={"onFailure": "block"},
    obstacles=_obstacles,
    other_installs=_other_installs,
    package="claude-code",
    has_status_line=True,
    takes_allow_rules=True,
    instructions_file="CLAUDE.md",
    start_variable="CLAUDE_PROJECT_DIR",
    folder_variable=FOLDER_VARIABLE,
    call_events=CALL_EVENTS,
    batch_event="PostToolBatch",
    added_folders=_added_folders,
    forked_from=_forked_from,
)
