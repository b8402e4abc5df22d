"""Runs small SQLite queries with almost no imports, for commands that must start quickly, such as the status line.

They tell whether the log has gained events since a cached answer was made, and pick fields out of JSON text.
"""

import os
import sqlite3

from ..system.home import Home

Error = sqlite3.Error


def first_row(path: str, sql: str, values: "list[object] | dict[str, object]") -> "list[tuple[object, ...]]":
    if path != ":memory:" and not os.path.isfile(path):  # connecting would create it
        return []
    connection = sqlite3.connect(path, timeout=0.1)
    try:
        return connection.execute(sql, values).fetchmany(1)
    finally:
        connection.close()


def is_level(home: Home, position: object, link: object, session_id: str, project: str | None) -> bool:
    """True if this is the log that was read up to `position`, with nothing since of that session or project."""
    newer = "SELECT 1 FROM events WHERE position > ? AND (+session_id = ? OR +project = ? OR +type = 'Erased')"
    sql = f"SELECT 1 FROM events WHERE position = ? AND chain_hash = ? AND NOT EXISTS ({newer})"
    return bool(first_row(home.log, sql, [position, link, position, session_id, project]))


def can_be_read(home: Home) -> bool:
    try:
        return bool(first_row(home.log, "SELECT (SELECT position FROM events LIMIT 1)", []))
    except Error:
        return False


def json_fields(text: str, *paths: str) -> "tuple[object, ...]":
    """Reads these paths from a JSON text with SQLite, which takes a fraction of the time of importing `json`."""
    try:
        sql = "SELECT " + ", ".join(f"json_extract(:input, '{path}')" for path in paths)
        return first_row(":memory:", sql, {"input": text})[0]
    except (Error, ValueError):
        return (None,) * len(paths)
