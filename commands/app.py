"""Builds the Typer command line from a table of commands, and prints any failure as a one-line error."""

import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from functools import wraps
from itertools import takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..events.system.errors import UsageError, ViewsDiscarded
from .output import explain, plain
from .parameters import Filters, Group

# Every command under its heading, with its `module:name` and its line in the help. Only the module of the command that
# runs is loaded.
COMMANDS = {
    "Set up": {
        "init": ("setup.command:init", "Start recording: add the hooks to the hosts' settings."),
        "import": ("importing:import_", "Bring in past transcripts, or another ledger's export."),
        "demo": ("demo.command:demo", "Try it out on made-up sessions."),
        "doctor": ("setup.command:doctor", "Check the setup, and say what to mend."),
        "uninstall": ("setup.command:uninstall", "Take out what `init` put in, and stop the worker."),
        "team": ("team:GROUP", "Run a team's ledger in PostgreSQL."),
    },
    "Look": {
        "sessions": ("sessions:sessions", "List sessions, the most recently active first."),
        "why": ("why:why", "Explain on one screen how a session went."),
        "replay": ("replay:replay", "Show a session step by step."),
        "diff": ("changes.diff:diff", "Show what a session changed, as one patch."),
        "show": ("changes.diff:show", "Print a file as it was before or after a step."),
        "blame": ("blame.command:blame", "Show which session and prompt wrote each line."),
        "search": ("questions.search:search", "Find a session by what was said or done in it."),
        "resume": ("questions.carrying_on:resume", "Print the command that resumes a session."),
        "handoff": ("questions.carrying_on:handoff", "Tell another agent where a session's work stands."),
        "recap": ("questions.recap:recap", "Tell what was done in a period, by project."),
        "insights": ("insights:GROUP", "See what keeps happening, across sessions."),
        "usage": ("usage:usage", "Show tokens and their cost."),
        "limits": ("questions.limits:limits", "Show how much of your plan's limits is used."),
        "sql": ("questions.sql:sql", "Ask about sessions, calls and usage in SQL."),
        "ui": ("web.command:open_dashboard", "Watch, replay and audit sessions in a browser."),
        "activity": ("activity:activity", "Show what every agent is doing now."),
        "state": ("questions.state:state", "Show a session as it stood at a position or a time."),
        "export": ("exports.command:export", "Write sessions or events for other people and tools."),
    },
    "Take back": {
        "undo": ("changes.undo:undo", "Take back what a session changed in the files."),
        "redo": ("changes.undo:redo", "Take back the last undo."),
    },
    "Audit": {
        "audit": ("audit:audit", "Show who allowed or refused each tool call."),
        "coverage": ("evidence.command:coverage", "List what was not recorded, or not checked."),
        "report": ("evidence.command:report", "Write a signed bundle for an auditor."),
        "checkpoint": ("evidence.command:checkpoint", "Sign the log as it stands."),
        "prove": ("evidence.command:prove", "Prove that one event is in the signed log."),
        "verify": ("log:verify_log", "Check that no event was altered, removed or reordered."),
        "policy": ("policy.command:GROUP", "Test and tune the permission gate."),
        "events": ("log:events", "List events as they were recorded."),
        "schema": ("questions.schema:schema", "Print the JSON Schemas of Hookledger's own events."),
    },
    "Maintain": {
        "prune": ("erase.command:prune", "Erase the text of old sessions."),
        "forget": ("erase.command:forget", "Erase a session, a project or a text."),
        "backup": ("erase.backups:backup", "Write a consistent copy of the log."),
        "restore": ("erase.backups:restore", "Verify a backup, and put it in the log's place."),
        "rebuild": ("log:rebuild", "Build the views again from the log, and verify it."),
        "push": ("team:push", "Send new events to the team's server."),
        "outbox": ("outbox.command:GROUP", "Show pending and failed deliveries."),
        "worker": ("setup.command:GROUP", "Manage the warm worker."),
    },
    "For agents, hosts and scripts": {
        "mcp": ("mcp.command:mcp", "Let an agent ask the ledger, over MCP."),
        "consciousness": ("consciousness:GROUP", "Show a session's health."),
        "session": ("identity:GROUP", "Show what a session remembers, and hands to the next."),
        "trigger-dream": ("consciousness:trigger_dream", "Consolidate what a session remembers."),
        "vitals": ("vitals.command:GROUP", "Show a project's vitals and alerts."),
        "menu": ("menu.command:menu", "Answer the question that an agent shows in tmux."),
        "status": ("consciousness:ledger_status", "Exit 0 if the ledger is usable."),
        "statusline": ("activity:statusline", "Print state, health and alerts in one line."),
        "hook": ("setup.command:hook", "Read one hook's payload on stdin, and reply."),
    },
}
_PLACES = {name: place for listed in COMMANDS.values() for name, (place, _) in listed.items()}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hookledger {version('hookledger')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """The flight recorder for coding agents. Start with `hookledger init`, or try `hookledger demo`."""


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, _PLACES))
        for heading, listed in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(widest), summary) for name, (_, summary) in listed.items()])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer does not export the class of its usage errors. The one for a bare group holds that group's help.
            if getattr(error, "exit_code", 0) != 2 or type(error).__name__ in ("Exit", "NoArgsIsHelpError"):
                raise
            raise UsageError(_reworded(error, ctx)) from None


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Where a command's first argument is a session, `--session NAME` may be given in its place."""
        if any(parameter.opts == ["session"] for parameter in self.params):
            for index, word in enumerate(takewhile("--".__ne__, args)):
                if word.startswith("--session=") or (word == "--session" and args[index + 1 :]):
                    name, *rest = (
                        args[index + 1 :] if word == "--session" else [word.partition("=")[2], *args[index + 1 :]]
                    )
                    return super().parse_args(ctx, [name, *args[:index], *rest])
        return super().parse_args(ctx, args)


