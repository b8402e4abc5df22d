"""Refuses any request to the dashboard that lacks a token or comes from another site, and adds security headers."""

import base64
import hmac
import secrets
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .rendering import STATIC, render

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


class Secrets(NamedTuple):
    printed_token: str
    """The token in the link that `ui` prints. A browser that opens that link is given the pass."""
    page_token: str
    """The token in the pages' own links, which people copy and share. It gives no pass, so it ends with this run."""
    browser_pass: str = ""
    """The same in every run on one port. A browser that opens an older link signs with it, to get the page token."""


class Guard:
    """Requires a token in each request's query. A cookie would also be sent to every other server on this host."""

    def __init__(self, app: ASGIApp, known: Secrets) -> None:
        self._app, self._known = app, known
        self._ticket, self._challenge = "", secrets.token_urlsafe(24)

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
        if refusal := self._admit(request):
            return refusal
        if request.scope["method"] not in ("GET", "HEAD"):
            return PlainTextResponse("The dashboard only reads.\n", 405, {"Allow": "GET, HEAD"})
        return None

    def _admit(self, request: HTTPConnection) -> Response | None:
        """Returns None for a request with a token. Any other is refused, or is a step towards getting one."""
        known, path, token = self._known, request.scope["path"], request.query_params.get("token", "")
        if _same(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = ""
            return RedirectResponse(f"/?token={known.printed_token}", 303)
        if path == "/pass" and _same(token, known.printed_token):
            return PlainTextResponse(known.browser_pass)
        if path == "/token" and self._has_the_pass(request.headers.get("hookledger-signature", "")):
            return PlainTextResponse(known.page_token)
        if path == "/pass.js":
            return FileResponse(STATIC / "pass.js")
        if _same(token, known.page_token) or _same(token, known.printed_token):
            return None
        # Another site can link here too. It may lead the user to a page, but must not start a download.
        return HTMLResponse(render("refused.html", challenge=token and "." not in path and self._challenge), 403)

    def _has_the_pass(self, signature: str) -> bool:
        expected = hmac.digest(self._known.browser_pass.encode(), self._challenge.encode(), "sha256")
        return bool(self._known.browser_pass) and _same(signature, base64.b64encode(expected).decode())


def _same(given: str, secret: str) -> bool:
    return bool(secret) and secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode())
