"""Builds the command line, and turns any failure into one line."""

import importlib
import os
import re
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..events.system.errors import UsageError
from ..projections.local_views import ViewsDiscarded
from .output import explain, plain

# Each module defines `register(app)`, which adds these commands.
MODULES = {
    "demo.command": "demo",
    "setup.command": "init uninstall doctor hook worker",
    "importing": "import",
    "sessions": "sessions search state",
    "why": "why",
    "blame.command": "blame",
    "insights": "insights",
    "usage": "usage",
    "replay": "replay",
    "audit": "audit",
    "activity": "activity statusline",
    "web.command": "ui",
    "mcp.command": "mcp",
    "exports.command": "export",
    "log": "events verify rebuild",
    "evidence.command": "checkpoint prove report coverage",
    "schema": "schema",
    "erase.command": "prune forget backup restore",
    "policy.command": "policy",
    "consciousness": "consciousness trigger-dream status",
    "identity": "session",
    "vitals": "vitals",
    "outbox": "outbox",
    "menu.command": "menu",
    "team": "push team",
}
# As help lists them.
JOBS = {
    "Set up": "init import demo doctor uninstall team",
    "Look": "sessions why replay blame search insights usage ui activity state export",
    "Audit": "audit coverage report checkpoint prove verify policy events schema",
    "Maintain": "prune forget backup restore rebuild push outbox worker",
    "For agents, hosts and scripts": "mcp consciousness session trigger-dream vitals menu status statusline hook",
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
        for job, names in JOBS.items():
            listed = [(name, self.commands[name]) for name in names.split() if name in self.commands]
            room = formatter.width - 6 - widest
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(widest), one.get_short_help_str(room)) for name, one in listed if not one.hidden]
                )

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer does not export the class of its usage errors. The one for a bare group holds that group's help.
            if getattr(error, "exit_code", 0) != 2 or type(error).__name__ in ("Exit", "NoArgsIsHelpError"):
                raise
            raise UsageError(_reworded(error, ctx)) from None


def _reworded(error: Any, ctx: Any) -> str:
    # It quotes the misplaced argument, which may be a server's URL with its password.
    words = re.sub(r"(?is)(postgres[\w+]*://).*", r"\1...", error.format_message())
    words = re.sub(r"^Invalid value for '([^']+)'[^:]*: (?:Value error, )?", r"\1: ", words)
    words = re.sub(r"^(\S+): Input should", r"\1 should", words).partition(", unable to parse")[0]
    return f"{words if words.endswith(('.', '?')) else words + '.'} See `{(error.ctx or ctx).command_path} --help`."


def build_app(command: str = "") -> typer.Typer:
    """With a known `command`, only its module is loaded."""
    app = typer.Typer(
        cls=_Commands,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    needed = [module for module, commands in MODULES.items() if command in commands.split()]
    for module in needed or MODULES:
        importlib.import_module(f"{__package__}.{module}").register(app)
    return app


def run(*, healed: bool = False) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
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
