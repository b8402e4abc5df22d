"""What `undo` and `redo` ask, say, record and survive."""

import itertools
import os
import zipfile
from unittest import mock

import pytest

from hookledger.events.system import layout
from hookledger.events.system.files import FileLock
from hookledger.projections.files import restoring

LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture
def before(work):
    work.commit({"a.txt": LINES, "src/b.txt": "b\n"})
    tree = work.tree()
    work.prompt()
    work.edit("a.txt", "line 2\n", "second\n")
    work.script("rm -r src; mkdir new; echo c > new/c.txt")
    work.edit("a.txt", "line 19", "last but one")
    work.stop()
    return tree


def test_it_shows_the_plan_and_changes_nothing_unless_the_answer_is_yes(work, machine, before):
    after = work.tree()
    plan = ["restore  a.txt", "remove   new/", "remove   new/c.txt", "restore  src/", "restore  src/b.txt"]
    for arguments, answer, code in ((["--dry-run"], "", 0), ([], "n\n", 1), ([], "", 1)):
        printed = machine.run("undo", "s1", *arguments, input=answer, code=code).stdout
        assert [line.strip() for line in printed.splitlines()[1:6]] == plan
        assert work.tree() == after and machine.events("UndoBegan") == []
    assert "Undid the changes of 3 files" in machine.run("undo", "s1", input="y\n").stdout
    assert work.tree() == before
    assert "There is nothing to undo" in machine.run("undo", "s1").stdout


def test_one_step_is_taken_back_from_under_a_later_one_and_then_the_rest(work, before):
    assert work.undo("--only", work.positions()[0])["files"] == [{"path": "a.txt", "action": "merge", "folder": False}]
    assert work.read("a.txt") == LINES.replace("line 19", "last but one")
    work.undo()
    assert work.tree() == before


def test_paths_narrow_it_from_any_folder(work, machine, before):
    work.undo("src")
    assert work.read("src/b.txt") == "b\n" and "second" in work.read("a.txt")
    machine.run("undo", "s1", "../a.txt", "--yes", cwd=work.folder / "new")
    machine.run("undo", "s1", "new", "--yes", cwd=machine.user)
    assert work.tree() == before
    assert "did not change those paths" in machine.run("undo", "s1", "other.txt", "--yes", code=1).stderr


def test_redo_merges_around_what_was_edited_after_the_undo(work, machine, before):
    work.undo()
    work.write("a.txt", LINES.replace("line 10", "mine"))
    work.write("src/b.txt", "mine\n")
    assert [file["path"] for file in work.redo(code=1)["left"]] == ["src/b.txt"]
    assert all(word in work.read("a.txt") for word in ("second", "mine", "last but one"))
    assert work.read("src/b.txt") == "mine\n"


def test_there_is_no_redo_without_an_undo(work, machine, before):
    assert "no undo" in machine.run("redo", "--yes", code=1).stderr


def test_a_file_that_was_put_back_part_of_the_way_by_hand_is_still_restored(work):
    work.write("a.txt", "first\n")
    work.prompt()
    work.edit("a.txt", "first", "second")
    work.edit("a.txt", "second", "third")
    work.stop()
    work.write("a.txt", "second\n")
    work.undo()
    assert work.read("a.txt") == "first\n"


def test_a_file_that_changes_while_the_question_waits_is_left(work, before):
    with mock.patch("typer.confirm", lambda *_, **__: work.write("a.txt", "just now") or True):
        printed = work.machine.run("undo", "s1", code=1).stdout
    assert "a.txt: it changed after the plan was made" in printed and work.read("a.txt") == "just now"
    assert work.read("src/b.txt") == "b\n"


def test_an_undo_and_a_redo_are_in_the_audit_and_the_replay_but_are_not_the_agents_calls(work, machine, before):
    work.undo()
    machine.run("redo", "--yes", env={"CLAUDE_CODE_SESSION_ID": "s1"})
    rows = machine.json("audit", "--tool", "hookledger undo")
    assert [(row["subject"], row["outcome"], row["decided_by"]) for row in rows] == [
        *(("hookledger undo s1", "allowed", "user"), ("hookledger redo", "allowed", "unknown"))
    ]
    assert "undo hookledger" not in machine.run("audit").stdout
    assert "`hookledger undo s1` changed 3 files." in machine.run("replay", "s1").stdout
    assert machine.json("sessions")[0]["tool_calls"] == 3 and machine.json("verify")["ok"]
    machine.run("report", "--output", "../report.zip")
    report = zipfile.ZipFile(machine.user / "report.zip")
    assert any(b"UndoBegan" in report.read(name) for name in report.namelist())


