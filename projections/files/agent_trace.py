"""Turns the rows of `blame` into an Agent Trace 0.1.0 record (github.com/cursor/agent-trace)."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from itertools import groupby
from urllib.parse import quote

from ...events.system.clock import now, to_iso
from ...events.system.text import Json
from ..usage.prices import maker_of, plain_name


def agent_trace(rows: Sequence[Json], revision: str) -> Json:
    """Returns the record. `revision` is the commit that the line numbers refer to, or "" if there is none."""
    files = groupby(rows, lambda row: row["path"])
    return {
        "version": "0.1.0",
        "id": str(uuid.uuid4()),
        "timestamp": to_iso(now()),
        **({"vcs": {"type": "git", "revision": revision}} if revision else {}),
        "tool": {"name": "hookledger", "version": version("hookledger")},
        "files": [{"path": path, "conversations": _conversations(list(lines))} for path, lines in files],
    }


def _conversations(rows: Sequence[Json]) -> list[Json]:
    ranges: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for row in rows:
        runs = ranges[row["session_id"], row["model"]]
        if runs and runs[-1]["end_line"] == row["line"] - 1:
            runs[-1]["end_line"] += 1
        else:
            runs.append({"start_line": row["line"], "end_line": row["line"]})
    return [{**_author(session_id, model), "ranges": runs} for (session_id, model), runs in ranges.items()]


def _author(session_id: str | None, model: str | None) -> Json:
    if session_id is None:
        return {"contributor": {"type": "unknown"}}
    named = {"model_id": f"{maker}/{plain_name(model)}"} if model and (maker := maker_of(model)) else {}
    return {"url": f"hookledger:session/{quote(session_id, safe='')}", "contributor": {"type": "ai", **named}}
