"""Erased events leave the views as a rebuild would have them."""

import os
import random
import shutil

import pytest

from hookledger.events.erasing.plans import plan, plan_sessions
from hookledger.events.store.envelope import Draft
from hookledger.events.store.log_reader import Match
from hookledger.events.system.clock import now
from hookledger.migrations import open_log
from hookledger.projections import views_file
from hookledger.projections.engine import unfolding
from hookledger.projections.engine.views import set_aside
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.local_views import open_views
from hookledger.projections.view_updates import update_views
from tests.builders import NOON, SECOND, answer, append, hook, import_files, record, tool_result, tool_use
from tests.support import CAPTURES, DATA, dump_views

UNIQUE = "toolu_01Zq8Xw3Lk9Pv2Rt7Ym4Nb6H"


@pytest.fixture
def erase_in_place(monkeypatch):
    """Fails if the views are thrown away, or end up other than a rebuild's."""

    def carry_out(log, erasure):
        update_views(log)
        with monkeypatch.context() as patch:
            patch.setattr(views_file, "remove", lambda path: pytest.fail("the views were discarded"))
            erase(log, erasure)
            unfolded = dump_views(log)
        update_views(log, afresh=True)
        assert unfolded == dump_views(log)

    return carry_out


def some_of(log, positions):
    return plan(log, "forget", log.at_positions(sorted(positions)))


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_erased_the_views_equal_a_rebuild(new_machine, erase_in_place, seed):
    machine, chance = new_machine(), random.Random(seed)
    shutil.copy(DATA / "ledgers/0001.db", os.path.join(machine.home.make(), "log.db"))
    with open_log(machine.home) as log:
        import_files(log, CAPTURES / "headless/projects", *sorted((DATA / "faults").iterdir())[seed::2])
        for _ in range(2):
            erase_in_place(log, some_of(log, chance.sample(log.positions(Match(since=0)), 12)))
            erase_in_place(log, plan_sessions(log, [chance.choice(sorted(log.sessions(Match())))]))


@pytest.mark.parametrize("erased", range(1, 8))
def test_sessions_that_share_a_call_or_a_response_are_folded_again_together(log, erase_in_place, erased):
    append(
        log,
        *(answer("Looking.", UNIQUE, output=5, session="parent"), tool_use("make", UNIQUE, session="parent")),
        answer("Looking.", UNIQUE, output=50, session="fork"),
        tool_result("built", UNIQUE, at=NOON + SECOND, session="fork"),
        *(tool_use("make", UNIQUE, session="copy"), answer("Looking.", UNIQUE, output=20, session="copy")),
        tool_result("failed", UNIQUE, error=True, at=NOON + 2 * SECOND, session="last"),
    )
    erase_in_place(log, some_of(log, [erased]))


@pytest.mark.parametrize("erased", [0, 1])
def test_so_are_a_plan_and_the_session_that_carried_it_out(log, erase_in_place, erased):
    import_files(log, DATA / "faults/plan-approved-shown-denied")
    erase_in_place(log, plan_sessions(log, [sorted(log.sessions(Match()))[erased]]))


def test_other_sessions_are_not_read(log, erase_in_place, monkeypatch):
    append(log, *(record("user", f"prompt {number}", session=f"s{number % 3}") for number in range(9)))
    read, decode = set(), unfolding.decode
    monkeypatch.setattr(unfolding, "decode", lambda event: read.add(event.labels.session_id) or decode(event))
    erase_in_place(log, some_of(log, [2]))
    assert read == {"s1"}


def test_an_event_that_was_set_aside_goes_with_its_error(log, erase_in_place):
    append(log, Draft("hookledger", "odd", now(), {"type": "BrainRead", "brain": 7}, {}), hook("Stop"))
    with open_views(log) as views:
        assert set_aside(views)
    erase_in_place(log, some_of(log, [1]))
    with open_views(log) as views:
        assert set_aside(views) == []
