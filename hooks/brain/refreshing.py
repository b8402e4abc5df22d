"""Works out the new text of a brain's `vitals.yaml`, and the files of a new brain. The caller writes them.

Only the measured values are replaced, in the text itself, so the user's comments, keys and layout stay as typed.
"""

import os
from collections.abc import Iterator
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from ...events.system.clock import now
from ...events.system.errors import FileError
from ...events.system.files import read_bytes
from ...events.system.text import Json, decode_text
from ...projections.vitals.brain_state import to_second
from . import FOLDER
from .counting import Counts, count_markdown
from .formats import parse_scope, parse_vitals, whole_number
from .nodes import child, entries_of, is_null, parse_nodes, plain_key
from .workspace import CORE_FILES, VITALS, writable_path

_MEASURED = (
    *("generated_at", "chemical_state.inflammation", "gates.block_new_features"),
    *(f"brain_vitals.{name}" for name in ("last_scan_at", *Counts._fields)),
)


def refreshed_vitals(workspace: str, before: bytes | None) -> str:
    """Counts the brain's Markdown, and returns the file's text with the new counts. Raises FileError."""
    text = _text_of(before)
    return _with_counts(text, count_markdown(workspace, parse_scope(text)))


def missing_core_files(workspace: str) -> dict[str, bytes]:
    """Returns the first content of each core file that is absent. The new vitals count the new pages too."""
    folder = os.path.join(workspace, FOLDER)
    files = {name: _template(name) for name in CORE_FILES if not os.path.lexists(os.path.join(folder, name))}
    if VITALS in files:
        writable_path(workspace, FOLDER)  # Nothing is counted behind a link.
        text = _text_of(None)
        counts = count_markdown(workspace, parse_scope(text)) if os.path.isdir(folder) else Counts()
        for name, content in files.items():
            counts = counts.plus(content) if name.endswith(".md") else counts
        files[VITALS] = _with_counts(text, counts).encode()
    return files


def users_values(data: bytes | None) -> dict[tuple[str, ...], str]:
    """Returns every value of `vitals.yaml` that a refresh must not change, by the keys that lead to it."""
    values = _values_in(parse_nodes(_text_of(data)), ())
    measured = {tuple(map(plain_key, name.split("."))) for name in _MEASURED}
    return {keys: value for keys, value in values if keys[:1] not in measured and keys[:2] not in measured}


def _values_in(node: Node | None, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node, MappingNode):
        for name, (_, value) in entries_of(node).items():
            yield from _values_in(value, (*keys, name))
    elif isinstance(node, ScalarNode):
        yield from () if is_null(node) else [(keys, node.value)]
    elif node:
        for index, item in enumerate(node.value):
            yield from _values_in(item, (*keys, str(index)))


def _text_of(data: bytes | None) -> str:
    return decode_text(data if data and data.strip() else _template(VITALS))


def _template(name: str) -> bytes:
    return read_bytes(os.path.join(os.path.dirname(__file__), "templates", os.path.basename(name)))


def _with_counts(text: str, counts: Counts) -> str:
    stamp = f'"{to_second(now())}"'
    changes: Json = {
        "generated_at": stamp,
        "brain_vitals": {"last_scan_at": stamp, **counts._asdict()},
        "chemical_state": {"inflammation": counts.inflammation},
    }
    # A block that inflammation set ends with it. One that the user set stays.
    if 2 in (counts.inflammation, whole_number(child(child(parse_nodes(text), "chemical_state"), "inflammation"))):
        changes["gates"] = {"block_new_features": "true" if counts.inflammation == 2 else "false"}
    result = text
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(child(parse_nodes(result), name), MappingNode):
            for key, item in value.items():
                result = _with_value(result, child(parse_nodes(result), name), key, item)
        else:
            result = _with_value(result, parse_nodes(result), name, value)
    try:
        parse_vitals(result)
    except FileError:
        parse_vitals(text)  # This raises too, and names the line as the user's file has it.
        raise
    return result


def _with_value(text: str, mapping: Node | None, name: str, value: Any) -> str:
    """Sets one key of a mapping that was parsed from `text`. A dictionary is written on one line, in braces."""
    if isinstance(value, dict):
        value = "{" + ", ".join(f"{key}: {item}" for key, item in value.items()) + "}"
    if mapping is None:
        return text.removesuffix("\n") + f"\n{name}: {value}\n"
    key, old = entries_of(mapping).get(plain_key(name), (None, None))
    if key and old and key.start_mark.index >= mapping.start_mark.index:  # A key that `<<` merges in is elsewhere.
        if is_null(old) and not old.value:
            after_colon = text.find(":", key.end_mark.index) + 1
            return f"{text[:after_colon]} {value}{text[after_colon:]}"
        anchor = f"&{old.anchor} " if old.anchor else ""
        return f"{text[: old.start_mark.index]}{anchor}{value}{text[old.end_mark.index :]}"
    if isinstance(mapping, MappingNode) and mapping.flow_style:
        after_brace = text.index("{", mapping.start_mark.index) + 1
        return f"{text[:after_brace]}{name}: {value}, {text[after_brace:]}"
    # The new line goes at the mapping's end, but above any blank lines and comments there.
    lines = text[: mapping.end_mark.index].split("\n")
    while lines[-1].strip()[:1] in ("", "#"):
        lines.pop()
    head, indent = "\n".join(lines), " " * mapping.value[0][0].start_mark.column
    return f"{head}\n{indent}{name}: {value}{text[len(head) :]}"
