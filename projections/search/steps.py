"""Finds the steps that hold some words. The index gives candidates, which are checked against their text in the log."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ...events.sources import reader_of
from ...events.system.clock import to_iso
from ...events.system.text import Json, strings_in
from ..checks.failures import without_colours
from ..engine.selection import Query, Selection, narrow
from ..engine.stored_steps import STEPS
from ..engine.views import Views
from ..queries.whole_text import in_whole
from ..sessions import IS_NO_COPY, SESSIONS
from ..steps.call import Call
from ..steps.step import Step
from .index import PLACES, TYPED, events_with
from .words import Term, folded, terms_of

_SNIPPET, MOST_BEFORE = 200, 60
_STEP = sa.select(STEPS.c.step).filter_by(**{name: sa.bindparam(name) for name in ("session_id", "sort_at", "serial")})


class Place(NamedTuple):
    """Where to find a step that may match."""

    session_id: str
    step_index: int
    sort_at: int
    serial: int
    at: int
    role: int
    project: str | None


def places_query(selection: Selection, only_typed: bool) -> Query:
    """Selects the fields of a `Place`, for every searchable step of the selection."""
    columns = PLACES.c
    query = sa.select(*(columns[name] for name in Place._fields[:-1]), SESSIONS.c.project)
    query = query.join_from(PLACES, SESSIONS, SESSIONS.c.session_id == columns.session_id)
    query = narrow(query, selection, project=SESSIONS.c.project, session_id=columns.session_id, at=columns.at)
    query = query if selection.session_id else query.where(IS_NO_COPY)
    return query.where(columns.role == TYPED) if only_typed else query


def matching_steps(
    views: Views, text: str, selection: Selection, *, only_typed: bool = False
) -> Iterator[tuple[Step, Json]]:
    """Yields each step that holds every word, with its whole text and its row, newest first. No limit is applied."""
    if not (terms := terms_of(text)):
        return
    dialect, query = views.connection.dialect.name, places_query(selection, only_typed).distinct()
    of_terms = [
        query.where(PLACES.c.event.in_(events_with(dialect, [term]))) if term.tokens else query for term in terms
    ]
    places = (sa.intersect(*of_terms) if len(of_terms) > 1 else of_terms[0]).subquery()
    ordered = sa.select(places).order_by(places.c.at.desc(), places.c.session_id, places.c.step_index.desc())
    yield from verified(views, [Place._make(row) for row in views.connection.execute(ordered)], terms)


def verified(views: Views, places: Sequence[Place], terms: Sequence[Term]) -> Iterator[tuple[Step, Json]]:
    """Yields those of the steps that really hold every term. It reads more at a time, the more it has had to read."""
    start = 0
    while page := places[start : 2 * start + 3]:
        steps = (views.connection.scalar(_STEP, place._asdict()) for place in page)
        for place, step in zip(page, in_whole(views.log, steps), strict=True):
            if (snippet := snippet_of(_text_of(step), terms)) is not None:
                yield step, hit_of(step, place, snippet)
        start += len(page)


def hit_of(step: Step, place: Place, snippet: str) -> Json:
    hit = {"position": step.position, "session_id": place.session_id, "snippet": snippet, "at": to_iso(place.at)}
    return hit | {"kind": step.kind, "project": place.project, "step_index": place.step_index}


def _text_of(step: Step) -> str:
    readable = reader_of(step.host).readable
    if not isinstance(step, Call):
        return readable(step.text) if step.kind == "notice" else step.text
    arguments = strings_in(step.input)
    parts = [step.subject if step.subject in arguments else "", readable(step.output), *arguments]
    return "\n".join(
        filter(None, dict.fromkeys([*parts, step.result.diff, *strings_in(step.result.answers), step.tool]))
    )


def _place_before_folding(lines: Sequence[str], folded_lines: Sequence[str], place: int) -> int:
    """Folding can change a line's length, so this finds the place whose text folds to that much."""
    start = 0
    for line, length in zip(lines, map(len, folded_lines), strict=True):
        if length > place:
            break
        start, place = start + len(line), place - length
    if length == len(line):
        return start + place
    return start + bisect_left(range(len(line)), place, key=lambda end: len(folded(line[:end])))


def snippet_of(text: str, terms: Sequence[Term]) -> str | None:
    """Returns the text around a phrase, or else around the first term. It is None unless the text holds every term."""
    text = without_colours(text)
    # Most lines are ASCII, and so quick to fold, even in a text that is not.
    lines = [text] if text.isascii() else text.splitlines(keepends=True)
    folded_lines = [line.lower() if line.isascii() else folded(line) for line in lines]
    comparable = "".join(folded_lines)
    found = [term.find(text, comparable) for term in sorted(terms, key=lambda term: not term.is_phrase)]
    if not all(found) or not found[0]:
        return None
    place = _place_before_folding(lines, folded_lines, found[0].start())
    start = max(0, place - MOST_BEFORE)
    words = " ".join(text[start : start + 10 * _SNIPPET].split())
    has_more = len(words) > _SNIPPET or start + 10 * _SNIPPET < len(text)
    return f"{'…' * bool(start)}{words[:_SNIPPET]}{'…' * has_more}"
