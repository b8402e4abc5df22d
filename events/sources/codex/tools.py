"""Gives Codex's tool calls the names and arguments used for all agents (`Bash`, `Edit`), and reads how they ended."""

import os
import re
import shlex
from typing import Any

from ...facts import CallFinished, Ruling
from ...system.text import Json
from ..fields import embedded_json, number, output_text, table, text
from ..patches import patch_as_edit

HOST = "codex"
FOLDER, FOLDER_VARIABLE = ".codex", "CODEX_HOME"
_SHELLS = ("Bash", "exec_command", "shell", "shell_command", "local_shell")
_PATCH_BY_SHELL = r"""(?s)\s*(?:cd ([\w./-]+) && )?apply_patch <<-? ?['"](\w+)['"]\n(\*\*\* Begin Patch\n.*)\n\2\s*"""
_HOOK_REFUSAL = r"(?s)(?:Command|Tool call) blocked by \w+ hook: (.*)"
_REJECTION = r"""(?s)(?:\w+ failed.{0,2000}?Rejected\([\\"]*|\w+(?: \w+)? (?=rejected by user))(.*?)[\\")} ]*$"""
_REFUSERS = (
    (r"rejected by user", "user", ""),
    (r"approval request failed|approval is unavailable|approval policy|approval required", "host", "unattended"),
    (r"unacceptable risk|approval review", "host", "classifier"),
    (r"by policy|sandbox", "host", "rule"),
    (r"", "host", "hook"),
)


def common_call(tool: str, given: Any, cwd: str) -> tuple[str, Json]:
    """Returns the common name and input of a call. `given` is its arguments, or the text of a patch."""
    arguments = table(given)
    if tool == "apply_patch":
        return "Edit", patch_as_edit(text(given) or text(arguments.get("command") or arguments.get("input")), cwd)
    if tool in _SHELLS:
        command = command_line(arguments.get("cmd") or arguments.get("command"))
        folder = os.path.join(cwd, text(arguments.get("workdir")))
        sent = re.fullmatch(_PATCH_BY_SHELL, command) if "apply_patch <<" in command else None
        if sent and f"\n{sent[2]}\n" not in sent[3]:  # the command does nothing but apply the patch
            return "Edit", patch_as_edit(sent[3], os.path.join(folder, sent[1] or ""))
        return "Bash", {"command": command, **{key: arguments[key] for key in ("workdir",) if arguments.get(key)}}
    tool = tool.removeprefix("collaboration")
    if tool == "spawn_agent":
        task = {"description": arguments.get("task_name"), "prompt": arguments.get("message")}
        return "Agent", {**task, "subagent_type": arguments.get("agent_type") or "default"}
    return tool, arguments or ({"input": given} if text(given) else {})


def command_line(command: Any) -> str:
    """Returns a command as one line, without the `bash -lc` that Codex wraps it in."""
    if not isinstance(command, list):
        return text(command)
    words = [text(word) for word in command]
    if len(words) == 3 and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words)


def refusal_in(message: str) -> Ruling | None:
    """Returns who refused a call. The host's words must open the message, since a program's output may quote them."""
    if blocked := re.match(_HOOK_REFUSAL, message):
        return Ruling("host", "hook", "observed", reason=blocked[1])
    rejected = re.match(_REJECTION, message[:6000])
    words = rejected[1] if rejected else message if message.startswith("MCP tool call cancelled") else ""
    for wording, by, via in _REFUSERS if words else ():
        if re.search(wording, words):
            return Ruling("user" if by == "user" else "host", via, "inferred", reason=words)
    return None


def result_of(call_id: str, output: Any, tool: str = "", arguments: Json | None = None) -> CallFinished:
    """Works out how a call ended from the text that the model was given as its result."""
    message = output_text(output)
    wrapped = table(embedded_json(message))
    code = number(wrapped.get("exit_code", table(wrapped.get("metadata")).get("exit_code")))
    call = CallFinished(call_id, tool, arguments or {}, "ok", message, pairs="named")
    if code is not None:
        return call._replace(outcome="failed" if code else "ok", output=text(wrapped.get("output")), ran=True)
    header, has_header, body = message.partition("\nOutput:\n")
    exited = re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d+)$", header) if has_header else None
    if exited or (has_header and "Wall time" in header):
        call = call._replace(output=body, guessed=not exited, ran=True)
        return call._replace(outcome="failed") if exited and exited[1] != "0" else call
    if ruling := refusal_in(message):
        return call._replace(outcome="denied", ruling=ruling)
    if message.startswith("aborted"):
        return call._replace(outcome="failed", flag="interrupted", guessed=True)
    has_failed = re.match(r"\w+ (?:verification )?failed\b|unsupported |failed to parse", message)
    return call._replace(outcome="failed") if has_failed or wrapped.get("isError") is True else call
