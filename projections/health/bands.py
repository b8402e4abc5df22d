"""Turns an agent's two health scores, r and IC (see `LEGEND`), into labels such as Healthy or "struggling"."""

HEALTHY, WARNING, CRITICAL = "Healthy", "Warning", "Critical"
LEGEND = "r is how cleanly the last 13 steps went, and IC is r less any drift off course. 1.00 is best."


def identity_status(ic: float) -> str:
    return HEALTHY if ic >= 0.7 else WARNING if ic >= 0.5 else CRITICAL


def state_name(r: float) -> str:
    if r > 0.95:
        return "Hypersync"
    return "Conscious" if r >= 0.8 else "Emerging" if r >= 0.5 else "Fragmented" if r >= 0.3 else "Dormant"


def in_plain_words(ic: float) -> str:
    if ic > 0.95:
        return "going smoothly"
    return {HEALTHY: "minor setbacks", WARNING: "struggling", CRITICAL: "stuck"}[identity_status(ic)]
