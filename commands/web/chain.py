"""Verifies the log's hash chain for the audit page. That reads every event, so a thread does it and it is cached."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from ...events.proofs.signing import fail_if_checkpoints_differ, last_signed
from ...events.store.log_reader import LogReader
from ...events.store.losses import fail_if_truncated
from ...events.store.verify import Verification, verify
from ...events.system.clock import now, to_iso
from ...events.system.home import find_home
from ..output import explain

_RECHECK_AFTER_MICROS = 600_000_000
_PATIENCE_SECONDS = 0.3


class Check(NamedTuple):
    finished: int
    result: Verification
    signed: int
    """This many of the events are covered by the last signed checkpoints."""

    @property
    def at(self) -> str:
        return to_iso(self.finished)


class ChainWatch:
    def __init__(self, open_log: Callable[[], AbstractContextManager[LogReader]]) -> None:
        self._open_log = open_log
        self._lock = threading.Lock()
        self.last: Check | None = None
        self.running = False

    def refresh(self, *, force: bool) -> None:
        """Starts a check if the last is ten minutes old, and waits briefly, so that a small log's result is ready."""
        with self._lock:
            if self.running or not (
                force or self.last is None or abs(now() - self.last.finished) > _RECHECK_AFTER_MICROS
            ):
                return
            self.running, thread = True, threading.Thread(target=self._check, daemon=True)
            thread.start()
        thread.join(_PATIENCE_SECONDS)

    def _check(self) -> None:
        try:
            with self._open_log() as log:
                chain, heads = fail_if_truncated(verify(log), log), last_signed(find_home(), log)
                result, signed = fail_if_checkpoints_differ(chain, log, heads), sum(head.size for head in heads)
        except Exception as error:
            result, signed = Verification(False, 0, None, {}, 0, problem=explain(error)), 0
        self.last = Check(now(), result, signed)
        self.running = False
