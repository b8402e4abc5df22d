"""The numbers of one agent's health, their bands, and the reasons in words."""

from math import cos, hypot, log, radians, sin, sqrt
from typing import Any

from ...events.system.text import Json
from ..engine.reducer import State
from .bands import CRITICAL, HEALTHY, identity_status, in_plain_words, state_name
from .findings import tally
from .setbacks import CLEAN, SETBACK, SLIP, WINDOW, Lane

TOTALS = ("lowest_ic", "trouble", "setbacks", "crises", "finding_count")
"""What is known of the whole session, its subagents included."""
_CRISIS_WEIGHT = 20
_SLIP_ANGLE = radians(45)
_ACTIONS = {(False, True): "DirectRecall", (False, False): "Consolidate", (True, False): "Explore"}


def new_lane() -> Lane:
    """Steps not yet taken count as clean, so that one early failure is no crisis."""
    return {
        "window": CLEAN * WINDOW,
        "r": 1.0,
        "ic": 1.0,
        "drift": 0,
        "steps": 0,
        "misses": [],
        "troubles": [],
        "work": "",
        "known": "",
        "calls": "",
        "edits": "",
        "steered": "",
        "changed_at": -WINDOW,
        "last_setback": ["", 0],
        "halted": False,
        "troubled_turn": False,
        "in_episode": False,
        "done": [],
        "counts": {},
        "briefed": HEALTHY,
    }


def lane_of(state: State, agent_id: str = "") -> Lane:
    return state["lanes"].get(agent_id) or new_lane()


def order_parameter(window: str) -> float:
    """Slips lean to alternate sides. Setbacks are spread evenly round the circle from 90°, so two or more cancel."""
    slips, setbacks = window.count(SLIP), window.count(SETBACK)
    along = window.count(CLEAN) + slips * cos(_SLIP_ANGLE)
    across = (setbacks == 1) - slips % 2 * sin(_SLIP_ANGLE)
    return hypot(along, across) / WINDOW


def measure(lane: Lane) -> None:
    # Rounded before they are banded, so that a printed value never contradicts its band.
    r = order_parameter(lane["window"])
    lane["r"], lane["ic"] = round(r, 2), round(r * cos(radians(lane["drift"])), 2)


def forecast(lane: Lane) -> float:
    """The chance that the next step is not clean."""
    troubled: int = WINDOW - lane["window"].count(CLEAN)
    return (troubled + 0.5) / (WINDOW + 1)


def totals_of(state: State) -> Json:
    """Findings decide the trouble. Setbacks pile up with mere length, so only their root counts."""
    count, weight = tally(state["evidence"])
    trouble = round(weight + _CRISIS_WEIGHT * state["crises"] + sqrt(state["friction"]), 2)
    return {name: state.get(name) for name in TOTALS} | {"trouble": trouble, "finding_count": count}


def suggested_action(ic: float, entropy: float, coherence: float) -> str:
    if identity_status(ic) == CRITICAL:
        return "TriggerDream"
    return _ACTIONS.get((entropy >= 0.5, coherence > 0.5), "Investigate")


def status_of(state: State, agent_id: str = "") -> Json:
    """The Status JSON of the main agent, or of one subagent, with `reasons`."""
    lane = lane_of(state, agent_id)
    work, misses, status = lane["work"].split(), lane["misses"], identity_status(lane["ic"])
    entropy = round((_entropy([one[:3] for one in work]) + _entropy([one[3:6] for one in work])) / 2, 2)
    coherence = round((1 + sum(int(one[6]) for one in work) / 2) / (1 + len(work)), 2)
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
        "reasons": [{"text": _in_words(one), "positions": one["positions"]} for one in _recent_troubles(lane)],
    }


def _entropy(names: list[str]) -> float:
    return sum(log(len(names) / names.count(name)) for name in names) / max(1, len(names)) / log(WINDOW)


def is_still_stuck(lane: Lane) -> bool:
    """The window lags: the chief failure may have passed since, or the person may have moved to a new subject."""
    return bool(lane["troubled_turn"]) and all(one["run"] for one in _recent_troubles(lane)[:1])


def _recent_troubles(lane: Lane) -> list[dict[str, Any]]:
    """The most frequent first, then the newest."""
    recent = [one for one in reversed(lane["troubles"]) if one["times"] and lane["steps"] - one["step"] <= WINDOW]
    return sorted(recent, key=lambda one: -one["times"])


def _in_words(trouble: dict[str, Any]) -> str:
    times, what = trouble["times"], trouble["what"]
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
