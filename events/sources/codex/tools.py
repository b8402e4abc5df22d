"""Gives Codex's tool calls the names and arguments used for all agents (such as `Bash` and `Edit`)."""

import re
import shlex
from typing import Any, Literal

from ...system.paths import RecordedPath
from ...system.text import Json, encode_json
from ..fields import name, output_text, table, tables, text, without_empty
from ..patches import patch_as_edit
from .agents import unless_encrypted

HOST = "codex"
FOLDER, FOLDER_VARIABLE = ".codex", "CODEX_HOME"
_SHELLS = ("Bash", "exec_command", "shell", "shell_command", "local_shell")
_PATCH_BY_SHELL = r"""(?s)\s*(?:cd ([\w./-]+) && )?apply_patch <<-? ?['"](\w+)['"]\n(\*\*\* Begin Patch\n.*)\n\2\s*"""
_SHELL_FLAGS = r"-l?c|(?i:(?:-No\w+ )*-Command|/c)"
_BOXES = {"completed": "[x]", "in_progress": "[>]"}


def common_call(tool: str, given: Any, cwd: str) -> tuple[str, Json]:
    """Returns the common name and input of a call. `given` is its arguments, or the text of a patch."""
    arguments = table(given)
    if tool == "apply_patch":
        return "Edit", patch_as_edit(text(given) or text(arguments.get("command") or arguments.get("input")), cwd)
    if tool in _SHELLS:
        command = command_line(arguments.get("cmd") or arguments.get("command"))
        folder = RecordedPath(RecordedPath(cwd).resolve(text(arguments.get("workdir"))))
        sent = re.fullmatch(_PATCH_BY_SHELL, command) if "apply_patch <<" in command else None
        if sent and f"\n{sent[2]}\n" not in sent[3]:  # the command does nothing but apply the patch
            return "Edit", patch_as_edit(sent[3], folder.resolve(sent[1] or ""))
        given = {"workdir": arguments.get("workdir"), "shell": _shell_of(arguments) if folder.is_windows else ""}
        return "Bash", {"command": command, **without_empty(given)}
    tool = tool.removeprefix("collaboration").removeprefix("multi_agent_v1")
    return _other_call(tool, arguments or ({"input": given} if text(given) else {}))


def _other_call(tool: str, arguments: Json) -> tuple[str, Json]:
    message = unless_encrypted(arguments.get("message")) or output_text(arguments.get("items"))
    match tool:
        case "spawn_agent":
            task = {"description": arguments.get("task_name"), "prompt": message}
            return "Agent", {**task, "subagent_type": arguments.get("agent_type") or "default"}
        case "send_message" | "send_input" | "followup_task" if message:
            receiver = name(arguments.get("target") or arguments.get("id"))
            return tool, {**arguments, "message": message, "description": f"To {receiver}: {message}"}
        case "wait_agent":
            return tool, {**arguments, "description": "Wait for subagents"}
        case "request_user_input":
            return "AskUserQuestion", arguments
        case "request_user_input_async":
            asked = [(text(ask.get("title")), ask.get("options")) for ask in tables(arguments.get("questions"))]
            questions = [
                {
                    "question": title,
                    "options": [{"label": text(label)} for label in labels] if isinstance(labels, list) else [],
                }
                for title, labels in asked
            ]
            return tool, {"questions": questions, "description": " | ".join(title for title, _ in asked)}
        case "clocksleep":
            return "sleep", arguments
        case "update_plan":
            steps = [(text(step.get("step")), name(step.get("status"))) for step in tables(arguments.get("plan"))]
            listed = "\n".join(f"{_BOXES.get(status, '[ ]')} {step}" for step, status in steps)
            todos = [{"content": step, "status": status} for step, status in steps]
            why = {key: arguments[key] for key in ("explanation",) if arguments.get(key)}
            return "TodoWrite", {"todos": todos, "description": listed, **why}
        case "write_stdin" if typed := text(arguments.get("chars")):
            about = f"Typed {encode_json(typed)} into process {arguments.get('session_id') or '?'}"
            return tool, {**arguments, "description": about}
    return tool, arguments


def command_line(command: Any) -> str:
    """Returns a command as one line, without the `bash -lc` or `pwsh -Command` that Codex wraps it in."""
    if not isinstance(command, list):
        return text(command)
    words = [text(word) for word in command]
    if len(words) >= 3 and re.fullmatch(_SHELL_FLAGS, " ".join(words[1:-1])):
        return words[-1]
    return shlex.join(words)


def _shell_of(arguments: Json) -> str:
    """Returns the shell that the call names, if any. On Windows that may be PowerShell, cmd or bash."""
    words = arguments.get("command")
    return (
        text(words[0])
        if isinstance(words, list) and words[2:] and command_line(words) == words[-1]
        else text(arguments.get("shell"))
    )


def mcp_name(server: Any, tool: Any) -> str:
    return f"mcp__{name(server)}__{name(tool).replace('.', '_')}"


def handle_of(kind: Literal["process", "cell"], number: Any) -> str:
    """Names a running command (`process`) or script (`cell`). It is empty if the number is missing."""
    return f"{kind} {name(str(number))}" if isinstance(number, int | str) else ""
