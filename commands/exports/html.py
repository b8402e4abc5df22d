"""Writes a session's replay as one HTML file that needs no server."""

from ...projections.engine.views import Views
from ..text_files import text_output
from ..web.replay_page import standalone
from . import Request


def write(views: Views, request: Request) -> None:
    with text_output(request.output) as file:
        file.writelines(standalone(views, request.selection.session_id or ""))
