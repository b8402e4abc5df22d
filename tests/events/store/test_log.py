import hashlib
import json
import os
import shutil
import sqlite3
import zlib

import pytest
from alembic.script import ScriptDirectory

from hookledger import migrations
from hookledger.events.sources.places import describe_place, read_git
from hookledger.events.store import log_file
from hookledger.events.store.log_file import SCHEMA_REVISIONS, DamagedLog, NewerLedger
from hookledger.events.store.maintenance import relabel
from hookledger.events.store.spool import drain, spool, spooled
from hookledger.events.store.verify import verify
from hookledger.events.system.home import Home
from hookledger.migrations import open_log, upgrade
from tests.builders import append, hook, steps_of
from tests.support import GUARDS


@pytest.fixture
def five(log):
    append(log, *(hook("UserPromptSubmit", prompt=f"prompt {number}") for number in range(5)))
    return log


def tamper(log, *statements):
    for (name,) in log.run(GUARDS):
        log.run(f"DROP TRIGGER {name}")
    for statement in statements:
        log.run(statement)


def test_one_delivery_is_stored_once_and_two_alike_twice(log):
    draft = hook("Stop")
    assert [log.append(one)[1] for one in (draft, draft, draft._replace(key="another"))] == [True, False, True]
    first, second = log.read()
    assert first.body_hash != second.body_hash, "the salt hides that they are alike"


def test_an_effect_is_stored_with_its_cause_or_not_at_all(log):
    with pytest.raises(TypeError):
        log.append(hook("PreToolUse"), hook("Broken", value=object()))
    assert log.last_position() == 0
    cause, _ = log.append(hook("PreToolUse"), hook("Effect"))
    assert list(log.read())[1].body()["context"]["cause"] == cause.ref


