"""Refuses any request to the dashboard that lacks its token or comes from another site, and adds security headers."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Requires the token in each request's query. A cookie would also be sent to every other server on this host."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._ticket: str | None = None

    def new_ticket(self) -> str:
        """Returns a single-use stand-in for the token, since other users can read the browser's command line."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http":
            await (self._intercept(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        # Any port will do, so that an SSH tunnel works. A rebound DNS name will not.
        if (name if port.isdigit() else host) not in _LOOPBACK_NAMES:
            return PlainTextResponse("The dashboard answers only as 127.0.0.1 or localhost.\n", 403)
        foreign = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        embedded = foreign and request.headers.get("sec-fetch-dest") != "document"
        if embedded or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Other sites may not read the dashboard.\n", 403)
        if self._ticket and _same(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}", 303)
        if not _same(request.query_params.get("token", ""), self._token):
            return PlainTextResponse("Open the link that `hookledger ui` printed. Each run has a new token.\n", 403)
        if request.scope["method"] not in ("GET", "HEAD"):
            return PlainTextResponse("The dashboard only reads.\n", 405, {"Allow": "GET, HEAD"})
        return None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode())
