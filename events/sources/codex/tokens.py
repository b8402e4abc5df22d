"""Reads the two kinds of record in which Codex counts tokens: a response's usage, and a thread's running total.

The latter also says how much of the user's plan is used.
"""

from collections.abc import Iterator

from ...facts import LimitReported, TokensUsed
from ...system.clock import LATEST
from ...system.keys import content_key
from ...system.text import Json
from ..fields import count, name, number, table


def tokens_in(record: Json, context: Json) -> Iterator[TokensUsed]:
    """Yields the latest response's tokens. Only `repeats.py` can tell whether an earlier record had them too."""
    payload = table(record.get("payload"))
    if record.get("type") == "token_usage_record":
        response, usage = name(payload.get("response_id")) or content_key(record), table(payload.get("usage"))
    else:
        # Older files do not name a response, so the running total after it serves as its id.
        response, usage = running_total_in(record, context), table(table(payload.get("info")).get("last_token_usage"))
    sent, read, written = (count(usage.get(f"{kind}input_tokens")) for kind in ("", "cached_", "cache_write_"))
    output = count(usage.get("output_tokens"))
    if response and (sent or output):
        yield TokensUsed(response, name(payload.get("model")), max(0, sent - read - written), output, read, written)


def running_total_in(record: Json, context: Json) -> str:
    """Returns a name for the record's running total of tokens, which migration does not change. Empty without one."""
    payload = table(record.get("payload"))
    if payload.get("type") != "token_count" or not (
        total := table(table(payload.get("info")).get("total_token_usage"))
    ):
        return ""
    counts = {kind: tokens for kind, tokens in total.items() if tokens or kind != "cache_write_input_tokens"}
    return content_key(context.get("rollout") or context.get("thread"), counts)


def limits_in(record: Json, at: int | None) -> Iterator[LimitReported]:
    """Yields the windows of the user's plan that a count of tokens tells of. Older files say how long until a reset."""
    limits = table(table(record.get("payload")).get("rate_limits"))
    for window in (table(limits.get("primary")), table(limits.get("secondary"))):
        if (used := number(window.get("used_percent"))) is not None and 0 <= used < 1000:
            remaining = count(window.get("resets_in_seconds")) * 1_000_000
            resets_at = count(window.get("resets_at")) * 1_000_000 or (at + remaining if at and remaining else 0)
            named = name(limits.get("limit_name") or limits.get("limit_id")), name(limits.get("plan_type"))
            minutes = min(count(window.get("window_minutes")), 1 << 30)
            yield LimitReported(minutes, used, resets_at if 0 < resets_at <= LATEST else None, *named)
