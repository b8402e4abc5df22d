"""The installed wheel on Windows. Dangerous commands are only ever strings for the gate."""

import html
import json
import re
import threading
import urllib.request
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import hookledger.hooks

DATA = Path(__file__).parent.parent / "data"
HOSTS = ("claude", "codex", "gemini", "copilot", "cursor")


def request_of(host, user, command):
    """The payload in which each host announces a shell command."""
    folder, given = str(user.project), {"command": command}
    common = {"session_id": host, "cwd": folder, "hook_event_name": "PreToolUse", "tool_input": given}
    common["tool_use_id"] = f"call-{len(command)}"
    rollout, chat = user.home / ".codex/sessions/rollout-1.jsonl", user.home / ".gemini/tmp/app/chats/session-1.jsonl"
    return {
        "claude": common | {"tool_name": "PowerShell"},
        "codex": common | {"tool_name": "Bash", "turn_id": "1", "transcript_path": str(rollout)},
        "gemini": common
        | {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "transcript_path": str(chat)}
        | {"timestamp": "2026-01-02T10:00:00.000Z"},
        "copilot": {"sessionId": host, "timestamp": 1, "cwd": folder, "toolName": "powershell", "toolArgs": given},
        "cursor": {"conversation_id": host, "cursor_version": "3.18.25", "workspace_roots": [folder]}
        | {"hook_event_name": "beforeShellExecution", "command": command, "cwd": folder},
    }[host]


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_is_hooked_judged_recorded_and_unhooked(user, host):
    user.run("init", "--host", host)
    hooks = [check for check in user.json("doctor")["checks"] if check["name"].startswith("hooks")]
    assert hooks[0]["detail"].endswith("answers")
    for command, rule in {
        r"Remove-Item -Recurse -Force $env:USERPROFILE": b"delete.home",
        rf'cmd /c rd /s /q "{user.home}"': b"delete.home",
        r"Get-Content ~\.ssh\id_rsa": b"read.secret",
        r"Remove-Item $env:TEMP\build -Recurse; Remove-Item Env:\DEBUG": None,
    }.items():
        done = user.through_powershell(host, request_of(host, user, command))
        assert (done.returncode, done.stderr) == (0, b"")
        assert rule in done.stdout and b"deny" in done.stdout if rule else b"Hookledger (" not in done.stdout
    (session,) = user.json("sessions", "--project", "my app")
    assert (session["host"], session["project"], session["denials"]) == (host, str(user.project), 3)
    user.run("uninstall")
    assert not [file for file in (user.home / f".{host}").rglob("*.json") if b"hookledger" in file.read_bytes()]


def test_a_removed_package_refuses_no_call_and_doctor_would_notice_a_command_that_cannot_run(user):
    user.run("init", "--host", "copilot")
    package = Path(hookledger.hooks.__file__).parent
    away = package.rename(package.with_name("away"))
    try:
        done = user.through_powershell("copilot", request_of("copilot", user, "git status"))
    finally:
        away.rename(package)
    assert (done.returncode, done.stdout) == (0, b"")
    # cmd would run a program whose whole path is quoted, and PowerShell does not.
    settings = user.home / ".copilot/hooks/hookledger.json"
    settings.write_text(settings.read_text("utf-8").replace('C:/users/\\"', '\\"C:/users/'), "utf-8")
    assert b"gives no answer" in user.execute(user.program, "doctor").stdout


def test_the_hosts_own_spellings_of_a_folder_are_used(user):
    user.run("init", "--host", "claude", "--scope", "local", "--mcp")
    assert list(json.loads((user.home / ".claude.json").read_bytes())["projects"]) == [user.project.as_posix()]
    user.run("init", "--host", "gemini")
    assert b"does not trust" in user.run("doctor")
    (user.home / ".gemini/trustedFolders.json").write_text(
        json.dumps({user.project.as_posix().lower(): "TRUST_FOLDER"})
    )
    assert b"does not trust" not in user.run("doctor")


@pytest.fixture
def worked(user):
    """A session that rewrote one file with the Write tool, and deleted another with PowerShell."""
    (user.project / "src").mkdir()
    edited, deleted = user.project / "src" / "café.py", user.project / "notes.txt"
    edited.write_bytes(b"one\r\n")
    deleted.write_bytes(b"keep me\r\n")
    user.run("init", "--host", "claude")
    user.hook("SessionStart", source="startup")
    user.hook("UserPromptSubmit", prompt="Tidy the café module, with the password hunter-zebra-42")
    user.settle()
    user.call("Write", {"file_path": str(edited), "content": "two\n"}, lambda: edited.write_bytes(b"two\n"))
    user.call("PowerShell", {"command": r"Remove-Item .\notes.txt"}, deleted.unlink)
    user.hook("Stop")
    return user


def test_a_session_is_replayed_by_file_remembered_and_undone(worked):
    for spelling in (r"src\café.py", "src/café.py", "CAFÉ.PY"):
        assert [step["tool"] for step in worked.json("replay", "last", "--file", spelling)] == ["Write"]
    assert "src/café.py" in worked.run("why", "last").decode()
    restored = worked.hook("SessionStart", source="compact")["hookSpecificOutput"]["additionalContext"]
    assert "src/café.py" in restored and str(worked.project) not in restored
    worked.run("undo", "last", "--from", 0, "--yes")
    assert (worked.project / "src" / "café.py").read_bytes() == b"one\r\n"
    assert (worked.project / "notes.txt").read_bytes() == b"keep me\r\n"


def test_a_secret_is_forgotten_while_hooks_run(worked):
    done, sent = threading.Event(), []

    def keep_hooking():
        while not done.is_set():
            sent.append(worked.hook("Notification", session_id="other", message=f"number {len(sent)}"))

    (hooking := threading.Thread(target=keep_hooking)).start()
    try:
        worked.run("forget", "--text", "hunter-zebra-42", "--yes")
    finally:
        done.set()
        hooking.join()
    worked.settle()
    assert len(worked.json("events", "--type", "Notification", "--limit", 0)) == len(sent) > 0
    assert not [file for file in worked.ledger.rglob("*") if file.is_file() and b"hunter-zebra" in file.read_bytes()]
    worked.run("verify")


def test_evidence_is_signed_and_checked(worked):
    note = worked.run("checkpoint", "--key-file", "key.txt")
    assert b"\r" not in note and note.count(b"\n") > 3
    worked.run("report", "-o", "report.zip")
    assert zipfile.ZipFile(worked.project / "report.zip").testzip() is None
    worked.run("verify", "report.zip", "--key", "key.txt")


def test_sessions_of_both_systems_are_imported_and_every_page_shows_them(user):
    user.run("import", DATA / "faults/gemini-on-windows", DATA / "codex-0.177.3/headless/sessions")
    sessions = user.json("sessions")
    assert len(sessions) == 3 and r"C:\Users\dev\app" in {session["project"] for session in sessions}
    server = user.start(user.program, "ui", "--no-open", "--port", 0)
    try:
        address = re.search(r"http://\S+", server.stdout.readline().decode())[0]
        root, _, token = address.partition("/?")
        lists = b"".join(urllib.request.urlopen(f"{root}{page}?{token}").read() for page in ("/", "/sessions"))
        pages = {html.unescape(link) for link in re.findall(r'href="(/[^"#]*)"', lists.decode())}
        assert len(pages) > 8
        assert {page: urllib.request.urlopen(root + page).status for page in pages} == dict.fromkeys(pages, 200)
    finally:
        for process in (*psutil.Process(server.pid).children(recursive=True), server):
            with suppress(psutil.NoSuchProcess):
                process.kill()
