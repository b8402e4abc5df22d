"""Proposes Claude Code allow rules, such as `Bash(npm test)`, for calls that the user keeps approving by hand."""

from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import urlsplit

from ....events.system.text import Json
from ...hosts import host_named
from ..effects.programs.run import SCRIPT_RUNNERS
from ..effects.risks import risks
from ..effects.tools import FORBIDDEN_GRAPH_TOOLS, MCP_COMMAND_TOOLS, MCP_FILE_TOOLS, command_of, trace_call
from ..effects.trace import Trace
from ..paths.access import CHANGES
from .engine import findings
from .patterns import command_contains, command_starts_with
from .replay import PastCall

OPEN_ENDED = (
    *(f"{runner} *" if runner.endswith(" run") else runner for runner in SCRIPT_RUNNERS),
    *("python -m pytest", "python3 -m pytest", "uv run pytest", "poetry run pytest"),
    *("git status", "git fetch", "gh pr view", "gh pr list", "gh pr checks", "gh run view", "gh run list"),
)
"""Commands that no argument turns into something that the gate stops. Only these get a rule that ends in a wildcard."""
TOLERATED_RISKS = frozenset({"push", "install"})
MAX_EXAMPLES = 3


def suggest_rules(history: Iterable[PastCall], at_least: int = 3) -> list[Json]:
    """Returns the rules, most approved first. None covers a call that the user refused or the gate objects to."""
    approvals: dict[tuple[str, str], list[str]] = defaultdict(list)
    ruled_out: set[str] = set()
    for past in history:
        trace = trace_call(past.call)
        by_user = past.row["decided_by"] == "user"
        if findings(trace, past.policy, past.reflexes) or (by_user and past.row["outcome"] == "denied"):
            ruled_out.update(_covering_rules(trace))
        elif by_user and past.row["outcome"] == "allowed" and host_named(past.row["host"]).takes_allow_rules:
            for rule in _covering_rules(trace):
                if _is_safe(rule, trace, past):
                    approvals[past.call.project, rule].append(past.row["subject"] or "")
    frequent = {key: subjects for key, subjects in approvals.items() if len(subjects) >= at_least}
    found = _narrowest({key: subjects for key, subjects in frequent.items() if key[1] not in ruled_out})
    return [
        {"rule": rule, "approvals": len(subjects), "project": project, "examples": sorted(set(subjects))[:MAX_EXAMPLES]}
        for (project, rule), subjects in sorted(found.items(), key=lambda item: (-len(item[1]), item[0]))
    ]


def _covering_rules(trace: Trace) -> set[str]:
    """Returns the allow rules that would let this call run: its exact command, and any safe wildcard."""
    call = trace.call
    if call.tool == "Bash":
        prefixes = (
            " ".join(words[: len(pattern.split())])
            for words in trace.commands
            for pattern in OPEN_ENDED
            if command_starts_with(words, pattern)
        )
        return {f"Bash({command_of(call).strip()})", *(f"Bash({prefix} *)" for prefix in prefixes if _is_plain(prefix))}
    if call.tool == "WebFetch":
        try:
            domain = urlsplit(str(call.input.get("url"))).hostname
        except ValueError:
            return set()
        return {f"WebFetch(domain:{domain})"} if domain and _is_plain(domain) else set()
    return {call.tool} if call.tool.startswith("mcp__") or call.tool == "WebSearch" else set()


def _is_plain(text: str) -> bool:
    """True if nothing in the text is redacted, or would be read by the host as a wildcard or a second command."""
    return bool(text) and all(character.isalnum() or character in " -_./:=@,+" for character in text)


def _is_safe(rule: str, trace: Trace, past: PastCall) -> bool:
    """True if the calls that the rule would cover, beyond this one, are sure to pass the gate too."""
    stopping = [custom for custom in past.policy.rules if custom.verdict != "allow"]
    command = command_of(past.call).strip()
    if past.call.tool != "Bash":
        name = past.call.tool.rpartition("__")[2]
        judged_by_input = name in (*FORBIDDEN_GRAPH_TOOLS, *MCP_FILE_TOOLS, *MCP_COMMAND_TOOLS)
        return not judged_by_input and not (past.reflexes.inhibition and rule.startswith("mcp__"))
    if rule == f"Bash({command})":
        # What a relative path changes depends on the folder, which a host rule does not fix.
        changes_files = any(access.operation in CHANGES for access in trace.accesses)
        return (
            _is_plain(command) and trace.understood and not changes_files and set(risks(past.call)) <= TOLERATED_RISKS
        )
    words = rule.removeprefix("Bash(").split()
    if words[-2].startswith("-"):
        return False  # `npm run -s *` would cover every script
    has_own_rule = any(
        custom.path or (custom.command and any(command_contains([word], custom.command.split()[0]) for word in words))
        for custom in stopping
    )
    return not has_own_rule and past.policy.profile != "strict" and not any(past.reflexes[1:])


def _narrowest(approvals: dict[tuple[str, str], list[str]]) -> dict[tuple[str, str], list[str]]:
    """Drops a wildcard if one exact rule covers all its approvals, and otherwise drops the exact rules under it."""
    kept = dict(approvals)
    for (project, rule), subjects in approvals.items():
        if rule.endswith(" *)"):
            exact = {(project, f"Bash({subject.strip()})") for subject in subjects}
            for key in [(project, rule)] if len(exact) == 1 and exact <= approvals.keys() else exact:
                kept.pop(key, None)
    return kept
