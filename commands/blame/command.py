"""The `blame` command, which prints the session, call and prompt behind each line of a file or a commit."""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer
from rich.text import Text

from ...events.sources.places import read_git
from ...events.system.errors import LedgerError, UsageError
from ...events.system.text import Json, clipped
from ...projections.files import git
from ...projections.files.agent_trace import agent_trace
from ...projections.files.blame import blame_commit, blame_file
from ...projections.files.recorded_edits import Scope, clones_of
from .. import options
from ..options import current_views
from ..output import console, local_time, owner, plain, print_json, say, short_id
from ..parameters import AsJson, Db, Filters


def blame(
    filters: Filters,
    path: Annotated[
        str | None, typer.Argument(metavar="PATH[:LINE]", help="A file, one line of it, or a range such as a.py:10-20.")
    ] = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="The lines that this commit added.")] = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="Also look at sessions recorded under other folders.")
    ] = False,
    as_trace: Annotated[bool, typer.Option("--agent-trace", help="Print an Agent Trace record.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="The first so many lines; 0 for all.")] = 0,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show which session, call and prompt wrote each line, and who allowed it."""
    if not path and not commit:
        raise UsageError("Name a file, or a commit with --commit. See `hookledger blame --help`.")
    name, wanted = _file_and_lines(path or "")
    whole = os.path.realpath(os.path.expanduser(name))
    if not (place := read_git(whole)):
        raise LedgerError(f"{whole} is not in a git repository.")
    root, file = place["worktree"], os.path.relpath(whole, place["worktree"]).replace(os.sep, "/")
    revision = git.commit_named(root, commit or "HEAD")
    if commit and not revision:
        raise LedgerError(f"{commit!r} names no commit in {root}.")
    with current_views(db) as views:
        selection = options.select(views, filters)
        is_widened = all_projects or filters.project or filters.session
        scope = Scope(
            root, None if is_widened else clones_of(views, place["git_root"], place.get("remote", "")), selection
        )
        within = file if path and file != "." else ""
        rows = blame_commit(views, scope, revision, within) if commit else blame_file(views, scope, file)
    if wanted and not commit and wanted.start > len(rows):
        raise UsageError(f"{file} has only {len(rows)} lines.")
    is_committed = all(row["commit"] for row in rows) and (commit or not revision or not git.uncommitted(root, [file]))
    rows = [row for row in rows if not wanted or row["line"] in wanted][: limit or None]
    if as_trace:
        print_json(agent_trace(rows, revision if is_committed else ""))
    elif as_json:
        print_json(rows)
    else:
        _print(rows, may_widen=not is_widened)


def _file_and_lines(argument: str) -> tuple[str, range | None]:
    """Splits an argument such as `a.py:10-20`, unless a file has that very name."""
    found = None if os.path.exists(argument) else re.fullmatch(r"(?s)(.+):([0-9]{1,9})(?:[-,]([0-9]{1,9}))?", argument)
    if not found:
        return argument, None
    if not (lines := range(int(found[2]), int(found[3] or found[2]) + 1)) or not lines.start:
        raise UsageError("Lines count from 1, and a range goes upward, as in a.py:10-20.")
    return found[1], lines


def _print(rows: Sequence[Json], *, may_widen: bool) -> None:
    lines = []
    for path, in_file in groupby(rows, lambda row: row["path"]):
        lines.append(Text(plain(path, one_line=True), "bold"))
        for row in in_file:
            writer = (
                (f"{short_id(row):<8} {row['position']:>7}", "cyan")
                if row["session_id"]
                else ("unknown".ljust(16), "dim")
            )
            lines.append(Text.assemble(writer, (f" {row['line']:>5}  ", "dim"), plain(row["text"]).expandtabs(4)))
    calls = sorted({row["position"]: row for row in rows if row["session_id"]}.values(), key=lambda row: row["at"])
    for _, together in groupby(calls, lambda row: (row["session_id"], row["prompt"])):
        first, *_ = alike = list(together)
        whose = f"{owner(first)}, in {first['project']}"
        prompt = clipped(plain(first["prompt"], one_line=True), 140) or "(no prompt is recorded)"
        lines += [
            Text(),
            Text.assemble((short_id(first), "cyan"), f"  {local_time(first['at'])}  {plain(whose)}"),
        ]
        lines += [
            *Text(f"  {prompt}").wrap(console(), console().width),
            *(Text(plain(_call_line(call)), "dim") for call in alike),
        ]
    console().print(Text("\n").join(lines), no_wrap=True, overflow="ellipsis")
    named = sum(bool(row["session_id"]) for row in rows)
    say(f"\n{named:,} of {len(rows):,} lines are placed. An unknown line may be anyone's.")
    if calls:
        say(f"To see a call: hookledger replay {short_id(calls[-1])} --from {calls[-1]['position']}", "dim")
    elif rows and may_widen:
        say("--all-projects also looks at sessions recorded under other folders.", "dim")


def _call_line(row: Json) -> str:
    allowed = (
        "nothing shows who allowed it" if row["decided_by"] == "unknown" else f"allowed by the {row['decided_by']}"
    )
    how = ", ".join(filter(None, (row["via"], row["evidence"] == "inferred" and "inferred")))
    by = " in a subagent" * bool(row["agent_id"])
    return f"  {row['position']:>7} {row['tool']}{by}: {allowed}" + f" ({how})" * bool(how)
