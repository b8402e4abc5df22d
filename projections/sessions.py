"""The view with one row for each session, and the queries that list sessions, find one by its id, or name its owner.

Several ledgers or team members ("speakers") may record the same session id. Each one's version is an "account" with
a row of its own: one keeps the plain id, and the others are named `ID~SPEAKER`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from hashlib import sha256
from typing import TypedDict

import sqlalchemy as sa

from ..events.store.speakers import Speakers
from ..events.system.errors import LedgerError
from ..events.system.text import Json
from .checkouts import checkout_from
from .engine.definition import StepProjection, session_table
from .engine.reducer import Reducer, Row
from .engine.selection import EVERYTHING, Query, Selection, iso_or_none, limited, narrow
from .engine.views import Views
from .forks import fork_points
from .latest_hooks import sessions_hooked_later
from .session_names import as_title, name_of
from .steps.call import Call
from .steps.rulings import ruling_of
from .steps.step import Prompt, Step, Subagent

_COUNTS = ("steps", "prompts", "tool_calls", "failures", "failed_in_output", "denials", "subagents", "compactions")
_KINDS_COUNTED = {"prompt": "prompts", "tool_call": "tool_calls", "subagent": "subagents", "compaction": "compactions"}
_NO_WORK = ("session_start", "session_end", "notification", "event")
_MOST_TYPES_NAMED = 5
_NO_CALL = Call()
_TIMES = ("started_at", "last_at", "ended_at")

SESSIONS = session_table(
    "sessions",
    *(sa.Column(name, sa.Text) for name in ("host", "project", "remote", "worktree", "branch", "origin", "title")),
    # What stands in for a title if the session has no name and no prompt. `TITLE` chooses among them.
    sa.Column("subagents_title", sa.Text),
    # The rest of the session's `Checkout`. They are empty and never NULL, so that SQL can compare all three at once.
    *(sa.Column(name, sa.Text, nullable=False) for name in ("repository", "checkout")),
    # From this time on hooks saw the session, so it is known to be the work of whoever recorded it.
    sa.Column("hooked_at", sa.BigInteger),
    *(sa.Column(name, sa.Boolean, nullable=False) for name in ("idle", "undated")),
    *(sa.Column(name, sa.BigInteger) for name in _TIMES),
    *(sa.Column(name, sa.Integer, nullable=False) for name in _COUNTS),
    sa.Column("planned_in", sa.Text),
    sa.Column("warm_up", sa.Boolean, nullable=False),
    sa.Column("imported", sa.Boolean, nullable=False),
    # The session's id, if another speaker holds it and this account therefore has another name.
    sa.Column("recorded_as", sa.Text, index=True),
    # Equal in two accounts that tell exactly the same. NULL once a hook has told of the session.
    sa.Column("transcript_digest", sa.BigInteger),
    sa.Index("sessions_by_time", "last_at"),
    sa.Index("sessions_by_project", "project", "last_at"),
)


class _Session(TypedDict):
    columns: Json
    """The row's values so far, apart from the counts."""
    counts: dict[str, int]
    digest: int | None
    placed_by: int
    """How well the step that gave the project and host is trusted, from 1 to 3."""
    warming: list[str]
    """The subagents that the host started only to fill a cache."""
    has_work: bool
    has_main_agent: bool
    """False while only subagents have been seen in a folder, as when their parent's file is missing."""
    home: str
    agent_types: list[str]
    first_brief: str


def _start() -> _Session:
    return _Session(
        columns={}, counts=dict.fromkeys(_COUNTS, 0), digest=0, placed_by=0, warming=[],
        has_work=False, has_main_agent=False, home="", agent_types=[], first_brief="",
    )  # fmt: skip


