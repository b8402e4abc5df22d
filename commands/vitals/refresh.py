"""Rescans a brain and rewrites its `vitals.yaml`, keeping the user's comments, keys and way of saving."""

import io
import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from ...events.exclusion.projects import is_excluded
from ...events.own import BrainRead
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system.clock import now
from ...events.system.errors import FileError, LedgerError
from ...events.system.files import read_bytes
from ...events.system.text import Json, decode_text
from ...hooks.advisers.brain.readings import record_reading
from ...hooks.brain import FOLDER
from ...hooks.brain.formats import parse_scope, parse_vitals
from ...hooks.brain.nodes import Node, parse_nodes, plain_key, tidy
from ...hooks.brain.workspace import VITALS, read_brain, writable_path
from ...projections.vitals.brain_state import to_second
from ..file_changes import Change, apply_changes, checked, read_if_present, saved_like
from .scan import Counts, count_markdown

_MEASURED = (
    *("generated_at", "chemical_state.inflammation", "gates.block_new_features"),
    *(f"brain_vitals.{name}" for name in ("last_scan_at", *Counts._fields)),
)


def refresh_vitals(log: Log, workspace: str, project: str) -> str:
    """Returns the path of the file that it wrote."""
    path = writable_path(workspace, f"{FOLDER}/{VITALS}")
    before = read_if_present(path)
    try:
        text = _text_of(before)
        scope, inflammation = parse_scope(text)
        text = with_counts(text, count_markdown(workspace, scope), inflammation)
    except FileError as error:
        raise LedgerError(f"{path}: {error}. It was left untouched; mend it and try again.") from None
    apply_changes([checked(Change(path, before, saved_like(before, text), "vitals"), _users_values)])
    if not is_excluded(log.home, workspace):
        record_reading(log, BrainRead(project=project), read_brain(log.home, workspace), partial(record, log))
    return path


def _text_of(data: bytes | None) -> str:
    return decode_text(data if data and data.strip() else template(VITALS))


def _users_values(data: bytes | None) -> dict[tuple[str, ...], object]:
    """Every value but those that a refresh measures, by the keys that lead to it."""
    values = _values_in(parse_nodes(_text_of(data)), ())
    measured = {tuple(map(plain_key, name.split("."))) for name in _MEASURED}
    return {keys: value for keys, value in values if keys[:1] not in measured and keys[:2] not in measured}


def _values_in(node: Node, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node.value, str):
        yield keys, node.value
    elif node.value:
        for key, child in node.value.items() if isinstance(node.value, dict) else enumerate(node.value):
            yield from _values_in(child, (*keys, str(key)))


def with_counts(text: str, counts: Counts, inflammation_before: int | None = None) -> str:
    stamp = DoubleQuotedScalarString(to_second(now()))
    changes: Json = {
        "generated_at": stamp,
        "brain_vitals": {"last_scan_at": stamp, **counts._asdict()},
        "chemical_state": {"inflammation": counts.inflammation},
    }
    # A block that inflammation set ends with it. One that the user set stays.
    if 2 in (counts.inflammation, inflammation_before):
        changes["gates"] = {"block_new_features": counts.inflammation == 2}
    text, written = tidy(text), io.StringIO()
    yaml = _round_trip(text)
    # The library drops what stands above a `---`, or in a file that has no values.
    heading = "".join(takewhile(lambda line: re.match(r"\s*(?:---\s*)?(?:#|$)", line), f"{text}\n".splitlines(True)))
    body = text[len(heading) :]
    try:
        document = next((one for one in yaml.load_all(body) if one), None)
        yaml.dump(_merged(document, changes), written)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        line = heading.count("\n") + mark.line + 1 if mark else None
        raise FileError(getattr(error, "problem", None) or str(error), line) from None
    result = heading + written.getvalue()
    # It also drops comments from inside brackets. They move to the end.
    result += "".join(f"{comment}\n" for comment in re.findall(r"(?<!\S)#.*", body) if comment.rstrip() not in result)
    try:
        parse_vitals(result)
    except FileError:
        parse_vitals(text)  # to name the line as the user's file has it
        raise
    return result


def _merged(mapping: Any, changes: Json) -> Any:
    mapping = mapping if isinstance(mapping, dict) else CommentedMap()
    for name, value in changes.items():
        key = next((key for key in mapping if plain_key(key) == plain_key(name)), name)
        mapping[key] = _merged(mapping.get(key), value) if isinstance(value, dict) else value
    return mapping


class _AsTyped(str):
    """A value that the library would otherwise respell, such as a time with seven digits or `~`."""

    tag = ""


class _Constructor(RoundTripConstructor):
    def as_typed(self, node: Any) -> _AsTyped:
        value = _AsTyped(node.value)
        value.tag = str(node.tag)
        return value


class _Representer(RoundTripRepresenter):
    def as_typed(self, value: _AsTyped) -> Any:
        return self.represent_scalar(value.tag, str(value))

    def ignore_aliases(self, data: Any) -> bool:
        return isinstance(data, _AsTyped) or super().ignore_aliases(data)


for _kind in ("timestamp", "null", "bool"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_kind}", _Constructor.as_typed)
_Representer.add_representer(_AsTyped, _Representer.as_typed)


def _round_trip(text: str) -> YAML:
    yaml = YAML()
    yaml.Constructor, yaml.Representer = _Constructor, _Representer
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    key = re.search(r"(?m)^( +)[^\s#-]", text)
    item = re.search(r"(?m)^( *)[^\s#-].*\n(?: *(?:#.*)?\n)*+\1( *)- ", text)
    offset = len(item[2]) if item else 2
    yaml.indent(mapping=len(key[1]) if key else 2, sequence=offset + 2, offset=offset)
    return yaml


def template(name: str) -> bytes:
    return read_bytes(os.path.join(os.path.dirname(__file__), "brain_templates", os.path.basename(name)))