def test_an_undo_during_another_sessions_call_is_not_put_down_to_that_call(work, before):
    other = work.other_session("s2")
    other.prompt()
    with other.call():
        work.undo()
    assert other.files() == {}


def test_last_means_this_projects_latest_session(work, machine, before):
    machine.hook("UserPromptSubmit", prompt="Elsewhere", session_id="s2", cwd=str(machine.root))
    machine.run("undo", "last", "--yes")
    assert work.tree() == before


def test_two_undos_do_not_run_at_once(work, machine, before):
    with FileLock(machine.home.path(layout.UNDO_LOCK)):
        assert "Another undo" in machine.run("undo", "s1", "--yes", code=1).stderr


def test_a_project_that_was_moved_is_not_made_again(work, machine, before):
    work.folder.rename(machine.user / "moved")
    assert "is gone" in machine.run("undo", "s1", "--yes", code=1, cwd=machine.user).stderr
    assert not work.folder.exists()


def killed_at(work, count):
    """Runs an undo in a child process that is killed at its nth change of a file. True if it got that far."""
    if not (child := os.fork()):
        calls = itertools.count(1)

        def killing(function):
            return lambda *given, **named: (
                os.kill(os.getpid(), 9) if next(calls) == count else function(*given, **named)
            )

        killers = {name: killing(getattr(os, name)) for name in ("replace", "unlink", "rmdir", "chmod", "makedirs")}
        try:
            with mock.patch.object(restoring, "os", mock.Mock(wraps=os, path=os.path, **killers)):
                work.undo()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.parametrize("count", range(1, 11))
@pytest.mark.parametrize("then", ["undo", "redo"])
def test_it_survives_being_killed_at_any_point(work, machine, before, count, then):
    work.write("a.txt", work.read("a.txt").replace("line 10", "mine"))
    after = work.tree()
    assert killed_at(work, count)
    if then == "undo":
        work.undo()
        assert work.tree() == before | {"a.txt": (before["a.txt"][0], LINES.replace("line 10", "mine").encode())}
    machine.run("redo", "--yes", code=None)
    assert work.tree() == after


@pytest.mark.parametrize("folder", ["data", "node_modules"])
def test_a_file_that_a_script_moved_out_of_an_ignored_folder_is_not_removed(work, folder):
    work.commit({".gitignore": f"/{folder}\n"})
    work.write(f"{folder}/results.csv", "the only copy\n")
    work.prompt()
    work.script(f"mv {folder} moved && cp -p moved/results.csv twin.csv && echo new > new.txt")
    assert "may be its only one" in work.left()["moved/results.csv"]
    assert work.read("moved/results.csv") == "the only copy\n" and "new.txt" not in work.tree()


@pytest.mark.parametrize("move", ["mv conf cfg", "git mv conf cfg"])
def test_an_ignored_file_in_a_renamed_folder_comes_back_and_is_not_called_discarded(work, move):
    work.commit({".gitignore": "*.local\n", "conf/a": "shared\n"})
    work.write("conf/x.local", "mine\n")
    work.prompt()
    work.run(move)
    assert work.replied is None and work.stop() is None
    work.undo()
    assert (work.read("conf/a"), work.read("conf/x.local")) == ("shared\n", "mine\n")


def test_last_never_undoes_the_session_of_another_project(work, tmp_path):
    work.prompt()
    work.script("echo new > a.txt")
    refused = work.machine.run("undo", "last", "--yes", cwd=tmp_path, code=1)
    assert "This project has no session" in refused.stderr and "a.txt" in work.tree()


def test_an_empty_path_is_refused_and_a_mistyped_one_is_named(work):
    work.prompt()
    work.script("echo new > a.txt")
    assert "empty" in work.machine.run("undo", "s1", "", "--yes", code=2).stderr
    assert "did not change b.txt" in work.machine.run("undo", "s1", "a.txt", "b.txt", "--yes").stderr


def test_a_redo_that_conflicts_can_be_passed_over(work):
    work.commit({"a": "1\n", "b": "1\n"})
    work.prompt()
    work.script("echo 2 > a; echo 2 > b")
    work.undo("a"), work.undo("b")
    work.write("b", "3\n")
    assert "--skip 1" in work.redo(code=1)["notes"][-1]
    work.machine.run("redo", "--skip", 1, "--yes")
    assert (work.read("a"), work.read("b")) == ("2\n", "3\n")
