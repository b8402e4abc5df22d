"""Serves the dashboard on loopback until it is interrupted."""

import errno
import hmac
import os
import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import suppress

import uvicorn

from ...events.proofs.keys import key_path
from ...events.system import layout
from ...events.system.errors import LedgerError
from ...events.system.files import secret_in
from ...events.system.home import find_home
from .guard import Guard, Secrets
from .routes import build_routes
from .site import Site

DEFAULT_PORT = 7337


def listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "it is taken" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0).lower()
        raise LedgerError(f"Cannot listen on port {port}: {cause}. Choose another, or leave --port out.") from None
    # Connections inherit this. Without it, each reply's body waits some 40 ms for the headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def lasting_pass(listener: socket.socket) -> str:
    """Returns the pass by which a browser is known in later runs, or "" if the ledger's folder cannot keep one.

    It holds for one port. Otherwise a server that has taken the usual port could have it sign for the dashboard's.
    """
    with suppress(OSError, LedgerError):
        (home := find_home()).make(layout.KEYS)
        return hmac.digest(secret_in(key_path(home, "dashboard")), b"%d" % listener.getsockname()[1], "sha256").hex()
    return ""


def serve(listener: socket.socket, db: str | None, browser_pass: str, *, open_browser: bool) -> None:
    known = Secrets(secrets.token_urlsafe(24), secrets.token_urlsafe(24), browser_pass)
    site = Site(known.page_token, db, stopping=lambda: server.should_exit)
    guard = Guard(build_routes(site), known)
    # An access log would hold the token.
    options = uvicorn.Config(
        guard, log_level="error", access_log=False, lifespan="off", ws="none", proxy_headers=False, server_header=False
    )
    server: uvicorn.Server = uvicorn.Server(options)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    with suppress(KeyboardInterrupt):
        print(f"{address}?token={known.printed_token}", flush=True)
        print("The dashboard is at that link, which is the key to it. Ctrl-C stops it.", file=sys.stderr)
        if open_browser and _has_screen():
            link = f"{address}?ticket={guard.new_ticket()}"
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        server.run([listener])


def _has_screen() -> bool:
    """True if there is a display. Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
