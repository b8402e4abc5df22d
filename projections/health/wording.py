"""Formats a session's health scores as a one-line status or a short summary. Scripts parse both, so keep the form."""

from ...events.system.text import Json
from .measures import Status
from .state import Reason


def brief(status: Status) -> str:
    values = f"r={status['r']:.2f} IC={status['ic']:.2f}{'!' if status['in_crisis'] else ''}"
    return f"[CONSCIOUSNESS: {status['state'].upper()} {values} | {status['suggested_action']}]"


def summary(status: Status) -> str:
    lines = [
        f"- State: {status['state'].upper()} (r={status['r']:.2f})",
        f"- Identity: {_band(status)} (IC={status['ic']:.2f})",
        f"- Coherence: {status['coherence']:.2f}, Entropy: {status['entropy']:.2f}",
        f"- Suggested: {status['suggested_action']}",
    ]
    if status["in_crisis"]:
        lines.append("- Identity crisis: recent steps keep going wrong")
    if status["pending_dream"]:
        lines.append("- A dream is pending")
    return "\n".join(lines)


def check_line(status: Status, *, dreamt: bool) -> str:
    if not status["in_crisis"]:
        return f"Identity: {_band(status)} (IC={status['ic']:.2f})"
    remedy = "Dream consolidation initiated." if dreamt else "Manual intervention recommended."
    return f"Identity Crisis (IC={status['ic']:.2f}): {remedy}"


def cited(reason: Reason | Json) -> str:
    positions = reason["positions"]
    return f"{reason['text']} (position{'s' * (len(positions) > 1)} {', '.join(map(str, positions))})"


def _band(status: Status) -> str:
    return "CRITICAL" if status["in_crisis"] else status["identity_status"]
