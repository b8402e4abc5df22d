"""Defines `Visit`, one request to the dashboard. It reads filters from the query as commands read their options."""

from collections.abc import Mapping
from typing import NamedTuple

from ...events.system.errors import LedgerError, UsageError
from ...events.system.text import Json
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.queries.audit import AuditFilter
from ...projections.repositories import Repositories
from ...projections.sessions import find_session, list_hosts, list_projects, list_sessions, origins_of
from ..options import select
from ..output import local_time
from ..parameters import Filters
from .site import Site

PAGE_SIZE = 50
LARGE_LEDGER, RECENT_SESSIONS = 100_000, 100
_LONGEST_VALUE = 4096


class NotFound(LedgerError):
    pass


class Visit(NamedTuple):
    site: Site
    views: Views
    query: dict[str, str]
    """The request's parameters, without the token and without those that are empty."""
    caveat: str = ""
    """A warning to show about these views, such as that they lag behind the log."""

    @classmethod
    def of(cls, site: Site, views: Views, query: Mapping[str, str]) -> "Visit":
        if any(len(value) > _LONGEST_VALUE or "\0" in value for value in query.values()):
            raise UsageError(f"A filter takes at most {_LONGEST_VALUE:,} characters, and no NUL.")
        return cls(site, views, {name: value for name, value in query.items() if value.strip() and name != "token"})

    def number(self, name: str) -> int | None:
        text = self.query.get(name)
        if text is not None and not (text.isascii() and text.isdigit() and len(text) < 10):
            raise UsageError(f"`{name}` takes a whole number below a billion, not {text!r}.")
        return None if text is None else int(text)

    def session_id(self) -> str:
        try:
            return find_session(self.views, self.query.get("session", "last"))
        except LedgerError as error:
            raise NotFound(str(error)) from None

    def session(self) -> Json:
        return list_sessions(self.views, Selection(session_id=self.session_id()))[0]

    def selection(self) -> Selection:
        project, since, until = map(self.query.get, ("project", "since", "until"))
        session_id = self.session_id() if "session" in self.query else None
        selection = select(self.views, Filters(project, None, since, until))
        return selection._replace(session_id=session_id, host=self.query.get("host"))

    def require_known(self, project: str | None) -> None:
        """Raises NotFound for a project that is not recorded, since an empty page would read as a clean record."""
        if project is not None and project not in (*list_projects(self.views), *Repositories(self.views).labels()):
            raise NotFound(f"No session is recorded in {project}.")

    def spans_a_large_ledger(self) -> bool:
        """True if adding up everything that the query asks for would take a noticeable time."""
        return self.views.log.last_position() > LARGE_LEDGER and not {"since", "session"} & self.query.keys()

    def keep_to_recent_sessions(self) -> bool:
        """On a large ledger, gives the query a start that covers only recent sessions. Returns True if it did."""
        if self.spans_a_large_ledger():
            for oldest in list_sessions(self.views, self.selection()._replace(limit=1, offset=RECENT_SESSIONS)):
                self.query["since"] = local_time(oldest["last_at"], "%Y-%m-%dT%H:%M")
                return True
        return False

    def page(self) -> Selection:
        """Selects one row more than a page holds, which shows whether there is a next page."""
        return self.selection()._replace(limit=PAGE_SIZE + 1, offset=self.number("skip") or 0)

    def audit_filter(self) -> AuditFilter:
        origins = origins_of(self.views, self.query["user"]) if "user" in self.query else None
        outcome, decided_by = (self.query.get(name, "").lower() or None for name in ("outcome", "decided_by"))
        tool, text, mode = map(self.query.get, ("tool", "q", "mode"))
        return AuditFilter(outcome, decided_by, tool, text, mode, origins, None if origins is None else True)

    def choices(self) -> Json:
        """Returns the projects and hosts that a page's filters offer, and what is chosen now."""
        chosen, repositories = self.selection(), Repositories(self.views)
        menu = repositories.labels()
        if chosen.project and (label := repositories.label_of_folder(chosen.project)) and chosen.project not in menu:
            menu[menu.index(label)] = chosen.project
        return {"projects": menu, "hosts": list_hosts(self.views), "chosen": chosen}


def paged(rows: list[Json], selection: Selection) -> Json:
    newer = max(0, selection.offset - PAGE_SIZE) if selection.offset else None
    older = selection.offset + PAGE_SIZE if len(rows) > PAGE_SIZE else None
    return {"rows": rows[:PAGE_SIZE], "newer": newer, "older": older}
