"""Plans the edits that add or remove Hookledger's hooks in the settings files of each host, such as Codex."""

import copy
import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ...events.config.tables import read_settings
from ...events.sources.places import read_git, user_folder
from ...events.system import layout
from ...events.system.errors import LedgerError
from ...events.system.home import Home
from ...events.system.keys import content_key
from ...events.system.text import Json, searchable_text
from ...hooks.hosts import HOSTS
from ...hooks.hosts.host import Host, Installed, Obstacle
from ...hooks.hosts.surroundings import read_settings_file
from ..file_changes import Change, checked, content_after, left_untouched, read_if_present
from .hook_command import (
    GUARD,
    command_for,
    is_our_statusline,
    is_ours,
    may_guard,
    missing_file,
    statusline_command,
)
from .json_files import parse_settings, render_settings

SCOPES = ("user", "project", "local")
TIMEOUT_SECONDS = 15


class Target(NamedTuple):
    """One settings file: that of a host, in the scope `user`, `project` or `local`."""

    host: Host
    scope: str
    project: str

    @property
    def folder(self) -> str:
        if self.scope != "user":
            return os.path.join(self.project, self.host.folder)
        return os.path.expanduser(self.host.moved_folder(os.environ)) or user_folder(self.host.folder)

    @property
    def path(self) -> str:
        return os.path.normpath(os.path.join(self.folder, self.host.settings_files[self.scope]))

    def parse(self, data: bytes | None, *, exact: bool = False) -> Json:
        return parse_settings(self.path, data, allows_comments=self.host.allows_comments, exact=exact)

    def obstacles(self, settings: Json) -> Iterable[Obstacle]:
        """Returns the reasons why the host would not run our hooks, such as that it does not trust them yet."""
        users_folder = self._replace(scope="user").folder
        return self.host.obstacles(
            Installed(self.path, settings, installed_handlers(settings), users_folder, self.project)
        )

    def backup_path(self, home: Home) -> str:
        if self.scope == "user":
            return f"{self.path}.hookledger-backup"
        # Not in the repository, where it could be committed by mistake.
        return home.path(layout.BACKUPS, f"{content_key(self.path)[:12]}-{os.path.basename(self.path)}")


def current_checkout() -> str:
    return read_git(os.getcwd()).get("worktree") or os.getcwd()


def all_targets(project: str) -> list[Target]:
    targets = [Target(host, scope, project) for host in HOSTS for scope in host.settings_files]
    # In the home folder, the project's scope and the user's are the same file.
    paths = [target.path for target in targets]
    return [target for index, target in enumerate(targets) if paths.index(target.path) == index]


def hosts_found(project: str) -> list[Host]:
    def is_present(host: Host) -> bool:
        folders = (Target(host, scope, project).folder for scope in ("user", "project"))
        return any(map(os.path.isdir, folders)) or bool(shutil.which(host.name) or os.environ.get(host.folder_variable))

    return list(filter(is_present, HOSTS)) or [HOSTS[0]]


def client_version(host: Host) -> tuple[int, ...] | None:
    """Returns the version of the host's program on PATH. The program is only run if its files do not say."""
    program = shutil.which(host.name)
    if program is None:
        return None
    real = os.path.realpath(program)
    version = os.path.basename(real)
    for folder in (os.path.dirname(real), os.path.dirname(os.path.dirname(real))):
        package = read_settings_file(os.path.join(folder, "package.json"))
        if host.package in str(package.get("name")):
            version = str(package.get("version", version))
    if not version[:1].isdigit():
        with suppress(OSError, subprocess.SubprocessError):
            asked = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
            version = asked.stdout.decode("ascii", "replace")
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else None


def installed_handlers(settings: Json) -> dict[str, Json]:
    """Returns Hookledger's handler for each event that has one in these settings."""
    hooks = settings.get("hooks")
    return {
        event: handler
        for event, entries in (hooks.items() if isinstance(hooks, dict) else ())
        for entry in (entries if isinstance(entries, list) else ())
        for handler in _handlers(entry)
        if _is_our_handler(handler)
    }


def events_to_hook(host: Host, present: Collection[str]) -> list[str]:
    """Returns the events that this version of the host knows. If that is unknown, those `present` stay hooked."""
    version = client_version(host) if host.newer_events else None
    newer = [event for event, since in host.newer_events.items() if (version >= since if version else event in present)]
    return [*host.events, *newer]


def must_guard(host: Host, event: str, home: Home, handlers: dict[str, Json]) -> bool:
    """True if this event's hook must refuse calls while Hookledger cannot run. A broken config.toml lifts no guard."""
    settings, problem = read_settings(home)
    blocks = settings.on_error == "block" or bool(
        problem and any(GUARD in handler["command"] for handler in handlers.values())
    )
    return blocks and host.abilities({"hook_event_name": event}).refuse


