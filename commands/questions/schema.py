"""The `schema` command, which prints the JSON Schemas of our own events and of an export's lines."""

from typing import Annotated

import typer

from ...events.schemas import json_schemas
from ...events.system.errors import UsageError
from ..output import print_json
from ..parameters import AsJson


def schema(
    name: Annotated[str | None, typer.Argument(help="An event's type, or ExportLine. By default all, by name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the JSON Schemas of Hookledger's own events, and of an export's lines."""
    schemas = json_schemas()
    if name is not None and name not in schemas:
        raise UsageError(f"There is no schema named {name!r}. There are {', '.join(schemas)}.")
    print_json(schemas if name is None else schemas[name])
