"""From a call to a verdict."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import zip_longest

from ..effects.tools import command_of, trace_call
from ..effects.trace import Trace
from ..effects.unreadable import give_up
from ..limits import Budget
from ..model import Call, CustomRule, Decision, Policy, Reflexes, Session
from ..paths.access import Access
from ..paths.comparing import shown
from ..paths.places import Places
from ..paths.secrets import reads_secret
from .rules import RULES

NO_REFLEXES = Reflexes()
MAX_TARGET_IN_REASON = 200
MAX_FURTHER_ASKS = 3
MAX_SPARED = 20


def never(rule: str, target: str) -> bool:
    return False


def decide(
    call: Call,
    policy: Policy,
    reflexes: Reflexes = NO_REFLEXES,
    approved: Callable[[str, str], bool] = never,
    session: Session | None = None,
) -> Decision:
    """Never raises. `approved(rule, target)` says whether the user has already approved that ask.

    Give a `session` only for a call that is about to run, since the repository is then asked how things stand.
    """
    return decide_traced(trace_call(call), policy, reflexes, approved, session)


def decide_traced(
    trace: Trace, policy: Policy, reflexes: Reflexes, approved: Callable[[str, str], bool], session: Session | None
) -> Decision:
    decision = _decide(trace, policy, reflexes, approved, session)
    return Decision(*decision[:4], enforced=policy.mode == "enforce", understood=trace.understood)


def findings(trace: Trace, policy: Policy, reflexes: Reflexes = NO_REFLEXES) -> list[Decision]:
    """Every objection to a call, denials first."""
    trace.budget = Budget(share=0.5)
    broken: dict[tuple[str, str], None] = {}
    custom: list[Decision] = []
    try:
        for finding in _broken_rules(trace, policy, reflexes):
            broken[finding] = None
        custom.extend(_custom(trace, policy))
        if trace.lost and policy.applies("files.irreplaceable"):
            from ..effects.irreplaceable import note_losses

            note_losses(trace)
    except Exception:
        # A limit, or a fault of ours, must neither lock the user out nor wave a guarded command through.
        give_up(trace, command_of(trace.call))
    found = _built_in(trace.findings | broken, policy) + custom
    return sorted(found, key=lambda finding: finding.verdict != "deny")


def signed(rule: str, reason: str) -> str:
    return f"Hookledger ({rule}): {reason}"


def reason_for(rule_id: str, target: str, policy: Policy) -> str:
    """What the agent and the user are told when a call meets that rule."""
    if custom := next((rule for rule in policy.rules if rule.id == rule_id), None):
        return _custom_reason(custom, target)
    return _built_in_reason(rule_id, target)


def _custom_reason(rule: CustomRule, target: str) -> str:
    return signed(rule.id, f"This call matches a rule under [gate]: {_brief(target)}. {rule.reason}".rstrip())


def _built_in_reason(name: str, target: str) -> str:
    way_out = f'The user can turn this rule off with disable = ["{name}"] under [gate] in config.toml.'
    return signed(name, f"This call {RULES[name].what}: {_brief(target)}. {RULES[name].instead} {way_out}")


def _custom(trace: Trace, policy: Policy) -> Iterator[Decision]:
    for rule in policy.rules:
        if rule.verdict != "allow":
            from .custom import matched_targets

            for target in matched_targets(rule, trace):
                yield Decision(rule.verdict, rule.id, _custom_reason(rule, target), target)


def _decide(
    trace: Trace, policy: Policy, reflexes: Reflexes, approved: Callable[[str, str], bool], session: Session | None
) -> Decision:
    found = findings(trace, policy, reflexes)
    if not found:
        return _allow_or_abstain(trace, policy)
    if found[0].verdict == "deny":
        return found[0]
    spared = [_why_not_ask(finding, trace, approved, session) for finding in found[:MAX_SPARED]]
    pending = [finding for finding, why in zip_longest(found, spared) if not why]
    if not pending:
        return Decision("abstain", found[0].rule, spared[0], found[0].target)
    # One answer runs the whole call, so the question names the rest as well.
    first, *others = pending
    also = [f"{other.rule} ({_brief(other.target)})" for other in others[:MAX_FURTHER_ASKS]]
    if len(others) > MAX_FURTHER_ASKS:
        also.append(f"{len(others) - MAX_FURTHER_ASKS} more")
    return first._replace(reason=f"{first.reason} Also: {', '.join(also)}.") if also else first


def _why_not_ask(finding: Decision, trace: Trace, approved: Callable[[str, str], bool], session: Session | None) -> str:
    """Where that cannot be found out, asking is safe."""
    with suppress(Exception):
        if approved(finding.rule, finding.target):
            return "The user already approved this in the session."
    with suppress(Exception):
        if session and (excuse := trace.excuses.get((finding.rule, finding.target))) and excuse(session):
            return "Nothing would be lost that git or a tool cannot bring back."
    return ""


def _allow_or_abstain(trace: Trace, policy: Policy) -> Decision:
    if allowing := [rule for rule in policy.rules if rule.verdict == "allow"]:
        from .custom import allowing_rule

        with suppress(Exception):
            if rule := allowing_rule(allowing, trace):
                return Decision("allow", rule.id, signed(rule.id, rule.reason or "The user's rule allows this call."))
    return Decision("abstain")


def _broken_rules(trace: Trace, policy: Policy, reflexes: Reflexes) -> Iterator[tuple[str, str]]:
    if policy.deny_tools:
        from .patterns import tool_matches

        if any(tool_matches(trace.call.tool, pattern) for pattern in policy.deny_tools):
            yield "tool.denied", trace.call.tool
    for access in trace.each_access():
        if rule := _path_rule(access, trace.places):
            yield rule, shown(access.real)
    if policy.profile == "strict":
        from .path_rules import leaves_project

        for access in trace.each_access():
            if leaves_project(access, trace.places):
                yield "strict.outside", shown(access.real)
    if reflexes.sensory or reflexes.motor or reflexes.inhibition:
        from .reflexes import reflex_findings

        yield from reflex_findings(trace, reflexes)


def _path_rule(access: Access, places: Places) -> str:
    if access.operation == "read":
        return "read.secret" if reads_secret(access, places) else ""
    if access.operation in ("list", "mention"):
        return ""
    from .path_rules import broken_rule  # most calls change no path

    return broken_rule(access, places)


def _built_in(broken: dict[tuple[str, str], None], policy: Policy) -> list[Decision]:
    if not broken:
        return []
    found = []
    for name, target in sorted(broken, key=lambda finding: list(RULES).index(finding[0])):
        if policy.applies(name):
            found.append(Decision(RULES[name].verdict, name, _built_in_reason(name, target), target))
    return found


def _brief(target: str) -> str:
    return target if len(target) <= MAX_TARGET_IN_REASON else target[:MAX_TARGET_IN_REASON] + "…"
