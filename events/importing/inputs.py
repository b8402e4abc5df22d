"""Runs `hookledger import`: sorts the given files into transcripts, exports and debug logs, and imports each kind."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal

from ..sources import claude_files
from ..sources.claude_debug_files import is_debug_log
from ..store.exchange import EXPORT_MARK
from ..store.log import Log
from ..system.errors import LedgerError
from .debug_logs import import_debug_log
from .exports import import_export
from .folders import DOCUMENT_SUFFIXES, TRANSCRIPT_SUFFIXES, files_under, is_candidate
from .order import Age, age_of, originals_first
from .record_files import RecordFile
from .refusals import NotRead, Unfamiliar, reason_for
from .streaming import Bulk, Report, import_transcripts

_Kind = Literal["transcript", "export", "debug log"]
_TEXT_SUFFIXES = (".txt", ".log", *DOCUMENT_SUFFIXES)
"""In a folder, such a file may be anything. It is only counted, unless it shows some sign of being a session."""
_SUFFIXES = (*TRANSCRIPT_SUFFIXES, ".jsonl.gz", *_TEXT_SUFFIXES)


def import_paths(
    log: Log,
    paths: Sequence[str],
    bulk: Bulk | None = None,
    key: str | None = None,
) -> Report:
    """Imports these files, and all that it knows under these folders. Exports must bear the seal of `key`."""
    for path in paths:
        if not os.path.isfile(path) and not os.path.isdir(path):
            raise LedgerError(f"{path} is not a file or folder.")
    report = Report()
    transcripts: dict[str, Age] = {}
    others: list[tuple[_Kind, str]] = []
    for path, is_named in _files_among(paths, report):
        try:
            file = RecordFile(path)
            if (kind := _kind(file)) == "transcript":
                transcripts[path] = age_of(file)
            else:
                others.append((kind, path))
        except OSError as error:
            if isinstance(error, Unfamiliar) and not is_named and not _is_named_like_a_session(path):
                report.passed_over += 1
            else:
                report.skip(path, reason_for(error))
    import_transcripts(log, originals_first(transcripts), report, bulk or Bulk())
    for kind, path in others:
        if kind == "export":
            import_export(log, path, report, key)
        else:
            import_debug_log(log, path, report)
    return report


def _files_among(paths: Sequence[str], report: Report) -> Iterator[tuple[str, bool]]:
    """Yields once each file that is worth opening, and whether the user named it rather than its folder."""

    def name_fault(error: OSError) -> None:
        path = error.filename
        if not os.path.islink(path) or os.path.exists(path) or isinstance(error, PermissionError):
            report.skip(path, reason_for(error))
        elif os.readlink(path).lower().endswith(_TEXT_SUFFIXES):  # such as a host's link to its latest log
            report.passed_over += 1
        else:
            report.skip(path, f"a link to {os.readlink(path)}, which leads nowhere")

    seen: set[str] = set()
    for given in map(os.path.abspath, paths):
        for path in files_under(given, name_fault):
            if path != given and not is_candidate(path, _SUFFIXES):
                report.passed_over += 1
            elif (real_path := os.path.realpath(path)) not in seen:
                seen.add(real_path)
                yield path, path == given


def _is_named_like_a_session(path: str) -> bool:
    name = os.path.basename(path).lower()
    return not name.endswith(_TEXT_SUFFIXES) or (name.startswith("session-") and name.endswith(DOCUMENT_SUFFIXES))


def _kind(file: RecordFile) -> _Kind:
    """Raises NotRead, with the reason, for a file that is none of these."""
    if claude_files.is_set_aside(file.path):
        raise NotRead("set aside by the host")
    if not os.path.getsize(file.path) and file.path.endswith(".jsonl"):
        return "transcript"  # a host may make the file before it has anything to write
    first = next(file.first_records(20), None)
    if first and EXPORT_MARK in first:
        if file.is_compressed or file.whole is not None:
            raise NotRead("an export that was compressed or reformatted; import it as `export` wrote it")
        return "export"
    if first is None and not file.is_compressed and is_debug_log(file.path):
        return "debug log"
    file.kind()
    return "transcript"
