"""Maps each program's name, such as `psql` or `terraform`, to the functions that check it for destructive commands."""

from collections.abc import Callable

from ..run import Run
from . import clusters, data, elsewhere, infrastructure, migrations, processes, publishing, uploads

Check = Callable[[Run], None]

HAZARDS: dict[str, list[Check]] = {}
for _module in (data, migrations, infrastructure, clusters, publishing, processes, uploads, elsewhere):
    for _program in {name for table in _module.TABLES for names in table for name in names.split()}:
        HAZARDS.setdefault(_program, []).append(_module.check)

VERBS: dict[str, Check] = dict.fromkeys(uploads.VERBS, uploads.check) | dict.fromkeys(data.VERBS, data.check)
"""The check for a program that the gate does not know, chosen by one of its first arguments."""
