import os

import pytest

from hookledger.commands.file_changes import apply_changes
from hookledger.commands.setup.brain_files import plan_brain_files
from hookledger.commands.vitals.command import refresh_vitals
from hookledger.events.system.errors import LedgerError
from hookledger.hooks.brain.formats import parse_vitals
from hookledger.hooks.brain.workspace import pending_alerts
from hookledger.migrations import open_log
from tests.hosts import VITALS

pytestmark = pytest.mark.usefixtures("clock")
TYPED = """\
---
# Kept by hand.
Generated_At: "2020-01-01T00:00:00Z" # when
owner: 'Sam'  # mine
reviewed: 2026-02-10T08:15:30.1234567+00:00
extras: {flag: True, nothing: ~, old: yes, code: 007, ratio: 1.10}
people:
    - Zoë   # first

    - Al
BRAIN_VITALS:
    last_scan_at: "2020-01-01T00:00:00Z"
    MD_FILES: 0
    md_lines: 9     # counted
    md_bytes: 0
    note: |
        two
        lines
chemical_state:
    inflammation: 1
    cortisol: "2"
# The end.
"""


@pytest.fixture
def refresh(machine, brain):
    for page in brain.folder.rglob("*.md"):
        page.unlink()

    def refresh():
        with open_log(machine.home) as log:
            refresh_vitals(log, str(machine.project), str(machine.project))
        return parse_vitals(brain.vitals.read_bytes().decode("utf-8-sig"))

    return refresh


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_only_the_measured_values_change(brain, refresh, encoding, ending):
    brain.vitals.write_bytes(TYPED.replace("\n", ending).encode(encoding))
    brain.vitals.chmod(0o640)
    (brain.folder / "a.md").write_text("1\n2\n3")
    refresh()
    expected = TYPED.replace("2020-01-01T00:00:00Z", "2026-02-12T08:15:30Z").replace("FILES: 0", "FILES: 1")
    expected = expected.replace("lines: 9", "lines: 3").replace("bytes: 0", "bytes: 5").replace("ion: 1", "ion: 0")
    assert brain.vitals.read_bytes() == expected.replace("\n", ending).encode(encoding)
    assert brain.vitals.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "text",
    [
        VITALS,
        "# one\n# two",
        "# one\n---\n# two\n",
        "chemical_state:  # one\n  # two\nbrain_vitals:\n# three\ngates: []  # four\n",
        "generated_at: yesterday  # one\nchemical_state: {inflammation: lots}\nbrain_vitals: ~ # two\n",
        "# one\n---\n# two\nchemical_state: {\n  inflammation: 0,  # three\n  cortisol: 1\n}\n",
        "gates:\n  require_wbc: [  # one\n    a,  # two\n    b,\n    # three\n  ]\n",
        "mine: 1  # one\nours: 2  # two\n---\n# three\n",
    ],
)
def test_comments_survive_wherever_they_are(brain, refresh, text):
    brain.vitals.write_text(text)
    (brain.folder / "a.md").write_text("line\n" * 5001)
    values = refresh()
    assert (values.md_lines, values.inflammation, values.block_new_features) == (5001, 2, True)
    written = brain.vitals.read_text()
    assert [line for line in text.splitlines() if line.partition("#")[2] not in written] == []
    refresh()
    assert brain.vitals.read_text() == written


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("brain_vitals: {md_lines: 9,  # why\n  mine: 1}\n", "md_lines: 0,  # why\n  mine: 1}\n"),
        ("chemical_state:\n    cortisol: 1 # a\n\n# b\nmine: 1", "1 # a\n    inflammation: 0\n\n# b\nmine: 1\n"),
        ("base: &base {md_lines: 9}\nbrain_vitals:\n  <<: *base\n", "base: &base {md_lines: 9}\n"),
        ("generated_at: &at x\nbrain_vitals: {last_scan_at: *at}", "last_scan_at: *at}"),
        ("mine:\xa0[1,2,   3]\t\nmine: again\n...\n", "mine:\xa0[1,2,   3]\t\nmine: again\n"),
    ],
)
def test_the_text_around_the_measured_values_stays_as_it_was_typed(brain, refresh, before, after):
    brain.vitals.write_text(before, "utf-8")
    values = refresh()
    assert (values.md_lines, values.inflammation) == (0, 0) and after in brain.vitals.read_text("utf-8")


