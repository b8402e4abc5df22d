"""Gets a tree scanned: in a background process while the model thinks, or on the spot for whoever needs it now."""

import gc
import os
import select
import time
from contextlib import suppress

from ...events.config.settings import Settings
from ...events.config.tables import read_settings
from ...events.copies.spans import all_spans
from ...events.copies.trees import Tree
from ...events.system.flushing import flush_waiting
from ...events.system.home import Home
from ..processes import leave_the_host
from .scanning import scan
from .walking import OutOfTime

_SHORTEST_PAUSE, _PAUSE_BY_SCAN_TIME = 0.25, 25
"""During a turn the tree is scanned again and again, to tell a person's edits from the next call's, at 4% of a core."""
_IDLE_SECONDS = 600


def main(folder: str, root: str, mode: str = "once") -> None:
    """`once` scans and ends. `follow` scans whenever the worker nudges it, and now and then during a turn."""
    leave_the_host()
    gc.set_threshold(100_000)  # a baseline is very many small tuples, with no cycle among them
    tree = Tree(Home(folder), root)
    if mode == "once":
        scan_when_free(tree, is_routine=False)
    else:
        _follow(tree)
    flush_waiting()


def _follow(tree: Tree) -> None:
    home, root, pause, back_off = tree.home, tree.root, _SHORTEST_PAUSE, 1
    while os.path.isdir(home.folder):
        is_busy = any(span.root == root and not span.ended for span in all_spans(home))
        is_nudged = bool(select.select([0], [], [], pause * back_off if is_busy else _IDLE_SECONDS)[0])
        if (is_nudged and not os.read(0, 1 << 16)) or not (is_nudged or is_busy):
            return
        has_changed = scan_when_free(tree, is_routine=not is_nudged)
        # A build or a log that keeps changing files would otherwise have every state of them copied.
        back_off = 1 if is_nudged else min(back_off * 4, 1024) if has_changed else back_off
        scanned = tree.last_scan()
        pause = max(_SHORTEST_PAUSE, scanned.seconds * _PAUSE_BY_SCAN_TIME) if scanned else _IDLE_SECONDS


def scan_when_free(tree: Tree, *, is_routine: bool) -> bool:
    settings = read_settings(tree.home)[0]
    if not settings.copies.enabled or not os.path.isdir(tree.home.folder):
        return False
    tree.make()
    with tree.lock:
        return scan(tree, settings, is_routine=is_routine)


def scan_within(tree: Tree, settings: Settings, seconds: float) -> bool:
    """Scans in this process, unless another is at it. Returns False if it did not get to the end in time."""
    tree.make()
    if not tree.lock.acquire(wait=False):
        return False
    try:
        with suppress(OutOfTime):
            scan(tree, settings, time.monotonic() + seconds)
            return True
        return False
    finally:
        tree.lock.release()
