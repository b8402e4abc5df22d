"""Runs `hookledger import`: sorts the given files into transcripts, exports and debug logs, and imports each kind."""

import codecs
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby

from ..sources import claude_files
from ..sources.claude_debug_files import is_debug_log
from ..sources.files import SESSION_FILES, kind_of
from ..sources.parsing import parse_object
from ..store.exchange import EXPORT_MARK
from ..store.log import Log
from ..system.errors import FileError, LedgerError
from ..system.files import read_bytes
from .debug_logs import import_debug_log
from .exports import import_export
from .folders import files_under
from .streaming import Report, import_transcripts
from .transcripts import MAX_LINE_BYTES, first_records, is_document

_NOT_UTF8 = "saved as UTF-16; save it as UTF-8"
_TEXT_SUFFIXES = (".txt", ".log", ".json")
"""In a folder, such a file may be anything, and is passed over in silence if it is nothing of ours."""


def import_paths(
    log: Log,
    paths: Sequence[str],
    progress: Callable[[int, int], None] | None = None,
    processes: int = 0,
    key: str | None = None,
) -> Report:
    """Imports these files, and all that it knows under these folders. Exports must bear the seal of `key`."""
    for path in paths:
        if not os.path.isfile(path) and not os.path.isdir(path):
            raise LedgerError(f"{path} is not a file or folder.")
    report = Report()
    transcripts: dict[str, tuple[bool, str, float]] = {}
    others: list[tuple[str, str]] = []
    for given in map(os.path.abspath, paths):
        for path in files_under(given, (".jsonl", *_TEXT_SUFFIXES)) if os.path.isdir(given) else [given]:
            try:
                kind = _kind(path) if path == given or _may_be_a_session(path) else ""
                if kind == "transcript":
                    transcripts[path] = claude_files.import_order(path, first_records(path, 20))
                elif kind in ("export", "debug log"):
                    others.append((kind, path))
                elif path == given or kind == _NOT_UTF8 or not path.lower().endswith(_TEXT_SUFFIXES):
                    report.skip(path, kind)
            except OSError as error:
                report.skip(path, f"unreadable: {error.strerror}")
    import_transcripts(log, _originals_first(transcripts), report, progress, processes, pack=True)
    for kind, path in others:
        if kind == "export":
            import_export(log, path, report, key)
        else:
            import_debug_log(log, path, report)
    return report


def _may_be_a_session(path: str) -> bool:
    return not is_document(path) or os.path.basename(path).startswith("session")


def _originals_first(ages: dict[str, tuple[bool, str, float]]) -> list[str]:
    """Orders transcripts so that a session is read before its forks, which repeat its records."""
    ordered = []
    by_age = sorted(ages, key=lambda path: ages[path])
    for (is_subagent, started), group in groupby(by_age, lambda path: ages[path][:2]):
        paths = list(group)
        if len(paths) > 1 and started and not is_subagent:
            with suppress(OSError):  # reported when the file is read
                paths = sorted(paths, key=lambda path: claude_files.fork_order(first_records(path, 1 << 30)))
        ordered += paths
    return ordered


def _kind(path: str) -> str:
    """Returns `transcript`, `export` or `debug log`, or else why the file is none of them."""
    if claude_files.is_set_aside(path):
        return "set aside by the host"
    with open(path, "rb") as file:
        opening = file.read(256)
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _NOT_UTF8
    if re.match(r"\s*\[\s*\{", opening.decode("utf-8-sig", "replace")):
        return "a JSON array; write one record on each line, as `jq -c '.[]'` does"
    records = first_records(path, 20)
    first = next(records, None)
    if first and EXPORT_MARK in first:
        return "export"
    if first and "hook_event_name" in first:
        return "holds hook payloads, not a transcript; pipe each line to `hookledger hook`"
    if first is None and is_debug_log(path):
        return "debug log"
    is_record = first is not None and (
        kind_of(first) is not SESSION_FILES[-1] or any("type" in record for record in (first, *records))
    )
    if is_record or path.endswith(".jsonl"):
        return "transcript"
    return f"not a transcript, export or debug log{_fault_in_document(path)}"


def _fault_in_document(path: str) -> str:
    try:
        if is_document(path):
            parse_object(read_bytes(path, MAX_LINE_BYTES))
    except (ValueError, FileError) as error:
        return f": {error}"
    return ""
