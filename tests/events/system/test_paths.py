import pytest

from hookledger.events.system.paths import RecordedPath


@pytest.mark.parametrize(
    ("folder", "path", "inside"),
    [
        (r"C:\Users\dev\app", r"c:\users\DEV\app\Src\a.py", "Src/a.py"),
        ("C:/Users/dev/app/", "/c/Users/dev/app/a.py", "a.py"),
        (r"\\?\C:\app", r"C:\app\a.py", "a.py"),
        (r"\\nas\share", r"\\NAS\share\a.py", "a.py"),
        (r"C:\İş", r"C:\İş\a.py", "a.py"),
        (r"C:\app", r"C:\app2\a.py", None),
        ("/home/dev/app", "/home/dev/App/a.py", None),
        ("/home/dev/app", r"/home/dev/app/a\b.py", r"a\b.py"),
        ("", "/a.py", None),
    ],
)
def test_a_path_is_made_relative_by_the_rules_of_its_own_system(folder, path, inside):
    assert RecordedPath(folder).relative(path) == inside


@pytest.mark.parametrize(
    ("folder", "path", "whole"),
    [
        (r"c:\app\src", r"..\docs\.\a.md", "C:/app/docs/a.md"),
        (r"C:\app", r"d:\a.md", "D:/a.md"),
        ("/app", r"C:\a.md", "C:/a.md"),
        ("/app", "/c/a.md", "/c/a.md"),
    ],
)
def test_a_path_is_resolved_from_a_folder(folder, path, whole):
    assert RecordedPath(folder).resolve(path) == whole


def test_only_whole_names_end_a_path():
    project = RecordedPath(r"C:\git\StarCar")
    assert [project.ends_with(end) for end in ("starcar", r"git\starcar", "car")] == [True, True, False]
