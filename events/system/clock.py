"""Reads the clock, and converts times to and from ISO 8601. A time is whole microseconds since 1970, in UTC."""

import time

LATEST = 32_503_680_000_000_000
"""The start of the year 3000. A later time, which another ledger may claim, is shown as this one."""


def now() -> int:
    return time.time_ns() // 1000


def to_iso(moment: int) -> str:
    seconds, fraction = divmod(min(max(moment, 0), LATEST), 1_000_000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{fraction:06d}Z"


def from_iso(text: object) -> int | None:
    """Returns the time that ISO 8601 text gives, or None unless it is from 1970 to 2999. No zone means UTC."""
    if not isinstance(text, str):
        return None
    import datetime  # hooks seldom need it

    try:
        moment = datetime.datetime.fromisoformat(text.strip().upper())
    except ValueError:
        return None
    if not 1970 <= moment.year < 3000:
        return None
    return max(0, round((moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)).timestamp() * 1_000_000))
