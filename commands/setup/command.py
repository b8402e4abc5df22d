"""Defines the commands that set recording up and look after it: `init`, `uninstall`, `doctor`, `hook` and `worker`."""

import os
import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.text import Text

from ...events.exclusion.projects import home_for
from ...events.importing.folders import default_inputs, transcripts_under
from ...events.importing.read_so_far import was_read
from ...events.store.log import Log
from ...events.system.errors import LedgerError, UsageError
from ...events.system.home import Home, find_home
from ...hooks import direct, faults
from ...hooks.background.conditions import record_faults, record_settings
from ...hooks.hosts import HOSTS, host_named
from ...hooks.worker.control import stop_worker, worker_pid
from ...migrations import open_log
from ..file_changes import Change, apply_changes, merged
from ..output import console, counted, explain, note, plain, print_json, print_result, say
from ..parameters import AsJson, DryRun, Group
from .agent_files import plan_agent_files, plan_agent_files_removal
from .brain_files import plan_brain_files
from .doctor import examine
from .hook_command import has_posix_shell, script_command
from .hook_script import plan_script
from .host_settings import (
    Target,
    all_targets,
    current_checkout,
    double_hooks,
    hosts_found,
    plan_install,
    plan_uninstall,
    shown_statusline,
)
from .install_history import hooked_events, notice_removals, record_installs, record_removals
from .mcp_lists import lists_locked, plan_registration, plan_removal
from .unknown_types import count_unknown_types

Scope = Literal["user", "project", "local"]
if TYPE_CHECKING:
    HostName = str
else:
    HostName = Literal[(*(host.name for host in HOSTS), "all")]


