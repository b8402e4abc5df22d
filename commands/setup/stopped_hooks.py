"""Notices hooks that are installed but do not run, and logs that as a gap in the recording."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...events.exclusion.projects import is_excluded
from ...events.own import HooksResumed, HooksStopped
from ...events.sources.places import project_at
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system.records import filled
from ...hooks.hosts.host import ProjectObstacle
from ...hooks.hosts.surroundings import read_settings_file
from .hook_command import missing_file
from .host_settings import Target, all_targets, installed_handlers


class _Stoppage(NamedTuple):
    host: str | None
    project: str | None
    """The project in which the hooks are stopped, or None for every project."""
    cause: str
    problem: str


def notice_stoppages(log: Log, folders: set[str], installed_at: Mapping[str, int]) -> None:
    """Checks the user's settings and those of these folders. `installed_at` has each host's latest `init`."""
    lasting: dict[_Stoppage, str | None] = {}
    for event in log.recorded_by_us(HooksStopped.type, HooksResumed.type):
        stoppage = _Stoppage._make(map(event.payload().get, _Stoppage._fields))
        if event.labels.type == HooksStopped.type:
            lasting[stoppage] = event.payload().get("checkout")
        else:
            lasting.pop(stoppage, None)
    targets = (
        target for folder in sorted({*folders, *filter(None, lasting.values())}) for target in all_targets(folder)
    )
    found = {stoppage: target for target in targets for stoppage in _stoppages(target)}
    for stoppage in lasting:
        if stoppage not in found:
            record(log, HooksResumed(**stoppage._asdict()))
    for stoppage, (host, _, checkout) in found.items():
        if stoppage not in lasting and not is_excluded(log.home, stoppage.project and checkout):
            heard = max(installed_at.get(host.name, 0), log.last_hook_at(host.name, stoppage.project, host.events))
            stopped = HooksStopped(**stoppage._asdict())
            record(log, filled(stopped, last_heard_at=heard, checkout=stoppage.project and checkout))


def _stoppages(target: Target) -> Iterator[_Stoppage]:
    host, settings = target.host, read_settings_file(target.path)
    handlers, here = installed_handlers(settings), project_at(target.project)
    project = None if target.scope == "user" else here
    for path in filter(None, map(missing_file, {handler["command"] for handler in handlers.values()})):
        yield _Stoppage(host.name, project, "broken", f"{path} is missing")
    if settings.get("disableAllHooks") is True:
        yield _Stoppage(host.name, project, "disabled", f"{target.path} sets disableAllHooks")
    if handlers or (target.scope == "user" and any(host.other_installs(target.folder))):
        for obstacle in target.obstacles(settings):
            if not obstacle.is_risk:
                where = here if isinstance(obstacle, ProjectObstacle) else project
                yield _Stoppage(host.name, where, "disabled", obstacle.problem)