def _advance(session: _Session, step: Step) -> None:
    row, counts, is_ours = session["columns"], session["counts"], "own" in step.times
    counts["steps"] += 1
    if session["digest"] is not None:
        session["digest"] = None if step.is_hooked else _extended_digest(session["digest"], step)
    if is_ours and row:
        return
    _note_time(row, step)
    _note_place(session, step)
    if step.kind in ("session_start", "prompt", "session_end"):
        row["ended_at"] = step.at if step.kind == "session_end" else None
    if isinstance(step, Subagent) and step.warm_up:
        session["warming"] = [*session["warming"][-19:], step.agent_id]
        return
    session["has_work"] |= step.kind not in _NO_WORK and step.agent_id not in session["warming"] and not is_ours
    if step.kind in _KINDS_COUNTED:
        counts[_KINDS_COUNTED[step.kind]] += 1
    if isinstance(step, Prompt) and step.kind == "prompt":
        row["planned_in"] = row.get("planned_in") or step.planned_in
        row["title"] = row.get("title") or as_title(step.text)
    elif isinstance(step, Subagent) and step.agent_type and len(session["agent_types"]) < _MOST_TYPES_NAMED:
        session["agent_types"] = sorted({*session["agent_types"], step.agent_type})
    elif step.kind == "briefing" and not session["first_brief"]:
        session["first_brief"] = as_title(step.text)
    elif isinstance(step, Call):
        counts["failures"] += step.counts_as_failed
        counts["denials"] += step.outcome == "denied"
        counts["failed_in_output"] += step.failed_in_output


def _note_time(row: Json, step: Step) -> None:
    if row.get("undated", True) and not step.is_undated:
        row.update(started_at=step.at, last_at=step.at, undated=False)
    if row.setdefault("undated", True) or not step.is_undated:
        row["started_at"] = min(row.get("started_at", step.at), step.at)
        row["last_at"] = max(row.get("last_at", 0), step.ended_at or 0, step.at)
    # Where format 2 pruned a session, only the gate's policy still shows that a hook saw a call.
    if step.is_hooked or step.was_hooked or (isinstance(step, Call) and (step.approval.policy or step.gate.policy)):
        row["hooked_at"] = min(row.get("hooked_at", step.at), step.at)


def _note_place(session: _Session, step: Step) -> None:
    row, folders = session["columns"], step.folders
    # A hook saw the project as it was; an import can only see what is left of it.
    trust = 1 if not step.project else 3 if step.is_hooked else 1 if "own" in step.times else 2
    if trust > session["placed_by"]:
        session["placed_by"], session["home"] = trust, folders.home
        row.update(host=step.host, project=step.project, remote=folders.remote, checkout=folders.checkout)
        row.update(origin=step.origin, imported=step.imported, recorded_as=step.recorded_as)
    elif trust == session["placed_by"] and step.project == row["project"]:
        # The session itself may have made the repository, or added its remote.
        row.update(remote=row["remote"] or folders.remote, checkout=row["checkout"] or folders.checkout)
    if step.cwd and not (step.agent_id and session["has_main_agent"]):
        session["has_main_agent"] = not step.agent_id
        row.update(branch=step.branch, worktree=folders.worktree)


def _extended_digest(digest: int, step: Step) -> int:
    call = step if isinstance(step, Call) else _NO_CALL
    call_id = step.tool_use_id if isinstance(step, Call | Subagent) else ""
    told = (str(digest), step.kind, step.text, call_id, call.tool, call.subject, call.outcome, call.output)
    words = "\0".join((*told, *(ruling_of(call) if call is step else ()), call.result.diff))
    return int.from_bytes(sha256(words.encode("utf-8", "replace")).digest()[:8]) >> 1


def _summarize(session: _Session) -> Iterator[Row]:
    row = {name: value for name, value in session["columns"].items() if value != ""} | session["counts"]
    is_warm_up = bool(session["warming"]) and not session["has_work"]
    seen = session["columns"]
    checkout = checkout_from(seen["project"], seen["remote"], seen["checkout"], session["home"])
    row |= {"repository": checkout.repository, "checkout": checkout.mark}
    if row["subagents"] and not row["prompts"]:
        types = f" ({', '.join(session['agent_types'])})" if session["agent_types"] else ""
        row["subagents_title"] = as_title(f"Subagents only{types}: {session['first_brief']}".removesuffix(": "))
    row["idle"] = not session["has_work"] and not row["prompts"] and not row["tool_calls"]
    yield SESSIONS.name, {**row, "transcript_digest": session["digest"], "warm_up": is_warm_up}


