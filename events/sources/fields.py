"""Takes values of the expected type from JSON that may hold anything."""

import json
from functools import lru_cache
from typing import Any

from ..system.text import Json


def text(value: Any) -> str:
    # PostgreSQL text cannot hold NUL, so nothing that is interpreted does.
    return value.replace("\0", "\N{SYMBOL FOR NULL}") if isinstance(value, str) else ""


def name(value: Any) -> str:
    """An identifier, short enough to index."""
    return value[:256].replace("\0", "\N{SYMBOL FOR NULL}") if type(value) is str else ""


def table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def number(value: Any) -> float | None:
    if type(value) is str and len(value) < 32 and value.replace(".", "", 1).isdecimal():  # a converter quoted it
        value = float(value) if "." in value else int(value)
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def count(value: Any) -> int:
    return int(number(value) or 0)


def output_text(value: Any) -> str:
    """A tool's result as a person would read it."""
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
    """Cursor sends some objects as JSON text."""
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
    """Whether it looks drawn at random. Gateways make up ids such as `Bash:0` and `chatcmpl-1`, and use them again."""
    last = identifier.replace("-", "").replace(":", "_").replace(".", "_").rpartition("_")[2]
    return len(last) >= 16 and len(set(last[-16:])) >= 6
