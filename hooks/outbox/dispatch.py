"""Queues notifications of new hook events for each sink (a destination, such as a webhook), and starts senders."""

import os
from collections.abc import Iterator, Mapping

from ...events.own import DeliveryQueued
from ...events.sources.reader import HOOK
from ...events.store.bookmarks import write_bookmark
from ...events.store.envelope import Draft
from ...events.store.log import Log, seal
from ...events.store.log_reader import Match
from ...events.store.own_events import cleaner_for, draft_of
from ...events.system import layout
from ...events.system.clock import now
from ...events.system.files import FileLock
from ...events.system.home import Home
from ...events.system.keys import content_key
from ...events.system.records import replace
from ...events.system.text import Json
from ...projections.local_views import open_views
from ..processes import start_detached
from .occasions import Occasion, occasions
from .queue import EXPIRY, Queued, bookmark_path, key_of, pending, queued_so_far, sink_of
from .sender import sender_lock
from .sinks import STATE, Sink, read_sinks


def forward(log: Log) -> None:
    """Queues the notifications that are due, and starts a sender for each sink that has some."""
    if not read_sinks(log.home)[0] and not os.path.isdir(log.home.path(layout.OUTBOX)):
        return
    for name in queue_what_is_due(log):
        if not sender_lock(log.home, name).held_elsewhere():
            start_detached("outbox", log.home, name)


def queue_what_is_due(log: Log) -> list[str]:
    """Queues the new deliveries, and returns the names of the sinks that have any pending."""
    with FileLock(os.path.join(log.home.make(layout.OUTBOX), "bookmark.lock")):
        sinks, _ = read_sinks(log.home)
        bookmark, until = queued_so_far(log), log.last_position()
        wanted = [f"{sink.name}/{kind}" for sink in sinks.values() for kind in sink.kinds]
        since = {name: (bookmark.since or {}).get(name) or _configured_at(log.home) for name in wanted}
        if since:
            fresh = _fresh_hooks(log, bookmark.position, until, max(min(since.values()), now() - EXPIRY))
            drafts = list(_drafts(log, fresh, sinks, since))
            for start in range(0, len(drafts), 500):
                log.append_new([seal(draft) for draft in drafts[start : start + 500]])
        waiting = pending(log, bookmark.settled)
        settled = min([until, *(event.position - 1 for event in waiting)])
        moved = Queued(log.origin, until, bookmark.chain_hash, settled, since)
        if moved != bookmark:
            write_bookmark(log, bookmark_path(log), moved)
    return list(dict.fromkeys(map(sink_of, waiting)))


def _configured_at(home: Home) -> int:
    """Returns when the settings last changed. It uses ctime too, since a file that was copied in keeps its mtime."""
    changes = [
        max(status.st_ctime_ns, status.st_mtime_ns) // 1000 for status in (os.stat(home.config), os.lstat(home.config))
    ]
    return min(now(), max(changes))


def _fresh_hooks(log: Log, after: int, until: int, earliest: int) -> dict[str, list[int]]:
    """Returns, by session, the positions of what this ledger's own hooks recorded. Nothing imported is among them."""
    hooks = Match(after=after, until=until, format=HOOK, origin=log.origin, recorded_since=earliest)
    return {session_id: log.positions(replace(hooks, session_id=session_id)) for session_id in log.sessions(hooks)}


def _drafts(
    log: Log, fresh: Mapping[str, list[int]], sinks: Mapping[str, Sink], since: Mapping[str, int]
) -> Iterator[Draft]:
    if not fresh:
        return
    kinds = {kind for sink in sinks.values() for kind in sink.kinds}
    with open_views(log) as views:
        found = [occasion for session in fresh for occasion in occasions(views, session, fresh[session], kinds)]
    cleaner = cleaner_for(log.home)
    for occasion in sorted(found, key=lambda occasion: occasion.cause.position):
        cause, labels = occasion.cause, occasion.cause.labels
        # Changes of state are too many to be steps of their session.
        place = {"session_id": labels.session_id, "host": labels.host, "project": labels.project}
        about = {"quotes": [cause.ref], "state": occasion.state} if occasion.kind == STATE else place
        fields: Json = {"step": occasion.step or None, **about}
        id = content_key(log.origin, labels.session_id, occasion.kind, occasion.step or cause.ref, occasion.instance)
        for sink in sinks.values():
            if _wants(sink, occasion, since):
                queued = DeliveryQueued(delivery=id, sink=sink.name, kind=occasion.kind, cause=cause.ref, **fields)
                yield draft_of(queued, cleaner, key_of(queued))


def _wants(sink: Sink, occasion: Occasion, since: Mapping[str, int]) -> bool:
    if occasion.kind not in sink.kinds or occasion.cause.recorded_at < since[f"{sink.name}/{occasion.kind}"]:
        return False
    context = (occasion.cause.body() or {}).get("context", {})
    return sink.type != "openclaw" or bool(context.get("tmux_socket") and context.get("tmux_pane"))
