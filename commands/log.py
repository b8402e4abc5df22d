"""`events`, `verify` and `rebuild`, which list the log's events, check its chain, and fold the views again."""

import re
from collections.abc import Iterator
from typing import Annotated

import typer

from ..events.erasing.damage import damaged_events
from ..events.own import LogCutShort
from ..events.proofs.checking import check_file, checkpoints_in
from ..events.proofs.signing import fail_if_checkpoints_differ, last_signed
from ..events.store.log import Log
from ..events.store.log_reader import LogReader
from ..events.store.losses import accept_loss, describe_loss, fail_if_truncated, losses
from ..events.store.maintenance import has_much_free_space, relabel
from ..events.store.scrubbing import empty_write_ahead_log, room_missing, vacuum
from ..events.store.verify import Reach, Verification, examine
from ..events.system.errors import UsageError
from ..events.system.home import find_home
from ..events.system.text import Json, clipped, encode_json
from ..hooks.background.packer import pack_settled_bodies
from ..projections.engine.views import set_aside
from ..projections.ledger.mending import record_loss
from ..projections.local_views import open_views
from ..projections.queries.events import event_row, select_events
from ..projections.view_updates import update_views_quickly
from . import options
from .options import current_log, current_views
from .output import Column, counted, local_time, note, print_json, print_rows, progress_bar, say, short_id
from .parameters import AsJson, Db, Filters, Limit

_EVENT_COLUMNS = (
    Column("Pos", lambda row: str(row["position"]), number=True),
    Column("Time", lambda row: local_time(row["at"], "%m-%d %H:%M:%S")),
    Column("Session", short_id),
    Column("Type", "type"),
    Column("Body", lambda row: "(erased)" if row["erased"] else _gist(row["body"]), wide=True),
)
_ROUTINE_FIELDS = ("session_id", "sessionId", "transcript_path", "cwd", "hook_event_name", "prompt_id", "type")


def _gist(body: dict[str, object]) -> str:
    return encode_json({name: value for name, value in body.items() if name not in _ROUTINE_FIELDS})


