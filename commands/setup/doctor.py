"""Holds the checks of `doctor`, which reports faults in the settings, log, views and installed hooks."""

import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ...events.config.tables import read_settings
from ...events.erasing.damage import MENDING, damaged_events
from ...events.store.log import Log
from ...events.store.log_file import MigrationNeeded
from ...events.store.losses import REMEDY, describe_loss, unresolved_loss
from ...events.store.maintenance import check_file, has_its_guards
from ...events.store.spool import spooled
from ...events.system.errors import LedgerError
from ...events.system.home import Home
from ...events.system.text import Json
from ...hooks import faults
from ...hooks.advisers.health.settings import read_health_settings
from ...hooks.background import pusher
from ...hooks.brain import workspace
from ...hooks.gate.policy.loading import load_policy
from ...hooks.handler import PROBE
from ...hooks.outbox import transports
from ...hooks.worker.control import worker_pid
from ...projections import fast_reads
from ...projections.engine.live import LiveViews
from ...projections.ledger.pending_erasure import is_erasing
from ...projections.recall.settings import read_recall_settings
from ...projections.usage.prices import read_prices
from ...projections.view_updates import lag
from ..file_changes import read_if_present
from ..output import counted, plain
from .hook_command import GUARD, as_the_host_runs, may_guard
from .host_settings import Target, all_targets, double_hooks, events_to_hook, installed_handlers, must_guard
from .mcp_lists import registered_command
from .storage_risks import network_file_system
from .unknown_types import count_unknown_types, describe_unknown_types

_REMEDIES = {
    "log": "Free some disk space, or end the program that holds log.db, or make the ledger's folder writable.",
    "worker": "Run `hookledger worker stop`; the next hook starts a new one.",
    "views": "Run `hookledger rebuild`.",
}
_FINISH_ERASURE = "Give the disk room, close any other program that reads log.db, and run the same command again."


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str | None = None
    warning: bool = False
    """True for a risk rather than a fault. A risk leaves `ok` true."""


def examine(home: Home, project: str) -> list[Check]:
    # The hook comes last: running it may drain the spool that is being reported.
    parts: tuple[tuple[str, Callable[[Home, str], Iterator[Check]]], ...] = (
        ("settings", _settings),
        ("log", _log),
        ("log", _loss),
        ("formats", _formats),
        ("storage", _storage),
        ("spool", _spool),
        ("faults", _faults),
        ("worker", _worker),
        ("mcp", _mcp),
        ("hooks", _hooks),
    )
    checks: list[Check] = []
    for name, part in parts:
        try:
            checks += part(home, project)
        except (LedgerError, OSError, sqlite3.Error) as error:
            cause, _, remedy = faults.describe(error).partition(". ")
            checks.append(Check(name, False, cause, remedy or _REMEDIES.get(name)))
    return checks


def _settings(home: Home, project: str) -> Iterator[Check]:
    found = [read(home)[1] for read in (read_settings, read_prices)] + [*load_policy(home, project).problems]
    found += [*workspace.problems(home, project), read_health_settings(home)[1], read_recall_settings(home)[1]]
    found += [*transports.problems(home), *pusher.problems(home)]
    for problem in dict.fromkeys(filter(None, found)):
        yield Check("settings", False, problem, "Mend that line. Until then, the last good settings stay in force.")
    if not any(found):
        yield Check("settings", True, home.config if os.path.exists(home.config) else "defaults")


def _mcp(_: Home, project: str) -> Iterator[Check]:
    for path, program in filter(None, map(registered_command, all_targets(project))):
        if os.access(program, os.X_OK):
            yield Check("mcp", True, f"registered in {path}")
        else:
            yield Check("mcp", False, f"{path} starts {program}, which is gone", "Run `hookledger init` again.")


