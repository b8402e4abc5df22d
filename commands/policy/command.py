"""Defines `policy check`, `replay`, `suggest` and `rules`, which test and tune the rules that judge tool calls."""

import json
import os
from functools import cache
from typing import Annotated

import typer

from ...events.exclusion.projects import home_for
from ...events.system.errors import UsageError
from ...events.system.home import find_home
from ...events.system.text import Json, clipped
from ...events.tools import TRAITS
from ...hooks.gate.effects.tools import FILE_TOOLS, SEARCH_TOOLS
from ...hooks.gate.policy.explanation import check_call, describe_policy
from ...hooks.gate.policy.loading import load_policy, read_candidate
from ...hooks.gate.policy.replay import past_calls, replay_policy
from ...hooks.gate.policy.suggestions import suggest_rules
from ...hooks.hosts.requests import capture_context
from .. import options
from ..file_changes import apply_changes
from ..options import confirm, current_views, this_project
from ..output import Column, counted, local_time, note, plain, print_json, print_rows, say, short_id
from ..parameters import TABLE_LIMIT, AsJson, Filters, Group, Yes
from .allow_rules import allowed_in, is_here, plan_allowing

Candidate = Annotated[
    str | None, typer.Option("--policy", metavar="FILE", help="Try this file's [gate] table in place of your own.")
]
CallLimit = Annotated[
    int, typer.Option("--limit", min=0, max=1 << 40, help="Only the newest so many calls; 0 for all.")
]

VERDICT_STYLES = {"deny": "bold red", "ask": "bold yellow", "allow": "bold green", "abstain": "bold"}
MAX_LINES_EXPLAINED = 20
_CHANGE_COLUMNS = (
    Column("Time", lambda row: local_time(row["at"])),
    Column("Session", short_id),
    Column("Before", "before"),
    Column("After", "after"),
    Column("Rule", "rule"),
    Column("Call", lambda row: f"{row['tool'] or ''} {row['subject'] or ''}", wide=True),
)
_SUGGESTION_COLUMNS = (
    Column("Spared", "spared", number=True),
    Column("Approvals", "approvals", number=True),
    Column("Rule", "rule", wide=True),
)
_RULE_COLUMNS = (
    Column("Rule", "id"),
    Column("Verdict", lambda row: row["verdict"] if row["on"] else "off"),
    Column("When a call", "what", wide=True),
)


def check(
    command: Annotated[str | None, typer.Argument(help="A shell command, quoted as one argument.")] = None,
    tool: Annotated[str, typer.Option(help="The tool's name, such as Read or mcp__server__tool.")] = "Bash",
    tool_input: Annotated[str | None, typer.Option("--input", metavar="JSON", help="The tool's input.")] = None,
    policy: Candidate = None,
    as_json: AsJson = False,
) -> None:
    """Explain the verdict on a call made from here. Nothing is run or recorded."""
    cwd = os.getcwd()
    arguments = _input_of(command, tool, tool_input)
    home, context = home_for(find_home(), cwd), capture_context(os.environ, cwd)
    result = check_call(home, context, cwd, tool, arguments, read_candidate(policy))
    _note_problems(result)
    if as_json:
        print_json(result)
    else:
        _print_check(result)


def _input_of(command: str | None, tool: str, tool_input: str | None) -> Json:
    """Returns the tool's input, from either the command or `--input`."""
    command_tools = [name for name, traits in TRAITS.items() if traits.runs_command]
    for known in (*command_tools, *FILE_TOOLS, *SEARCH_TOOLS):
        if tool != known and tool.lower() == known.lower():
            raise UsageError(f"No tool is called {tool}; did you mean {known}?")
    if command is not None and tool_input is None and tool in command_tools:
        return {"command": command}
    if command is not None or (tool_input is None and tool in command_tools):
        raise UsageError(
            """Give either a command, or a tool and its input: --tool Read --input '{"file_path": "a"}'."""
        )
    try:
        parsed = json.loads("{}" if tool_input is None else tool_input)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--input is not JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise UsageError("--input must be a JSON object.")
    if tool in command_tools and "command" not in parsed:
        raise UsageError(f'--input for {tool} needs the key "command".')
    return parsed


def _print_check(result: Json) -> None:
    observed = "" if result["enforced"] else " (observe mode: nothing is stopped)"
    say(f"{result['verdict']} {result['rule']}".strip() + observed, VERDICT_STYLES[result["verdict"]])
    say(result["reason"] or "No rule applies, so the host's own permissions decide.")
    if not result["understood"]:
        say("Part of the call was not understood.")
    sections = (
        [("runs", " ".join(words)) for words in result["commands"]],
        [(path["access"], path["path"]) for path in result["paths"]],
        [("also", f"{found['verdict']} {found['rule']}: {found['target']}") for found in result["findings"][1:]],
        [("risk", risk) for risk in result["risks"]],
    )
    for lines in sections:
        for label, text in lines[:MAX_LINES_EXPLAINED]:
            say(f"  {label:<8}{' '.join(clipped(text, 200).split())}")
        if len(lines) > MAX_LINES_EXPLAINED:
            say(f"  and {len(lines) - MAX_LINES_EXPLAINED:,} more; --json lists them")


