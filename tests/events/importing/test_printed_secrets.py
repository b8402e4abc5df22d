"""In a transcript, a command and what it printed are separate records."""

import json

import pytest

from hookledger.events.importing import streaming
from hookledger.events.store.log_reader import Match
from tests.builders import import_files, record, tool_result, tool_use, write_transcript

COMMAND, SECRET, HARMLESS = "heroku auth:token", "6f1d3c2a-8b47-4e95-a0d2-7c53e9b14f68", "0c9d5e1f" * 5


def claude(call_id, command, output):
    progress = {"type": "bash_progress", "output": output, "fullOutput": output}
    heartbeat = {"type": "progress", "uuid": f"beat-{call_id}", "parentToolUseID": call_id, "data": progress}
    return [tool_use(command, call_id), heartbeat, tool_result(output, call_id, toolUseResult={"stdout": output})]


def codex(call_id, command, output):
    call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}
    result = {
        "type": "function_call_output",
        "output": f"Wall time: 1 s\nProcess exited with code 0\nOutput:\n{output}",
    }
    return [{"type": "response_item", "payload": item | {"call_id": call_id}} for item in (call, result)]


def codex_script(call_id, command, output):
    call = {
        "type": "custom_tool_call",
        "name": "exec",
        "input": f'text(await tools.exec_command({{cmd: "{command}"}}))',
    }
    result = {"type": "custom_tool_call_output", "output": [{"text": json.dumps({"output": f"{output}\n"})}]}
    return [{"type": "response_item", "payload": item | {"call_id": call_id}} for item in (call, result)]


def copilot(call_id, command, output):
    return [
        {"type": "tool.execution_start", "data": {"toolCallId": call_id, "arguments": {"command": command}}},
        {"type": "tool.execution_complete", "data": {"toolCallId": call_id, "result": {"content": output}}},
    ]


def gemini(call_id, command, output):
    parts = [{"functionResponse": {"id": call_id, "response": {"output": f"Output: {output}"}}}]
    call = {"id": call_id, "args": {"command": command}, "result": parts, "resultDisplay": output}
    return [{"type": "gemini", "toolCalls": [call]}, {"type": "user", "content": parts}]


CODEX_OPENING = {"type": "session_meta", "payload": {"id": "s"}}
OPENINGS = {
    claude: record("user", "Deploy it"),
    codex: CODEX_OPENING,
    codex_script: CODEX_OPENING,
    copilot: {"type": "session.start", "data": {"sessionId": "s"}},
    gemini: {"projectHash": "0", "sessionId": "s"},
}


@pytest.mark.parametrize("reading", ["at once", "in small stretches", "as it grows"])
@pytest.mark.parametrize("host", OPENINGS)
def test_a_printed_secret_is_removed_wherever_its_command_was_read(log, tmp_path, monkeypatch, host, reading):
    secret, harmless = host("call-1", COMMAND, SECRET), host("call-2", "git rev-parse HEAD", HARMLESS)
    records = [OPENINGS[host], secret[0], harmless[0], *secret[1:], *harmless[1:]]
    if reading == "in small stretches":
        monkeypatch.setattr(streaming, "STRETCH_BYTES", 50)
    for part in [[added] for added in records] if reading == "as it grows" else [records]:
        import_files(log, write_transcript(tmp_path / "s.jsonl", part, "a"))
    stored = json.dumps([event.body() for event in log.matching(Match())])
    assert SECRET not in stored
    assert stored.count(HARMLESS) == json.dumps(records).count(HARMLESS)
