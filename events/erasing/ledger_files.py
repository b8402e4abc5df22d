"""Finds the files in a ledger's folder that an erasure must treat in some way, by their rows in `layout.py`."""

import os
from pathlib import Path

from ..store.spool import safe_folders
from ..system import layout
from ..system.home import Home


def files_of(home: Home, *treatments: str) -> list[str]:
    """Returns the files with one of these treatments, such as `layout.DELETE`, in the ledger and its refuges."""
    found = []
    for folder in safe_folders(home, ""):
        for parent, _, names in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                row = layout.row_of(path.relative_to(folder).as_posix())
                if row and layout.ROWS[row][1] in treatments:
                    found.append(str(path))
    return sorted(found)