def replay(filters: Filters, policy: Candidate = None, limit: CallLimit = 0, as_json: AsJson = False) -> None:
    """List what a policy would change in the recorded calls."""
    candidate = read_candidate(policy)
    with current_views() as views:
        selection = options.select(views, filters, limit)
        result = replay_policy(views, find_home(), selection, candidate)
    _note_problems(result)
    if as_json:
        print_json(result)
        return
    changes = result["changes"]
    print_rows(changes[-TABLE_LIMIT:], _CHANGE_COLUMNS, as_json=False, empty="No verdict would change.")
    if len(changes) > TABLE_LIMIT:
        note(f"Showing the newest {TABLE_LIMIT} changes. Use --json for all.")
    share = (result["deny"] + result["ask"]) / (result["calls"] or 1)
    baseline = "the policy in force" if candidate else "what the gate said at the time"
    say(f"Calls: {result['calls']:,}. Denied: {result['deny']:,}. Asked: {result['ask']:,}. Stopped: {share:.2%}.")
    if unknown := result["unknown"]:
        say(f"Not known: {unknown:,}. The record does not show what was in a deleted tree, or which was the project.")
    say(f"Changed from {baseline}: {len(changes):,}.")


def suggest(
    filters: Filters,
    at_least: Annotated[int, typer.Option("--min", min=1, help="Prompts that a rule must have spared.")] = 3,
    limit: CallLimit = 0,
    apply: Annotated[bool, typer.Option("--apply", help="Add the rules to each project's local settings.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Propose host allow rules that would have spared you prompts."""
    with current_views() as views:
        selection = options.select(views, filters, limit)
        rows = suggest_rules(past_calls(views, find_home(), selection), at_least, cache(allowed_in))
    if not as_json:
        _print_suggestions(rows, at_least)
    applied = _apply(rows, yes) if apply else set()
    if as_json:
        print_json([{**row, "applied": row["project"] in applied} for row in rows])
    elif rows and not apply:
        note("--apply adds them to each project's .claude/settings.local.json. The gate still judges every call.")


def _by_project(rows: list[Json]) -> dict[str, list[Json]]:
    grouped: dict[str, list[Json]] = {}
    for row in rows:
        grouped.setdefault(row["project"], []).append(row)
    return grouped


def _print_suggestions(rows: list[Json], at_least: int) -> None:
    for project, its_rows in _by_project(rows).items():
        most = "up to " * any(row["approvals"] < row["spared"] for row in its_rows)
        spared = counted(its_rows[0]["spared_in_project"], "prompt")
        say(f"In {plain(project, one_line=True)}, these would have spared {most}{spared}:", "bold")
        print_rows(its_rows, _SUGGESTION_COLUMNS, as_json=False, empty="")
    if not rows:
        say(f"Nothing that is safe to allow would have spared {at_least} or more prompts.")
    elif any(row["approvals"] < row["spared"] for row in rows):
        say("Approvals are those on record. Of the other calls, the transcript does not say whether you were asked.")


def _apply(rows: list[Json], yes: bool) -> set[str]:
    """Returns the projects whose settings were changed."""
    by_project = {project: [row["rule"] for row in its_rows] for project, its_rows in _by_project(rows).items()}
    changes = {project: plan_allowing(project, rules) for project, rules in by_project.items() if is_here(project)}
    for project, rules in by_project.items():
        where = f"for {changes[project].path}" if project in changes else f"left out, since {project} is not here"
        note(plain(f"{counted(len(rules), 'rule')} {where}.", one_line=True))
    if changes:
        confirm(f"Change {counted(len(changes), 'settings file')}?", yes)
        apply_changes(list(changes.values()))
        note("The rules were added. To take one back, delete it from permissions.allow in that file.")
    return set(changes)


def rules(policy: Candidate = None, as_json: AsJson = False) -> None:
    """List the rules in force in this project. Exits 1 if a policy file has a problem."""
    project = this_project()
    result = describe_policy(load_policy(home_for(find_home(), project), project, read_candidate(policy)))
    if as_json:
        print_json(result)
    else:
        print_rows(result["rules"], _RULE_COLUMNS, as_json=False, empty="")
        sources = ", ".join(result["sources"]) or "the defaults"
        say(f"Profile {result['profile']}, mode {result['mode']}, from {sources}.")
        if result["deny_tools"]:
            say(f"Denied tools: {', '.join(result['deny_tools'])}.")
    _note_problems(result)
    if result["problems"]:
        raise typer.Exit(1)


def _note_problems(result: Json) -> None:
    for problem in result["problems"]:
        note(f"hookledger: {problem}")


GROUP = Group("Test and tune the permission gate.", [check, replay, suggest, rules])
