"""Works out the geometry of the dashboard's SVG charts. Lines fill a box of 1000 by 100, which the page stretches."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from ...events.system.clock import from_iso, to_iso
from ...events.system.text import Json

MOST_DAYS = 60
_MOST_LANES = 4


def percent(index: float, count: int) -> float:
    return round(100 * index / max(1, count - 1), 2)


def staircase(points: Iterable[tuple[float, float]]) -> str:
    """Returns an SVG path through points whose x and y run from 0 to 1. Each value holds until the next."""
    path: list[str] = []
    level = None
    for x, y in points:
        if level != (level := round(100 - 100 * y, 1)):
            path.append(f"H{1000 * x:.1f}V{level}" if path else f"M{1000 * x:.1f} {level}")
    return "".join([*path, "H1000"]) if path else ""


def sparkline(values: Sequence[float]) -> str:
    points = enumerate(values if len(values) > 1 else [*values, *values])
    return " ".join(f"{10 * percent(index, len(values)):.0f},{100 - 100 * value:.0f}" for index, value in points)


def health_line(curve: Sequence[Sequence[float]], column: int, steps: int) -> str:
    return staircase((point[0] / max(1, steps - 1), point[column]) for point in curve)


def vitals_lines(history: Sequence[Json], present: str) -> Json:
    """Plots the vitals up to the present, or up to their last change if the project has long been left alone."""
    times = [from_iso(point["at"]) or 0 for point in history]
    start, end = times[0], from_iso(present) or 0
    if end - times[-1] > times[-1] - start > 0:
        end = times[-1]
    chart = {"first": to_iso(start), "last": to_iso(end)}
    for name in ("cortisol", "inflammation"):
        known = ((at, point[name]) for at, point in zip(times, history, strict=True) if point[name] is not None)
        chart[name] = staircase(((at - start) / max(1, end - start), min(level, 3) / 3) for at, level in known)
    return chart


def stack_lanes(spans: Iterable[tuple[str, int, int]]) -> list[Json]:
    """Gives each subagent's span a row, so that subagents that overlap are drawn on separate rows."""
    ends: list[int] = []
    lanes = []
    for agent_id, first, last in spans:
        row = next((row for row, end in enumerate(ends) if end < first), len(ends))
        ends[row : row + 1] = [last]
        lanes.append({"agent_id": agent_id, "first": first, "last": last, "row": row % _MOST_LANES})
    return lanes


def daily_bars(rows: Sequence[Json], models: Sequence[str]) -> Json:
    """Turns rows of `tokens` by day and model into stacked bars for the last days. Sizes are percentages."""
    last = date.fromisoformat(rows[-1]["day"])
    count = max(7, min(MOST_DAYS, (last - date.fromisoformat(rows[0]["day"])).days + 1))
    totals = {str(last - timedelta(back)): 0 for back in reversed(range(count))}
    places, parts = {day: place for place, day in enumerate(totals)}, []
    for row in rows:
        if row["day"] in totals:
            totals[row["day"]] += row["tokens"]
            parts.append((row, totals[row["day"]]))
    peak, width = max(1, *totals.values()), 100 / count
    bars = [
        {**row, "x": round(width * (places[row["day"]] + 0.15), 2), "colour": models.index(row["model"])}
        | {"y": round(100 - 100 * top / peak, 2), "height": round(100 * row["tokens"] / peak, 2)}
        for row, top in parts
    ]
    labelled = list(totals)[:: -(-count // 7)]
    labels = [(round(width * (places[day] + 0.5), 2), f"{date.fromisoformat(day):%b %d}") for day in labelled]
    return {"bars": bars, "width": round(width * 0.7, 2), "peak": peak, "labels": labels}
