"""The public Python interface for writing a projection of one's own. See docs/api.md."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from ..events.api import Folder, open_existing
from ..events.system.files import FileLock
from .engine import step_store
from .engine.databases import catch_up_file
from .engine.definition import Projection, StepProjection, session_table, step_table, table
from .engine.reducer import Reducer
from .engine.rows import Rows
from .engine.views import sqlite_engine
from .steps.call import Call
from .steps.step import Step

__all__ = [
    "Call",
    "Projection",
    "Reducer",
    "Rows",
    "Step",
    "StepProjection",
    "fold",
    "session_table",
    "step_table",
    "table",
]


@contextmanager
def fold(
    path: str | os.PathLike[str], *projections: Projection | StepProjection[Any], home: Folder = None
) -> Iterator[sa.Connection]:
    """Bring the projections up to date in the SQLite file at `path`, and yield a connection to it."""
    path = os.path.abspath(path)
    if any(isinstance(projection, StepProjection) for projection in projections):
        projections = (step_store.PROJECTION, *projections)
    with open_existing(home) as log, FileLock(f"{path}.lock"):
        catch_up_file(path, log, projections, None)
    with sqlite_engine(path).connect() as connection:
        yield connection
