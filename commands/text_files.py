"""Opens the file that a command's `--output` option names, and keeps it from overwriting the ledger's own files."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TextIO

from ..events.system.errors import UsageError
from ..events.system.files import replacing
from ..events.system.home import find_home
from ..events.system.layout import KEYS


@contextmanager
def text_output(path: str | None) -> Iterator[TextIO]:
    """Yields stdout, or a private UTF-8 file that appears at `path` only once it is whole."""
    if path in (None, "-"):
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        return
    target = checked_target(path or "")
    is_device = os.path.exists(target) and not os.path.isfile(target)
    with (
        nullcontext(target) if is_device else replacing(target) as partial,
        open(partial, "w", encoding="utf-8", newline="") as file,
    ):
        yield file


def checked_target(path: str) -> str:
    target, home = os.path.realpath(path), find_home()
    is_a_key = target.startswith(os.path.realpath(home.path(KEYS)) + os.sep)
    if is_a_key or target in map(os.path.realpath, (home.log, home.views, home.config)):
        raise UsageError(f"{path} belongs to the ledger. Choose another file.")
    if not os.path.isdir(os.path.dirname(target)) or os.path.isdir(target):
        raise UsageError(f"{path} is a folder, or is in one that does not exist.")
    return target
