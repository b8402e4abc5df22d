"""Logs when hooks were installed and removed, so that `coverage` can show the periods that went unrecorded."""

import os
from collections.abc import Iterable
from importlib.metadata import version

from ...events.exclusion.projects import is_excluded
from ...events.own import HooksInstalled, HooksRemoved, OwnEvent
from ...events.sources.places import project_at
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system.records import filled
from ...hooks.hosts import HOSTS
from ...hooks.hosts.surroundings import read_settings_file
from .host_settings import Target, all_targets, current_checkout, installed_handlers
from .stopped_hooks import notice_stoppages


def hooked_events(path: str) -> set[str]:
    """Returns the events that this settings file hooks to Hookledger. A file that cannot be parsed hooks none."""
    return set(installed_handlers(read_settings_file(path)))


def record_installs(log: Log, targets: Iterable[Target], changed: set[str]) -> None:
    standing = _current_installs(log)
    for target in targets:
        if target.path in changed or target.path not in standing:
            installed = HooksInstalled(scope=target.scope, path=target.path, events=sorted(hooked_events(target.path)))
            _record_for(log, target, filled(installed, release=version("hookledger")))


def record_removals(log: Log, targets: Iterable[Target]) -> None:
    for target in targets:
        removed = HooksRemoved(scope=target.scope, path=target.path, still_hooked=_is_still_hooked(target))
        _record_for(log, target, removed)


def notice_removals(log: Log) -> None:
    """Records the hooks that somebody took out of the settings by hand or put back, and those that no longer run."""
    _notice_returns(log)
    standing = _current_installs(log)
    for path, (installed, at) in standing.items():
        host = next((host for host in HOSTS if host.name == installed.host), None)
        missing = set(installed.events) - hooked_events(path)
        if host and missing and (not installed.project or os.path.isdir(installed.project)):
            target = Target(host, installed.scope, installed.project or "")
            heard = max(at, log.last_hook_at(host.name, installed.project, missing))
            removed = HooksRemoved(scope=target.scope, path=path, still_hooked=_is_still_hooked(target))
            _record_for(log, target, filled(removed, last_heard_at=heard, project=installed.project))
    folders = {current_checkout(), *(installed.project for installed, _ in standing.values() if installed.project)}
    notice_stoppages(log, folders, {installed.host or "": at for installed, at in standing.values()})


def _notice_returns(log: Log) -> None:
    """Ends the gap of hooks that are all in their file again, as after a switch of branches, without an `init`."""
    standing = _current_installs(log)
    installs = (HooksInstalled.of(event.payload()) for event in log.recorded_by_us(HooksInstalled.type))
    for path, installed in {installed.path: installed for installed in installs}.items():
        is_back = path not in standing and installed.events and hooked_events(path) >= set(installed.events)
        if is_back and not is_excluded(log.home, installed.project):
            record(log, installed)


def _current_installs(log: Log) -> dict[str, tuple[HooksInstalled, int]]:
    """Returns, by settings file, each install that no removal has followed, with its time."""
    events = log.recorded_by_us(HooksInstalled.type, HooksRemoved.type)
    latest = {event.payload()["path"]: (OwnEvent.of(event.payload()), event.recorded_at) for event in events}
    return {path: (event, at) for path, (event, at) in latest.items() if isinstance(event, HooksInstalled)}


def _is_still_hooked(target: Target) -> bool:
    """True if another file still hooks this project. A project's hooks do not stand in for the user's."""
    others = all_targets(target.project) if target.scope != "user" else ()
    return any(other.host is target.host and hooked_events(other.path) for other in others)


def _record_for(log: Log, target: Target, event: OwnEvent) -> None:
    project = None if target.scope == "user" else project_at(target.project)
    if not is_excluded(log.home, project and target.project):
        record(log, filled(event, host=target.host.name, project=project))
