"""Finds the transcripts that were read before, and reads on in those that hooks have named."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from ..store.log import Log
from ..system.home import Home
from .compressed import SUFFIX, both_names
from .folders import DOCUMENT_SUFFIXES, TRANSCRIPT_SUFFIXES, default_inputs, transcripts_under
from .read_so_far import paths_read, was_read
from .record_files import RecordFile
from .streaming import Report, import_transcripts


def transcripts_read_before(home: Home) -> list[str]:
    """Returns the read transcripts that still exist. A bookmark may lack its path, so it also looks in folders."""
    suffixes = (*TRANSCRIPT_SUFFIXES, *DOCUMENT_SUFFIXES)
    usual = (path for folder in default_inputs() for path in transcripts_under(folder, suffixes))
    return sorted({*paths_read(home), *(os.path.realpath(path) for path in usual if was_read(home, path))})


def read_transcripts(log: Log, paths: Iterable[str]) -> None:
    """Imports these transcripts, with those of their subagents."""
    found = []
    for path in filter(os.path.isfile, chain.from_iterable(map(both_names, paths))):
        with suppress(OSError):
            files, context = RecordFile(path).describe()
            folder = files.subagents_folder(path.removesuffix(SUFFIX), context)
            found += [path, *(transcripts_under(folder) if folder else ())]
    import_transcripts(log, list(dict.fromkeys(found)), Report())
