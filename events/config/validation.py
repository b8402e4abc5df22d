"""Parses TOML and checks it against named tuples. Its errors name the line, and say how to mend it."""

import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypeVar, get_args, get_origin

from ..system.errors import FileError
from .settings import FEATURE_TABLES, Settings
from .shapes import as_data

T = TypeVar("T")
Keys = Sequence[str | int]
_UNKNOWN = ("unexpected_keyword_argument", "extra_forbidden")
_PLAIN_WORDS = {
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "should be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "should be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "should be true or false"),
    "string_type": "should be text in quotes",
    "dict_type": "should be a table",
    "missing_argument": "is required",
    "missing": "is required",
    "tuple_type": "should be a list",
    "arguments_type": "should be a table",
    "named_tuple_type": "should be a table",
}
# Each row has a pattern for tomllib's message, a pattern for the faulty line, and the remedy if both match.
# The line itself is never shown, since it may hold a password.
_REMEDIES = (
    ("Unescaped|Invalid hex|Escaped", "", "put text that has backslashes in 'single quotes'"),
    ("Cannot overwrite", "", "this key is already set further up"),
    ("Cannot declare", "", "keep this table's settings under one heading"),
    ("Unterminated|Illegal character", "", "close the quotes on the same line"),
    ("", "[\u2018\u2019\u201c\u201d]", "use straight quotes, not curly ones"),
    ("", "[\u00a0\u200b\u202f\u3000]", "retype the line, which holds an invisible character such as a no-break space"),
    ("Unclosed array", "", "put a comma between items, and ] after the last"),
    ("Invalid value", r"=\s*(#.*)?$", "give a value after the ="),
    ("Invalid value", r"(?i)=\s*(true|false|yes|no)\s*(#.*)?$", "write true or false, in lower case"),
    ("Invalid value", r"[\[,]\s*$", "close the list with ], and put text in quotes"),
    ("Invalid value", "", 'put text in "quotes"'),
    ("Expected newline", r"=\s*[-+\d]", 'write a number in digits alone, and put text in "quotes"'),
    ("Expected newline", "", "give each setting a line of its own"),
    ("Expected '='|Invalid statement", "", "a line is `key = value`, a [table] or a # comment"),
)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", str(error))
        line = int(place[1]) if place and place[1] else text.rstrip().count("\n") + 1
        problem, written = str(error)[: place.start() if place else None], text.split("\n")[line - 1]
        remedies = (words for said, seen, words in _REMEDIES if re.match(said, problem) and re.search(seen, written))
        raise FileError(": ".join(filter(None, (problem, next(remedies, "")))), line) from None
    except RecursionError:
        raise FileError("nested too deeply") from None


def parse_table(text: str, name: str, shape: type[T], mistakes: Callable[[T], Iterable[tuple[Keys, str]]]) -> Any:
    """Returns the values that the table states, as JSON data, or None if there is no such table."""
    document, within = parse_toml(text), [name] if name else []
    data = document.get(name) if name else {key: document[key] for key in document if key not in FEATURE_TABLES}
    if data is None or (not name and not data):
        return None
    value = _validate(shape, data, text, within)
    for keys, problem in mistakes(value):
        raise FileError(problem, line_of(text, [*within, *keys]))
    return {key: item for key, item in as_data(value).items() if key in data}


def _validate(shape: type[T], data: Any, text: str, within: Sequence[str]) -> T:
    """Returns `data` as `shape`. It came from the table `within` of the TOML `text`."""
    from pydantic import TypeAdapter, ValidationError  # a hook is spared it for a table that is not there

    def fault(place: Keys, problem: str) -> FileError:
        keys = [*within, *place]
        return FileError(f"{'.'.join(key for key in keys if isinstance(key, str))} {problem}", line_of(text, keys))

    try:
        return TypeAdapter(shape).validate_python(_prepared(shape, data))
    except ValidationError as error:
        for mistake in error.errors():  # TOML reads [prices.gpt-5.5] as a table 5 inside gpt-5
            place = mistake["loc"]
            if mistake["type"] in _UNKNOWN and isinstance(mistake["input"], dict) and str(place[-1])[:1].isdigit():
                raise fault(place, 'has a name with a dot in it: put that name in "quotes"') from None
        first = error.errors()[0]
        if first["type"] in _UNKNOWN:
            raise fault(first["loc"], f"is not a known setting{_spelling_hint(shape, first['loc'])}") from None
        item = [*first["loc"], 0] if first["type"] == "tuple_type" else first["loc"]
        if item and isinstance(item[-1], int) and hasattr(_shape_at(shape, item), "_fields"):
            heading = ".".join([*within, *map(str, item[:-1])])
            raise fault(first["loc"], f"should be tables, each headed [[{heading}]]") from None
        raise fault(first["loc"], _PLAIN_WORDS.get(first["type"]) or first["msg"].removeprefix("Input ")) from None


def _prepared(shape: Any, data: Any) -> Any:
    """Lowers each fixed word, so that "Deny" reads as "deny", and blanks what pydantic would convert too readily.

    It would take `days = true` for one day, and a list for a table's values. As empty text, both are refused.
    """
    if isinstance(data, str) and get_origin(shape) is Literal:
        return data.lower()
    if (isinstance(data, bool) and shape in (int, float)) or (isinstance(data, list) and hasattr(shape, "_fields")):
        return ""
    if isinstance(data, list):
        return [_prepared(_shape_at(shape, [0]), item) for item in data]
    if isinstance(data, dict):
        return {key: _prepared(_shape_at(shape, [key]), item) for key, item in data.items()}
    return data


def _shape_at(shape: Any, place: Keys) -> Any:
    """Returns the declared type of the value that the keys lead to, or None if `shape` has no such value."""
    for key in place:
        if hasattr(shape, "_fields"):
            shape = shape.__annotations__.get(key)
        elif get_origin(shape) in (tuple, dict):
            shape = get_args(shape)[0 if get_origin(shape) is tuple else 1]
        else:
            return None
        if type(None) in get_args(shape):
            shape = get_args(shape)[0]
    return shape


def _spelling_hint(shape: Any, place: Keys) -> str:
    """Returns a hint for the unknown key at `place`, such as the known key that is nearest to it."""
    shape, key = _shape_at(shape, place[:-1]), place[-1]
    if not isinstance(Settings._field_defaults.get(str(key), ()), tuple):
        return " there: it belongs at the top of config.toml, before any [table]"
    known = [*shape._fields, *(FEATURE_TABLES if shape is Settings else ())]
    close = get_close_matches(str(key).lower(), known, 1)
    return f": did you mean {close[0]}?" if close else f": there are {', '.join(known)}"


def line_of(text: str, keys: Keys) -> int:
    """Returns the number of the line that sets the value at `keys`, or else of the nearest table around it."""
    lines = text.split("\n")
    found = 0
    for depth, key in enumerate(keys):
        if isinstance(key, int):
            continue
        spelled = re.compile(rf"""(?:^|[\[.{{,])\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
        hits = [
            n for n in range(found, len(lines)) if spelled.search(lines[n]) and not lines[n].lstrip().startswith("#")
        ]
        following = keys[depth + 1] if depth + 1 < len(keys) else None
        if isinstance(following, int):
            hits = [n for n in hits if lines[n].lstrip().startswith("[[")][following:] or hits
        found = hits[0] if hits else found
    return found + 1
