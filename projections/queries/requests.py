"""Finds what a person had asked for when a call was made, looking past prompts that only say "yes" or "go on"."""

import sqlalchemy as sa

from ...events.system.text import Json, clipped
from ..engine.stored_steps import STEPS, stored_step
from ..engine.views import Views
from ..steps.authorship import own_words, slash_command
from ..steps.requests import is_request
from ..steps.step import Step
from .audit import AUDIT

_LONGEST = 500


def request_behind(views: Views, session_id: str, position: int) -> Json:
    """Returns the `request` behind the call at a position, and the `go_ahead` if its own prompt was merely that."""
    key = views.connection.scalar(sa.select(AUDIT.c.prompt_key).filter_by(session_id=session_id, position=position))
    if not key or (prompt := stored_step(views.connection, session_id, key)) is None:
        return {"request": None, "go_ahead": None}
    if not _asks_for_something(prompt):
        query = sa.select(STEPS.c.step).filter_by(session_id=session_id, kind="prompt")
        query = query.where(STEPS.c.sort_at < prompt.sort_at).order_by(STEPS.c.sort_at.desc(), STEPS.c.serial.desc())
        if request := next(filter(_asks_for_something, views.connection.scalars(query).all()), None):
            return {"request": clipped(request.text, _LONGEST), "go_ahead": clipped(prompt.text, _LONGEST)}
    return {"request": clipped(prompt.text, _LONGEST), "go_ahead": None}


def _asks_for_something(prompt: Step) -> bool:
    return bool(slash_command(prompt.text)) or is_request(own_words(prompt.text))
