"""The view of what people told the agent to do differently, and the query that finds what they keep telling it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypedDict

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.definition import StepProjection, step_table
from ..engine.reducer import Reducer, Row
from ..engine.selection import Selection
from ..engine.views import Views
from ..health.complaints import correction, reported_failure, said_before
from ..health.signatures import keywords, one_line, terms
from ..memory.prompts import instructions, is_lasting
from ..sessions import within
from ..steps.authorship import own_words
from ..steps.call import Call
from ..steps.requests import is_request
from ..steps.step import Prompt, Step
from .errors import MOST_PLACES

CORRECTIONS = step_table(
    "corrections",
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("text", sa.Text, nullable=False),
    # `correction`; or after some work, a `failure` reported or any other short `request`.
    sa.Column("kind", sa.Text, nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "at")),
)
_ALIKE, _MOST_COMPARED, _LONGEST = 0.75, 5000, 240
_LONGEST_REQUEST, _LEAST_SESSIONS_FOR_A_REQUEST = 100, 3
_ADDRESS = r"[A-Za-z0-9_.:~@-]*[/\\][!-~]+"
_LESSON_OF_FAILURES = "The user reported a failure after the agent had worked"
_SAID_OF_ANYTHING = keywords(
    "always never avoid stop remember instead rather than prefer told already yes yeah yep okay thanks good commit push"
)


class _CorrectionsState(TypedDict):
    just_said: list[str]
    """What the person has said since the agent last did anything."""
    has_worked: bool


def _advance(state: _CorrectionsState, step: Step) -> Iterator[Row]:
    words = _typed_words(step)
    orders = _orders_in(step, words) if words else []
    has_worked = state["has_worked"] or isinstance(step, Call)
    # Before any work, a "don't" is usually part of that one task, and only a standing rule is a lesson.
    orders = [order for order in orders if has_worked or is_lasting(order)]
    kind = "correction" if orders else "request"
    if has_worked and not orders and len(words) <= _LONGEST and (report := reported_failure(words)):
        kind, orders = "failure", [report]
    is_a_follow_up = has_worked and len(words) <= _LONGEST_REQUEST and len(_gist(words)) > 1
    said = [one_line(sentence, _LONGEST) for sentence in orders or [words] * is_a_follow_up if is_request(sentence)]
    # A prompt that was stopped and sent again, or one answer to several calls, was said once.
    for number, text in enumerate(sentence for sentence in dict.fromkeys(said) if sentence not in state["just_said"]):
        yield CORRECTIONS.name, {"number": number, "text": text, "kind": kind, "position": step.position, "at": step.at}
    if said:
        state["just_said"] = said
    elif step.kind in ("message", "stop") or (isinstance(step, Call) and step.outcome in ("ok", "failed")):
        state["just_said"], state["has_worked"] = [], True


def _typed_words(step: Step) -> str:
    if isinstance(step, Call):
        return step.result.user_said and own_words(step.result.user_said)
    is_typed = isinstance(step, Prompt) and step.kind == "prompt" and not step.agent_id and not step.is_plan
    return own_words(step.text) if is_typed else ""


def _orders_in(step: Step, words: str) -> list[str]:
    if isinstance(step, Call) and not step.traits.proposes and "?" not in words and len(words) <= _LONGEST:
        return [words]
    return instructions(words) or list(filter(None, [correction(words) or said_before(words)]))


def _gist(text: str) -> set[str]:
    """Returns the words that carry a saying's meaning. A path or an address counts as one word."""
    plain = re.sub(_ADDRESS, " ", text.lower())
    words = terms(plain) | set(re.findall(r"\b(?:pr|ci|db|ui|uv)\b", plain)) | set(re.findall(_ADDRESS, text))
    return words - _SAID_OF_ANYTHING


PROJECTION = StepProjection(
    Reducer("corrections", 4, lambda: _CorrectionsState(just_said=[], has_worked=False), _advance), (CORRECTIONS,)
)


def recurring_corrections(views: Views, selection: Selection, least: int = 2, *, requests: bool = False) -> list[Json]:
    """Groups the corrections, or else the requests, that say nearly the same. The most widespread come first."""
    is_wanted = CORRECTIONS.c.kind == "request" if requests else CORRECTIONS.c.kind != "request"
    query = CORRECTIONS.select().where(within(CORRECTIONS, selection), is_wanted)
    query = query.order_by(CORRECTIONS.c.at.desc(), CORRECTIONS.c.position.desc(), CORRECTIONS.c.number)
    gists: list[set[str]] = []
    groups: dict[int, list[sa.RowMapping]] = defaultdict(list)
    having: dict[str, list[int]] = defaultdict(list)
    for row in views.connection.execute(query.limit(_MOST_COMPARED)).mappings():
        # Whichever check it was, the lesson is the same: run them before finishing.
        gist = {"a check fails"} if row["kind"] == "failure" else _gist(row["text"]) or {row["text"].casefold()}
        near = sorted({index for word in gist for index in having[word]})
        index = max(near, key=lambda index: _likeness(gist, gists[index]), default=None)
        if index is None or _likeness(gist, gists[index]) < _ALIKE:
            index = len(gists)
            gists.append(gist)
            for word in gist:
                having[word].append(index)
        groups[index].append(row)
    rows = [_summed_up(group) for group in groups.values() if len(group) >= least]
    rows = [row for row in rows if row["kind"] != "request" or row["sessions"] >= _LEAST_SESSIONS_FOR_A_REQUEST]
    return sorted(rows, key=lambda row: (-row["sessions"], -row["times"]))[: selection.limit or None]


def _likeness(first: set[str], second: set[str]) -> float:
    """Returns the share of all their words that both have."""
    return len(first & second) / len(first | second)


def _summed_up(group: list[sa.RowMapping]) -> Json:
    gists = {row["text"]: _gist(row["text"]) for row in group[:20]}
    return {
        "example": max(gists, key=lambda text: sum(len(gists[text] & other) for other in gists.values())),
        "kind": group[0]["kind"],
        "lesson": _LESSON_OF_FAILURES if group[0]["kind"] == "failure" else None,
        "sessions": len({row["session_id"] for row in group}),
        "times": len(group),
        "last_at": to_iso(group[0]["at"]),
        "places": [
            {name: row[name] for name in ("session_id", "position", "text")} | {"at": to_iso(row["at"])}
            for row in group[:MOST_PLACES]
        ],
    }
