"""Gives Copilot CLI's tool calls the names and arguments used for all agents (`Bash`), and reads how they ended."""

import re
from typing import Any

from ...facts import CallFinished, Pairs
from ...system.text import Json
from ..fields import embedded_json, table, text
from ..patches import patch_as_edit

HOST = "copilot"
FOLDER, FOLDER_VARIABLE = ".copilot", "COPILOT_HOME"
_TOOLS = {
    "bash": "Bash",
    "powershell": "PowerShell",
    "view": "Read",
    "create": "Write",
    "edit": "Edit",
    **dict.fromkeys(("grep", "rg"), "Grep"),
    "glob": "Glob",
    "task": "Agent",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
}
_FILE_ARGUMENTS = {"path": "file_path", "file_text": "content", "old_str": "old_string", "new_str": "new_string"}
_ARGUMENTS = {
    **dict.fromkeys(("Read", "Write", "Edit"), _FILE_ARGUMENTS),
    **{tool: {"paths": "path"} for tool in ("Grep", "Glob")},
    "Agent": {"agent_type": "subagent_type"},
}
_EXIT_CODE = r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z"


def common_call(tool: str, given: Any, cwd: str, server: str = "") -> tuple[str, Json]:
    """Returns the common name and input of a call. In hooks that imitate Claude Code's, it already has that name."""
    given = embedded_json(given)
    if tool == "apply_patch" or (tool == "Edit" and isinstance(given, str)):
        return "Edit", patch_as_edit(text(given) or text(table(given).get("input")), cwd)
    if server := server or tool.rpartition("-")[0]:
        return f"mcp__{server}__{tool.removeprefix(f'{server}-')}", table(given)
    tool = _TOOLS.get(tool, tool)
    return tool, {_ARGUMENTS.get(tool, {}).get(key, key): value for key, value in table(given).items()}


def result_of(call: tuple[str, str, Json], output: str, pairs: Pairs) -> CallFinished:
    """Reads the exit code from the output's last line, since Copilot reports a failed command as a success."""
    ended = re.search(_EXIT_CODE, output[-200:])
    shown = output.removesuffix(ended[0]) if ended else output
    return CallFinished(*call, "failed" if ended and ended[1] != "0" else "ok", shown, ran=True, pairs=pairs)
