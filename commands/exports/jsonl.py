"""Writes events as JSON Lines, which `import` reads back and `verify FILE --key KEY` checks."""

from ...events.proofs.sealed_exports import sealed_lines
from ...events.proofs.signing import Signer
from ...events.store.exchange import export_lines
from ...events.system.errors import LedgerError
from ...projections.engine.views import Views
from ...projections.queries.events import select_events
from ..evidence.report import announced_signer
from ..output import explain, note
from ..text_files import text_output
from . import Request


def write(views: Views, request: Request) -> None:
    events, signer = select_events(views.log, request.selection), _signer(views)
    with text_output(request.output) as file:
        for line in sealed_lines(views.log, events, signer) if signer else export_lines(views.log, events):
            file.write(f"{line}\n")


def _signer(views: Views) -> Signer | None:
    """Returns the signer, or None with a warning. A ledger that cannot sign, such as a read-only one, still exports."""
    try:
        signer = announced_signer(views.log)
        for origin in filter(signer.can_sign, views.log.people()):
            signer.checkpoint(origin)
    except (OSError, LedgerError) as error:
        note(f"hookledger: this export is not signed. {explain(error)}")
        return None
    return signer