def plan_install(target: Target, home: Home, *, statusline: bool = False) -> list[Change]:
    before = read_if_present(target.path)
    original = target.parse(before)
    settings = copy.deepcopy(original)
    present = installed_handlers(original)
    host, events = target.host, events_to_hook(target.host, present)
    settings |= {key: value for key, value in host.required_settings.items() if key not in settings}
    hooks = _container(settings, "hooks", dict, target)
    _remove_handlers(hooks, [event for event in present if event not in events])
    for event in events:
        entries = _container(hooks, event, list, target)
        ours = [handler for entry in entries for handler in _handlers(entry) if _is_our_handler(handler)]
        guarding = must_guard(host, event, home, present)
        wanted = {"command": command_for(host, home, guarding=guarding), **(host.fails_closed if guarding else {})}
        for handler in ours:
            if not guarding and may_guard(handler["command"]):
                for key in host.fails_closed:
                    handler.pop(key, None)
            handler |= wanted
        if not ours:
            entries.append(host.entry({**wanted, "timeout": host.timeouts.get(event, TIMEOUT_SECONDS)}))
    if host.has_status_line and (_has_our_statusline(settings) or (statusline and not shown_statusline(target))):
        settings.setdefault("statusLine", {}).update(type="command", command=statusline_command(home))
    if settings == original:
        return []
    change = Change(target.path, before, render_settings(settings, before), f"hooks for {len(events)} events")
    changes = [checked(change, partial(_others_part, target))]
    backup = target.backup_path(home)
    if not present and (before is not None or os.path.exists(backup)):
        changes.insert(0, Change(backup, read_if_present(backup), before, "backup", private=True))
    return changes


def double_hooks(target: Target) -> str | None:
    """Returns a warning if another of the host's files spells our command differently, so that both commands run."""

    def commands_in(path: str) -> dict[str, str]:
        handlers = installed_handlers(read_settings_file(path))
        return {
            event: handler["command"] for event, handler in handlers.items() if not missing_file(handler["command"])
        }

    ours = commands_in(target.path)
    for other in all_targets(target.project):
        theirs = commands_in(other.path) if other.host is target.host else {}
        if any(ours.get(event, command) != command for event, command in theirs.items()):
            remedy = f"Run `hookledger init` with --scope {other.scope}, and with --scope {target.scope}."
            return f"{other.path} spells the hook's command differently, so each hook runs twice. {remedy}"
    return None


def shown_statusline(target: Target) -> str | None:
    """Returns the path of a file that sets someone else's status line, which ours would replace or hide."""
    for scope in SCOPES[: SCOPES.index(target.scope) + 1]:
        path = target._replace(scope=scope).path
        settings = parse_settings(path, read_if_present(path))
        if "statusLine" in settings and not _has_our_statusline(settings):
            return path
    return None


def plan_uninstall(target: Target, home: Home, planned: Sequence[Change] = ()) -> list[Change]:
    before = content_after(planned, target.path)
    if not re.search(r"hookledger|launch\.py", searchable_text(before or b"")):
        return []
    settings = target.parse(before)
    if not installed_handlers(settings) and not _has_our_statusline(settings):
        return []
    others_part, backup = partial(_others_part, target), read_if_present(target.backup_path(home))
    with suppress(LedgerError):
        # If nothing else has changed since, the file comes back byte for byte.
        original = target.parse(backup)
        would_break_a_link = backup is None and os.path.islink(target.path)
        if not (installed_handlers(original) or _has_our_statusline(original) or would_break_a_link):
            return [checked(Change(target.path, before, backup, "hooks removed"), others_part)]
    after = render_settings(_without_ours(settings), before)
    return [checked(Change(target.path, before, after, "hooks removed"), others_part)]


def _without_ours(settings: Json) -> Json:
    if _has_our_statusline(settings):
        del settings["statusLine"]
    if events := list(installed_handlers(settings)):
        _remove_handlers(settings["hooks"], events)
        if not settings["hooks"]:
            del settings["hooks"]
    return settings


def _others_part(target: Target, data: bytes | None) -> str:
    """Returns all that the file says, apart from our entries and the empty containers that `init` fills or adds."""
    settings = _without_ours(target.parse(data, exact=True))
    if isinstance(hooks := settings.get("hooks"), dict):
        settings["hooks"] = {event: entries for event, entries in hooks.items() if entries}
    listing = target.host.mcp_list(target.scope, target.project)
    containers = ("hooks", *(listing.keys[:1] if listing else ()))
    filled = {key: value for key, value in settings.items() if value or key not in containers}
    return json.dumps({**target.host.required_settings, **filled}, sort_keys=True)


def _container(parent: Json, key: str, kind: type, target: Target) -> Any:
    """Returns the object or list at `key`, which is made if it is missing."""
    if parent.get(key) is None:
        parent[key] = kind()
    if not isinstance(parent[key], kind):
        expected = "an object" if kind is dict else "a list"
        raise left_untouched(f'{target.path}: "{key}" should be {expected}')
    return parent[key]


def _remove_handlers(hooks: Json, events: list[str]) -> None:
    for event in events:
        hooks[event] = [entry for entry in hooks[event] if set(map(_is_our_handler, _handlers(entry))) != {True}]
        for entry in hooks[event]:
            if any(map(_is_our_handler, _handlers(entry))):
                entry["hooks"] = [handler for handler in entry["hooks"] if not _is_our_handler(handler)]
        if not hooks[event]:
            del hooks[event]


def _handlers(entry: Any) -> list[Any]:
    """Returns an entry's handlers. Some hosts group them under a matcher, and others list each by itself."""
    nested = entry.get("hooks") if isinstance(entry, dict) else None
    return nested if isinstance(nested, list) else [entry]


def _is_our_handler(handler: Any) -> bool:
    return isinstance(handler, dict) and is_ours(handler.get("command"))


def _has_our_statusline(settings: Json) -> bool:
    line = settings.get("statusLine")
    return isinstance(line, dict) and is_our_statusline(line.get("command"))
