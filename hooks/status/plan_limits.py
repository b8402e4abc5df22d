"""Shows the plan's limits that a host hands its status line, and records them when they change."""

import os
import time

from ...events.system import layout
from ...events.system.home import Home

_WINDOWS = {"five_hour": ("5h", 300), "seven_day": ("7d", 10_080)}
FIELDS = tuple(f"$.rate_limits.{window}.{name}" for window in _WINDOWS for name in ("used_percentage", "resets_at"))
Window = tuple[str, int, int, int]
"""A window's label, its length in minutes, the percentage used, and when it resets in seconds since 1970, or 0."""


def windows_in(values: "tuple[object, ...]") -> list[Window]:
    """Takes the values of `FIELDS`, and returns the windows that they tell of."""
    return [
        (*window, round(used), int(resets) if isinstance(resets, int | float) and 0 < resets < 1e11 else 0)
        for window, used, resets in zip(_WINDOWS.values(), values[::2], values[1::2], strict=True)
        if isinstance(used, int | float) and 0 <= used < 1000
    ]


def in_words(windows: list[Window]) -> str:
    """Says how much of each window is used, and for the fullest when it resets."""
    fullest = max(windows, key=lambda window: window[2])
    layout_of_time = "%H:%M" if fullest[3] - time.time() < 86_400 else "%a %H:%M"
    until = time.strftime(f" until {layout_of_time}", time.localtime(fullest[3])) if fullest[3] else ""
    return ", ".join(f"{window[0]} {window[2]}% used{until * (window is fullest)}" for window in windows)


def news_among(home: Home, windows: list[Window]) -> list[Window]:
    """Returns the windows that have changed since this was last asked.

    Usage only rises until a window resets, so the older figures that an idle session still shows are no news.
    """
    path = home.path(layout.LIMITS_SEEN)
    try:
        with open(path) as file:
            known = {minutes: (resets, used) for minutes, resets, used in (map(int, line.split()) for line in file)}
    except (OSError, ValueError):
        known = {}
    news = [window for window in windows if (window[3], window[2]) > known.get(window[1], (-1, 0))]
    if not news or not os.path.isfile(home.log):
        return []
    known |= {minutes: (resets, used) for _, minutes, used, resets in news}
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(f"{minutes} {resets} {used}\n" for minutes, (resets, used) in known.items())
    return news
