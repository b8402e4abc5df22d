"""What the export formats share."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Literal, NamedTuple, TextIO

from ...events.system.errors import UsageError
from ...events.system.files import replacing
from ...events.system.home import KEYS, find_home
from ...events.system.text import Json
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.queries.audit import list_audit
from ...projections.queries.events import event_row, select_events
from ...projections.queries.replay import replay
from ...projections.sessions import list_sessions
from ...projections.usage.prices import read_prices
from ...projections.usage.view import usage

View = Literal["audit", "sessions", "steps", "replay", "usage", "events"]


class Request(NamedTuple):
    selection: Selection
    view: View | None
    output: str | None


def rows_of(views: Views, view: View, selection: Selection) -> list[Json]:
    match view:
        case "audit":
            return list_audit(views, selection)
        case "sessions":
            return list_sessions(views, selection)
        case "usage":
            return list(usage(views, selection, prices=read_prices(find_home())[0])["rows"])
        case "events":
            return list(map(event_row, select_events(views.log, selection)))
        case "steps" | "replay":
            ids = [row["session_id"] for row in reversed(list_sessions(views, selection))]
            return [{"session_id": one, **step} for one in ids for step in replay(views, one, whole=True)]


@contextmanager
def text_output(path: str | None) -> Iterator[TextIO]:
    """Stdout, or a private UTF-8 file that appears only once it is whole."""
    if path in (None, "-"):
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    target = checked_target(path or "")
    is_device = os.path.exists(target) and not os.path.isfile(target)
    with (
        nullcontext(target) if is_device else replacing(target) as partial,
        open(partial, "w", encoding="utf-8", newline="") as file,
    ):
        yield file


def checked_target(path: str) -> str:
    target, home = os.path.realpath(path), find_home()
    is_a_key = target.startswith(os.path.realpath(home.path(KEYS)) + os.sep)
    if is_a_key or target in map(os.path.realpath, (home.log, home.views, home.config)):
        raise UsageError(f"{path} belongs to the ledger. Choose another file.")
    if not os.path.isdir(os.path.dirname(target)) or os.path.isdir(target):
        raise UsageError(f"{path} is a folder, or is in one that does not exist.")
    return target
