"""Groups priced sums of responses into the rows of `usage`, and puts those in order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ...events.system.text import Json
from .storage import KINDS

COUNTS_USES = ("agent", "skill", "command", "mcp")
_BY_COST = {*COUNTS_USES, "tool", "cause"}
_BY_TIME = {"day", "week"}
_KNOWN_OF_A_USE = {*_BY_TIME, "project", "session_id"}


def kind_of_uses(by: Sequence[str]) -> str | None:
    """Returns what a row can count the uses of. A use has no one model or cause, so with those it cannot."""
    others = set(by) - _KNOWN_OF_A_USE
    return others.pop() if len(others) == 1 and others <= set(COUNTS_USES) else None


def grouped(parts: Sequence[Json], uses: Sequence[Json], by: Sequence[str], limit: int) -> list[Json]:
    """Returns the rows. A limit keeps the latest if they are by day or week, and otherwise the dearest."""
    used = Counter(tuple(use[name] for name in by) for use in uses)
    groups: dict[tuple[Any, ...], list[Json]] = defaultdict(list, {key: [] for key in used})
    for part in parts:
        groups[tuple(part[name] for name in by)].append(part)
    rows = []
    for key in sorted(groups, key=lambda key: [str(value or "") for value in key]):
        row = {**dict(zip(by, key, strict=True)), **total_of(groups[key])}
        if _BY_COST & set(by):
            row["responses"] = sum(part["responses"] for part in groups[key])
        if kind_of_uses(by):
            row["uses"] = used.get(key)
        rows.append(row)
    if not _BY_TIME & set(by) and (limit or len(by) == 1):
        return sorted(rows, key=lambda row: -(row["cost"] or 0))[: limit or None]
    if _BY_COST & set(by):
        rows.sort(key=lambda row: ([str(row[name] or "") for name in by if name not in _BY_COST], -(row["cost"] or 0)))
    return sorted(rows, key=lambda row: [row[name] for name in by if name in _BY_TIME])[-limit:] if limit else rows


def lacks_tokens(parts: Sequence[Json]) -> bool:
    """True if some responses lack counts, unless their run's total is there too. It may be on another day."""
    completed = {part["run"] for part in parts if part["run"] and part["summed"] and not part["incomplete"]}
    return any(part["incomplete"] and part["run"] not in completed for part in parts)


def total_of(parts: Sequence[Json]) -> Json:
    priced = [part for part in parts if part["cost"] is not None]
    sources = {part["cost_source"] if part["cost"] is not None else "unpriced" for part in parts}
    is_short = lacks_tokens(parts)
    return {
        **{kind: sum(part[kind] for part in parts) for kind in (*KINDS, "unsplit")},
        "cost": round(sum(part["cost"] for part in priced), 6) if priced or not parts else None,
        "cost_source": "+".join(sorted(sources)) or None,
        "input_lower_bound": is_short,
        "output_lower_bound": is_short or any(part["partial"] for part in parts),
        "cost_lower_bound": is_short or any(part["cost_lower_bound"] for part in priced),
    }
