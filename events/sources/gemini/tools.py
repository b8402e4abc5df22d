"""Gives Gemini CLI's tool calls the names and arguments used for all agents (`Bash`), and reads how they ended."""

import re
from typing import Any

from ...facts import CallFinished, Pairs, Ruling
from ...system.text import Json
from ..fields import output_text, table, text

HOST = "gemini"
FOLDER = ".gemini"
_TOOLS = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "write_file": "Write",
    "replace": "Edit",
    **dict.fromkeys(("grep_search", "search_file_content"), "Grep"),
    "glob": "Glob",
    "list_directory": "LS",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "invoke_agent": "Agent",
}
_ARGUMENTS = {
    "absolute_path": "file_path",
    "dir_path": "path",
    "agent_name": "subagent_type",
    "include_pattern": "glob",
}
_INJECTED = r"(?s)\s*<hook_context>.*?(?:</hook_context>\s*|\Z)"
_SHELL_ENDING = r"(?m)\n(?:(?:Exit Code|Error|Signal|Background PIDs|Process Group PGID): .*\n?)+\Z"
_BLOCKED = "Tool execution blocked: "


def common_call(tool: str, given: Any, mcp: tuple[str, str] | None = None) -> tuple[str, Json]:
    if mcp:
        return f"mcp__{mcp[0]}__{mcp[1]}", table(given)
    if tool not in _TOOLS:
        return tool, table(given)
    arguments = {_ARGUMENTS.get(key, key): value for key, value in table(given).items()}
    if tool == "web_fetch" and (url := re.search(r"https?://\S+", text(arguments.get("prompt")))):
        arguments["url"] = url[0]
    if _TOOLS[tool] == "Grep" and arguments.get("names_only") is not True:
        arguments["output_mode"] = "content"
    return _TOOLS[tool], arguments


def without_injected(value: Any) -> Any:
    """Removes the context that hooks injected, which comes back in prompts and results but has its own event."""
    if isinstance(value, str):
        return re.sub(_INJECTED, "", value) if "<hook_context>" in value else value
    if isinstance(value, list):
        return [without_injected(item) for item in value]
    return {key: without_injected(item) for key, item in value.items()} if isinstance(value, dict) else value


def without_screen(display: Any) -> Any:
    """Drops a grid of terminal cells, which would hide a secret from redaction, and an edit's two whole files."""
    if isinstance(display, list):
        return "[not stored]"
    kept = {key: value for key, value in table(display).items() if key not in ("originalContent", "newContent")}
    return kept if isinstance(display, dict) else display


def result_of(call: tuple[str, str, Json], content: Any, error: str, display: Any, pairs: Pairs) -> CallFinished:
    output = output_text(content).strip().removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    finished = CallFinished(*call, "failed" if error else "ok", error or output, pairs=pairs)
    if error.startswith(_BLOCKED):
        ruling = Ruling("host", "hook", "observed", reason=error.removeprefix(_BLOCKED))
        return finished._replace(outcome="denied", ruling=ruling)
    if error.startswith("Tool execution") and "denied by policy" in error[:200]:
        return finished._replace(outcome="denied", ruling=Ruling("host", "rule", "inferred", reason=error))
    if re.match(r'Tool "[^"]*" not found|params\b', error):
        return finished._replace(flag="invalid")
    if call[1] == "Bash" and not error:
        # Gemini reports a failed command as a success. Only the last lines of its output show the failure.
        ending = re.search(_SHELL_ENDING, output[-1000:])
        has_failed = ending and re.search(r"(?m)^(?:Exit Code: -?[1-9]|Signal: [^(0])", ending[0])
        output = re.sub(r"\nProcess Group PGID: \S+\Z", "", output).removeprefix("Output: ").removesuffix("(empty)")
        return finished._replace(outcome="failed" if has_failed else "ok", output=output, ran=True)
    _, hunk, rest = text(table(display).get("fileDiff")).partition("@@")
    return finished._replace(details={"diff": hunk + rest.rstrip("\n")}) if hunk else finished
