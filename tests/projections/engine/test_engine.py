import os
import random
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
import sqlalchemy as sa

from hookledger.events.system.errors import ViewsDiscarded
from hookledger.projections import api
from hookledger.projections.engine import refold, step_pages
from hookledger.projections.engine.definition import Projection, StepProjection, step_table, table
from hookledger.projections.engine.live import LiveViews
from hookledger.projections.engine.reducer import Reducer
from hookledger.projections.engine.refold import state_after
from hookledger.projections.engine.views import set_aside
from hookledger.projections.local_views import open_views
from hookledger.projections.registry import PROJECTIONS
from hookledger.projections.sessions import list_sessions
from hookledger.projections.view_updates import lag, update_views
from hookledger.projections.views_file import views_lock
from tests.builders import NOON, SECOND, answer, append, bash, hook, record, steps_of, tool_result, tool_use
from tests.support import dump_views


def turn(chance, session, number):
    """One turn as the hooks see it, and as the transcript does."""
    at, prompt = NOON + number * 100 * SECOND, chance.choice(["yes", f"Please work on task {number}"])
    ids = {"session": session, "prompt_id": f"turn-{number}"}
    hooks = [hook("UserPromptSubmit", at, prompt=prompt, **ids)]
    records = [record("user", prompt, at, session, promptId=ids["prompt_id"])]
    for index in range(chance.randrange(8)):
        at += SECOND
        command, id, fails = (
            chance.choice(["pytest", "ls", "make"]),
            f"{session}-{number}-{index}",
            chance.random() < 0.4,
        )
        call = bash(command, id) | ids | ({"agent_id": "helper"} if chance.random() < 0.2 else {})
        hooks += [hook("PreToolUse", at, **call)] * chance.choice([1, 1, 2])
        if chance.random() < 0.3:
            hooks.append(hook("PermissionRequest", at + 1, **call))
        hooks.append(
            hook("PostToolUseFailure", at + 9, error="Exit code 1", **call)
            if fails
            else hook("PostToolUse", at + 9, **call)
        )
        stamp = at - chance.randrange(3 * SECOND)
        records += [
            tool_use(command, id, at=stamp, session=session),
            tool_result("out", id, fails, at=at + 9, session=session),
        ]
    hooks.append(hook("Stop", at + SECOND, last_assistant_message="Done.", **ids))
    return hooks, [*records, answer("Done.", f"{session}-{number}", at=at + 99, session=session)]


def history(seed):
    chance, events = random.Random(seed), []
    for number in range(22):
        hooks, records = turn(chance, chance.choice("aaab"), number)
        events += hooks
        place = chance.choice([len(events), len(events), chance.randrange(len(events))])
        events[place:place] = records
    for _ in range(15):
        late = events.pop(chance.randrange(len(events)))
        events.insert(chance.randrange(len(events)), late)
        if not isinstance(late, dict):
            events.append(late._replace(key=f"{late.key}-retried"))
    return chance, events


@pytest.mark.parametrize("seed", range(4))
def test_incremental_live_and_rebuilt_views_are_equal(log, seed):
    chance, events = history(seed)
    reducers = [one.reducer for one in PROJECTIONS if isinstance(one, StepProjection)]
    live = LiveViews(log)

    def live_states():
        with live.snapshot():
            return [live.session("a").state(reducer) for reducer in reducers]

    for event in events:
        append(log, event)
        if chance.random() < 0.3:
            seen_by_a_hook = live_states()
            if chance.random() < 0.12:
                with open_views(log) as views:
                    assert seen_by_a_hook == [state_after(views.connection, one, "a", 1 << 20) for one in reducers]
    live.close()
    incremental = dump_views(log)
    os.remove(log.home.views)
    assert dump_views(log) == incremental
    with open_views(log) as views:
        assert set_aside(views) == []
    assert len(incremental["steps"]) > 100


def test_a_transcript_tail_refolds_one_turn_however_long_the_session(log, monkeypatch):
    chance = random.Random(1)
    for number in range(120):
        append(log, *(event for source in turn(chance, "s", number) for event in source))
    hooks, records = turn(chance, "s", 120)
    append(log, *hooks)
    assert len(steps_of(log)) > 600
    folded, advance = set(), refold.advance
    monkeypatch.setattr(refold, "advance", lambda *given: folded.add(given[-1].key) or advance(*given))
    append(log, *records)
    update_views(log)
    assert 0 < len(folded) <= 64 + len(hooks)


