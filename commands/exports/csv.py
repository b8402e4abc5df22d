"""Exports one view as CSV. The default is the audit trail, which says who allowed or refused each tool call."""

from ...projections.engine.views import Views
from ..audit import CSV_HEADER
from ..output import write_csv
from ..text_files import text_output
from . import Request, rows_of


def write(views: Views, request: Request) -> None:
    view = request.view or "audit"
    rows = list(rows_of(views, view, request.selection))
    with text_output(request.output) as file:
        write_csv(rows, file, CSV_HEADER if view == "audit" else ())
