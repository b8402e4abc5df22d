"""Delivers a message by running the user's program, with the message as JSON on its stdin."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from threading import Event

from ...events.system.text import Json
from .sinks import Send, SendFailed, Sink

_COMPLAINT_BYTES = 2000


def prepare(sink: Sink, message: Json, context: Json) -> Send:
    # Only whole arguments are replaced, so no message can become part of a script.
    values = {"{text}": message["text"], "{kind}": message["kind"]}
    arguments = [values.get(word, word) for word in sink.settings.command[1:]]
    return partial(run_program, [program_of(sink), *arguments], f"{json.dumps(message)}\n", sink)


def problems(sink: Sink) -> Iterator[str]:
    if not shutil.which(program_of(sink)):
        yield f"cannot find the program {sink.settings.command[0]}; give its whole path in `command`"


def program_of(sink: Sink) -> str:
    program: str = sink.settings.command[0]
    return sink.path(program) if os.path.dirname(program) else program


def run_program(command: Sequence[str], stdin: str, sink: Sink, stopping: Event) -> None:
    """Runs a sink's program. Raises SendFailed if it fails or takes too long, and then kills its process group."""
    name, deadline = os.path.basename(command[0]), time.monotonic() + sink.settings.timeout
    # These describe whichever session happened to start the runner.
    environment = {key: value for key, value in os.environ.items() if key not in ("TMUX", "TMUX_PANE")}
    # Nameless files rather than pipes, which a program could leave unread, or hand on to a daemon.
    with tempfile.TemporaryFile(dir=sink.folder) as given, tempfile.TemporaryFile(dir=sink.folder) as errors:
        given.write(stdin.encode())
        given.seek(0)
        try:
            process = subprocess.Popen(
                [word.encode("utf-8", "replace") if os.name == "posix" else word for word in command],
                stdin=given,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise SendFailed(f"cannot run {command[0]}: {error.strerror}") from None
        try:
            while process.poll() is None:
                if stopping.is_set() or time.monotonic() > deadline:
                    raise SendFailed(f"{name} did not finish within {sink.settings.timeout:g} seconds")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
        finally:
            _end(process)
        if process.returncode:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _COMPLAINT_BYTES))
            complaint = errors.read().decode("utf-8", "replace").strip().rpartition("\n")[2]
            raise SendFailed(f"{name} exited with {process.returncode}" + (f": {complaint}" if complaint else ""))


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        with suppress(OSError):
            process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
        process.wait()
