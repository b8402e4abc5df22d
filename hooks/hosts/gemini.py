"""Defines Gemini CLI as a host: what each of its hooks can do, how to reply, and whether it trusts the project."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from itertools import pairwise

from ...events.sources.fields import table
from ...events.sources.gemini.hooks import CALL_EVENTS, READER
from ...events.sources.gemini.tools import FOLDER, HOME_VARIABLE
from ...events.system.text import Json
from .host import Abilities, Answer, Host, Installed, McpList, Obstacle, ProjectObstacle, Request
from .replies import BLOCKS_A_STOP, SPEAKS
from .surroundings import arguments_of, host_pid, is_at_a_terminal, read_settings_file

_EVENTS = {
    **dict.fromkeys(("SessionStart", "BeforeAgent", "AfterTool"), SPEAKS),
    "BeforeTool": Abilities(refuse=True, message=True),
    "AfterAgent": BLOCKS_A_STOP,
    **dict.fromkeys(("Notification", "SessionEnd"), Abilities()),
}
_HEADLESS_OPTIONS = ("-p", "--prompt", "-o", "--output-format", "--acp", "--experimental-acp")
_SWITCHES = ("-y", "--yolo", "-d", "--debug", "-s", "--sandbox")
_TRUST = "Gemini CLI runs no hook in a folder that you have not trusted. It asks when it first starts in one."


def _reply(request: Request, answer: Answer) -> str:
    reply: Json = {}
    if answer.verdict in ("deny", "ask") or answer.block:
        reply = {"decision": "block" if answer.block else answer.verdict, "reason": answer.block or answer.reason}
    if answer.context:
        event = request.payload.get("hook_event_name")
        reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": answer.context}
    # When Gemini asks the user, it shows only the message, so the reason goes there too.
    if message := "\n".join(filter(None, (answer.reason if answer.verdict == "ask" else "", answer.message))):
        reply["systemMessage"] = message
    return json.dumps(reply) if reply else ""


def _look_around(payload: Json, environment: Mapping[str, str]) -> Json:
    """Works out from the host's process whether a person is there to be asked. In any doubt, nobody is."""
    if payload.get("hook_event_name") != "BeforeTool" or environment.get("CI") or environment.get("GITHUB_ACTIONS"):
        return {}
    pid = host_pid(environment)
    words = [word for word in arguments_of(pid) if word]
    program = next((at for at, word in enumerate(words) if os.path.basename(word).startswith(READER.host)), None)
    if program is None or any(word.partition("=")[0] in _HEADLESS_OPTIONS for word in words):
        return {}
    not_option_values = (
        word for before, word in pairwise(words[program:]) if before[0] != "-" or "=" in before or before in _SWITCHES
    )
    has_a_prompt = any(word[0] != "-" for word in not_option_values)
    return {"attended": not has_a_prompt and is_at_a_terminal(pid)}


def _obstacles(installed: Installed) -> Iterator[Obstacle]:
    settings = read_settings_file(os.path.join(installed.user_folder, "settings.json"))
    if any(table(file.get("hooksConfig")).get("enabled") is False for file in (settings, installed.settings)):
        yield Obstacle("hooksConfig.enabled is false", "Remove that setting.")
    forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    if forced == "false":
        yield Obstacle("GEMINI_CLI_TRUST_WORKSPACE is false", "Unset that variable.")
    if forced in ("true", "false") or table(table(settings.get("security")).get("folderTrust")).get("enabled") is False:
        return
    listed = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(
        installed.user_folder, "trustedFolders.json"
    )
    rules = read_settings_file(listed)
    folders = {path: os.path.dirname(path) if trust == "TRUST_PARENT" else path for path, trust in rules.items()}
    project = _comparable(installed.project)
    covering = [path for path, folder in folders.items() if project.startswith(_comparable(folder))]
    if not covering or rules[max(covering, key=len)] not in ("TRUST_FOLDER", "TRUST_PARENT"):
        yield ProjectObstacle(f"Gemini CLI does not trust {installed.project}", _TRUST, is_risk=not covering)


def _comparable(folder: str) -> str:
    """Spells a folder as Gemini CLI compares it: without links, and in lower case on Windows and macOS."""
    folder = os.path.join(os.path.realpath(folder), "")
    return folder.lower() if sys.platform in ("win32", "darwin") else folder


HOST = Host(
    READER,
    "Gemini CLI",
    lambda payload: _EVENTS.get(str(payload.get("hook_event_name")), Abilities()),
    _reply,
    resumes_with=("gemini", "--resume"),
    folder=FOLDER,
    settings_files={"user": "settings.json", "project": "settings.json"},
    state_folders=("tmp",),
    allows_comments=True,
    events=tuple(_EVENTS),
    mcp_list=lambda scope, project: McpList("settings.json"),
    # Gemini shows the name in place of the command, and takes the timeout in milliseconds.
    entry=lambda handler: {
        "hooks": [{"type": "command", "name": "Hookledger", **handler, "timeout": handler["timeout"] * 1000}]
    },
    next_step=_TRUST,
    obstacles=_obstacles,
    start_variable="GEMINI_PROJECT_DIR",
    folder_variable=HOME_VARIABLE,
    variable_names_a_home=True,
    call_events=CALL_EVENTS,
    starts_after_compaction=False,
    look_around=_look_around,
)