PROJECTION = StepProjection(Reducer("sessions", 6, _start, _advance), (SESSIONS,), _summarize)


TITLE = sa.func.coalesce(
    name_of(SESSIONS.c.session_id, "user"),
    SESSIONS.c.title,
    name_of(SESSIONS.c.session_id, "host"),
    SESSIONS.c.subagents_title,
).label("title")
"""The title to show. The column `title` has only the first prompt."""
RECENT_WORK_FIRST = (SESSIONS.c.idle, SESSIONS.c.undated, SESSIONS.c.last_at.desc(), SESSIONS.c.session_id)
"""The order of lists. Sessions in which nothing happened, or whose time is unknown, come after the others."""
_HOLDERS = SESSIONS.alias("holders")
IS_NO_COPY = SESSIONS.c.recorded_as.is_(None) | ~sa.exists().where(
    _HOLDERS.c.session_id == SESSIONS.c.recorded_as, _HOLDERS.c.transcript_digest == SESSIONS.c.transcript_digest
).correlate(SESSIONS)
"""False for an account that only repeats the first one, as when two people import the same transcript."""


def narrow_sessions(query: Query, selection: Selection, *, everything: bool = False) -> Query:
    """Filters a query that includes `SESSIONS`. Warm-ups and mere copies are left out, unless one is named."""
    columns = SESSIONS.c
    query = query if selection.session_id or everything else query.where(~columns.warm_up, IS_NO_COPY)
    times = {"at": columns.started_at, "last_at": columns.last_at}
    return narrow(query, selection, project=columns.project, session_id=columns.session_id, **times)


def select_sessions(selection: Selection) -> Query:
    """Returns a query with no order and no limit, for other views to join."""
    columns = (TITLE if column is SESSIONS.c.title else column for column in SESSIONS.c)
    return narrow_sessions(sa.select(*columns), selection)


def ids_of(selection: Selection) -> Query:
    return select_sessions(selection).with_only_columns(SESSIONS.c.session_id).correlate(None)


def within(table: sa.Table, selection: Selection) -> sa.ColumnElement[bool]:
    """Returns the selection as a condition on a table with `session_id` and `at`. That table needs no index for it."""
    since = sa.true() if selection.since is None else table.c.at >= selection.since
    until = sa.true() if selection.until is None else table.c.at < selection.until
    return sa.and_(table.c.session_id.in_(ids_of(selection)), since, until)


def session_rows(views: Views, found: Iterable[sa.RowMapping]) -> list[Json]:
    rows: list[Json] = [{**row, **{name: iso_or_none(row[name]) for name in _TIMES}} for row in found]
    forks = fork_points(views, [row["session_id"] for row in rows])
    for row in rows:
        row["hooked"] = row["hooked_at"] is not None
        for name in ("transcript_digest", "subagents_title", "repository", "checkout", "hooked_at", "idle"):
            del row[name]
        planned_in, fork = row.pop("planned_in"), forks.get(row["session_id"])
        row["parent_session_id"] = planned_in or (fork.parent if fork else None)
        row["link"] = "plan" if planned_in else "fork" if fork else None
    return rows


def list_sessions(views: Views, selection: Selection = EVERYTHING) -> list[Json]:
    query = select_sessions(selection).order_by(*RECENT_WORK_FIRST)
    return session_rows(views, views.connection.execute(limited(query, selection)).mappings())


def last_session(views: Views, project: Selection = EVERYTHING) -> str:
    """Returns the most recently active session, or "". One from another ledger's export is the last resort.

    The clock decides, unless the order of this ledger's hooks shows that the clock was set back.
    """
    ids = ids_of(project)
    newest_first = ids.order_by(SESSIONS.c.undated, SESSIONS.c.last_at.desc(), SESSIONS.c.session_id).limit(1)
    latest = views.connection.scalar(newest_first.where(~SESSIONS.c.imported)) or views.connection.scalar(newest_first)
    later = sessions_hooked_later(views.log, latest) if latest else ()
    listed = (other for other in later if views.connection.scalar(ids.where(SESSIONS.c.session_id == other)))
    return next(listed, latest or "")


