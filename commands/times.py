"""Parses the times that people type, such as 2026-01, `yesterday` or `7d`, in local time."""

import re
from datetime import date, datetime, time, timedelta

from ..events.system.errors import UsageError

_UNITS = {"s": "seconds", "m": "minutes", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_time(text: str, *, end: bool = False) -> int:
    """Returns microseconds since 1970. With `end`, a whole day or month means its end."""
    words = text.strip().lower()
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d|w)(?: ago)?", words):
            moment = datetime.now().astimezone() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        elif words == "now":
            moment = datetime.now()
        elif words in _DAYS_AGO or re.fullmatch(r"\d{4}-\d\d-\d\d", words):
            day = date.today() - timedelta(_DAYS_AGO[words]) if words in _DAYS_AGO else date.fromisoformat(words)
            moment = datetime.combine(day + timedelta(end), time())
        elif re.fullmatch(r"\d{4}-\d\d", words):
            moment = (datetime.fromisoformat(f"{words}-01") + timedelta(31 * end)).replace(day=1)
        else:
            moment = datetime.fromisoformat(words.upper())
        return round(moment.timestamp() * 1_000_000)
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"{text!r} is not a time. Use 2026-01, 2026-01-31, 2026-01-31T14:00, today, yesterday, 12h or 7d."
        ) from None