def counting(version, fails_on=None):
    counts = table(
        "counts", sa.Column("type", sa.Text, primary_key=True), sa.Column("total", sa.Integer, nullable=False)
    )

    def fold(recorded, rows):
        row = rows.get(counts, "all") or {"type": "all", "total": 0}
        row["total"] += version
        if recorded.reading.type == fails_on:
            raise ValueError("cannot digest")
        rows.put(counts, row)

    return Projection("counts", version, [counts], fold)


def own(log, projection, sql):
    with api.fold(log.home.path("own.db"), projection, home=log.home.folder) as connection:
        return connection.exec_driver_sql(sql).all()


def test_raising_a_version_rebuilds_the_projection(log):
    append(log, hook("Stop"), hook("Stop"))
    assert own(log, counting(1), "SELECT total FROM counts") == [(2,)]
    append(log, hook("Stop"))
    assert own(log, counting(1), "SELECT total FROM counts") == [(3,)]
    assert own(log, counting(10), "SELECT total FROM counts") == [(30,)]


def test_an_event_that_cannot_be_digested_is_set_aside_without_a_trace(log):
    append(log, hook("Stop"), hook("Poison"), hook("Stop"), hook("Stop"))
    assert own(log, counting(1, "Poison"), "SELECT total FROM counts") == [(3,)]
    assert own(log, counting(1, "Poison"), "SELECT position, error FROM set_aside") == [
        (2, "ValueError: cannot digest")
    ]


def test_a_step_that_cannot_be_digested_is_set_aside(log):
    def advance(state, step):
        if not step.text:
            raise ValueError("empty")
        yield "lengths", {"length": len(step.text)}

    append(log, *(hook("UserPromptSubmit", prompt=text) for text in ("ab", "", "abcde")))
    projection = StepProjection(
        Reducer("lengths", 1, dict, advance), [step_table("lengths", sa.Column("length", sa.Integer))]
    )
    assert own(log, projection, "SELECT step_index, length FROM lengths") == [(0, 2), (2, 5)]
    assert own(log, projection, "SELECT position FROM set_aside") == [(2,)]


@pytest.mark.parametrize(
    "damage", [lambda data: b"garbage" * 999, lambda data: data[: len(data) // 2], lambda data: b""]
)
def test_damaged_views_heal_themselves(log, damage):
    append(log, hook("UserPromptSubmit", prompt="hello"))
    before = steps_of(log)
    with open(log.home.views, "r+b") as file:
        data = damage(file.read())
        file.seek(0)
        file.write(data)
        file.truncate()
    assert steps_of(log) == before
    assert not any(lag(log).values())


def test_a_damaged_page_of_steps_is_made_again(log):
    append(log, *(hook("UserPromptSubmit", NOON + at * SECOND, prompt=f"task {at}") for at in range(20)))
    before = steps_of(log)
    with closing(sqlite3.connect(log.home.views)) as database, database:
        assert database.execute("UPDATE step_pages SET data = substr(data, 5)").rowcount
    with pytest.raises(ViewsDiscarded):
        steps_of(log)
    assert steps_of(log) == before


def test_ctrl_c_while_a_step_is_read_ends_the_query_and_leaves_the_views(log, monkeypatch):
    append(log, hook("UserPromptSubmit", prompt="hello"))
    update_views(log)
    monkeypatch.setattr(step_pages, "step_json", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        steps_of(log)
    assert os.path.exists(log.home.views)


def test_a_clock_that_jumps_back_does_not_reorder_a_session(log):
    append(log, *(hook("UserPromptSubmit", NOON - hours * 3600 * SECOND, prompt=str(hours)) for hours in (0, 5, 2)))
    assert [step["text"] for step in steps_of(log)] == ["0", "5", "2"]


def test_a_query_that_finds_the_views_damaged_waits_for_the_folds_lock_to_discard_them(log):
    append(log, hook("UserPromptSubmit", prompt="mend it"))
    update_views(log)
    with closing(sqlite3.connect(log.home.views)) as database:
        database.execute("DROP TABLE sessions")

    def ask():
        with open_views(log) as views:
            return list_sessions(views)

    with ThreadPoolExecutor() as pool:
        with views_lock(log.home):
            asking = pool.submit(ask)
            assert not wait([asking], 0.5).done and os.path.exists(log.home.views)
        assert isinstance(asking.exception(), ViewsDiscarded)
    assert [row["title"] for row in ask()] == ["mend it"]
