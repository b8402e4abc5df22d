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

from ..events.system.errors import UsageError
from ..projections.local_views import ViewsDiscarded
from .options import Filters, Group
from .output import explain, plain

# Every command, under its heading in the help, as `module:name`. Only the module of the command that runs is loaded.
COMMANDS = {
    "Set up": {
        "init": "setup.command:init",
        "import": "importing:import_",
        "demo": "demo.command:demo",
        "doctor": "setup.command:doctor",
        "uninstall": "setup.command:uninstall",
        "team": "team:GROUP",
    },
    "Look": {
        "sessions": "sessions:sessions",
        "why": "why:why",
        "replay": "replay:replay",
        "diff": "changes.diff:diff",
        "show": "changes.diff:show",
        "blame": "blame.command:blame",
        "search": "questions.search:search",
        "resume": "questions.carrying_on:resume",
        "handoff": "questions.carrying_on:handoff",
        "recap": "questions.recap:recap",
        "insights": "insights:GROUP",
        "usage": "usage:usage",
        "limits": "questions.limits:limits",
        "sql": "questions.sql:sql",
        "ui": "web.command:open_dashboard",
        "activity": "activity:activity",
        "state": "sessions:state",
        "export": "exports.command:export",
    },
    "Take back": {
        "undo": "changes.undo:undo",
        "redo": "changes.undo:redo",
    },
    "Audit": {
        "audit": "audit:audit",
        "coverage": "evidence.command:coverage",
        "report": "evidence.command:report",
        "checkpoint": "evidence.command:checkpoint",
        "prove": "evidence.command:prove",
        "verify": "log:verify_log",
        "policy": "policy.command:GROUP",
        "events": "log:events",
        "schema": "schema:schema",
    },
    "Maintain": {
        "prune": "erase.command:prune",
        "forget": "erase.command:forget",
        "backup": "erase.backups:backup",
        "restore": "erase.backups:restore",
        "rebuild": "log:rebuild",
        "push": "team:push",
        "outbox": "outbox.command:GROUP",
        "worker": "setup.command:GROUP",
    },
    "For agents, hosts and scripts": {
        "mcp": "mcp.command:mcp",
        "consciousness": "consciousness:GROUP",
        "session": "identity:GROUP",
        "trigger-dream": "consciousness:trigger_dream",
        "vitals": "vitals.command:GROUP",
        "menu": "menu.command:menu",
        "status": "consciousness:ledger_status",
        "statusline": "activity:statusline",
        "hook": "setup.command:hook",
    },
}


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
        widest = max(map(len, self.commands))
        for heading, names in COMMANDS.items():
            listed = [(name, self.commands[name]) for name in names if name in self.commands]
            room = formatter.width - 6 - widest
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(widest), command.get_short_help_str(room)) for name, command in listed])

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


def build_app(command: str = "") -> typer.Typer:
    """Returns the Typer app. Given a known `command`, it loads only that command's module."""
    app = typer.Typer(
        cls=_Commands,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    places = {name: place for listed in COMMANDS.values() for name, place in listed.items()}
    for name in [command] if command in places else places:
        found = pkgutil.resolve_name(f"{__package__}.{places[name]}")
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
        build_app("".join(sys.argv[1:2]))()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if isinstance(error, ViewsDiscarded) and not healed:
            run(healed=True)
        if os.environ.get("HOOKLEDGER_DEBUG"):
            raise
        print(f"hookledger: {plain(explain(error), one_line=True)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