def events(
    filters: Filters,
    type: Annotated[str | None, typer.Option(help="Only this type, such as PreToolUse.")] = None,
    limit: Limit = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """List events as they were recorded."""
    with current_views(db) as views:
        selection = options.select(views, filters, limit, as_json=as_json)
        rows = [event_row(event) for event in select_events(views.log, selection, type)]
    print_rows(rows, _EVENT_COLUMNS, as_json=as_json, empty="No events match.")
    options.note_if_cut(rows, selection, limit)


def verify_log(
    file: Annotated[str | None, typer.Argument(help="A report, export or proof to check, in place of the log.")] = None,
    key: Annotated[
        str | None, typer.Option(help="The signer's key, as `checkpoint` prints it, or a file of it.")
    ] = None,
    witness: Annotated[str | None, typer.Option(metavar="KEY", help="Also require this witness's cosignature.")] = None,
    checkpoint: Annotated[
        str | None, typer.Option(metavar="FILE", help="Checkpoints kept earlier, which the log must still extend.")
    ] = None,
    anchor: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head noted earlier, which must still be in the chain.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept-loss", help="Go on after the log lost its end. The loss stays on record.")
    ] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Check that no event was altered, removed or reordered."""
    if accept and (file or db):
        raise UsageError("--accept-loss is for this ledger's own log, not for a file or --db.")
    if file is None and (witness or (key and not checkpoint)):
        raise UsageError("--key and --witness are for a file: `verify FILE --key KEY`.")
    if file is not None:
        if key is None:
            raise UsageError("Add --key, with the signer's key or a file of it. Get it from the ledger's owner.")
        if anchor or db or checkpoint:
            raise UsageError("A file is checked without --anchor, --checkpoint or --db.")
        found = check_file(file, key, witness)
        print_json(found) if as_json else _print_check(found)
        raise typer.Exit(0 if found["ok"] else 1)
    if anchor is not None and not re.fullmatch("[0-9a-f]{64}", anchor := anchor.strip().lower()):
        raise UsageError("An anchor is the 64 hex digits that an earlier `hookledger verify` gave as its head.")
    with options.chosen_log(db) as log:
        if accept and isinstance(log, Log):
            accept_loss(log)
        heads = last_signed(find_home(), log) if checkpoint is None else checkpoints_in(checkpoint, key)
        result, reach = _verify(log, anchor)
        result = fail_if_truncated(fail_if_checkpoints_differ(result, log, heads), log)
        _report(result, reach, losses(log), as_json, signed=sum({head.origin: head.size for head in heads}.values()))


def _print_check(found: Json) -> None:
    if not found["ok"]:
        say(found["problem"], "bold red")
        return
    erased = f", {found['erased']:,} of them erased" if found["erased"] else ""
    say(f"This {found['kind']} is as the key's holder signed it: {counted(found['events'], 'event')}{erased}.", "green")
    if event := found["event"]:
        say(f"Event {event['origin']}:{event['sequence']}, {local_time(event['at'])}, {event['type'] or 'erased'}")
        say(clipped(encode_json(event["body"]), 600), "dim")
    for signed in found["checkpoints"]:
        seen = "it bears no cosignature"
        if signed["has_cosignature"]:
            seen = (
                f"witnessed at {local_time(signed['witnessed_at'])}"
                if signed["witnessed_at"]
                else "--witness checks its cosignature"
            )
        say(f"Checkpoint of {counted(signed['size'], 'event')} of {signed['origin']}; {seen}.")
    if found["unproved"]:
        say(f"{found['unproved']:,} came from another ledger's excerpt, and are under no checkpoint.", "yellow")
    say("It does not show that nothing else happened, or that the key's holder recorded truly.", "dim")


def _verify(log: LogReader, anchor: str | None = None) -> tuple[Verification, Reach]:
    total = log.last_position()
    with progress_bar("Verifying") as progress:
        return examine(log, anchor, lambda done: progress(done, total))


def _report(result: Verification, reach: Reach, lost: list[LogCutShort], as_json: bool, **more: object) -> None:
    if as_json:
        print_json({**result._asdict(), **reach._asdict(), "losses": [loss.payload() for loss in lost], **more})
    elif result.ok:
        erased = f", {result.erased - result.lost:,} of them erased" if result.erased > result.lost else ""
        say(f"The chain is intact: {result.events:,} events{erased}.", "green")
        if result.lost:
            bodies = f"The bodies of {counted(result.lost, 'event')} were lost to damage."
            say(f"{bodies} `hookledger import` brings back those that transcripts still hold.", "yellow")
        if result.head:
            say(f"Head: {result.head}")
        for line in _in_words(reach, more.get("signed")):
            say(line)
        for loss in lost:
            say(describe_loss(loss), "yellow")
    else:
        say(result.problem, "bold red")
    raise typer.Exit(0 if result.ok else 1)


def _in_words(result: Reach, signed: object) -> Iterator[str]:
    """Yields sentences on what the check does and does not cover."""
    if result.gaps:
        yield f"Imported excerpts leave {counted(result.gaps, 'gap')}, across which nothing is checked."
    if signed:
        yield f"It extends a checkpoint of {signed:,} events."
    if reach := result.anchored:
        left = {"after it": reach["after_it"], "of other origins": reach["other_origins"]}
        others = " or ".join(f"the {count:,} {which}" for which, count in left.items() if count)
        yield (
            f"The anchor vouches for {counted(reach['covers'], 'event')}"
            + f", and not for {others}" * bool(others)
            + "."
        )


def rebuild(as_json: AsJson = False) -> None:
    """Throw the views away, fold them again from the log, and verify it. Damaged bodies are recorded as lost."""
    with current_log() as log:
        result, reach = _verify(log)
        if not result.ok and not log.read_only and (damaged := damaged_events(log)):
            record_loss(log, damaged)
            result, reach = _verify(log)
        if result.mislabelled:
            relabel(log)
            result, reach = _verify(log)
        with progress_bar("Rebuilding") as progress:
            update_views_quickly(log, progress, afresh=True)
        if result.ok and not log.read_only:
            _compact(log)
        with open_views(log) as views:
            skipped = set_aside(views)
        result, lost = fail_if_truncated(result, log), losses(log)
    if not as_json:
        say("Rebuilt the views.")
        for row in skipped[:10]:
            note(f"Set aside by {row['projection']} at position {row['position']}: {row['error']}")
    _report(result, reach, lost, as_json, set_aside=skipped)


def _compact(log: Log) -> None:
    """Packs bodies and gives the freed pages back. Upkeep never does the second, since hooks must spool meanwhile."""
    pack_settled_bodies(log, at_once=True)
    if has_much_free_space(log) and not room_missing(log.home.log):
        vacuum(log.home.log)
        empty_write_ahead_log(log.home.log, 1)