@pytest.mark.parametrize(("lines", "inflammation"), [(2500, 0), (2501, 1), (5000, 1), (5001, 2)])
def test_inflammation_follows_the_lines(brain, refresh, lines, inflammation):
    (brain.folder / "a.md").write_bytes(b"line\r\n" * lines)
    values = refresh()
    assert (values.inflammation, values.block_new_features) == (inflammation, inflammation == 2)


def test_a_block_ends_with_its_inflammation_unless_the_user_set_it(brain, refresh):
    (brain.folder / "a.md").write_text("\n" * 6000)
    assert refresh().block_new_features is True
    (brain.folder / "a.md").unlink()
    assert refresh().block_new_features is False
    brain.edit("block_new_features: false", "block_new_features: true")
    assert refresh().block_new_features is True


def test_only_what_is_in_scope_is_counted_and_no_link_is_followed(machine, brain, refresh):
    (machine.user / "diary.md").write_text("private\n" * 100)
    (brain.folder / "deep" / "er").mkdir(parents=True)
    for name in ("a.md", "deep/er/b.md", "inf_c.md", "deep/inf_d.md", "e.txt"):
        (brain.folder / name).write_text("one\n")
    (brain.folder / "link.md").symlink_to(machine.user / "diary.md")
    (brain.folder / "home").symlink_to(machine.user)
    os.mkfifo(brain.folder / "pipe.md")
    assert refresh()[-3:] == (2, 2, 8)
    brain.edit('["**/inf_*.md"]', '["deep"]')
    assert refresh().md_files == 2


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("root: _brain_v1", "root: ..", "not a folder inside the workspace"),
        ("require_wbc: []", "require_wbc: [", "line 6"),
        ("schema_version: 1", "# mine\ngates: {}", "line 7: gates is set twice"),
        ("cortisol: 0", "cortisol: 7", "line 5: cortisol"),
    ],
)
def test_a_faulty_file_is_left_untouched(brain, refresh, old, new, problem):
    brain.edit(old, new)
    with pytest.raises(LedgerError, match=problem):
        refresh()
    assert brain.vitals.read_text() == VITALS.replace(old, new)


def test_a_link_in_a_clone_cannot_redirect_the_rewrite(machine, brain, refresh):
    (machine.user / "other.yaml").write_text("a: 1\n")
    brain.vitals.unlink()
    brain.vitals.symlink_to(machine.user / "other.yaml")
    with pytest.raises(LedgerError, match="symbolic link"):
        refresh()
    assert (machine.user / "other.yaml").read_text() == "a: 1\n"


def test_a_missing_file_is_made(brain, refresh):
    brain.vitals.unlink()
    brain.vitals.parent.rmdir()
    assert refresh().mode == "rest_digest"


def test_a_scaffold_has_no_alerts_and_true_counts_and_spares_the_users_files(machine):
    project, folder = str(machine.project), machine.project / "_brain_v1"
    folder.mkdir()
    (folder / "homeostasis.yaml").write_text("# mine\n")
    (folder / "notes.md").write_text("one\ntwo\n")
    apply_changes(plan_brain_files(project))
    values = parse_vitals((folder / "4_evolution" / "vitals.yaml").read_text())
    assert values.md_lines == sum(len(page.read_text().splitlines()) for page in folder.rglob("*.md"))
    assert (folder / "homeostasis.yaml").read_text() == "# mine\n"
    assert pending_alerts(machine.home, project) == plan_brain_files(project) == []


def test_a_scaffold_is_not_written_through_a_link(machine):
    (machine.project / "_brain_v1").symlink_to(machine.user)
    with pytest.raises(LedgerError, match="symbolic link"):
        plan_brain_files(str(machine.project))


def test_a_refresh_that_would_change_a_value_of_the_users_is_refused(brain, refresh):
    brain.vitals.write_text(text := "brain_vitals: &counts\n  md_lines: 9\nlast_year: *counts\n")
    with pytest.raises(LedgerError, match="without changing more"):
        refresh()
    assert brain.vitals.read_text() == text
