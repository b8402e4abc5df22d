"""Maps each of the dashboard's addresses to its page or download, and turns an error into a page that explains it."""

import asyncio
import json
import os
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import sqlalchemy as sa
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ...events.system.errors import LedgerError, UsageError, ViewsDiscarded
from ...events.system.text import Json
from ..output import explain
from . import audit_page, file_pages, insights_page, pages, replay_page, review_page
from .rendering import STATIC, render
from .site import Site
from .visit import NotFound, Visit

_POLL_SECONDS = 0.5
_TEAM_POLL_SECONDS = 3

Responder = Callable[[Visit], Response]


def _page(template: str, contents: Callable[[Visit], Json]) -> Responder:
    def answer(visit: Visit) -> Response:
        # The version is taken first, so that a change while the page is being made is announced afterwards.
        version = visit.site.version_of(visit.views.log)
        shared = {"site": visit.site, "query": visit.query, "version": version, "caveat": visit.caveat}
        return HTMLResponse(render(template, **contents(visit), **shared))

    return answer


def _download(content: str | bytes, media_type: str, name: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _replay_file(visit: Visit) -> Response:
    page = "".join(replay_page.standalone(visit.views, visit.session_id()))
    return _download(page, "text/html", "hookledger-replay.html")


def _report_file(visit: Visit) -> Response:
    content, figures = audit_page.as_report(visit)
    reply = _download(content, "application/zip", "hookledger-report.zip")
    reply.headers["Hookledger-Report"] = json.dumps({name: figures[name] for name in ("calls", "key", "is_cosigned")})
    return reply


_ANSWERS: dict[str, Responder] = {
    "/": _page("now.html", pages.now_page),
    "/sessions": _page("sessions.html", pages.sessions_page),
    "/replay": _page("replay.html", replay_page.opening),
    "/replay/steps": _page("replay_steps.html", replay_page.window),
    "/replay/state": _page("replay_state.html", replay_page.state),
    "/replay.html": _replay_file,
    "/replay/why": _page("replay_why.html", replay_page.why),
    "/subagent": _page("subagent.html", replay_page.subagent),
    "/review": _page("review.html", review_page.review_page),
    "/audit": _page("audit.html", audit_page.audit_page),
    "/audit.csv": lambda visit: _download(audit_page.as_csv(visit), "text/csv", "hookledger-audit.csv"),
    "/report.zip": _report_file,
    "/call": _page("call.html", audit_page.call_page),
    "/coverage": _page("coverage.html", audit_page.coverage_page),
    "/insights": _page("insights.html", insights_page.insights_page),
    "/cost": _page("cost.html", insights_page.cost_page),
    "/recap": _page("recap.html", insights_page.recap_page),
    "/files": _page("files.html", file_pages.files_page),
    "/file": _page("file.html", file_pages.file_page),
    "/project": _page("project.html", pages.project_page),
}


def build_routes(site: Site) -> Starlette:
    def problem(words: str, status: int) -> Response:
        return HTMLResponse(render("problem.html", site=site, problem=words), status)

    def attempt(answer: Responder, request: Request, healed: bool = False) -> Response:
        try:
            caveats: list[str] = []
            with site.views(caveats.append) as views:
                return answer(Visit.of(site, views, request.query_params)._replace(caveat=" ".join(caveats)))
        except Exception as error:
            if isinstance(error, ViewsDiscarded) and not healed:
                return attempt(answer, request, healed=True)
            if os.environ.get("HOOKLEDGER_DEBUG") and not isinstance(error, LedgerError):
                raise
            status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, UsageError) else 500
            return problem(explain(error), status)

    def route(path: str, answer: Responder) -> Route:
        return Route(path, lambda request: attempt(answer, request))

    async def changes(request: Request) -> Response:
        return StreamingResponse(_versions(site), media_type="text/event-stream")

    routes = [*map(route, _ANSWERS, _ANSWERS.values()), Route("/changes", changes)]
    return Starlette(
        routes=[*routes, Mount("/static", StaticFiles(directory=STATIC))],
        exception_handlers={404: lambda request, error: problem("There is no such page.", 404)},
    )


async def _versions(site: Site) -> AsyncIterator[str]:
    """Streams an event whenever the ledger changes, so that an open page knows to refresh itself."""
    yield "retry: 2000\n\n"
    told = None
    while not site.stopping():
        # A page that is fetched says what is wrong with the ledger; the stream just waits for it to mend.
        with suppress(LedgerError, OSError, sqlite3.Error, sa.exc.DBAPIError):
            if told != (told := await run_in_threadpool(site.version)):
                yield f"data: {told}\n\n"
        await asyncio.sleep(_TEAM_POLL_SECONDS if site.db else _POLL_SECONDS)