def init(
    scope: Annotated[Scope, typer.Option(help="Whose settings to change.")] = "user",
    host: Annotated[HostName | None, typer.Option(help="By default, the hosts found.")] = None,
    statusline: Annotated[
        bool, typer.Option("--statusline", help="Also set Claude Code's status line, if it has none.")
    ] = False,
    agent_files: Annotated[
        bool, typer.Option("--agent-files", help="Also add a skill, a subagent and a CLAUDE.md section.")
    ] = False,
    mcp: Annotated[bool, typer.Option("--mcp", help="Also let the agent ask the ledger, over MCP.")] = False,
    brain: Annotated[bool, typer.Option("--brain", help="Also scaffold _brain_v1/ in this project.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Start recording: add the hooks to the hosts' settings."""
    home, project = find_home(), current_checkout()
    named = host_named(host or "")
    if named in HOSTS and scope not in named.settings_files:
        others = " or ".join(f"--scope {name}" for name in named.settings_files)
        raise UsageError(f"{named.title} has no {scope} settings. Use {others}.")
    hosts = hosts_found(project) if host is None else HOSTS if host == "all" else [named]
    targets = [
        Target(candidate, scope, project)
        for candidate in HOSTS
        if scope in candidate.settings_files and (candidate in hosts or (statusline and candidate.has_status_line))
    ] or [Target(HOSTS[0], scope, project)]
    changes = plan_script(home, add=[target.path for target in targets]) if has_posix_shell() else []
    changes += [change for target in targets for change in plan_install(target, home, statusline=statusline)]
    for candidate in HOSTS:
        if agent_files and candidate.instructions_file:
            changes += plan_agent_files(Target(candidate, scope, project))
    if brain:
        changes += plan_brain_files(project)
    notes = [f"Recording to {home.folder}. Check the setup with `hookledger doctor`."]
    notes += [target.host.next_step for target in targets if target.host.next_step]
    if scope == "project":
        notes.append("The hook's command holds this machine's paths, so it does nothing in a colleague's clone.")
    for target in targets:
        if statusline and target.host.has_status_line and (path := shown_statusline(target)):
            notes.append(f"The status line in {path} was kept. Its script can call `hookledger statusline`.")
    transcripts = (path for folder in default_inputs() for path in transcripts_under(folder))
    if history := sum(not was_read(home, path) for path in transcripts):
        notes.append(
            f"Found {counted(history, 'past transcript')}. `hookledger import` brings them in before they expire."
        )
    if not dry_run:
        open_log(home).close()
        _put_on_record(home, notice_removals, record_settings)
    with lists_locked(() if dry_run else targets, add=mcp):
        for target in targets:
            changes += plan_registration(target, home, changes, add=mcp)
        apply_changes(() if dry_run else changes)
    notes += [] if dry_run else filter(None, map(double_hooks, targets))
    _print_changes(changes, notes[dry_run:], dry_run=dry_run, as_json=as_json)
    if not dry_run:
        changed = {change.path for change in changes}
        _put_on_record(home, lambda log: record_installs(log, targets, changed), notice_removals)


def uninstall(
    scope: Annotated[Scope | None, typer.Option(help="By default, the user's and this project's.")] = None,
    host: Annotated[HostName, typer.Option(help="Which host to leave.")] = "all",
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take out what `init` put in, and stop the worker. The ledger is kept."""
    home, project = find_home(), current_checkout()
    candidates = all_targets(project) if scope is None else [Target(known, scope, project) for known in HOSTS]
    targets = [
        target
        for target in candidates
        if host in ("all", target.host.name) and target.scope in target.host.settings_files
    ]
    changes = [
        change for target in targets if target.host.instructions_file for change in plan_agent_files_removal(target)
    ]
    hooked = [target for target in targets if hooked_events(target.path)]
    if not dry_run:
        _put_on_record(home, notice_removals)
    with lists_locked(() if dry_run else targets, add=False):
        for target in targets:
            changes += plan_removal(target, changes)
            changes += plan_uninstall(target, home, changes)
        changes += plan_script(home, remove=[target.path for target in targets])
        apply_changes(() if dry_run else changes)
    _print_changes(changes, [f"The ledger stays in {home.folder}."], dry_run=dry_run, as_json=as_json)
    if not dry_run:
        stop_worker(home)
        _put_on_record(home, lambda log: record_removals(log, hooked), notice_removals)


def _put_on_record(home: Home, *writers: Callable[[Log], None]) -> None:
    """Runs each writer on the log. A failure is only reported, so that it keeps nobody from changing their hooks."""
    try:
        for write in writers if os.path.exists(home.log) else ():
            with open_log(home) as log:
                log.set_wait(5)
                write(log)
    except (LedgerError, sqlite3.Error, OSError) as error:
        note(f"hookledger: this could not be put on record. {explain(error)}")


def _print_changes(changes: list[Change], notes: list[str], *, dry_run: bool, as_json: bool) -> None:
    changes = merged(changes)
    if as_json:
        listed = [{"path": change.path, "removed": change.content is None, "note": change.note} for change in changes]
        print_json({"dry_run": dry_run, "changes": listed, "notes": notes})
        return
    for change in changes:
        verbs = ("Would remove", "Removed") if change.content is None else ("Would write", "Wrote")
        say(f"{verbs[not dry_run]} {change.path} ({change.note})")
    for line in notes if changes else ["Nothing to change.", *notes]:
        say(line)


def doctor(
    clear: Annotated[bool, typer.Option("--clear", help="First forget past faults, and close the breakers.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the setup by running the installed command, and say how to mend what is wrong."""
    if clear:
        _put_on_record(find_home(), record_faults)
        faults.clear_faults(find_home())
    home = home_for(find_home(), current_checkout())
    checks = examine(home, current_checkout())
    healthy = all(check.ok for check in checks)
    if as_json:
        found = count_unknown_types(home)
        unknown_types = None if found is None else [unknown._asdict() for unknown in found]
        print_json({"ok": healthy, "checks": [check._asdict() for check in checks], "not_understood": unknown_types})
    for check in [] if as_json else checks:
        mark = ("warn  ", "yellow") if check.warning else ("ok    ", "green") if check.ok else ("FAIL  ", "bold red")
        console().print(Text.assemble(mark, (f"{check.name}: ", "bold"), plain(check.detail)), soft_wrap=True)
        if check.remedy:
            say(f"      {check.remedy}")
    raise typer.Exit(0 if healthy else 1)


def hook() -> None:
    """Read one payload on stdin and reply, as the installed command does."""
    direct.run([])


def worker_status(as_json: AsJson = False) -> None:
    """Say whether the warm worker runs."""
    pid = worker_pid(find_home())
    status = {"running": pid is not None, "pid": pid, "breaker_open": faults.is_open(find_home(), "worker")}
    words = f"The worker is running as process {pid}." if pid else "The worker is not running. The next hook starts it."
    print_result(status, words, as_json=as_json)


def worker_stop(as_json: AsJson = False) -> None:
    """Stop the worker. The next hook starts another."""
    pid = stop_worker(find_home())
    words = f"Stopped process {pid}." if pid else "The worker was not running."
    print_result({"running": False, "pid": None, "stopped": pid}, words, as_json=as_json)


def worker_command() -> None:
    """Print the shell command that hands a hook's payload to the worker, for a plugin or a script of your own."""
    print(script_command(find_home()))


GROUP = Group("Manage the warm worker.", [worker_status, worker_stop, worker_command])
