"""Defines the `ui` command, which serves the dashboard and opens it in a browser."""

from typing import Annotated

import typer

from ..options import current_views
from ..parameters import Db
from .server import lasting_pass, listen, serve

Port = Annotated[
    int | None,
    typer.Option("--port", min=0, max=65535, help="The port on 127.0.0.1. By default 7337, or any free one."),
]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Print the link, and do not open a browser.")]


def open_dashboard(port: Port = None, no_open: NoOpen = False, db: Db = None) -> None:
    """Watch, replay and audit sessions in a browser."""
    with listen(port) as listener:
        with current_views(db):  # any long catch-up, or error, belongs in the terminal
            pass
        serve(listener, db, lasting_pass(listener), open_browser=not no_open)
