"""Finds the sessions that best match a search, and in each the few steps that show why.

Sessions that hold the words as a phrase come first. Within that, and after it, they go by what was said in them, with a
bonus for a step that holds every word, which is how an error in some command's output is found.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import sqlalchemy as sa

from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.views import Views
from ..sessions import SESSIONS, narrow_sessions
from ..steps.step import Step
from .index import FAILED, PLACES, TYPED, count_up_to, events_with
from .ranking import Ranking, conversation_of, is_typed, rank, rarity_of
from .steps import Place, hit_of, places_query, snippet_of, verified
from .words import Term, folded, phrase_of, stems_in, term_for_stem, terms_of

_BEST_STEPS = 3
# These limits keep a search for common words as quick in a large ledger as in a small one.
_NEWEST_EVENTS, _MOST_TO_INTERSECT = 3000, 20_000
_MOST_READ_FOR_A_PHRASE, _MOST_READ_IN_A_SESSION = 1000, 12
Found = tuple[Step, Json]


class _Search(NamedTuple):
    views: Views
    selection: Selection
    only_typed: bool
    may_show: Callable[[Step], bool]


def best_steps(
    views: Views,
    text: str,
    selection: Selection,
    *,
    only_typed: bool = False,
    may_show: Callable[[Step], bool] = lambda step: True,
) -> Iterator[Found]:
    """Yields each session's best steps with their rows, the best session first. The limit is not applied.

    Without a limit, or within one session, it yields every step that holds all the words.
    """
    if not (terms := terms_of(text)):
        return
    search, quoted = _Search(views, selection, only_typed, may_show), [term for term in terms if term.is_phrase]
    is_thorough = not selection.limit or selection.session_id is not None
    ranking = rank(views, stems_in(text[:2000]), selection, only_typed=only_typed)
    with_all = _candidates(search, terms, is_thorough)
    bonus = rarity_of(len(with_all), ranking.sessions)
    scores = dict(ranking.scores)
    for name, places in with_all.items():
        # Whoever searches for a test's name or an error most likely wants the session in which it failed.
        scores[name] = scores.get(name, 0) + bonus * (1 + 2 * any(place.role == FAILED for place in places))
    phrases = quoted or list(filter(None, [phrase_of(text)]))
    with_phrase = _candidates(search, phrases[:1], is_thorough or bool(quoted)) if phrases else {}
    order = _in_order(search, scores | {name: scores.get(name, 0) for name in with_phrase})
    told, budget = set(), None if quoted or is_thorough else _MOST_READ_FOR_A_PHRASE

    def rows(session_id: str, exact: Iterable[Found]) -> Iterator[Found]:
        places = with_all.get(session_id, [])[: None if is_thorough else _MOST_READ_IN_A_SESSION]
        whole, related = verified(views, places, terms), _related(search, session_id, ranking)
        return _best_of(search, chain(exact, whole), related, None if is_thorough else _BEST_STEPS)

    for session_id in (name for name in order if name in with_phrase):
        places = with_phrase[session_id][:budget]
        budget = budget and budget - len(places)
        exact = (found for found in verified(views, places, phrases[:1]) if may_show(found[0]))
        first = list(islice(exact, 1))
        if first and all(_holds(search, session_id, phrase) for phrase in phrases[1:]):
            told.add(session_id)
            yield from rows(session_id, chain(first, exact))
    for session_id in () if quoted else (name for name in order if name not in told):
        yield from rows(session_id, ())


def _candidates(search: _Search, terms: Sequence[Term], is_thorough: bool) -> dict[str, list[Place]]:
    """Returns the steps that may hold every term, by session: typed words and failures first, then the newest."""
    views, selection = search.views, search.selection
    dialect, query = views.connection.dialect.name, places_query(selection, search.only_typed)
    is_filtered = search.only_typed or selection._replace(limit=0, offset=0) != Selection()

    def holding(some: Sequence[Term], newest: int | None = None) -> set[Place]:
        has_words = any(term.tokens for term in some)
        chosen = query.where(PLACES.c.event.in_(events_with(dialect, some, newest))) if has_words else query
        return {Place._make(row) for row in views.connection.execute(chosen)}

    places = holding(terms, None if is_thorough or is_filtered else _NEWEST_EVENTS)
    # The words may also be spread over a call's request and its result, which are two events.
    sizes = [(count_up_to(views.connection, term, _MOST_TO_INTERSECT), term) for term in terms] if terms[1:] else []
    if sizes and (is_thorough or all(size < _MOST_TO_INTERSECT for size, _ in sizes)):
        rarest, *others = (term for _, term in sorted(sizes, key=lambda pair: pair[0]))
        spread = holding([rarest])
        for term in others:
            spread = spread and spread & holding([term])
        places |= spread
    by_session = defaultdict(list)
    for place in sorted(places, key=lambda place: (place.role not in (TYPED, FAILED), -place.at, -place.step_index)):
        by_session[place.session_id].append(place)
    return by_session


def _holds(search: _Search, session_id: str, phrase: Term) -> bool:
    within = search._replace(selection=search.selection._replace(session_id=session_id))
    return any(verified(search.views, _candidates(within, [phrase], True).get(session_id, []), [phrase]))


def _in_order(search: _Search, scores: dict[str, float]) -> list[str]:
    """Returns the sessions by their score, and among equals the latest first."""
    query = narrow_sessions(sa.select(SESSIONS.c.session_id, SESSIONS.c.last_at), search.selection, everything=True)
    last_at = {session_id: at or 0 for session_id, at in search.views.connection.execute(query)} if scores else {}
    return sorted(scores, key=lambda name: (-round(scores[name], 6), -last_at.get(name, 0), name))


def _related(search: _Search, session_id: str, ranking: Ranking) -> Iterator[Found]:
    """Yields the prompts and messages that have some of the words, those with the most and the rarest first."""
    if session_id not in ranking.scores:
        return
    views, scored = search.views, []
    query = places_query(search.selection._replace(session_id=session_id), search.only_typed)
    places = {(row.sort_at, row.serial): Place._make(row) for row in views.connection.execute(query)}
    terms = {stem: term_for_stem(stem) for stem in sorted(ranking.rarity, key=ranking.rarity.__getitem__, reverse=True)}
    for step in (step for step in conversation_of(views.connection, session_id) if step.order in places):
        comparable = folded(step.text)
        if present := [stem for stem, term in terms.items() if term.pattern.search(comparable)]:
            # A long text has more of any words by chance.
            score = sum(map(ranking.rarity.__getitem__, present)) * (1 + is_typed(step)) / (1 + len(step.text) / 4000)
            scored.append((score, step, terms[present[0]]))
    for _, step, term in sorted(scored, key=lambda entry: -entry[0]):
        yield step, hit_of(step, places[step.order], snippet_of(step.text, [term]) or "") | {"has_every_word": False}


def _best_of(search: _Search, whole: Iterable[Found], related: Iterable[Found], most: int | None) -> Iterator[Found]:
    """Yields up to `most` steps that hold every word. If those are few, steps that hold some of them follow."""
    seen: set[str] = set()
    for steps, limit in ((whole, most), (related, _BEST_STEPS)):
        for step, hit in steps if len(seen) < (limit or len(seen) + 1) else ():
            if step.key not in seen and search.may_show(step):
                seen.add(step.key)
                yield step, hit
                if len(seen) == limit:
                    break
