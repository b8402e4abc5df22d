"""Which files each call changed, on every host, with the worker and without."""

import os
import time
from unittest import mock

import pytest

from hookledger.events.copies.trees import Tree
from hookledger.hooks.copies import recording, watching
from tests.support import verdict, wait_for
from tests.workspace import Workspace, next_tick


def test_each_call_has_the_files_that_it_changed_whatever_changed_them(either_way):
    work = Workspace(either_way)
    work.commit({"a.py": "x = 1\n", "b.py": "y = 2\n"})
    work.shell("git checkout -qb other && echo other > b.py && git commit -qam Other && git checkout -q main")
    work.write("notes.txt", "mine\n")
    work.prompt()
    work.edit("a.py", "1", "2")
    work.run("sed -i s/x/z/ a.py")
    work.script("mkdir gen && echo made > gen/c.py && rm notes.txt && chmod +x a.py")
    work.run("git checkout -q other")
    work.run("cat a.py")
    assert [work.files(index) for index in range(5)] == [
        {"a.py": "modified"},
        {"a.py": "modified"},
        {"a.py": "mode changed", "gen/c.py": "created", "notes.txt": "deleted"},
        {"b.py": "modified"},
        {},
    ]
    assert [call["files"][0]["evidence"] for call in work.calls()[:3]] == ["observed", "observed", "inferred"]
    assert "± deleted notes.txt" in either_way.run("replay", "s1").stdout
    assert either_way.json("verify")["ok"] and [check["name"] for check in either_way.complaints()] == ["hooks"]


def test_a_recorded_change_does_not_make_the_next_call_wait_for_a_fold(work):
    work.prompt()
    work.script("echo new > a.py")
    assert work.machine.events()[-1]["type"] == "FilesChanged"
    with mock.patch("hookledger.projections.engine.live.LiveViews.session") as fold:
        work.begin("Bash", {"command": "./script"})
    fold.assert_not_called()


def test_calls_that_follow_at_once_are_told_apart(either_way):
    work = Workspace(either_way)
    work.prompt()
    for number in range(8):
        call = {"tool_name": "Bash", "tool_input": {"command": "./next"}, "tool_use_id": f"toolu_{number:020}"}
        work.hook("PreToolUse", **call)
        (work.folder / "count").write_text(str(number))
        work.hook("PostToolUse", **call)
    assert [either_way.run("show", "count", "--after", at).stdout for at in work.positions()] == list("01234567")
    assert {call["files"][0]["evidence"] for call in work.calls()} == {"inferred"}


def test_an_edit_of_a_persons_while_the_model_thinks_is_kept_apart_from_the_next_calls(either_way):
    work = Workspace(either_way)
    work.write("a.txt", "first\n")
    work.prompt()
    work.script("true")
    work.write("a.txt", "the person's\n")
    written = time.time()
    if "HOOKLEDGER_WORKER" not in either_way.env:
        wait_for(lambda: Tree(either_way.home, str(work.folder)).last_scan().began > written * 1e9)
    work.script("echo wrecked > a.txt")
    work.undo()
    assert work.read("a.txt") == "the person's\n"


