"""Scans the trees in which calls have ended unseen, before a query or an undo looks at what changed."""

import time

from ...events.copies.spans import all_spans
from ...events.copies.trees import Tree
from ...events.system.home import Home


def scan_what_is_pending(home: Home, *, also_running_calls: bool = False) -> None:
    """Records the changes of calls that have ended, so that a query sees them. It waits for a scan under way."""
    roots: dict[str, int] = {}
    for span in all_spans(home):
        if span.root and (span.request or also_running_calls) and (span.ended or also_running_calls):
            last_heard = max([span.ended, *(at for at, _ in span.sightings)]) if span.ended else time.time_ns()
            roots[span.root] = max(last_heard, roots.get(span.root, 0))
    for root, last_heard in roots.items():
        scanned = (tree := Tree(home, root)).last_scan()
        if not scanned or scanned.began <= last_heard:
            from .scanner import scan_when_free  # Most queries find nothing to scan.

            scan_when_free(tree, is_routine=False)