def _log(home: Home, _: str) -> Iterator[Check]:
    paths = (home.folder, home.log, f"{home.log}-wal", f"{home.log}-shm")
    if locked := [path for path in paths if os.path.exists(path) and not os.access(path, os.W_OK)]:
        remedy = "Run `chmod u+w` on each, then `hookledger worker stop`."
        yield Check("log", False, f"read-only: {', '.join(locked)}", remedy)
        return
    if is_erasing(home):
        yield Check("log", False, "an erasure is unfinished", _FINISH_ERASURE)
    try:
        log = Log(home, wait=2)
    except MigrationNeeded as error:
        yield Check("log", False, str(error), "Run `hookledger init`.")
        return
    with log:
        check_file(log)
        if log.read_only:
            yield Check("log", False, f"the disk of {home.folder} is full", "Free some disk space.")
            return
        if not has_its_guards(log):
            yield Check("log", False, "its append-only triggers were removed", "Run `hookledger verify --anchor HASH`.")
        elif damaged := damaged_events(log):
            detail = f"damage has made {counted(len(damaged), 'event')} unreadable, from position {damaged[0].position}"
            yield Check("log", False, detail, MENDING)
        elif os.name == "posix" and os.stat(home.folder).st_mode & 0o077:
            yield Check("log", False, f"other users can enter {home.folder}", "Run `chmod 700` on that folder.")
        else:
            yield Check("log", True, f"{counted(log.last_position(), 'event')} in {home.log}")
        yield from _views(log)


def _loss(home: Home, _: str) -> Iterator[Check]:
    """Reports events that the log has lost. It is apart from `_log`, so that it also runs on a read-only log."""
    with suppress(LedgerError, sqlite3.Error), Log(home, wait=2) as log:
        if loss := unresolved_loss(log):
            yield Check("log", False, describe_loss(loss), REMEDY)


def _views(log: Log) -> Iterator[Check]:
    behind = min(max(lag(log).values()), log.last_position())
    remedy = "Any query catches up, as does `hookledger rebuild`." if behind else None
    yield Check("views", True, f"projection lag: {counted(behind, 'event')}", remedy)
    with LiveViews(log).snapshot() as views:
        rows = views.query(fast_reads.SET_ASIDE)
    if rows:
        detail = "{:,} set aside; the first by {} at position {}: {}".format(len(rows), *rows[0])
        yield Check("views", False, detail, "Run `hookledger verify`. If it passes, upgrade Hookledger and rebuild.")


def _formats(home: Home, _: str) -> Iterator[Check]:
    """Reports unknown types without a warning, since hosts often add harmless ones and the user cannot mend that."""
    found = count_unknown_types(home)
    if found == []:
        yield Check("formats", True, "no record or hook of an unknown type")
    for detail in describe_unknown_types(found or []):
        yield Check("formats", True, plain(detail, one_line=True))


def _storage(home: Home, _: str) -> Iterator[Check]:
    if kind := network_file_system(home.folder):
        detail = f"{home.folder} is on a network file system ({kind}), where SQLite's locks cannot be trusted"
        yield Check("storage", True, detail, "Move it to a local disk, and set HOOKLEDGER_HOME to it.", warning=True)


def _spool(home: Home, _: str) -> Iterator[Check]:
    waiting, broken = spooled(home), spooled(home, ".broken")
    remedy = "Once the log is writable, the next hook or query, such as `hookledger sessions`, stores them."
    yield Check("spool", not waiting, f"{len(waiting):,} spooled events", remedy if waiting else None)
    if broken:
        yield Check("spool", False, f"{len(broken)} unreadable, such as {broken[0]}", "Read them, then delete them.")


def _faults(home: Home, _: str) -> Iterator[Check]:
    found = faults.list_faults(home)
    for fault in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(fault.last_at))
        state = (
            "its breaker is open" if faults.is_open(home, fault.part) else "" if fault.in_a_row else "it has recovered"
        )
        detail = f"{fault.part} had {counted(fault.times, 'fault')}, the last at {when}: {fault.message}"
        advised = not fault.in_a_row or "Run `" in fault.message  # some faults bring their own remedy
        remedy = f"{'' if advised else _REMEDIES.get(fault.part, '')} `hookledger doctor --clear` forgets it."
        yield Check("faults", not fault.in_a_row, f"{detail}; {state}" if state else detail, remedy.strip())
    if not found:
        yield Check("faults", True, "none")


