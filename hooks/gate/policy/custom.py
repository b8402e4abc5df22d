"""Rules that users and projects add."""

from fnmatch import fnmatchcase

from ..effects.trace import Trace
from ..model import CustomRule
from ..paths.access import Access
from ..paths.comparing import is_unknown, shown
from .patterns import access_matches, command_contains, command_starts_with, tool_matches

OPERATIONS = {
    "read": ("read",),
    "write": ("write", "delete", "chmod"),
    "any": ("read", "mention", "write", "delete", "chmod"),
}


def matched_targets(rule: CustomRule, trace: Trace) -> list[str]:
    """What a deny or ask rule objects to. Each of its conditions must hold."""
    if rule.tool and not tool_matches(trace.call.tool, rule.tool):
        return []
    targets = [trace.call.tool]
    if rule.command:
        targets = [" ".join(words) for words in trace.commands if command_contains(words, rule.command)]
    if rule.path and targets:
        targets = [access.path for access in trace.each_access() if _path_matches(rule, access, trace)]
    return [shown(target) for target in targets]


def allowing_rule(rules: list[CustomRule], trace: Trace) -> CustomRule | None:
    """An approval skips the host's prompt, so the rules must account for everything that the call does."""
    rules = [rule for rule in rules if not rule.tool or fnmatchcase(trace.call.tool, rule.tool)]
    if not rules or not trace.understood:
        return None
    for rule in rules:
        if not rule.command and not rule.path:
            return rule
    if not trace.commands:
        # Judged where the link leads, so that a link in an allowed folder approves nothing else.
        accesses = [access._replace(path=access.real) for access in trace.accesses]
        covering = (rule for rule in rules if rule.path and all(_path_matches(rule, a, trace) for a in accesses))
        return next(covering, None) if accesses else None
    if not trace.plain or any(is_unknown(word) for words in trace.commands for word in words):
        return None
    found = [
        next((rule for rule in rules if rule.command and command_starts_with(words, rule.command)), None)
        for words in trace.commands
    ]
    return found[0] if all(found) else None


def _path_matches(rule: CustomRule, access: Access, trace: Trace) -> bool:
    if access.operation not in OPERATIONS[rule.access]:
        return False
    return access_matches(access, rule.path, trace.places.checkouts, trace.places, exact=rule.verdict == "allow")
