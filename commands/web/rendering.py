"""Sets up Jinja and the templates' filters. Whatever a template prints is escaped and stripped of control codes."""

import re
import zlib
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ...events.sources.fields import is_unique
from ...events.system.clock import from_iso, now, to_iso
from ...events.system.keys import content_key
from ...events.system.paths import RecordedPath
from ...events.system.text import Json, clipped
from ...projections.health.bands import identity_status, in_plain_words
from ...projections.search.words import terms_of
from ...projections.steps.shipping import Shipped
from ..gist import gist
from ..output import duration, local_time, owner, plain, project_name
from ..questions.recap import recap_figures, recap_lists
from ..step_lines import file_words, files_to_list, further_input, link_words
from ..why import changed_words, cost_words, time_words, verdict_words
from . import charts, wording

STATIC = Path(__file__).parent / "static"
_LANE_COLOURS = 5


def _as_text(value: object) -> object:
    return value if isinstance(value, (Markup, int, float)) else plain(value)


def compact(number: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{unit}"
    return f"{number:.0f}"


def span(first: str | None, last: str | None = None) -> str:
    """Returns the time from `first` to `last`, or to now, in rough words such as `2 h 5 min`."""
    minutes = max(0, (from_iso(last) or now()) - (from_iso(first) or now())) // 60_000_000
    if minutes < 60:
        return f"{minutes} min" if minutes else "<1 min"
    return f"{minutes // 60} h {minutes % 60} min" if minutes < 48 * 60 else f"{minutes // 1440} days"


def when(iso: str | None, seconds: bool = False) -> str:
    this_year = local_time(iso, "%Y") == local_time(to_iso(now()), "%Y")
    return local_time(iso, f"%b %d{'' if this_year else ' %Y'}, %H:%M{':%S' if seconds else ''}")


def within(text: str | None, folder: str | None) -> str:
    """Returns a path relative to the project's folder. Other text, such as a command, is left as it was typed."""
    return RecordedPath(folder).relative(text or "") or text or ""


def _project_name(project: str | None, others: Sequence[str] = ()) -> str:
    return project_name({"project": project}, others) or "no project"


def _session_title(session: Json) -> str:
    return _without_plan_preamble(session["title"] or f"Session {session['session_id'][:8]}").partition(" ## ")[0]


def _without_plan_preamble(prompt: str) -> str:
    return re.sub(r"^Implement the following plan:\s+# ", "", prompt)


def _for_a_picker(typed: str, moment: int | None) -> str:
    """Returns a time as a date picker can hold it. One such as `7d` becomes the day and minute that it stands for."""
    is_a_day = re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", typed)
    return typed if is_a_day or moment is None else local_time(to_iso(moment), "%Y-%m-%dT%H:%M")


def days_after(day: str | None, days: int) -> str:
    """Returns the date so many days after a date, or after today."""
    return ((date.fromisoformat(day) if day else date.today()) + timedelta(days)).isoformat()


def split_at_words(text: str, words: str) -> list[str]:
    """Splits the text into pieces, of which every second one matches a word of the search."""
    wanted = "|".join(term.pattern.pattern for term in terms_of(words))
    return re.split(f"({wanted})", text, flags=re.IGNORECASE) if wanted else [text]


ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
ENVIRONMENT.globals.update(charts=charts, days_after=days_after, wording=wording, zip=zip)
ENVIRONMENT.filters.update(
    {function.__name__: function for function in (compact, duration, local_time, span, split_at_words, when, within)},
    band=lambda ic: identity_status(ic).lower(),
    clipped=clipped,
    further_input=lambda call: list(further_input(call)),
    file_words=file_words,
    files_to_list=files_to_list,
    changed_words=changed_words,
    cost_words=cost_words,
    verdict_words=verdict_words,
    gist=gist,
    in_plain_words=in_plain_words,
    for_a_picker=_for_a_picker,
    as_id=lambda *names: f"row-{content_key(*names)[:12]}",
    shipped_words=lambda shipped: str(Shipped(**shipped)),
    time_words=time_words,
    is_unique=is_unique,
    link_words=link_words,
    grouped="{:,}".format,
    lane=lambda agent_id: zlib.crc32(agent_id.encode()) % _LANE_COLOURS,
    owner=owner,
    project_name=_project_name,
    recap_figures=recap_figures,
    recap_lists=recap_lists,
    session_title=_session_title,
    without_plan_preamble=_without_plan_preamble,
    two_places="{:.2f}".format,
)


def render(template: str, **contents: Any) -> str:
    return ENVIRONMENT.get_template(template).render(contents)
