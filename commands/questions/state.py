"""Defines `state`, which shows every view of one session as it stood at some moment."""

from typing import Annotated

import typer

from ...events.system.text import clipped
from ...projections.health.wording import cited
from ...projections.sessions import find_session
from ...projections.state import session_state
from ..options import current_views
from ..output import (
    print_json,
    say,
)
from ..parameters import AsJson, Db, SessionName
from ..times import parse_time


def state(
    session: SessionName = "last",
    at: Annotated[str | None, typer.Option(metavar="POSITION|TIME", help="By default, now.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show every view of a session as it stood at a position or a time."""
    position = int(at) if at and at.isascii() and at.isdigit() else None
    time = parse_time(at, end=True) if at is not None and position is None else None
    with current_views(db, may_lag=True) as views:
        result = session_state(views, find_session(views, session), position=position, time=time)
    if as_json:
        print_json(result)
        return
    for name, view in result.items():
        if isinstance(view, dict):
            say(f"\n{name.capitalize()}", "bold")
            for key, value in view.items():
                _say_value(key, value)
        elif isinstance(view, list):
            say(f"\n{name.capitalize()} ({len(view)}; --json gives them all)", "bold")
            for row in view[-5:]:
                say(f"  {_brief(row)}")
        elif view is not None:
            say(f"{name}: {view}")


def _say_value(key: str, value: object) -> None:
    if isinstance(value, list) and value:
        say(f"  {key}:")
        for item in value[:12]:
            say(f"    {_brief(item)}")
    elif value not in (None, "", [], {}):
        say(f"  {key}: {_brief(value)}")


def _brief(value: object) -> str:
    if isinstance(value, dict):
        if "positions" in value and "text" in value:
            return cited(value)
        telling = [
            value[key]
            for key in ("position", "kind", "tool", "outcome", "decided_by", "subject", "text", "why")
            if value.get(key)
        ]
        value = "  ".join(map(str, telling or (f"{key}={item}" for key, item in value.items() if item is not None)))
    return clipped(" ".join(str(value).split()), 200)