def _reworded(error: Any, ctx: Any) -> str:
    # It quotes the misplaced argument, which may be a server's URL with its password.
    words = re.sub(r"(?is)(postgres[\w+]*://).*", r"\1...", error.format_message())
    words = re.sub(r"^Invalid value for '([^']+)'[^:]*: (?:Value error, )?", r"\1: ", words)
    words = re.sub(r"^(\S+): Input should", r"\1 should", words).partition(", unable to parse")[0]
    return f"{words if words.endswith(('.', '?')) else words + '.'} See `{(error.ctx or ctx).command_path} --help`."


def build_app(command: str | None = None) -> typer.Typer:
    """Returns the Typer app, with every command or else only that one. If it is unknown, no command is loaded."""
    app = typer.Typer(
        cls=_Commands,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in [command] if command in _PLACES else _PLACES:
        if command not in (None, name):
            app.command(name)(lambda: None)  # Only the name is needed, to suggest it for a misspelt one.
            continue
        found = pkgutil.resolve_name(f"{__package__}.{_PLACES[name]}")
        if isinstance(found, Group):
            app.add_typer(_group(name, found), name=name)
        else:
            # The words that `menu` types into a terminal may begin with a dash.
            settings = {"ignore_unknown_options": name == "menu"}
            app.command(name, cls=_Command, context_settings=settings)(_with_filters(found))
    return app


def _group(name: str, group: Group) -> typer.Typer:
    if isinstance(group.about, str):
        made = typer.Typer(help=group.about, no_args_is_help=True)
    else:
        made = typer.Typer(callback=_with_filters(group.about), invoke_without_command=True)
    for command in group.commands:
        made.command(command.__name__.removeprefix(f"{name}_").replace("_", "-"))(_with_filters(command))
    return made


def _with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of `Filters` as options, in place of a command's parameter `filters`."""
    own = dict(inspect.signature(command).parameters)
    if not own.pop("filters", None):
        return command

    @wraps(command)
    def gather(**given: Any) -> None:
        command(filters=Filters(*map(given.pop, Filters._fields)), **given)

    shown = inspect.Signature([*own.values(), *inspect.signature(Filters).parameters.values()])
    vars(gather)["__signature__"] = shown
    return gather


def run(*, healed: bool = False) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # On Windows, a pipe or a file would otherwise get a code page that lacks most of the world's letters.
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    try:
        build_app(next((word for word in sys.argv[1:] if not word.startswith("-")), ""))()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if isinstance(error, ViewsDiscarded) and not healed:
            run(healed=True)
        if os.environ.get("HOOKLEDGER_DEBUG"):
            raise
        print(f"hookledger: {plain(explain(error), one_line=True)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
