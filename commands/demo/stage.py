"""Sets up the demo's scratch home and ledger, and delivers a made-up agent's payloads to the hook."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from ...events.copies.trees import Tree
from ...events.own import HooksInstalled, HooksRemoved
from ...events.store.own_events import record
from ...events.system import layout
from ...events.system.files import FileLock
from ...events.system.home import Home, find_home
from ...events.system.keys import new_key
from ...events.system.records import filled
from ...events.system.text import Json
from ...hooks.advisers.health.actions import close_ended_sessions
from ...hooks.background.intake import take_in_late_events
from ...hooks.copies.scanner import scan_when_free
from ...hooks.handler import handle
from ...hooks.hosts.host import Delivery
from ...hooks.recorder import Recorder
from ...migrations import open_log
from ...projections.view_updates import update_views
from ..setup.hook_command import hook_command

_HOST_VARIABLES = ("CLAUDE", "CURSOR", "CONTEXT_GRAPH", "TMUX")


@contextmanager
def scratch_home() -> Iterator[Path]:
    """Points this process at a new home and ledger, which are removed however the block ends."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {number: signal.signal(number, lambda number, _: sys.exit(128 + number)) for number in endings}
    try:
        with tempfile.TemporaryDirectory(prefix="hookledger-demo-") as folder, patch.dict(os.environ):
            user = Path(folder).resolve()
            for name in [name for name in os.environ if name.startswith(_HOST_VARIABLES)]:
                del os.environ[name]
            os.environ.update(HOME=str(user), USERPROFILE=str(user), HOOKLEDGER_WORKER="off")
            os.environ["HOOKLEDGER_HOME"] = str(user / ".hookledger")
            open_log(find_home()).close()
            # While this lock is held no hook starts a background process, so none can outlive the demo.
            with FileLock(find_home().path(layout.UPKEEP_LOCK)):
                yield user
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def make_project(user: Path, name: str, branch: str) -> Path:
    project = user / "code" / name
    for part in ("objects", "refs"):  # with HEAD, enough for git
        (project / ".git" / part).mkdir(parents=True, exist_ok=True)
    (project / ".git" / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
    return project


class Stage:
    """Sends each payload through the command that `init` installs, without pausing."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.hooks_sent = 0
        self.told: list[str] = []
        """The lines that hooks have shown to the user."""

    def pause(self, seconds: float) -> None:
        pass

    def send(self, payload: Json) -> Json:
        self.hooks_sent += 1
        reply = self._deliver(json.dumps(payload).encode(), {**os.environ, "CLAUDE_PROJECT_DIR": payload["cwd"]})
        answer = dict(json.loads(reply)) if reply.startswith("{") else {}
        self.told += answer.get("systemMessage", "").splitlines()
        return answer

    def _deliver(self, data: bytes, environment: dict[str, str]) -> str:
        command = hook_command(self.home)
        return subprocess.run(command, shell=True, input=data, env=environment, capture_output=True).stdout.decode()

    def scan(self, project: Path) -> None:
        """Does now what the scanner would do while the user types."""
        scan_when_free(Tree(self.home, str(project)), is_routine=False)

    def catch_up(self) -> None:
        """Does now what upkeep would do in the background."""
        with open_log(self.home) as log:
            take_in_late_events(log)
            update_views(log)
            close_ended_sessions(log)


class PastStage(Stage):
    """Hands each payload straight to the handler, at a time that the script sets."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.moment = time.time()
        self._recorder = Recorder(home, 5)

    @contextmanager
    def clock(self) -> Iterator[None]:
        """Sets the clock to the story's time, so that Hookledger's own events are back-dated along with the hooks."""
        # The times of files cannot be back-dated, so no change could be put down to a call.
        Path(self.home.config).write_text("[copies]\nenabled = false\n")
        with patch("time.time_ns", lambda: int(self.moment * 1e9)):
            try:
                yield
            finally:
                self._recorder.close()
                os.remove(self.home.config)

    def pause(self, seconds: float) -> None:
        self.moment += seconds

    def go_without_hooks(self, hours: float) -> None:
        """Records what `uninstall`, and `init` some hours later, would record."""
        path = str(Path.home() / ".claude" / "settings.json")
        with open_log(self.home) as log:
            record(log, filled(HooksRemoved(scope="user", path=path), host="claude"))
            self.pause(3600 * hours)
            record(log, filled(HooksInstalled(scope="user", path=path), host="claude"))

    def _deliver(self, data: bytes, environment: dict[str, str]) -> str:
        self.pause(0.01)
        environment["HOOKLEDGER_HOST_PID"] = str(os.getpid())
        return handle(Delivery(data, new_key(), int(self.moment * 1e6), environment), self._recorder).reply
