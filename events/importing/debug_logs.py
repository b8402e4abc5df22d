"""Imports the tool calls from Claude Code's old debug logs, for sessions that have no fuller record."""

import os
from itertools import islice

from ..erasing.kept_outside import erasures_to_heed
from ..erasing.tombstones import Tombstones
from ..sources.claude_debug_files import records_in, transcripts_of
from ..sources.claude_debug_log import DEBUG_LOG
from ..store.envelope import Draft
from ..store.log import Log, seal
from ..store.log_reader import Match
from ..store.own_events import cleaner_for
from ..system.clock import now
from .excluded import Exclusion
from .streaming import APPEND_BATCH, Report, append_and_count, import_transcripts


def import_debug_log(log: Log, path: str, report: Report) -> None:
    session_id = os.path.splitext(os.path.basename(os.path.realpath(path)))[0]
    # Its calls have no ids, so beside a fuller record of the session they would count twice.
    twins = transcripts_of(path, session_id)
    fuller = Match(session_id=session_id, but_format=DEBUG_LOG)
    exclusion = Exclusion(log)
    if twins and not log.positions(fuller, newest=1) and not exclusion.covers_session(session_id):
        import_transcripts(log, twins, report)
    if exclusion.covers_session(session_id) or exclusion.is_mentioned_in(path):
        report.leave_out_file(sum(1 for _ in records_in(path, session_id)))
        return
    if log.positions(fuller, newest=1):
        report.skip(path, "its session is already recorded more fully")
        return
    report.files += 1
    tombstones = Tombstones(erasures_to_heed(log))
    clean, records = cleaner_for(log.home).clean, records_in(path, session_id)
    drafts = (Draft(DEBUG_LOG, key, now(), clean(payload), clean(context)) for key, payload, context in records)
    while batch := [seal(draft) for draft in islice(drafts, APPEND_BATCH)]:
        append_and_count(log, [record for record in batch if not tombstones.bars(record)], report, len(batch))
