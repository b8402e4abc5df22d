"""Validates a project's `homeostasis.yaml` (rules for the agent) and `vitals.yaml` (size and stress levels).

Unknown keys are ignored. This loads ruamel and pydantic, so hooks import it only when a file has changed.
"""

import re
from difflib import get_close_matches
from functools import reduce
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, ValidationInfo, model_validator
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from ...events.system.clock import from_iso
from ...projections.vitals.brain_state import Homeostasis, Vitals
from . import FOLDER, KINDS
from .nodes import child, entries_of, fault_at, is_null, items_of, parse_nodes, plain_key

_MOST_SHOWN = 200
_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e")
_EXPECTED = {
    "generated_at": "an ISO time, such as 2026-02-10T08:15:30Z",
    "inflammation": "a whole number from 0 to 2",
    "cortisol": "a whole number from 0 to 3",
    "block_new_features": "true or false",
    "root": "a folder",
}


def _text(node: Node | None) -> str | None:
    if node is None or is_null(node):
        return None
    if not isinstance(node, ScalarNode):
        raise ValueError("not a single value")
    # Escapes spell an emoji as two surrogates. This joins each pair, and replaces a half that no reply could hold.
    text: str = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "").strip() or None


def _words(node: Node | None) -> str | None:
    """Returns any value, even a list or a mapping, as one short and printable line."""
    if node is None or isinstance(node, ScalarNode):
        text = _text(node) or ""
    elif isinstance(node, MappingNode):
        text = ", ".join(f"{key}: {_words(value) or ''}" for key, (_, value) in entries_of(node).items())
    else:
        text = ", ".join(_words(item) or "" for item in items_of(node))
    printable = "".join(letter if letter.isprintable() else " " for letter in text[: _MOST_SHOWN * 2])
    return " ".join(printable.split())[:_MOST_SHOWN] or None


def whole_number(node: Node | None) -> int | None:
    """Reads a number such as 5200 or "5,200". Anything else is unknown rather than an error."""
    found = re.fullmatch(r"\+?(\d{1,15})(?:\.0*)?", re.sub(r"[,_ ](?=\d{3}\b)", "", _words(node) or ""))
    return int(found[1]) if found else None


def _whole_seconds(node: Node | None) -> int | None:
    if (text := _text(node)) is None:
        return None
    if (moment := from_iso(text)) is None:
        raise ValueError("not a time")
    return moment - moment % 1_000_000


def _patterns(node: Node | None, field: ValidationInfo) -> list[str]:
    """Refuses a mistyped list, which YAML takes for one text that would match nothing."""
    for item in items_of(node):
        should_be = f"each item of {field.field_name} should be"
        if not isinstance(item, ScalarNode):
            raise fault_at(item, f"{should_be} one pattern, in quotes if it holds a colon or a bracket")
        text, is_bare = item.value.strip(), not item.style
        if is_bare and text.startswith(_CURLY_QUOTES):
            raise fault_at(item, f"{should_be} in straight quotes, not curly ones")
        looks_like_a_list = "\n" in text or (is_bare and (", " in text or text.startswith("-")))
        runs_on = is_bare and item.end_mark.line > item.start_mark.line
        if runs_on or (looks_like_a_list and field.field_name != "inhibition"):
            raise fault_at(item, f'{should_be} one pattern: write several as ["a", "b"], and put quotes around each')
    return list(filter(None, map(_text, items_of(node))))


_Words = Annotated[str | None, BeforeValidator(_words)]
_Count = Annotated[int | None, BeforeValidator(whole_number)]
_Patterns = Annotated[tuple[str, ...], BeforeValidator(_patterns)]


class _Section(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _from_node(cls, node: Node | None) -> dict[str, Node | None]:
        return {name: child(node, name) for name in cls.model_fields}


class _Mindset(_Section):
    mode: _Words
    caution: _Words
    focus: _Words


class _Reflexes(_Section):
    sensory: _Patterns
    motor: _Patterns
    inhibition: _Patterns


class _Chemistry(_Section):
    inflammation: Annotated[int | None, Field(ge=0, le=2), BeforeValidator(_text)]
    cortisol: Annotated[int | None, Field(ge=0, le=3), BeforeValidator(_text)]
    mode: _Words


class _Gates(_Section):
    block_new_features: Annotated[bool | None, BeforeValidator(_text)]
    require_wbc: Annotated[tuple[str, ...], BeforeValidator(lambda node: filter(None, map(_words, items_of(node))))]


class _Counts(_Section):
    md_files: _Count
    md_lines: _Count
    md_bytes: _Count


class _VitalsFile(_Section):
    generated_at: Annotated[int | None, BeforeValidator(_whole_seconds)]
    chemical_state: _Chemistry
    gates: _Gates
    brain_vitals: _Counts


class Scope(_Section):
    """The Markdown files that a refresh counts."""

    root: Annotated[str, BeforeValidator(lambda node: _text(node) or FOLDER)]
    include: _Patterns
    exclude: _Patterns


_Model = TypeVar("_Model", bound=_Section)


def _validated(model: type[_Model], node: Node | None) -> _Model:
    try:
        return model.model_validate(node)
    except ValidationError as error:
        keys = [str(key) for key in error.errors()[0]["loc"]]
        wrong = reduce(child, keys, node)
        assert wrong is not None, "a missing value is always valid"
        raise fault_at(wrong, f"{keys[-1]} should be {_EXPECTED[keys[-1]]}") from None


def parse_homeostasis(text: str) -> Homeostasis:
    root = parse_nodes(text)
    mindset, reflexes = child(root, "MINDSET"), child(root, "REFLEXES")
    _refuse_misspelt(root, ("REFLEXES",), misplaced=KINDS)
    _refuse_misspelt(reflexes, KINDS)
    return Homeostasis(**dict(_validated(_Mindset, mindset)), **dict(_validated(_Reflexes, reflexes)))


def _refuse_misspelt(section: Node | None, names: tuple[str, ...], misplaced: tuple[str, ...] = ()) -> None:
    """Refuses a near miss such as `sensroy`, which would pass for the user's own key and turn reflexes off."""
    entries = entries_of(section)
    absent = {plain_key(name): name for name in names if plain_key(name) not in entries}
    for name, (key, _) in entries.items():
        if name in misplaced:
            raise fault_at(key, f"{name} should be indented under REFLEXES")
        if meant := get_close_matches(name[:40], absent, 1, 0.8):
            raise fault_at(key, f"this key should be spelled {absent[meant[0]]}")


def parse_vitals(text: str) -> Vitals:
    file = _validated(_VitalsFile, parse_nodes(text))
    return Vitals(file.generated_at, **dict(file.chemical_state), **dict(file.gates), **dict(file.brain_vitals))


def parse_scope(text: str) -> Scope:
    """Reads only `scopes.brain_md` of `vitals.yaml`, so that a fault in a value that a refresh rewrites is harmless."""
    node = child(child(parse_nodes(text), "scopes"), "brain_md")
    scope = _validated(Scope, node)
    scope.include = scope.include or ("**/*.md",)
    scope.exclude = scope.exclude if entries_of(node) else ("**/inf_*.md",)
    return scope
