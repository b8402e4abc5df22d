"""The full-text index: it maps words to events, and events to a session's steps. The text itself stays in the log."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from ...events import facts
from ...events.store.reading import Recorded
from ...events.system.text import strings_in
from ..engine.definition import Projection, StepView, step_table, table
from ..engine.numbering import numbered
from ..engine.reducer import Row
from ..engine.rows import Rows, Values
from ..engine.selection import Query
from ..steps.call import Call
from ..steps.step import Step
from .ranking import is_typed
from .words import LONGEST_WORD, Term, indexable

_TEXT_KINDS = ("prompt", "command", "briefing", "message", "notice")
_PARTS, _PART_SIZE = 32, 250_000
"""PostgreSQL keeps at most a megabyte of words in a row. An event's text is far smaller than all its parts."""
OTHER, TYPED, FAILED = range(3)
"""A step's `role`: a person typed it, it is a call that failed, or neither."""


class _WordSet(sa.types.UserDefinedType[str]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "tsvector"

    def bind_processor(self, dialect: sa.Dialect) -> Any:
        return lambda text: " ".join(_lexemes(text))


def _lexemes(text: str) -> set[str]:
    return {word[:LONGEST_WORD] for word in re.findall(r"[^\x00-/:-@[-`{-\x7f]+", text)}


WORDS = table(
    "search_words",
    # An event's position times _PARTS, plus the number of the part.
    sa.Column("part", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("words", sa.Text().with_variant(_WordSet(), "postgresql"), nullable=False),
)
PLACES = step_table(
    "search_places",
    sa.Column("event", sa.BigInteger, primary_key=True, autoincrement=False, index=True),
    # The step's order, by which it is looked up.
    sa.Column("sort_at", sa.BigInteger, nullable=False),
    sa.Column("serial", sa.Integer, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("role", sa.SmallInteger, nullable=False),
    narrow=True,
)
numbered(PLACES)
_INDEX = {
    # The row is handed to the index, and never stored.
    "sqlite": (
        "DROP TABLE IF EXISTS search_index",
        "CREATE VIRTUAL TABLE search_index USING fts5(words, content='', columnsize=0, detail=none, tokenize=ascii)",
        """CREATE TRIGGER search_indexing BEFORE INSERT ON search_words BEGIN
           INSERT INTO search_index (rowid, words) VALUES (NEW.part, NEW.words); SELECT RAISE(IGNORE); END""",
    ),
    "postgresql": ("CREATE INDEX search_by_word ON search_words USING gin (words)",),
}


@sa.event.listens_for(WORDS, "after_create")
def _create_index(_: sa.Table, connection: sa.Connection, **__: Any) -> None:
    for statement in _INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)


def _texts(fact: facts.Fact) -> list[str]:
    match fact:
        case facts.Prompted() | facts.Answered() | facts.TurnEnded() | facts.SubagentStopped():
            return [fact.text]
        case facts.CallRequested() | facts.PermissionAsked():
            return [fact.tool, *strings_in(fact.input)]
        case facts.CallFinished():
            details = facts.CallDetails(**fact.details or {})
            return [fact.tool, *strings_in(fact.input), fact.output, details.diff, *strings_in(details.answers)]
    return []


def _parts(recorded: Recorded) -> Iterator[Values]:
    text = "\n".join(dict.fromkeys(text for fact in recorded.reading.facts for text in _texts(fact) if text))
    size = max(_PART_SIZE, len(text) // _PARTS + 1)
    for number, start in enumerate(range(0, len(text), size)):
        # Parts overlap, so that a word on the border is whole in one.
        words = indexable(text[start : start + size + 4 * LONGEST_WORD])
        yield {"part": recorded.event.position * _PARTS + number, "words": words}


def _fold(recorded: Recorded, rows: Rows) -> None:
    for part in _parts(recorded):
        rows.put(WORDS, part)


def _unfold(connection: sa.Connection, erased: Iterable[Recorded]) -> None:
    """Deletes erased events from SQLite's index, which needs their words again, and merges it to purge them."""
    parts = (part for recorded in erased for part in _parts(recorded))
    removal = sa.text("INSERT INTO search_index (search_index, rowid, words) VALUES ('delete', :part, :words)")
    while page := list(islice(parts, 200)):
        connection.execute(removal, page)
    merge_index(connection)


def merge_index(connection: sa.Connection) -> None:
    """Merges the pieces of SQLite's index into one, which is smaller and holds no deleted word."""
    connection.exec_driver_sql("INSERT INTO search_index (search_index) VALUES ('optimize')")


def word_sets_of(recorded: Recorded) -> Iterator[tuple[int, list[str]]]:
    """Yields what PostgreSQL should hold for an event. SQLite's index cannot be read back to compare with."""
    return ((part["part"], sorted(_lexemes(part["words"]))) for part in _parts(recorded))


def word_sets_in(server: sa.Connection) -> Iterator[tuple[int, list[str]]]:
    query = sa.select(WORDS.c.part, sa.func.tsvector_to_array(WORDS.c.words))
    return ((part, sorted(words)) for part, words in server.execute(query.execution_options(yield_per=1000)))


def _rows_of(step: Step) -> Iterator[Row]:
    positions = step.positions("request", "prompt", "result", "poll") if isinstance(step, Call) else []
    role = TYPED if is_typed(step) else FAILED if isinstance(step, Call) and step.counts_as_failed else OTHER
    place = {"sort_at": step.sort_at, "serial": step.serial, "at": step.at, "role": role}
    for position in [step.position] if step.kind in _TEXT_KINDS else positions:
        yield PLACES.name, {"event": position, **place}


WORDS_PROJECTION = Projection("search_words", 3, (WORDS,), _fold, unfold=_unfold)
PROJECTION = StepView("search", 5, (PLACES,), _rows_of)


def events_with(dialect: str, terms: Sequence[Term], newest: int | None = None) -> Query:
    """Selects the positions of the events that may hold every term, or only the last so many of them."""
    tokens = [token for term in terms for token in term.tokens]
    part = sa.column("rowid", sa.BigInteger) if dialect == "sqlite" else WORDS.c.part
    query: Query = sa.select(part // _PARTS)
    if dialect == "sqlite":
        wanted = " ".join(f'"{token.text}"{"*" * token.is_prefix}' for token in tokens)
        query = query.select_from(sa.table("search_index")).where(sa.column("search_index").op("MATCH")(wanted))
    else:
        wanted = " & ".join(f"'{token.text}'{':*' * token.is_prefix}" for token in tokens)
        matches = sa.text("words @@ CAST(:wanted AS tsquery)").bindparams(sa.bindparam("wanted", wanted, unique=True))
        query = query.where(matches)
    return query.order_by(part.desc()).limit(newest) if newest else query


def count_up_to(connection: sa.Connection, term: Term, most: int) -> int:
    """Returns how many events may hold the term, without counting past `most`."""
    events = events_with(connection.dialect.name, [term]).limit(most).subquery()
    return connection.scalar(sa.select(sa.func.count()).select_from(events)) or 0
