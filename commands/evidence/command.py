"""`checkpoint`, `prove`, `report` and `coverage`."""

import os
from functools import partial
from typing import Annotated

import typer

from ...events.proofs.keys import key_path
from ...events.proofs.notes import head_in, is_cosigned, to_base64
from ...events.proofs.sealed_exports import proof_of
from ...events.proofs.signing import Signer
from ...events.store.log import Log
from ...events.store.log_reader import LogReader
from ...events.store.losses import held_against_mark
from ...events.store.verify import verify
from ...events.system.errors import LedgerError
from ...events.system.home import find_home
from ...events.system.text import Json
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.queries.coverage import coverage as find_gaps
from ...projections.sessions import list_projects
from ...projections.team.pushing import push
from ...projections.team.settings import read_team
from ...projections.team.witness import get_cosigned
from .. import options
from ..options import AsJson, Db, Limit, Project, Session, Since, Until, current_log, current_views
from ..output import Column, counted, local_time, note, owner_column, print_json, print_rows, say, short_id
from ..setup.install_history import notice_removals
from ..text_files import checked_target, text_output
from .report import write_report

Output = Annotated[str | None, typer.Option("--output", "-o", metavar="PATH", help="By default, stdout.")]


def _signer(log: LogReader) -> Signer:
    is_new = not os.path.exists(path := key_path(find_home(), "signing"))
    signer = Signer(find_home(), log)
    if is_new:
        note(f"Made a new key, {path}. No backup or export holds it.")
    return signer


def _push_first(db: str | None) -> str:
    """The server that may cosign, if the ledger pushes to one by itself. A push may begin a new origin."""
    team = read_team(find_home())[0]
    if db or not team.url or not team.continuous:
        return ""
    try:
        with current_log() as log:
            push(log, team.url)
    except LedgerError as error:
        note(f"hookledger: the checkpoint cannot be cosigned. {error}")
        return ""
    return team.url


def _sign_all(log: LogReader, signer: Signer, url: str) -> dict[str, str]:
    """By origin, this ledger's own first."""
    origins = sorted(filter(signer.can_sign, log.people()), key=lambda origin: origin != log.origin)
    notes = {origin: signer.checkpoint(origin) for origin in origins}
    if url and isinstance(log, Log) and log.origin in notes:
        try:
            push(log, url)
            notes[log.origin] = get_cosigned(log, url) or notes[log.origin]
        except LedgerError as error:
            note(f"hookledger: the checkpoint is not cosigned. {error}")
    return notes


def _head_row(log: LogReader, origin: str, signed: str | None, signer: Signer) -> Json:
    if signed is None:
        return {"origin": origin, "head": log.head(origin)[1].hex(), **dict.fromkeys(("size", "root", "note", "key"))}
    head = head_in(signed)
    row = {"origin": origin, "head": log.links(origin, head.size - 1, head.size)[0].hex(), "size": head.size}
    return row | {"root": to_base64(head.root), "note": signed, "key": signer.public.named(head.name)}


def checkpoint(
    output: Output = None,
    key_file: Annotated[str | None, typer.Option(metavar="PATH", help="Also write the public key there.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Sign the log as it stands, and print the key that checks it."""
    url = _push_first(db)
    with options.chosen_log(db) as log:
        notes = _sign_all(log, signer := _signer(log), url)
        origins = [*notes, *(one for one in log.people() if one not in notes and log.head(one)[0])]
        heads = [_head_row(log, origin, notes.get(origin), signer) for origin in origins]
    if not notes:
        raise LedgerError("There is nothing to sign: the log is empty, or holds only excerpts of other ledgers.")
    if output or not as_json:
        with text_output(output) as file:
            file.write("".join(notes.values()))
    if key_file:
        with text_output(key_file) as file:
            print(heads[0]["key"], file=file)
    if as_json:
        print_json({**heads[0], "is_cosigned": is_cosigned(heads[0]["note"]), "heads": heads})
        return
    for row in (row for row in heads if not row["note"]):
        note(f"Only an excerpt of {row['origin']} is here, so it is not signed. Its head is {row['head']}.")
    note(f"Key: {heads[0]['key']}")


def prove(
    position: Annotated[int, typer.Argument(min=1, max=1 << 62, help="As `audit`, `replay` or `events` shows it.")],
    output: Output = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Print one event with the proof that it is in a signed checkpoint."""
    with options.chosen_log(db) as log:
        if (event := next(log.at_positions([position]), None)) is None:
            raise LedgerError(f"There is no event at position {position}. The log ends at {log.last_position()}.")
        if event.stored is not None and event.intact_data() is None:
            raise LedgerError(f"The body at position {position} is damaged. Run `hookledger verify`.")
        proof = proof_of(log, event, signer := _signer(log))
    key = signer.public.named(proof.split("\n\n")[1].partition("\n")[0])
    if output or not as_json:
        with text_output(output) as file:
            file.write(proof)
    print_json({"proof": proof, "key": key, "event": event.ref}) if as_json else note(f"Key: {key}")


def report(
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.zip", help="Where to write it.")],
    project: Project = None,
    session: Session = None,
    since: Since = None,
    until: Until = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Write a signed bundle for an auditor: a summary, the audit as CSV, and the events behind it."""
    target = checked_target(output)
    look_for_removed_hooks(db)
    url = _push_first(db)
    with current_views(db) as views:
        selection = options.select(views, project, session, since, until)
        figures = signed_report(views, selection, target, url)
    if as_json:
        print_json(figures)
        return
    say(f"Wrote {output}: {counted(figures['calls'], 'call')}, {counted(figures['events'], 'event')}.")
    say(f"Check it with: hookledger verify {output} --key {figures['key']}")


def signed_report(views: Views, selection: Selection, path: str, witness_url: str = "") -> Json:
    """Returns its figures, and the `key` that checks it."""
    if selection.project and selection.project not in list_projects(views):
        raise LedgerError("No report was written: that project is not recorded. `hookledger sessions` shows them.")
    if not (checked := held_against_mark(verify(views.log), views.log)).ok:
        raise LedgerError(f"No report was written, since the log does not verify. {checked.problem}")
    signer = _signer(views.log)
    figures = write_report(views, selection, path, signer, partial(_sign_all, views.log, signer, witness_url))
    return figures | {"key": signer.public.named(next(iter(figures["checkpoints"]), "hookledger"))}


def coverage(
    project: Project = None,
    session: Session = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """List the stretches that were not recorded, or that the gate did not judge."""
    look_for_removed_hooks(db)
    with current_views(db) as views:
        selection = options.select(views, project, session, since, until, limit, as_json=as_json)
        rows = find_gaps(views, selection)
    columns = (
        Column("Kind", "kind"),
        Column("Host", "host"),
        Column("Since", lambda row: local_time(row["since"])),
        Column("Until", lambda row: local_time(row["until"]) or "now"),
        *owner_column(rows, db),
        Column("Session", short_id),
        Column("Calls", "calls", number=True),
        Column("Detail", lambda row: row["detail"] + f", in {row['project']}" * bool(row["project"]), wide=True),
    )
    print_rows(rows, columns, as_json=as_json, empty="No gap is on record.")
    options.note_if_cut(rows, selection, limit)


def look_for_removed_hooks(db: str | None) -> None:
    if not db:
        with current_log() as log:
            if not log.read_only:
                notice_removals(log)


def register(app: typer.Typer) -> None:
    for command in (checkpoint, prove, report, coverage):
        app.command()(command)
