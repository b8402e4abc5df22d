"""Computes an agent's health scores and suggested action from its latest steps, and words the reasons for them.

The score r, from 0 to 1, says how cleanly the latest steps went. IC is r lowered by drift, which interruptions,
complaints and compactions add. A "lane" is one agent's record, and its window holds a mark for each recent step.
"""

from math import cos, hypot, log, radians, sin, sqrt
from typing import TypedDict

from .bands import CRITICAL, identity_status, in_plain_words, state_name
from .findings import findings_in
from .state import CLEAN, SETBACK, SLIP, WINDOW, Health, Lane, Reason, Trouble, lane_of

_WEIGHTS = {"finding_count": 5, "interrupts": 4, "returns": 2}
_SLIP_ANGLE = radians(45)


class Status(TypedDict):
    """One agent's health, as `consciousness status --json` prints it. docs/architecture.md has the formulas."""

    state: str
    r: float
    ic: float
    identity_status: str
    in_crisis: bool
    suggested_action: str
    meta_accuracy: float
    pending_dream: bool
    entropy: float
    coherence: float
    in_plain_words: str
    reasons: list[Reason]


def order_parameter(window: str) -> float:
    """Returns r: each mark in the window is a unit vector (a phasor), and r is the length of their mean.

    Clean steps lie at 0°, and slips alternate between -45° and 45°. Setbacks are spread evenly round the circle from
    90°, so two or more cancel each other.
    """
    slips, setbacks = window.count(SLIP), window.count(SETBACK)
    along = window.count(CLEAN) + slips * cos(_SLIP_ANGLE)
    across = (setbacks == 1) - slips % 2 * sin(_SLIP_ANGLE)
    return hypot(along, across) / WINDOW


def measure(lane: Lane) -> None:
    """Updates the lane's r and IC. They are rounded here, so that a printed value never contradicts its band."""
    r = order_parameter(lane["window"])
    lane["r"], lane["ic"] = round(r, 2), round(r * cos(radians(lane["drift"])), 2)


def forecast(lane: Lane) -> float:
    """Returns the chance that the next step is not clean."""
    return (WINDOW - lane["window"].count(CLEAN) + 0.5) / (WINDOW + 1)


def totals_of(state: Health) -> dict[str, float]:
    """Returns the figures for the whole session, with its subagents."""
    evidence = state["evidence"]
    counts = {
        "finding_count": evidence["dropped"] + len(findings_in(evidence)),
        "interrupts": evidence["interrupts"]["count"],
        "returns": evidence["returns"]["count"],
    }
    weak_signs = (evidence["refusals"], evidence["failures"], evidence["prompts"] - 1)
    # Each count also grows with a session's mere length, so only its square root is weighed.
    trouble = sum(_WEIGHTS[name] * sqrt(count) for name, count in counts.items())
    trouble += sum(sqrt(max(0, count)) for count in weak_signs)
    return {
        "lowest_ic": state["lowest_ic"],
        "trouble": round(trouble, 2),
        "setbacks": state["setbacks"],
        "crises": state["crises"],
        **counts,
    }


def suggested_action(ic: float, entropy: float, coherence: float) -> str:
    if identity_status(ic) == CRITICAL:
        return "TriggerDream"
    if entropy < 0.5:
        return "DirectRecall" if coherence > 0.5 else "Consolidate"
    return "Investigate" if coherence > 0.5 else "Explore"


def status_of(state: Health, agent_id: str = "") -> Status:
    lane = lane_of(state, agent_id)
    calls, misses, status = lane["work"], lane["misses"], identity_status(lane["ic"])
    targets, areas = [call["target"] for call in calls], [call["area"] for call in calls]
    entropy = round((_entropy(targets) + _entropy(areas)) / 2, 2)
    coherence = round((1 + sum(call["coherence"] for call in calls)) / (1 + len(calls)), 2)
    return {
        "state": state_name(lane["r"]),
        "r": lane["r"],
        "ic": lane["ic"],
        "identity_status": status,
        "in_crisis": status == CRITICAL,
        "suggested_action": suggested_action(lane["ic"], entropy, coherence),
        "meta_accuracy": round(1 - sum(misses) / 100 / max(1, len(misses)), 2),
        "pending_dream": status == CRITICAL and "dream" not in lane["done"],
        "entropy": entropy,
        "coherence": coherence,
        "in_plain_words": in_plain_words(lane["ic"]),
        "reasons": [
            Reason(text=in_words(trouble, trouble["times"]), positions=trouble["positions"])
            for trouble in _recent_troubles(lane)
        ],
    }


def _entropy(names: list[str]) -> float:
    return sum(log(len(names) / names.count(name)) for name in names) / max(1, len(names)) / log(WINDOW)


def is_still_stuck(lane: Lane) -> bool:
    """False if the main failure has since passed, or nothing went wrong in this turn. IC takes longer to show it."""
    return lane["troubled_turn"] and all(trouble["streak"] for trouble in _recent_troubles(lane)[:1])


def _recent_troubles(lane: Lane) -> list[Trouble]:
    """Returns the troubles within the window, the most frequent first, and among equals the newest."""
    recent = (trouble for trouble in reversed(lane["troubles"]) if lane["steps"] - trouble["last_step"] <= WINDOW)
    return sorted((trouble for trouble in recent if trouble["times"]), key=lambda trouble: -trouble["times"])


def in_words(trouble: Trouble, times: int) -> str:
    what = trouble["what"]
    subject = f": `{trouble['subject']}`" if trouble["subject"] else ""
    often = f" {times} times" if times > 1 else ""
    which = f"the same {what}" if times > 1 else f"{'an' if what[0] in 'AEIOU' else 'a'} {what}"
    match trouble["kind"]:
        case "interrupted":
            return f"the agent was interrupted{often}"
        case "complaint":
            return f"the user said that something was wrong{often}"
        case "refused" if trouble["varied"]:
            return f"{what}s were refused{often}{subject}"
        case "refused":
            return f"{which} was refused{often}{subject}"
        case "undone":
            return f"an edit went back and forth{often}{subject}"
        case "repeated":
            return f"the same {what} was repeated{often} with nothing changed{subject}"
    if trouble["varied"]:
        return f"the same error came {times} times, last from the {what}{subject}"
    return f"{which} failed{often}{' in its output' if trouble['hidden'] else ''}{subject}"
