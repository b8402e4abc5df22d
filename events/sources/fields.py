"""Reads strings, numbers and objects from an agent's JSON. A wrong type gives an empty value, not an error."""

import json
from functools import lru_cache
from typing import Any

from ..system.text import Json


def text(value: Any) -> str:
    # PostgreSQL text cannot hold NUL, so nothing that is interpreted does.
    return value.replace("\0", "\N{SYMBOL FOR NULL}") if isinstance(value, str) else ""


def name(value: Any) -> str:
    """Returns the value as an identifier, cut to a length that a database can index."""
    return value[:256].replace("\0", "\N{SYMBOL FOR NULL}") if type(value) is str else ""


def table(value: Any) -> Json:
    """Returns the value if it is a JSON object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[Json]:
    """Returns the JSON objects in a list, and ignores whatever else it holds."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def number(value: Any) -> float | None:
    if (
        type(value) is str and len(value) < 32 and value.replace(".", "", 1).isdecimal()
    ):  # some converters quote numbers
        value = float(value) if "." in value else int(value)
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def count(value: Any) -> int:
    return int(number(value) or 0)


def uncached_input(sent: int, read: int, written: int) -> int:
    """Subtracts the cached tokens from the input wherever it could include them, so that none counts twice."""
    return sent - read - written if sent >= read + written else sent


def output_text(value: Any) -> str:
    """Returns the text of a tool's result, which may be a string, a list of blocks or an object with `stdout`."""
    if isinstance(value, list):
        return "\n".join(text(block.get("text")) for block in tables(value) if "text" in block)
    if not isinstance(value, dict):
        return text(value)
    if "stdout" in value or "stderr" in value:
        return "\n".join(filter(None, (text(value.get("stdout")), text(value.get("stderr")))))
    for holder in (value, table(value.get("file"))):
        for key in ("content", "output", "result"):
            if isinstance(holder.get(key), str | list) and "filePath" not in value:
                return output_text(holder[key])
    return ""


def embedded_json(value: Any) -> Any:
    """Decodes a string that holds a JSON object or array, as some hosts send. Other values are returned unchanged."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            decoded = json.loads(value, parse_constant=str)
            json.dumps(decoded, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            return value
        return decoded
    return value


@lru_cache(256)
def is_unique(identifier: str) -> bool:
    """True if the id looks random. Some API gateways make up ids such as `Bash:0` or `chatcmpl-1`, and reuse them."""
    last = identifier.replace("-", "").replace(":", "_").replace(".", "_").rpartition("_")[2]
    return len(last) >= 16 and len(set(last[-16:])) >= 6
