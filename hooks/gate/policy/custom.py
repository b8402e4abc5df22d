"""Matches a tool call against the deny, ask and allow rules that a user or a project wrote under `[[gate.rules]]`."""

from fnmatch import fnmatchcase

from ..effects.trace import Trace
from ..model import CustomRule
from ..paths.access import CHANGES, Access
from ..paths.comparing import is_unknown, shown
from .patterns import access_matches, command_contains, command_starts_with, tool_matches

_OPERATIONS = {"read": ("read",), "write": CHANGES, "any": ("read", "mention", *CHANGES)}


def matched_targets(rule: CustomRule, trace: Trace) -> list[str]:
    """Returns the paths, commands or tool that a deny or ask rule objects to, if all its conditions hold."""
    if rule.tool and not tool_matches(trace.call.tool, rule.tool):
        return []
    targets = [trace.call.tool]
    if rule.command:
        targets = [" ".join(words) for words in trace.commands if command_contains(words, rule.command)]
    if rule.path and targets:
        targets = [access.path for access in trace.each_access() if _path_matches(rule, access, trace)]
    return [shown(target) for target in targets]


def allowing_rule(rules: list[CustomRule], trace: Trace) -> CustomRule | None:
    """Returns a rule that allows the call. That skips the host's prompt, so the rules must cover all that it does."""
    rules = [rule for rule in rules if not rule.tool or fnmatchcase(trace.call.tool, rule.tool)]
    if not rules or not trace.understood:
        return None
    for rule in rules:
        if not rule.command and not rule.path:
            return rule
    if not trace.commands:
        # A link is judged by where it leads, so that a link in an allowed folder does not approve a file elsewhere.
        accesses = [access._replace(path=access.real) for access in trace.accesses]
        covering = (rule for rule in rules if rule.path and all(_path_matches(rule, real, trace) for real in accesses))
        return next(covering, None) if accesses else None
    if not trace.plain or any(is_unknown(word) for words in trace.commands for word in words):
        return None
    found = [
        next((rule for rule in rules if rule.command and command_starts_with(words, rule.command)), None)
        for words in trace.commands
    ]
    return found[0] if all(found) else None


def _path_matches(rule: CustomRule, access: Access, trace: Trace) -> bool:
    if access.operation not in _OPERATIONS[rule.access]:
        return False
    return access_matches(access, rule.path, trace.places.checkouts, trace.places, exact=rule.verdict == "allow")
