"""Folding sessions apart, in workers, gives what one process gives in the log's order."""

import random
from concurrent.futures import BrokenExecutor, Executor, Future

import pytest

from hookledger.events.erasing.plans import plan_sessions
from hookledger.events.importing.inputs import import_paths
from hookledger.events.importing.streaming import Bulk
from hookledger.events.system.files import remove
from hookledger.events.system.workers import Workers
from hookledger.migrations import open_log
from hookledger.projections import parallel_fold
from hookledger.projections.engine import windows
from hookledger.projections.engine.views import set_aside
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.local_views import open_views
from hookledger.projections.parallel_fold import ParallelFold
from hookledger.projections.view_updates import FoldAlongside, update_views
from hookledger.projections.views_file import folded_up_to
from tests.builders import NOON, SECOND, answer, append, hook, import_files, record, write_transcript
from tests.support import CAPTURES, DATA, dump_views

HOUR = 3600 * SECOND


class AtOnce(Executor):
    """Runs each task as it is submitted, so that a test decides what happens between folding and joining."""

    def submit(self, task, /, *arguments):
        (future := Future()).set_result(task(*arguments))
        return future


class Killed(Executor):
    def submit(self, task, /, *arguments):
        (future := Future()).set_exception(BrokenExecutor())
        return future


@pytest.fixture
def log(machine):
    with open_log(machine.home) as opened:
        yield opened


@pytest.fixture
def copied(monkeypatch):
    """Makes windows and shards tiny, and lists the shards that were used."""
    monkeypatch.setattr(parallel_fold, "SMALLEST_WINDOW", 2)
    monkeypatch.setattr(windows, "_SMALLEST_SHARD", 1)
    numbers, copy_shard = [], windows.copy_shard
    monkeypatch.setattr(windows, "copy_shard", lambda *given: (numbers.append(given[-1]), copy_shard(*given)))
    return numbers


def in_parallel(log, pool=None):
    update_views(log, afresh=True, parallel=ParallelFold(log, Workers(pool or AtOnce(), 2)))
    return dump_views(log)


def in_order(log):
    update_views(log, afresh=True)
    return dump_views(log)


def prompts(session, at=NOON, count=3):
    return [record("user", f"{session} prompt {number}", at + number, session) for number in range(count)]


@pytest.mark.parametrize("window", [40, 150, 100_000])
def test_captured_sessions_with_forks_and_plans_fold_alike_in_any_windows(log, monkeypatch, copied, window):
    import_files(log, CAPTURES, DATA / "faults")
    monkeypatch.setattr(parallel_fold, "LARGEST_WINDOW", window)
    # Sessions that share rows must not end up in one shard by a good guess.
    monkeypatch.setattr(windows, "_runs_of", lambda sessions, most: [session.positions for session in sessions])
    assert in_parallel(log) == in_order(log)
    assert copied


@pytest.mark.parametrize("seed", range(8))
def test_interleaved_sessions_that_repeat_each_others_responses_fold_alike(log, monkeypatch, copied, seed):
    chance = random.Random(seed)
    for number in range(90):
        session, at = f"s{number // 8 + chance.randrange(3)}", NOON + number * HOUR
        message = f"msg_01Zq8Xw3Lk9Pv2Rt7Ym4Nb{chance.randrange(number + 1) if chance.random() < 0.15 else number:03}"
        append(log, answer("Done.", message, chance.randrange(99), at=at, session=session))
        if chance.random() < 0.2:
            append(log, hook("UserPromptSubmit", at, chance.choice([session, ""]), prompt="go on"))
    monkeypatch.setattr(parallel_fold, "LARGEST_WINDOW", chance.choice([15, 30, 60]))
    monkeypatch.setattr(windows, "_runs_of", lambda sessions, most: [session.positions for session in sessions])
    assert in_parallel(log) == in_order(log)
    assert copied


def test_an_event_that_a_worker_cannot_fold_is_set_aside_as_ever(log, copied):
    append(log, *prompts("a"), *prompts("b", NOON + HOUR), hook("Stop", session="b")._replace(format="from-the-future"))
    found = []
    for fold in (in_parallel, in_order):
        fold(log)
        with open_views(log) as views:
            found.append(set_aside(views))
    assert found[0] == found[1]
    assert {row["position"] for row in found[0]} == {7}


def test_if_a_worker_is_killed_the_writer_does_its_work(log, copied):
    append(log, *prompts("a"), *prompts("b", NOON + HOUR))
    assert in_parallel(log, Killed()) == in_order(log)
    assert not copied


def test_what_is_erased_after_a_worker_read_it_does_not_reach_the_views(log, copied, monkeypatch):
    append(log, *prompts("kept"), *prompts("erased", NOON + HOUR))
    with FoldAlongside(log, Workers(AtOnce(), 2)) as fold:
        with monkeypatch.context() as patch:
            patch.setattr(ParallelFold, "_can_join", lambda self: False)
            fold.keep_up()
        erase(log, plan_sessions(log, ["erased"]))
        for suffix in ("", "-wal", "-shm"):
            remove(log.home.views + suffix)  # so that the views stand where the worker began
        fold.catch_up(lambda done, total: None)
    assert "erased prompt" not in repr(dump_views(log)["sessions"])
    assert dump_views(log) == in_order(log)


def test_during_an_import_the_newest_session_answers_first_and_a_query_says_so(machine, log, copied):
    for day in (2, 0, 1):
        write_transcript(machine.root / f"in/{day}.jsonl", prompts(f"day-{day}", NOON + day * 24 * HOUR))
    seen = []

    def ask_before_folding():
        result = machine.run("sessions")
        seen.append([day for day in range(3) if f"day-{day}" in result.stdout])
        assert "An import is under way" in result.stderr
        fold.keep_up()

    with FoldAlongside(log, Workers(AtOnce(), 2)) as fold:
        fold.catch_up(lambda done, total: None)
        import_paths(log, [str(machine.root / "in")], Bulk(on_sessions_stored=ask_before_folding))
    assert seen == [[], [2], [1, 2]]
    assert folded_up_to(log) == log.last_position()
    assert machine.run("sessions").stderr == ""


def test_an_audit_waits_for_all_that_an_import_has_stored(machine, log):
    with FoldAlongside(log, None) as fold:
        fold.catch_up(lambda done, total: None)
        import_files(log, CAPTURES / "headless" / "projects")
        assert machine.json("audit")


@pytest.mark.real_processes
def test_the_installed_import_and_rebuild_with_real_workers_equal_one_process(machine, log):
    for session in range(12):
        records = [
            record("user", f"{number} " + "word " * 160, NOON + session * HOUR + number, f"s{session}")
            for number in range(900)
        ]
        write_transcript(machine.root / f"in/{session}.jsonl", records)
    assert machine.json("import", machine.root / "in")["events"] == 10_800
    imported = dump_views(log)
    machine.run("rebuild")
    assert imported == dump_views(log) == in_order(log)
