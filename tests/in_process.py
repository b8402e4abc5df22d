"""Runs the `hookledger` command or a hook inside the test's own process, which saves starting Python each time."""

import io
import json
import os
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, chdir, contextmanager
from subprocess import CompletedProcess
from unittest import mock

from hookledger.commands import app, entry
from hookledger.events.config import file_cache
from hookledger.events.system import workers
from hookledger.events.system.clock import now
from hookledger.events.system.home import find_home
from hookledger.events.system.keys import new_key
from hookledger.hooks.background.upkeep import catch_up
from hookledger.hooks.handler import handle
from hookledger.hooks.hosts.host import Delivery
from hookledger.hooks.recorder import Recorder
from hookledger.hooks.upkeep_triggers import wants_upkeep


@contextmanager
def surroundings(folder, environment):
    """Gives this process the working folder, variables, time zone and empty cache of files that a child would have."""
    assert threading.current_thread() is threading.main_thread(), "Only real processes can run at the same time."
    assert not {"PYTHONPATH", "PYTHONIOENCODING"} & (environment.keys() - os.environ), "Only a new Python reads these."
    forgetful = mock.patch.dict(file_cache._remembered, clear=True)
    try:
        with mock.patch.dict(os.environ, environment, clear=True), chdir(folder), forgetful:
            time.tzset()
            yield
    finally:
        time.tzset()


@contextmanager
def _redirected(descriptor, name, content=b""):
    """Points a standard stream at a temporary file, both as a descriptor and as `sys.NAME`, and yields that file."""
    original = os.dup(descriptor)
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(content)
        file.seek(0)
        os.dup2(file.fileno(), descriptor)
        try:
            raw = io.FileIO(descriptor, "w" if descriptor else "r", closefd=False)
            buffered = io.BufferedWriter(raw) if descriptor else io.BufferedReader(raw)
            with io.TextIOWrapper(buffered, "utf-8") as stream, mock.patch.object(sys, name, stream):
                yield file
        finally:
            os.dup2(original, descriptor)
            os.close(original)


def run_command(arguments, folder, environment, typed):
    """Gives the same result as `subprocess.run` does for the installed command."""
    with ExitStack() as stack:
        stack.enter_context(surroundings(folder, environment))
        stack.enter_context(mock.patch.object(sys, "argv", ["hookledger", *arguments]))
        stack.enter_context(mock.patch.object(sys.modules["__main__"], "__package__", None))
        stack.enter_context(mock.patch.object(os, "_exit", sys.exit))
        stack.enter_context(mock.patch.object(workers, "usable_cores", lambda: 1))  # a fork would go on as pytest
        stack.enter_context(_redirected(0, "stdin", typed.encode()))
        outputs = [stack.enter_context(_redirected(*stream)) for stream in ((1, "stdout"), (2, "stderr"))]
        try:
            entry.take_fast_path()
            app.run()
            code = 0
        except SystemExit as exit:
            code = exit.code or 0
        sys.stdout.flush()
        sys.stderr.flush()
        printed = [os.pread(file.fileno(), file.tell(), 0).decode().replace("\r\n", "\n") for file in outputs]
    return CompletedProcess(arguments, code, *printed)


def parse_reply(text):
    """Returns what a hook printed as JSON, as plain text, or as None if it printed nothing."""
    return json.loads(text) if text.startswith("{") else text or None


def deliver(payload, environment, recorder):
    """Hands the bytes of a payload to the handler, as the worker does, and starts no upkeep."""
    return handle(Delivery(payload, new_key(), now(), environment), recorder)


def run_hook(payload, folder, environment):
    """Gives the text that the installed hook prints. The upkeep that it would leave running is done before then.

    That upkeep waits for the log's lock, so a test that holds the lock may need real processes.
    """
    with surroundings(folder, environment):
        recorder = Recorder(find_home(), 1.5)
        handled = deliver(payload, environment, recorder)
        is_upkeep_due = wants_upkeep(recorder, handled)
        recorder.close()
        if is_upkeep_due:
            catch_up(recorder.home)
    return handled.reply and f"{handled.reply}\n"
