"""Real folders and links, under a temp folder, where project, home and ledger must still be themselves."""

import pytest

from hookledger.hooks.gate.policy.engine import decide
from tests.hooks.gate.calls import DEFAULT, call, rule_for


@pytest.fixture
def folders(tmp_path):
    found = {"home": tmp_path / "home", "project": tmp_path / "home/app", "ledger": tmp_path / "ledger"}
    for folder in found.values():
        folder.mkdir()
    return found


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("rm -rf ~", "delete.home"),
        ("rm -rf ../..", "delete.home"),
        ("rm -rf .", "delete.project"),
        ("rm -rf ../app-backup", "delete.outside"),
        ("touch ../../ledger/config.toml", "ledger.alter"),
        ("git reset --hard", "git.discard"),
        ("cat ~/.ssh/id_rsa", "read.secret"),
        ("rm -rf build ../../scratch", ""),
    ],
)
def test_protected_folders_win_over_the_temp_folder(folders, command, rule):
    assert rule_for(command, **folders) == rule


@pytest.mark.parametrize(
    ("home", "project"), [("/root", "/root/app"), ("/root", "/usr/src/app"), ("/var/lib/ci", "/var/www/site")]
)
def test_a_home_or_project_under_a_system_folder_is_still_itself(home, project):
    rules = [rule_for(f"rm -rf {path}", home=home, project=project) for path in ("build", "~/notes", "~", "/usr/lib")]
    assert rules == ["", "delete.outside", "delete.home", "delete.system"]


def test_starting_in_the_home_folder_does_not_expose_its_folders():
    assert rule_for("rm -rf Documents", project="/home/dev") == "delete.outside"
    assert rule_for("touch notes.txt; rm -rf site/build", project="/home/dev") == ""


def test_a_link_is_judged_by_where_it_leads_unless_it_is_itself_deleted(folders):
    (folders["project"] / "conf").symlink_to("/etc")
    (folders["project"] / "key").symlink_to(folders["home"] / ".ssh/deploy")
    assert decide(call("Write", {"file_path": "conf/motd"}, **folders), DEFAULT).rule == "write.system"
    assert rule_for("cat key", **folders) == "read.secret"
    assert rule_for("rm -rf conf/", **folders) == "delete.system"
    assert rule_for("rm -rf conf key", **folders) == ""


def test_a_project_reached_through_a_link_is_the_project(folders, tmp_path):
    (folders["home"] / "current").symlink_to(folders["project"])
    assert rule_for("rm -rf ~/current/build", **folders) == ""
    assert rule_for("rm -rf ~/app", **{**folders, "project": folders["home"] / "current"}) == "delete.project"


def test_a_loop_of_links_is_judged_where_it_lies(folders):
    (folders["project"] / "loop").symlink_to("loop")
    decision = decide(call("Write", {"file_path": "loop/a"}, **folders), DEFAULT)
    assert (decision.verdict, decision.understood) == ("abstain", True)


def test_the_projects_worktrees_belong_to_it(folders):
    assert rule_for("touch ../fix/a", **folders) == "write.outside"
    record = folders["project"] / ".git/worktrees/fix"
    record.mkdir(parents=True)
    (record / "gitdir").write_text(f"{folders['home']}/fix/.git\n")
    assert rule_for("touch ../fix/a", **folders) == ""


def test_the_current_worktree_and_the_main_root_are_both_protected():
    inside = {"cwd": "/home/dev/fix", "worktree": "/home/dev/fix"}
    assert rule_for("touch a ../app/b", **inside) == ""
    assert rule_for("rm -rf .", **inside) == rule_for("rm -rf ../app/.git", **inside) == "delete.project"


def test_the_hosts_folder_and_the_temp_folder_may_be_moved():
    moved = {"config_dir": "/home/dev/conf", "tmpdir": "/home/dev/scratch"}
    assert rule_for("touch ~/conf/plans/a.md ~/scratch/a", **moved) == ""
    assert rule_for("touch ~/conf/settings.json", **moved) == "settings.hooks"


def test_a_windows_call_is_judged_by_its_own_folders():
    windows = {"home": "C:\\Users\\dev", "project": "C:\\Users\\dev\\app"}
    paths = ("C:\\Users\\dev\\app\\a.py", "..\\app2\\a.py", "C:\\Windows\\hosts")
    rules = [decide(call("Write", {"file_path": path}, **windows), DEFAULT).rule for path in paths]
    assert rules == ["", "write.outside", "write.system"]