def _worker(home: Home, _: str) -> Iterator[Check]:
    pid = worker_pid(home)
    yield Check("worker", True, f"running as process {pid}" if pid else "not running; hooks start it when they need it")


def _hooks(home: Home, project: str) -> Iterator[Check]:
    installed = False
    for target in all_targets(project):
        name = f"hooks ({target.host.name}, {target.scope})"
        try:
            settings = target.parse(read_if_present(target.path))
        except LedgerError as error:
            cause = str(error).partition(". It was")[0]
            yield Check(name, False, cause, "Mend that line: the host may be unable to read it too.")
            continue
        if settings.get("disableAllHooks") is True:
            yield Check(name, False, f"{target.path} sets disableAllHooks", "Remove that setting.")
        if handlers := installed_handlers(settings):
            installed = True
            problem = _problem_with(handlers, target, home)
            remedy = f"Run `hookledger init --host {target.host.name} --scope {target.scope}`." if problem else None
            yield Check(name, not problem, problem or f"the command in {target.path} answers", remedy)
            yield from _obstacles(name, target, settings)
            if warning := double_hooks(target):
                detail, _, remedy = warning.rpartition(". ")
                yield Check(name, True, detail, remedy, warning=True)
            if read_settings(home)[0].on_error == "block" and not problem:
                detail = f"the hooks in {target.path} refuse every call while Hookledger cannot run"
                way_out = (
                    f"Take on_error out of {home.config}. If calls still time out, remove the hooks from that file."
                )
                yield Check(name, True, detail, f"To get out: {way_out}", warning=True)
    for target in (target for target in all_targets(project) if target.scope == "user"):
        for place in target.host.other_installs(target.folder):
            yield Check(f"hooks ({target.host.name})", True, f"installed through {place}")
            yield from [] if installed else _obstacles(f"hooks ({target.host.name})", target, {})
            installed = True
    if not installed:
        yield Check("hooks", False, "not installed for any host", "Run `hookledger init`.")


def _obstacles(name: str, target: Target, settings: Json) -> Iterator[Check]:
    for problem, remedy, is_risk in target.obstacles(settings):
        yield Check(name, is_risk, f"{problem}, so nothing is recorded or judged", remedy, warning=is_risk)


def _problem_with(handlers: dict[str, Json], target: Target, home: Home) -> str | None:
    """Returns what is wrong with the installed hooks, if anything. It runs each command once, with a probe."""
    host = target.host
    if missing := [event for event in events_to_hook(host, handlers) if event not in handlers]:
        return f"no hook for {', '.join(missing)}"
    for event, handler in handlers.items():
        fails_closed = may_guard(handler["command"]) and host.fails_closed.items() <= handler.items()
        if must_guard(host, event, home, handlers) and not fails_closed:
            return 'on_error is "block", but calls would still run if the hook could not start or timed out'
        if GUARD in handler["command"] and not must_guard(host, event, home, handlers):
            return 'on_error is no longer "block", but a hook that times out would still refuse its call'
    for command in {handler["command"] for handler in handlers.values()}:
        probe = json.dumps({"hook_event_name": PROBE}).encode()
        try:
            done = subprocess.run(
                as_the_host_runs(host, command), input=probe, capture_output=True, timeout=20, cwd=target.project
            )
            answer = json.loads(done.stdout)
            ledger, problem = answer["ledger"], answer["problem"]
        except (OSError, subprocess.TimeoutExpired, ValueError, KeyError, TypeError):
            return "the installed command gives no answer; the package may have been moved or removed"
        if problem or os.path.realpath(ledger) != os.path.realpath(home.folder):
            return str(problem or f"the installed command writes to another ledger, {ledger}")
    return None
