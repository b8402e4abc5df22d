"""`checkpoint`, `prove` and `report`, which sign evidence for an auditor, and `coverage`, which lists its gaps."""

from typing import Annotated

import typer

from ...events.proofs.notes import is_cosigned
from ...events.proofs.sealed_exports import proof_of
from ...events.system.errors import LedgerError
from ...events.system.home import find_home
from ...events.team.settings import read_team
from ...projections.ledger.checkpoints import describe_heads, sign_all
from ...projections.ledger.team.pushing import push
from ...projections.queries.coverage import coverage as find_gaps
from .. import options
from ..options import current_log, current_views
from ..output import Column, counted, local_time, note, owner_column, print_json, print_rows, say, short_id
from ..parameters import AsJson, Db, Filters, Limit
from ..setup.install_history import notice_removals
from ..text_files import checked_target, text_output
from .report import announced_signer, signed_report

Output = Annotated[str | None, typer.Option("--output", "-o", metavar="PATH", help="By default, stdout.")]


def push_first(db: str | None) -> str:
    """Pushes if the ledger does so by itself, which may begin a new origin. Returns the server's URL, or ""."""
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


def checkpoint(
    output: Output = None,
    key_file: Annotated[str | None, typer.Option(metavar="PATH", help="Also write the public key there.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Sign the log as it stands, and print the key that checks it."""
    url = push_first(db)
    with options.chosen_log(db) as log:
        notes = sign_all(log, signer := announced_signer(log), url, note)
        heads = describe_heads(log, notes, signer)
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
        proof = proof_of(log, event, signer := announced_signer(log))
    key = signer.public.named(proof.split("\n\n")[1].partition("\n")[0])
    if output or not as_json:
        with text_output(output) as file:
            file.write(proof)
    print_json({"proof": proof, "key": key, "event": event.ref}) if as_json else note(f"Key: {key}")


def report(
    filters: Filters,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.zip", help="Where to write it.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Write a signed bundle for an auditor: a summary, the audit as CSV, and the events behind it."""
    target = checked_target(output)
    look_for_removed_hooks(db)
    url = push_first(db)
    with current_views(db) as views:
        selection = options.select(views, filters)
        figures = signed_report(views, selection, target, url)
    if as_json:
        print_json(figures)
        return
    say(f"Wrote {output}: {counted(figures['calls'], 'call')}, {counted(figures['events'], 'event')}.")
    say(f"Check it with: hookledger verify {output} --key {figures['key']}")


def coverage(filters: Filters, limit: Limit = None, db: Db = None, as_json: AsJson = False) -> None:
    """List the stretches that were not recorded, or that the gate did not judge."""
    look_for_removed_hooks(db)
    with current_views(db) as views:
        selection = options.select(views, filters, limit, as_json=as_json)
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
