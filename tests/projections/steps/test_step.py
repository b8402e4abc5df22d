"""A step is a typed, immutable value, which is the same in memory as in the views."""

import pytest

from hookledger.events.system.records import replace
from hookledger.projections.engine import step_pages, step_store, stored_steps
from hookledger.projections.engine.bookkeeping import SET_ASIDE, SNAPSHOTS
from hookledger.projections.engine.databases import catch_up_file
from hookledger.projections.engine.definition import StepView, step_table
from hookledger.projections.engine.views import sqlite_engine
from hookledger.projections.steps.call import Call, GateVerdict
from hookledger.projections.steps.step import Prompt, Step, Stop
from tests.builders import NOON, SECOND, append, bash, hook
from tests.support import CAPTURES, captured_hooks


def test_a_field_that_a_kind_of_step_lacks_is_refused():
    with pytest.raises(TypeError, match="Step has no field 'knid'"):
        Step(knid="x")
    with pytest.raises(TypeError, match="Stop has no field 'tool'"):
        Stop(tool="Bash")
    with pytest.raises(AttributeError, match="outcom"):
        replace(Call(), outcom="ok")


def test_steps_are_equal_by_their_values():
    assert Call(tool="Bash", gate=GateVerdict(rule="a")) == Call(gate=GateVerdict(rule="a"), tool="Bash", output="")
    assert Call(tool="Bash") != Call(tool="Read")
    assert Prompt(text="a") != Step(kind="prompt", text="a")


def test_a_step_cannot_be_changed():
    call = Call(outcome="ok")
    with pytest.raises(AttributeError, match="cannot be changed"):
        call.outcome = "failed"
    assert (replace(call, outcome="failed").outcome, call.outcome) == ("failed", "ok")


def test_the_public_fields_of_a_call_are_empty_on_other_steps():
    stop = Stop()
    assert (stop.tool, stop.input, stop.outcome, stop.failed_in_output, stop.wait_ms) == (
        "",
        {},
        "unknown",
        False,
        None,
    )


class Watcher:
    """A view without state that notes each step that it is given."""

    def __init__(self, log, path):
        self.log, self.path, self.given = log, str(path), []
        self.table = step_table("watched")

    def rows_of(self, step):
        self.given.append(step)
        return [("watched", {})]

    def fold(self):
        self.given = []
        view = StepView("watched", 1, [self.table], self.rows_of)
        catch_up_file(self.path, self.log, [step_store.PROJECTION, view], None)
        return self.given


def test_a_fold_hands_on_the_steps_that_it_made_without_reading_them_back(log, tmp_path, monkeypatch):
    payloads = [payload for run in CAPTURES.iterdir() if run.is_dir() for payload in captured_hooks(run.name)]
    append(log, *(hook(payload["hook_event_name"], **payload | {"session_id": "s"}) for payload in payloads))
    watcher = Watcher(log, tmp_path / "mine.db")
    with monkeypatch.context() as patch:
        patch.delattr(step_pages, "step_of")
        in_memory = watcher.fold()
    with sqlite_engine(watcher.path).connect() as connection:
        assert list(stored_steps.session_steps(connection, "s")) == in_memory
    assert len({type(step) for step in in_memory}) >= 8


def test_a_view_without_state_stores_no_snapshot_and_starts_at_the_step_that_changed(log, tmp_path):
    append(
        log, *(hook("PreToolUse", NOON + number * SECOND, **bash("ls", f"toolu_{number:020}")) for number in range(99))
    )
    watcher = Watcher(log, tmp_path / "mine.db")
    assert len(watcher.fold()) == 99
    append(log, hook("PostToolUse", NOON + 99 * SECOND, **bash("ls", f"toolu_{96:020}"), tool_response={}))
    assert [step.outcome for step in watcher.fold()] == ["ok", "unknown", "unknown"]
    with sqlite_engine(watcher.path).connect() as connection:
        assert [row.step_index for row in connection.execute(watcher.table.select())] == list(range(99))
        assert connection.execute(SNAPSHOTS.select()).all() == []


def test_a_session_whose_rows_are_refused_stays_set_aside_as_it_grows(log, tmp_path):
    watcher = Watcher(log, tmp_path / "mine.db")
    # The first step gives two rows with the same key.
    watcher.rows_of = lambda step: [("watched", {})] * (2 if step.serial == 1 else 1)
    for number in range(3):
        append(log, hook("PreToolUse", NOON + number * SECOND, **bash("ls", f"toolu_{number:020}")))
        watcher.fold()
        with sqlite_engine(watcher.path).connect() as connection:
            assert connection.execute(watcher.table.select()).all() == []
            assert [row.session_id for row in connection.execute(SET_ASIDE.select())] == ["s"]
