"""The outbox as it really runs: started by a hook, in processes of its own."""

import os
import shutil
import signal
from contextlib import suppress

import pytest

from hookledger.migrations import open_log
from tests.hosts import Claude
from tests.sinks import ask, await_lines, deliveries, write_program
from tests.support import wait_for


def slow_sink(machine):
    """Its settings, and the file in which each run notes its own id and its runner's."""
    runs = machine.user / "runs"
    program = write_program(machine.user / "slow", f'echo "$$ $PPID" >> {runs}; exec sleep 60')
    return f'[outbox.commands.slow]\ncommand = ["{program}"]\ntimeout = 200\n', runs


def is_running(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


def test_a_failing_webhook_gets_its_question_while_another_sink_hangs(either_way, server):
    machine, (slow, runs) = either_way, slow_sink(either_way)
    machine.configure(slow + server.settings())
    server.statuses = [503]
    ask(Claude(machine, installed=True))
    with open_log(machine.home) as log:
        wait_for(lambda: log.own_events("DeliverySucceeded"), 90)
        program = int(await_lines(runs, 1)[0].split()[0])
        assert deliveries(log, "sink", "status", "attempts") == [("chat", "sent", 2), ("slow", "pending", 1)]
    assert server.got("subject") == [("Which database?",)] * 2
    shutil.rmtree(machine.ledger)
    wait_for(lambda: not machine.processes() and not is_running(program), 90)


@pytest.mark.real_processes
def test_a_killed_runner_is_replaced_and_the_commands_show_what_happened(machine):
    slow, runs = slow_sink(machine)
    machine.configure(slow + "attempts = 2\n")
    Claude(machine, installed=True).send("SessionEnd")
    program, runner = await_lines(runs, 1)[0].split()
    wait_for(lambda: machine.processes() == [int(runner)])  # upkeep would replace it at once
    for pid in (runner, program):
        os.kill(int(pid), signal.SIGKILL)
    wait_for(lambda: not machine.processes())
    assert [(row["kind"], row["status"]) for row in machine.json("outbox")] == [("session_end", "pending")]
    os.kill(int(await_lines(runs, 2)[1].split()[0]), signal.SIGKILL)
    wait_for(lambda: not machine.processes())
    assert "failed 2 slow exited with -9" in " ".join(machine.run("outbox").stdout.split())
    assert "The sinks are slow" in machine.run("outbox", "test", "fast", code=1).stderr
