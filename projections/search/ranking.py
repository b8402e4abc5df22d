"""Ranks sessions by BM25, with one document for each: what the person typed, and what the agent said."""

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from math import log
from typing import NamedTuple
from zlib import crc32

import sqlalchemy as sa

from ..engine.definition import SessionView, session_table, table
from ..engine.rows import insert_rows
from ..engine.selection import Selection
from ..engine.stored_steps import STEPS
from ..engine.views import Views
from ..sessions import SESSIONS, narrow_sessions
from ..steps.authorship import without_injected
from ..steps.step import Prompt, Step
from .words import stems_in

CONVERSATION = ("prompt", "command", "message")
TYPED_WEIGHT = 3
_SATURATION, _LENGTH_EFFECT = 1.2, 0.75  # BM25's usual k1 and b
_LONGEST_TEXT, _STEMS_AT_A_TIME = 20_000, 500

DOCUMENTS = session_table(
    "search_documents",
    # This stands for the session in the many rows below, where its id would take most of the room.
    sa.Column("document", sa.BigInteger, nullable=False, index=True),
    *(sa.Column(name, sa.Integer, nullable=False) for name in ("typed", "said", "stems")),
)
OCCURRENCES = table(
    "search_occurrences",
    # A checksum of the stem, so that this table too holds no text.
    sa.Column("stem", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("document", sa.BigInteger, primary_key=True, autoincrement=False),
    *(sa.Column(name, sa.Integer, nullable=False) for name in ("typed", "said")),
    narrow=True,
)


class Ranking(NamedTuple):
    scores: dict[str, float]
    """By session, for those that have any of the words."""
    rarity: dict[str, float]
    """By stem, for those that any session has."""
    sessions: int


def is_typed(step: Step) -> bool:
    """True for a person's own prompt or command. A plan that the host hands over was written by the agent."""
    return isinstance(step, Prompt) and step.kind in ("prompt", "command") and not step.is_plan and not step.agent_id


def conversation_of(connection: sa.Connection, session_id: str) -> list[Step]:
    query = sa.select(STEPS.c.step).where(STEPS.c.session_id == session_id, STEPS.c.kind.in_(CONVERSATION))
    return list(connection.scalars(query.order_by(STEPS.c.sort_at, STEPS.c.serial)))


def _checksum(stem: str) -> int:
    return crc32(stem.encode("utf-8", "replace")) - (1 << 31)


def _update(connection: sa.Connection, session_id: str) -> None:
    """Counts the session's words afresh, and writes the counts that have changed."""
    stems: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for step in conversation_of(connection, session_id):
        stems[not is_typed(step)].update(stems_in(without_injected(step.text[:_LONGEST_TEXT])))
    typed, said = map(_by_checksum, stems)
    counts = {stem: (typed[stem], said[stem]) for stem in sorted({*typed, *said})}
    document = int.from_bytes(sha256(session_id.encode("utf-8", "replace")).digest()[:6], signed=True)
    own = DOCUMENTS.c.session_id == session_id
    had = connection.scalar(sa.select(DOCUMENTS.c.stems).where(own))
    stored = _stored_counts(connection, document, list(counts)) if had else {}
    if len(stored) != (had or 0):  # Words go only when text is erased, which is too rare to keep an index for.
        connection.execute(OCCURRENCES.delete().where(OCCURRENCES.c.document == document))
        stored = {}
    changed = ((stem, pair) for stem, pair in counts.items() if stored.get(stem) != pair)
    rows = [{"stem": stem, "document": document, "typed": pair[0], "said": pair[1]} for stem, pair in changed]
    insert_rows(connection, OCCURRENCES, rows, replace=bool(stored))
    connection.execute(DOCUMENTS.delete().where(own))
    sizes = {"typed": typed.total(), "said": said.total(), "stems": len(counts)}
    insert_rows(connection, DOCUMENTS, [{"session_id": session_id, "document": document, **sizes}] if counts else [])


def _by_checksum(stems: Counter[str]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for stem, count in stems.items():
        counts[_checksum(stem)] += count
    return counts


def _stored_counts(connection: sa.Connection, document: int, stems: list[int]) -> dict[int, tuple[int, int]]:
    columns = OCCURRENCES.c
    query = sa.select(columns.stem, columns.typed, columns.said).where(columns.document == document)
    pages = (stems[start : start + _STEMS_AT_A_TIME] for start in range(0, len(stems), _STEMS_AT_A_TIME))
    rows = (row for page in pages for row in connection.execute(query.where(columns.stem.in_(page))))
    return {stem: (typed, said) for stem, typed, said in rows}


PROJECTION = SessionView("search_ranking", 2, (DOCUMENTS, OCCURRENCES), CONVERSATION, _update)


def rank(views: Views, stems: Iterable[str], selection: Selection, *, only_typed: bool = False) -> Ranking:
    """Scores the selected sessions. A word's rarity is that among them, so a project's own name counts for little."""

    def weighted(counts: sa.Table) -> sa.ColumnElement[int]:
        return counts.c.typed * TYPED_WEIGHT + (0 if only_typed else counts.c.said)

    query = sa.select(DOCUMENTS.c.document, DOCUMENTS.c.session_id, weighted(DOCUMENTS))
    query = narrow_sessions(query.join(SESSIONS, SESSIONS.c.session_id == DOCUMENTS.c.session_id), selection)
    documents = {document: (session_id, length) for document, session_id, length in views.connection.execute(query)}
    usual_length = sum(length for _, length in documents.values()) / max(1, len(documents))
    ranking = Ranking({}, {}, len(documents))
    for stem in dict.fromkeys(stems):
        having = sa.select(OCCURRENCES.c.document, weighted(OCCURRENCES)).where(OCCURRENCES.c.stem == _checksum(stem))
        found = [
            (*documents[name], count) for name, count in views.connection.execute(having) if count and name in documents
        ]
        for session_id, length, count in found:
            rarity = ranking.rarity.setdefault(stem, rarity_of(len(found), len(documents)))
            damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / usual_length)
            score = rarity * count * (_SATURATION + 1) / (count + damping)
            ranking.scores[session_id] = ranking.scores.get(session_id, 0) + score
    return ranking


def rarity_of(having: int, sessions: int) -> float:
    """Returns BM25's inverse document frequency, in the form that is never negative."""
    return log(1 + (max(sessions, having) - having + 0.5) / (having + 0.5))
