"""The sinks that need a server: a private D-Bus daemon, and a private tmux."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress

import pytest
from jeepney import HeaderFields, MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from hookledger.commands.menu.driver import clear_then, snapshot
from hookledger.commands.menu.pane import find_pane
from hookledger.hooks.outbox.dispatch import queue_what_is_due
from hookledger.hooks.outbox.sender import Sender
from hookledger.hooks.outbox.sinks import read_sinks
from hookledger.hooks.outbox.tmux import tmux
from hookledger.hooks.outbox.trial import try_sink
from hookledger.migrations import open_log
from tests.hosts import Claude
from tests.sinks import ask, attempt_once, await_lines, deliveries, send_all, write_program
from tests.support import wait_for

BUS = """<busconfig><listen>{}</listen><auth>EXTERNAL</auth><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


@pytest.fixture
def folder():
    """A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield folder


@pytest.fixture
def bus(folder):
    address = f"unix:path={folder}/bus"
    with open(f"{folder}/bus.conf", "w") as file:
        file.write(BUS.format(address))
    command = ["dbus-daemon", f"--config-file={folder}/bus.conf", "--nofork", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as daemon:
        daemon.stdout.readline()
        yield address
        daemon.terminate()


@contextmanager
def chronos(address):
    """Yields the arguments of each call that it gets."""
    calls, stopping = [], threading.Event()
    fields = (HeaderFields.path, HeaderFields.interface, HeaderFields.member, HeaderFields.signature)
    expected = ["/org/jesternet/Chronos", "org.jesternet.Chronos", "UpdateCognitiveState", "su"]

    def serve():
        while not stopping.is_set():
            with suppress(TimeoutError):
                message = connection.receive(timeout=0.1)
                if message.header.message_type == MessageType.method_call:
                    right = [message.header.fields[field] for field in fields] == expected
                    calls.append(message.body if right else message.header)
                    connection.send(new_method_return(message))

    with open_dbus_connection(address) as connection:
        connection.send_and_get_reply(message_bus.RequestName("org.jesternet.Chronos"))
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield calls
        finally:
            stopping.set()
            thread.join()


def test_chronos_gets_each_change_of_state_in_order(either_way, bus):
    either_way.configure(f'[outbox.chronos]\nbus = "{bus}"')
    host = Claude(either_way, installed=True)
    with chronos(bus) as calls:
        host.prompt()
        wait_for(lambda: calls, 60)
        host.run()
        host.send("SubagentStart", agent_id="a1", agent_type="Explore")
        host.send("Stop")
        host.send("SubagentStop", agent_id="a1", agent_type="Explore")
        host.send("SessionEnd")
        wait_for(lambda: calls[-1][0] == "ended", 60)
        either_way.settle()
    states = ["thinking", "executing-command", "thinking", "thinking", "idle", "idle", "ended"]
    assert calls == [(state, os.getpid()) for state in states]


def test_a_state_that_chronos_missed_gives_way_to_a_newer_one(machine, bus):
    machine.configure(f'[outbox.chronos]\nbus = "{bus}"')
    host = Claude(machine)
    with open_log(machine.home) as log:
        assert "ServiceUnknown" in try_sink(log, "chronos")["error"]
        host.prompt()
        attempt_once(log, "chronos")
        host.send("Stop")
        with chronos(bus) as calls:
            send_all(log)
        assert calls == [("idle", 0)]
        assert deliveries(log, "status") == [("failed",), ("dropped",), ("sent",)]


def test_the_bus_is_the_systems_unless_set(machine):
    machine.configure("[outbox.chronos]")  # only read: nothing here connects
    assert read_sinks(machine.home)[0]["chronos"].settings.bus == "system"


@pytest.fixture
def terminal(folder):
    """Makes a tmux session that runs `cat`, and returns the environment of a hook inside it."""
    socket = f"{folder}/tmux"

    def make(name):
        pane = tmux(socket, "-f", os.devnull, "new-session", "-dPF", "#{pane_id}", "-s", name, "cat").strip()
        return {"TMUX": f"{socket},1,0", "TMUX_PANE": pane}

    yield make
    tmux(socket, "kill-server")


def test_only_an_enabled_agents_session_wakes_it_and_no_turn_waits_for_another(machine, terminal, monkeypatch):
    programs, woken = machine.user / "bin", machine.user / "woken"
    write_program(programs / "openclaw", f'echo "$3 $5 $(echo "$7" | tail -n 1)" >> {woken}; exec sleep 60')
    write_program(programs / "menu-driver.sh", "")
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    agents = [{"agent_id": name, "enabled": name != "off", "openclaw_session_id": f"s-{name}"} for name in ("a", "off")]
    (machine.ledger / "../registry.json").write_text(json.dumps({"agents": agents}))
    machine.configure('[outbox.openclaw]\nregistry = "../registry.json"')
    for name in ("a-1", "a-2", "off-1", "stranger", "a-gone"):
        host = Claude(machine, name)
        host.environment |= terminal(name) | ({"TMUX_PANE": "%999"} if name == "a-gone" else {})
        ask(host)
    with open_log(machine.home) as log:
        queue_what_is_due(log)
        runner = Sender(log, "openclaw")
        try:
            runner.advance()
            assert sorted(await_lines(woken, 2)) == [f"a s-a menu-driver.sh a-{n} snapshot" for n in (1, 2)]
        finally:
            runner.stop()
        assert deliveries(log, "status", "attempts") == [("pending", 1)] * 2 + [("dropped", 0)] * 3


def test_menu_takes_a_whole_session_name_and_snapshots_the_last_lines(machine, terminal, folder):
    terminal("work-2")
    wrong = machine.run("menu", "work", "snapshot", "--socket", f"{folder}/tmux", code=1)
    assert "no tmux session 'work'" in wrong.stderr
    pane = find_pane("work-2", f"{folder}/tmux", [])
    pane.paste("".join(f"line {number}\n" for number in range(300)))
    clear_then(pane, "/next; C-c")
    # The terminal echoes each line, and `cat` repeats it whenever it gets its turn.
    wait_for(lambda: snapshot(pane).count("/next; C-c") == 2)
    assert (snapshot(pane).count("\n"), snapshot(pane).count("/clear")) == (179, 2)
