import pytest

from hookledger.events.sources.places import path_within, project_of


@pytest.mark.parametrize(
    "folder",
    [
        "app/.worktrees/1",
        "app/.worktrees/dev/fix/src",
        "app/.trees/a",
        "app.worktrees/a",
        "app-worktrees/a",
        "app/.kit/worktrees/a",
    ],
)
def test_a_removed_worktree_belongs_to_its_repository(folder):
    assert project_of({"start": f"/home/dev/{folder}"}) == "/home/dev/app"


@pytest.mark.parametrize(
    "folder", [".worktrees/app", ".kit/worktrees/app/a", "worktrees/app", "app/.worktrees", "trees/a"]
)
def test_other_folders_are_projects_of_their_own(folder):
    assert project_of({"start": f"/home/dev/{folder}"}) == f"/home/dev/{folder}"


def test_what_git_said_is_believed():
    assert project_of({"git_root": "/srv/app/.worktrees/clone"}) == "/srv/app/.worktrees/clone"


@pytest.mark.parametrize(
    ("path", "branch", "file"),
    [
        ("/app/src/a.py", "", "src/a.py"),
        ("/app/.worktrees/2/src/a.py", "dev/fix", "src/a.py"),
        ("/app/.worktrees/dev/fix/src/a.py", "dev/fix-it", "src/a.py"),
        ("/app/.claude/worktrees/one/a.py", "", "a.py"),
        ("/app/src/trees/a.py", "", "src/trees/a.py"),
        ("/application/a.py", "", "/application/a.py"),
    ],
)
def test_a_file_has_one_name_in_every_worktree(path, branch, file):
    assert path_within(path, ("", "/app"), branch) == file
