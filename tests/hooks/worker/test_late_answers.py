"""The log says that advice was given only if the agent got it, however late the worker is."""

import json
from contextlib import closing

import pytest

from hookledger.events.system.clock import now
from hookledger.hooks.advisers import advice
from hookledger.hooks.advisers.brain import pulse
from hookledger.hooks.handler import handle
from hookledger.hooks.hosts.host import Delivery
from hookledger.hooks.recorder import Recorder
from hookledger.migrations import open_log
from tests.hosts import Cursor
from tests.support import context


@pytest.fixture
def start(machine):
    machine.hook("UserPromptSubmit", prompt="Mend the checkout page")
    machine.settle()
    payload = json.dumps(machine.payload("SessionStart", source="compact")).encode()
    delivery = Delivery(payload, "slot-1", now(), machine.env)

    def handled(**changes):
        recorder = Recorder(machine.home, 0.05)
        try:
            return handle(delivery._replace(**changes), recorder)
        finally:
            recorder.close()

    return handled


def injected(machine):
    return [event["body"]["text"] for event in machine.events("ContextInjected")]


def test_a_worker_past_its_time_records_no_advice_and_leaves_it_to_the_fallback(machine, start):
    before = injected(machine)
    assert start(answer_by=now() - 1).too_late and injected(machine) == before
    said = context(json.loads(start(handed_back=True).reply))
    assert "checkout page" in said and injected(machine) == [*before, said]


def test_advice_whose_reply_was_lost_is_said_by_the_fallback_even_while_the_log_is_locked(machine, start):
    lost = start(answer_by=now() + 60_000_000).reply
    recorded = injected(machine)
    assert "checkout page" in lost and start(handed_back=True).reply == lost
    with open_log(machine.home) as log, log.transaction():
        assert context(json.loads(start(handed_back=True).reply)) == context(json.loads(lost))
    assert injected(machine) == recorded


def test_a_pulse_that_the_worker_marked_but_had_no_time_to_give_is_given(machine, start, monkeypatch):
    machine.run("init", "--brain")
    with monkeypatch.context() as patch:
        patch.setattr(pulse, "write_cortex", lambda *_: patch.setattr(advice, "now", lambda: now() * 2))
        assert start(answer_by=now() + 60_000_000).too_late
    start(handed_back=True)
    assert [one["body"]["topic"] for one in machine.events("ContextInjected")].count("brain-pulse") == 1


def test_the_fallback_for_one_of_cursors_twin_hooks_does_not_repeat_what_the_other_said(machine):
    machine.run("init", "--host", "cursor", "--brain")
    payload = json.dumps(Cursor(machine).payload("sessionStart")).encode()

    def reply(slot, handed_back):
        with closing(Recorder(machine.home, 0.05)) as recorder:
            return handle(Delivery(payload, slot, now(), machine.env, handed_back=handed_back), recorder).reply

    assert "_brain pulse" in reply("slot-1", handed_back=False)
    assert "_brain pulse" not in reply("slot-2", handed_back=True)
    assert "_brain pulse" in reply("slot-1", handed_back=True)
