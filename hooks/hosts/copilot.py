"""Defines Copilot CLI as a host: what each of its hooks can do, how to reply, and where its settings are."""

import json
import os
from collections.abc import Iterator, Mapping

from ...events.sources.claude_hooks import FOLDER as CLAUDES_FOLDER
from ...events.sources.copilot.hooks import CALL_EVENTS, READER, event_name
from ...events.sources.copilot.tools import FOLDER, FOLDER_VARIABLE
from ...events.sources.fields import table, text
from ...events.system.text import Json
from .host import Abilities, Answer, Host, Installed, McpList, Obstacle, Request
from .replies import SPEAKS, SPEAKS_AND_REFUSES, permission
from .surroundings import read_settings_file, runs_hookledger

_MCP_FILES = {"user": "mcp-config.json", "project": "../.github/mcp.json"}
_EVENTS = {
    **dict.fromkeys(("sessionStart", "userPromptSubmitted", "postToolUse", "postToolUseFailure"), SPEAKS),
    "preToolUse": SPEAKS_AND_REFUSES,
    **dict.fromkeys(("agentStop", "subagentStop"), Abilities(block=True)),
    **dict.fromkeys(("notification", "subagentStart", "preCompact", "sessionEnd"), Abilities()),
}


def _reply(request: Request, answer: Answer) -> str:
    """Builds a reply that both dialects obey. Copilot shows no hook's message, so the agent is asked to pass it on."""
    context = "\n\n".join(filter(None, (answer.context, answer.message and f"Tell the user: {answer.message}")))
    reply: Json = {"additionalContext": context} if context else {}
    if answer.verdict != "abstain":
        reply |= permission(answer)
    if answer.block:
        reply |= {"decision": "block", "reason": answer.block}
    return json.dumps(reply) if reply else ""


def _look_around(payload: Json, environment: Mapping[str, str]) -> Json:
    """Finds the server of an MCP tool whose name has several hyphens, or the session's file if no field names it."""
    folder = environment.get(FOLDER_VARIABLE) or os.path.join(
        environment.get("HOME") or environment.get("USERPROFILE", ""), FOLDER
    )
    if (tool := text(payload.get("toolName") or payload.get("tool_name"))).count("-") > 1:
        in_project = (os.path.join(text(payload.get("cwd")), file) for file in (".mcp.json", ".github/mcp.json"))
        files = map(read_settings_file, (os.path.join(folder, "mcp-config.json"), *in_project))
        servers = [name for file in files for name in table(file.get("mcpServers")) if tool.startswith(f"{name}-")]
        return {"mcp_server": max(servers, key=len)} if servers else {}
    if event_name(payload) not in READER.transcript_events or READER.transcript_of(payload):
        return {}
    session_id = os.path.basename(READER.describe(payload, {}, 0).session_id)
    return {"transcript": os.path.join(folder, "session-state", session_id, "events.jsonl")}


def _may_come_twice(payload: Json) -> bool:
    """True if Copilot also runs our hooks from Claude Code's project settings. If not, equal payloads are two calls."""
    folder = os.path.join(text(payload.get("cwd")), CLAUDES_FOLDER)
    files = (read_settings_file(os.path.join(folder, file)) for file in ("settings.json", "settings.local.json"))
    return "session_id" in payload or any(map(runs_hookledger, files))


def _obstacles(installed: Installed) -> Iterator[Obstacle]:
    path = os.path.join(installed.user_folder, "settings.json")
    if read_settings_file(path).get("disableAllHooks") is True:
        yield Obstacle(f"{path} sets disableAllHooks", "Remove that setting.")


HOST = Host(
    READER,
    "Copilot CLI",
    lambda payload: _EVENTS.get(event_name(payload), Abilities()),
    _reply,
    resumes_with=("copilot", "--resume"),
    folder=FOLDER,
    settings_files={"user": "hooks/hookledger.json", "project": "../.github/hooks/hookledger.json"},
    state_folders=("session-state",),
    events=tuple(_EVENTS),
    mcp_list=lambda scope, project: McpList(_MCP_FILES[scope], fields={"type": "local", "tools": ["*"]}),
    entry=lambda handler: {"type": "command", "command": handler["command"], "timeoutSec": handler["timeout"]},
    required_settings={"version": 1},
    obstacles=_obstacles,
    folder_variable=FOLDER_VARIABLE,
    call_events=CALL_EVENTS,
    starts_after_compaction=False,
    look_around=_look_around,
    may_come_twice=_may_come_twice,
)