HOOKS = {
    "codex": (
        {"hook_event_name": "PreToolUse", "turn_id": "t", "tool_name": "Bash", "tool_use_id": "exec-1"},
        {"hook_event_name": "PostToolUse", "tool_response": ""},
    ),
    "gemini": (
        {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"},
        {"hook_event_name": "AfterTool", "tool_response": {"llmContent": "Output: (empty)"}},
    ),
    "cursor": (
        {"hook_event_name": "beforeShellExecution", "cursor_version": "2", "conversation_id": "s1", "command": "./go"},
        {"hook_event_name": "afterShellExecution", "output": ""},
    ),
}


@pytest.mark.parametrize("host", HOOKS)
def test_a_host_needs_no_call_ids(work, machine, host):
    before, after = HOOKS[host]
    work.write("a.txt", "mine\n")
    payload = {"session_id": "s1", "cwd": str(work.folder), "tool_input": {"command": "./go"}, **before}
    machine.send(payload, env={"HOOKLEDGER_HOST": host})
    work.shell("rm a.txt")
    machine.send(payload | after, env={"HOOKLEDGER_HOST": host})
    work.write("later.txt", "mine\n")
    assert work.files() == {"a.txt": "deleted"} and machine.json("sessions")[0]["host"] == host


def test_an_ignored_file_and_one_outside_are_kept_when_a_call_names_them_even_if_the_gate_asks(work, machine):
    work.commit({".gitignore": ".env\ndata/\n"})
    work.write(".env", "KEY=1\n", 0o600)
    work.write("data/deep/rows.csv", "1,2\n")
    work.write("../notes.txt", "outside\n")
    before = work.tree()
    work.prompt()
    for command in ("echo KEY=2 > .env", "rm -r data", "echo gone > ~/notes.txt"):
        work.run(command)
        assert verdict(work.asked) == "ask"
    assert f"outside the project, and so not in the patch: {machine.user}/notes.txt" in machine.run("diff").stderr
    work.undo()
    assert work.tree() == before and work.read("../notes.txt") == "outside\n"


@pytest.mark.parametrize("command", ["git clean -fdxq", "rm -r *.db cache", "mv cache/a.db b.db && rm -r cache x.db"])
def test_ignored_files_are_kept_however_the_call_names_them(work, command):
    work.commit({".gitignore": "*.db\n"})
    work.write("x.db", "rows")
    work.write("cache/a.db", "more rows")
    before = work.tree()
    work.prompt()
    work.run(command)
    work.undo()
    assert work.tree() == before


def test_a_refused_call_copies_nothing(work):
    work.write("../.ssh/id_rsa", "key")
    work.prompt()
    work.begin("Bash", {"command": "sudo rm ~/.ssh/id_rsa"})
    assert verdict(work.asked) == "deny" and work.copies() == []


def test_what_a_person_does_before_refusing_a_call_is_not_the_calls(work):
    work.write("a.txt", "first\n")
    work.prompt()
    call = work.begin("Bash", {"command": "sed -i s/first/agent/ a.txt"})
    work.hook("PermissionRequest", **call)
    work.write("a.txt", "I will do it myself\n")
    assert "not known whether the call was running" in work.left()["a.txt"]
    work.hook("PermissionDenied", **call, reason="No")
    assert work.files() == {} and work.undo()["files"] == []


def test_what_a_person_does_before_approving_a_call_is_not_the_calls(work):
    work.prompt()
    call = work.begin("Bash", {"command": "./script"})
    work.hook("PermissionRequest", **call)
    work.write("mine.txt", "mine")
    time.sleep(0.4)
    work.write("its.txt", "the call's")
    work.end(call, duration_ms=200)
    with mock.patch.multiple("hookledger.projections.steps.file_changes", _SLACK=100_000, _HOOK_DELAY=50_000):
        assert work.files() == {"its.txt": "created"}


def test_an_interrupted_call_that_never_ends_can_be_undone(work):
    work.write("a.txt", "mine\n")
    work.prompt()
    work.begin("Bash", {"command": "./script"})
    work.shell("rm a.txt")
    work.undo()
    assert work.read("a.txt") == "mine\n"
    work.hook("SessionEnd")
    assert work.files() == {"a.txt": "deleted"}


def test_a_formatter_that_the_host_runs_after_an_edit_counts_as_part_of_it(work):
    work.write("a.py", "x=1\n")
    work.prompt()
    call = work.edit("a.py", "1", "2")
    work.write("a.py", "x = 2\n")
    work.hook("PostToolBatch", tool_calls=[call | {"tool_response": "ok"}])
    work.edit("a.py", "2", "3")
    work.undo()
    assert work.read("a.py") == "x=1\n"


def test_a_change_between_calls_is_shown_as_that_and_taken_back_only_on_request(work, machine):
    work.prompt()
    work.script("echo started > job.txt")
    work.write("job.txt", "finished in the background\n")
    work.stop()
    work.prompt()
    assert "1 file changed while no call was known to run" in machine.run("replay", "s1").stdout
    assert "--unsure" in work.left()["job.txt"]
    work.undo("--unsure")
    assert work.tree() == {}


def test_two_calls_at_once_share_a_change_unless_one_of_them_names_the_file(work):
    work.write("named.txt", "first\n")
    work.prompt()
    with work.call("./one"):
        work.edit("named.txt", "first", "second")
        work.script("echo whose > shared.txt")
    assert [work.files(index) for index in range(3)] == [
        *({"shared.txt": "created"}, {"named.txt": "modified"}, {"shared.txt": "created"})
    ]
    assert "another call of this session" in work.left("--only", work.positions()[0])["shared.txt"]
    work.undo()
    assert work.tree().keys() == {"named.txt"}


def test_a_call_that_does_not_wait_for_the_first_scan_is_not_trusted(work, machine):
    work.write("a.txt", "first\n")
    (tree := Tree(machine.home, str(work.folder))).make()
    with tree.lock, mock.patch.object(watching, "LONGEST_WAIT", 0.01):
        work.script("echo second > a.txt")
    assert "before the first scan had ended" in work.left()["a.txt"] and work.diff()["partial"]
    assert work.read("a.txt") == "second\n"


def test_past_the_limit_of_changes_what_git_lacks_is_recorded_first(work):
    work.write("zzz.txt", "mine\n")
    work.prompt()
    with mock.patch.object(recording, "MOST_CHANGES", 3):
        work.script("touch a b c d e; rm zzz.txt")
    assert len(work.files()) == 3 and "zzz.txt" in work.files() and work.diff()["partial"]


def test_dependencies_excluded_folders_pipes_and_the_ledger_are_not_watched(machine):
    machine.project = machine.ledger.parent / "app"
    machine.configure(f'[recording]\nexclude = ["{machine.project}/client"]')
    work = Workspace(machine, with_git=False)
    work.write("client/secret.txt", "theirs")
    work.prompt()
    work.script("mkdir -p node_modules/x env; touch node_modules/x/a env/pyvenv.cfg client/new; mkfifo pipe; touch a")
    assert work.files() == {"a": "created"} and len(work.copies()) == 1


def test_a_worktree_inside_the_project_is_a_tree_of_its_own(work):
    work.commit({"a.txt": "first\n"})
    work.prompt()
    work.script("git worktree add -q trees/fix")
    assert work.files() == {}
    call = {"tool_name": "Bash", "tool_input": {"command": "./go"}, "cwd": str(work.folder / "trees/fix")}
    work.hook("PreToolUse", **call)
    work.shell("echo second > trees/fix/a.txt")
    work.hook("PostToolUse", **call)
    assert (work.diff()["root"], work.files()) == (str(work.folder / "trees/fix"), {"a.txt": "modified"})


def test_a_file_rewritten_with_the_same_size_and_time_is_noticed(work):
    work.write("a.txt", "first")
    written = (work.folder / "a.txt").stat().st_mtime_ns
    work.prompt()
    with work.call():
        (work.folder / "a.txt").write_text("other")
        os.utime(work.folder / "a.txt", ns=(written, written))
    assert work.files() == {"a.txt": "modified"}


def test_one_setting_turns_copies_off(work, machine):
    machine.configure("[copies]\nenabled = false")
    work.write("a.txt", "first\n")
    work.prompt()
    work.edit("a.txt", "first", "second")
    work.stop()
    assert not (machine.ledger / "copies").exists() and machine.events("FilesChanged") == []
    assert work.diff()["partial"] and "+second" in work.diff()["files"][0]["patch"]


def test_a_store_that_cannot_be_written_never_stops_a_call_or_loses_a_verdict(work, machine):
    (machine.ledger / "copies").write_text("in the way")
    work.write(".env", "KEY=1")
    work.begin("Bash", {"command": "rm .env"})
    assert verdict(work.asked) == "ask" and len(machine.json("audit")) == 1
    assert any("not watched" in check["detail"] for check in machine.complaints())


def message(reply):
    return (reply or {}).get("systemMessage", "")


def test_the_user_is_told_once_how_to_get_discarded_work_back(either_way):
    work = Workspace(either_way)
    work.commit({"a.txt": "committed\n"})
    work.write("a.txt", "committed\nand mine\n")
    work.write("notes.txt", "mine\n")
    before = work.tree()
    work.prompt()
    work.script("git checkout -q -- a.txt; rm notes.txt")
    position = work.positions()[0]
    told = [message(reply) for reply in (work.replied, work.stop(), work.prompt(), work.stop())]
    command = f"hookledger undo s1 --only {position}"
    assert (
        "".join(told)
        == f"Hookledger: a call discarded uncommitted work in a.txt and 1 more file. To get it back: {command}"
    )
    why = either_way.run("why", "s1").stdout
    assert f"Uncommitted work was discarded at {position}" in why and "No trouble" not in why
    either_way.run(*command.split()[1:], input="y\n")
    assert work.tree() == before


@pytest.mark.parametrize(
    ("command", "is_told"),
    [
        ("echo other > notes.txt", True),
        ("git reset -q --hard", True),
        ("git add -A && git reset -q --hard", True),
        ("git stash -q -u", False),
        ("git add -A && git commit -qm Mine && git rm -q notes.txt", False),
        ("git checkout -qb side && git add -A && git commit -qm Mine && git checkout -q main", False),
        ("mv notes.txt renamed.txt", False),
        ("sed -i s/words/text/ notes.txt a.txt", False),
        ("rm clean.txt scratch.txt run.log dist/bundle.js", False),
    ],
)
def test_the_user_is_not_told_when_nothing_was_lost(work, command, is_told):
    work.commit({"a.txt": "committed\n", "clean.txt": "committed too\n"})
    for name in ("a.txt", "notes.txt", "run.log", "dist/bundle.js"):
        work.write(name, f"some words of mine in {name}\n")
    work.prompt()
    work.script("echo a scratch file > scratch.txt")
    next_tick()
    work.script(command)
    assert ("discarded" in message(work.replied) + message(work.stop())) == is_told