def test_the_chain_is_as_the_docs_define_it(five):
    append(five, hook("Stop")._replace(key='é "quoted"\n'))
    previous = "00" * 32
    columns = "origin, sequence, recorded_at, format, version, delivery_key"
    for *facts, data, link in five.run(f"SELECT {columns}, data, chain_hash FROM events JOIN bodies USING (position)"):
        facts = [1, previous, *facts, hashlib.sha256(zlib.decompress(data)).hexdigest()]
        previous = hashlib.sha256(json.dumps(facts, separators=(",", ":"), ensure_ascii=False).encode()).hexdigest()
        assert previous == link.hex()
    assert verify(five)[:3] == (True, 6, previous)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET recorded_at = 0",
        "UPDATE events SET session_id = 'other'",
        "DELETE FROM events",
        "UPDATE bodies SET data = x'00'",
        "DELETE FROM bodies",
        "INSERT OR REPLACE INTO bodies VALUES (1, x'00')",
        "INSERT OR REPLACE INTO events SELECT * FROM events WHERE position = 2",
    ],
)
def test_the_log_is_append_only(five, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        five.run(statement)


def swap(table):
    return [f"UPDATE {table} SET position = {new} WHERE position = {old}" for old, new in ((3, -1), (4, 3), (-1, 4))]


@pytest.mark.parametrize(
    ("statements", "position", "words"),
    [
        (["UPDATE events SET recorded_at = recorded_at + 1 WHERE position = 3"], 3, "altered"),
        (["UPDATE events SET body_hash = 'text' WHERE position = 3"], 3, "altered"),
        (["UPDATE bodies SET data = (SELECT data FROM bodies WHERE position = 1) WHERE position = 3"], 3, "body does"),
        (["UPDATE bodies SET data = 'not even compressed' WHERE position = 2"], 2, "body does"),
        (["DELETE FROM events WHERE position = 3"], 3, "missing"),
        (["DELETE FROM events WHERE position = 5"], 5, "missing"),
        (["DELETE FROM bodies WHERE position = 4"], 4, "no erasure covers"),
        ([*swap("events"), *swap("bodies")], 3, "out of order"),
        (["UPDATE events SET session_id = 'hidden' WHERE position = 2"], 2, "index columns"),
    ],
)
def test_verify_names_the_first_bad_position(five, statements, position, words):
    tamper(five, *statements)
    result = verify(five)
    assert (result.ok, result.position) == (False, position)
    assert words in result.problem


def test_only_an_anchor_catches_a_log_cut_short(five):
    noted = verify(five).head
    append(five, hook("Stop"))
    assert verify(five, noted).ok
    tamper(five, "DELETE FROM events WHERE position > 4", "DELETE FROM bodies WHERE position > 4")
    assert verify(five).ok
    assert not verify(five, noted).ok


def test_index_columns_can_be_recomputed(five):
    with five.maintenance():
        five.run("UPDATE events SET session_id = 'misread'")
    relabel(five)
    assert verify(five).ok


def test_spooled_events_land_once_and_a_broken_file_is_kept_aside(log):
    draft = hook("Stop")
    for _ in range(2):
        spool(log.home, [draft])
    with open(log.home.path("spool", "0.json"), "w") as file:
        file.write("[half")
    drain(log)
    assert (log.last_position(), spooled(log.home), len(spooled(log.home, ".broken"))) == (1, [], 1)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_damaged_log_is_never_overwritten(tmp_path, content):
    (tmp_path / "log.db").write_bytes(content)
    with pytest.raises(DamagedLog):
        open_log(Home(tmp_path))
    assert (tmp_path / "log.db").read_bytes() == content


def test_a_newer_ledger_is_refused(log):
    log.run("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(NewerLedger, match="Upgrade"):
        open_log(log.home)


def test_hooks_know_every_revision():
    revisions = ScriptDirectory(os.path.dirname(migrations.__file__)).walk_revisions()
    assert tuple(reversed([script.revision for script in revisions])) == SCHEMA_REVISIONS


def test_an_upgrade_is_made_after_a_backup(five, tmp_path, monkeypatch):
    scripts = tmp_path / "scripts"
    shutil.copytree(os.path.dirname(migrations.__file__), scripts)
    (scripts / "versions" / "next.py").write_text(
        f"from alembic import op\nrevision = 'next'\ndown_revision = '{SCHEMA_REVISIONS[-1]}'\n"
        "def upgrade(): op.execute('CREATE TABLE added (x)')\n"
    )
    monkeypatch.setattr(upgrade, "__file__", str(scripts / "upgrade.py"))
    monkeypatch.setattr(log_file, "SCHEMA_REVISIONS", (*SCHEMA_REVISIONS, "next"))
    with open_log(five.home) as upgraded:
        assert (upgraded.run("SELECT * FROM added"), verify(upgraded)[:2]) == ([], (True, 5))
    (backup,) = os.listdir(five.home.path("backups"))
    copy = sqlite3.connect(five.home.path("backups", backup))
    assert copy.execute("SELECT version_num, (SELECT count(*) FROM events) FROM alembic_version").fetchall() == [
        (SCHEMA_REVISIONS[-1], 5)
    ]


def test_subfolders_and_worktrees_belong_to_the_main_root_and_credentials_stay_out(tmp_path):
    main, tree = tmp_path / "api", tmp_path / "elsewhere"
    linked = main / ".git" / "worktrees" / "fix"
    for folder in (linked, tree / "src"):
        folder.mkdir(parents=True)
    (main / ".git" / "config").write_text('[remote "origin"]\n\turl = https://me:p@ss@example.com/api.git\n')
    (linked / "commondir").write_text("../..\n")
    (linked / "HEAD").write_text("ref: refs/heads/fix/login\n")
    (tree / ".git").write_text(f"gitdir: {linked}\n")
    expected = {
        "git_root": str(main),
        "worktree": str(tree),
        "branch": "fix/login",
        "remote": "https://example.com/api.git",
    }
    assert read_git(str(tree / "src")) == expected


@pytest.mark.parametrize("repository_is_here", [True, False])
def test_a_worktree_that_the_host_removed_still_belongs_to_its_repository(tmp_path, repository_is_here):
    main = tmp_path / "api"
    if repository_is_here:
        (main / ".git").mkdir(parents=True)
        (main / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    for tree in (f"{main}/.claude/worktrees/fix", f"{main}/.claude/worktrees/fix/.claude/worktrees/agent-1"):
        start = f"{tree}/src"
        assert describe_place(start, start) == {"start": start, "git_root": str(main), "worktree": tree}
    shared = f"{tmp_path}/.worktrees/api"  # such a folder may serve many repositories
    assert describe_place(shared, shared) == {"start": shared}


def test_a_read_only_ledger_can_be_verified_and_queried(tmp_path, monkeypatch):
    with open_log(Home(tmp_path)) as log:
        append(log, hook("UserPromptSubmit", prompt="evidence"))
    before = sorted(os.listdir(tmp_path))
    # Permissions do not bind root, whom the tests may run as.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and os.path.exists(path))
    with open_log(Home(tmp_path)) as log:
        assert verify(log).ok and steps_of(log)[0]["text"] == "evidence"
        assert sorted(os.listdir(tmp_path)) == before