def accounts_of(session_id: str) -> Query:
    """Selects the name of every speaker's account of a session, given its plain id. Another name gives only itself."""
    named = (SESSIONS.c.session_id == session_id) | (SESSIONS.c.recorded_as == session_id)
    return sa.select(SESSIONS.c.session_id).where(named).correlate(None)


def other_accounts(views: Views, account: str) -> list[str]:
    """Returns the names under which other speakers' accounts of the same session are kept."""
    session_id = views.connection.scalar(sa.select(SESSIONS.c.recorded_as).where(SESSIONS.c.session_id == account))
    return sorted(set(views.connection.scalars(accounts_of(session_id or account))) - {account})


def of_same_speaker(views: Views, session_id: str) -> Query:
    """Selects the ids of all the sessions that this session's speaker recorded."""
    origin = views.connection.scalar(sa.select(SESSIONS.c.origin).where(SESSIONS.c.session_id == session_id))
    speakers = Speakers(views.log)
    return sa.select(SESSIONS.c.session_id).where(SESSIONS.c.origin.in_(speakers.origins(speakers.of(origin or ""))))


def find_session(views: Views, name: str, project: Selection = EVERYTHING) -> str:
    """Returns the session that is meant by an id, a unique prefix, or `last`."""
    if name == "last":
        if not (latest := last_session(views, project)):
            raise LedgerError(
                "No session is recorded yet. Run `hookledger init`, or `hookledger import` for past ones."
            )
        return latest
    ids = sa.select(SESSIONS.c.session_id).order_by(SESSIONS.c.session_id)
    found: list[str] = list(views.connection.scalars(ids.where(SESSIONS.c.session_id == name)))
    if name and not found:
        ids = ids.where(sa.func.substr(SESSIONS.c.session_id, 1, len(name)) == name).limit(4)
        # Further accounts of a session do not make the start of its id ambiguous.
        plain = ids.where(SESSIONS.c.recorded_as.is_(None))
        found = list(views.connection.scalars(plain)) or list(views.connection.scalars(ids))
    if len(found) > 1:
        raise LedgerError(f"{name!r} starts more than one session id ({', '.join(found[:3])}). Give more of the id.")
    if not found:
        raise LedgerError(f"No session matches {name!r}. `hookledger sessions` lists them.")
    return found[0]


def recorded_among(views: Views, session_ids: Collection[str]) -> set[str]:
    query = sa.select(SESSIONS.c.session_id).where(SESSIONS.c.session_id.in_(session_ids))
    return set(views.connection.scalars(query)) if session_ids else set()


def list_projects(views: Views) -> list[str]:
    """Returns every recorded folder. `Repositories` groups them."""
    query = sa.select(SESSIONS.c.project).where(SESSIONS.c.project.is_not(None)).distinct().order_by(SESSIONS.c.project)
    return list(views.connection.scalars(query))


def list_hosts(views: Views) -> list[str]:
    return sorted(filter(None, views.connection.scalars(sa.select(SESSIONS.c.host).distinct())))


def owners(views: Views) -> defaultdict[str, Json]:
    """Returns the `user` and `machine` that each origin claims, and the `login` that a team's server saw for it."""
    logins, people = views.log.logins(), views.log.people().items()
    known = {
        origin: {"user": user, "machine": machine, "login": logins.get(origin)} for origin, (user, machine) in people
    }
    return defaultdict(lambda: dict.fromkeys(("user", "machine", "login")), known)


def with_actor(owner: Json, was_hooked: bool) -> Json:
    """Adds the `actor` to one of `owners`. Anyone can import a transcript, so only a hook shows whose work it was."""
    return {**owner, "actor": owner["user"] if was_hooked else None}


def origins_of(views: Views, name: str) -> list[str]:
    """Returns the origins of a user, a USER@MACHINE or a login."""
    people = owners(views).items()
    return [origin for origin, who in people if name in (who["user"], who["login"], f"{who['user']}@{who['machine']}")]
