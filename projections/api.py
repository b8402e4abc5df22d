"""The public Python interface for writing a projection of one's own. See docs/api.md."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from ..events.api import Folder, open_existing
from .engine.definition import Projection, StepProjection, session_table, step_table, table
from .engine.reducer import Reducer
from .engine.rows import Rows
from .engine.views import open_own_views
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
    with open_existing(home) as log, open_own_views(log, os.path.abspath(path), projections) as connection:
        yield connection
