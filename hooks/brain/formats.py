"""The meaning of `homeostasis.yaml` and `vitals.yaml`. Keys that it does not know are the user's own."""

import re
from datetime import date, timedelta
from difflib import get_close_matches
from typing import NamedTuple

from ...events.system.clock import from_iso
from ...events.system.errors import FileError
from ...projections.vitals.brain_state import Homeostasis, Vitals
from . import FOLDER, KINDS
from .nodes import Node, parse_nodes, plain_key

_MOST_SHOWN = 200
_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e")
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0"), False),
}


class Scope(NamedTuple):
    root: str
    include: tuple[str, ...]
    exclude: tuple[str, ...]


class _Field(NamedTuple):
    node: Node
    name: str = "the file"

    def wrong(self, expected: str) -> FileError:
        return FileError(f"{self.name} should be {expected}", self.node.line)

    def at(self, key: str) -> "_Field":
        fields = self.node.value or {}
        if not isinstance(fields, dict):
            raise self.wrong("made of `key: value` lines")
        if line := (self.node.twice or {}).get(plain_key(key)):
            raise FileError(f"{key} is set twice", line)
        return _Field(fields.get(plain_key(key), Node()), key)

    def scalar(self, expected: str) -> str:
        if not isinstance(self.node.value, str | None):
            raise self.wrong(expected)
        # An escape can spell half a character, which no file or reply could hold.
        text = (self.node.value or "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text.replace("\0", "").strip()

    def items(self) -> list["_Field"]:
        nodes = self.node.value if isinstance(self.node.value, list) else [self.node]
        return [_Field(node, f"each item of {self.name}") for node in nodes if node.value]

    def patterns(self, *, of_paths: bool = True) -> tuple[str, ...]:
        return tuple(filter(None, (item.pattern(of_paths) for item in self.items())))

    def pattern(self, is_path: bool) -> str:
        """YAML takes a mistyped list for one text, which would match nothing."""
        text = self.scalar("one pattern, in quotes if it holds a colon or a bracket")
        if self.node.unquoted and text.startswith(_CURLY_QUOTES):
            raise self.wrong("in straight quotes, not curly ones")
        listed = "\n" in text or (self.node.unquoted and (", " in text or text.startswith("-")))
        if (is_path and listed) or self.node.wrapped:
            raise self.wrong('one pattern: write several as ["a", "b"], and put quotes around each')
        return text

    def words(self) -> str | None:
        """Any value as one short, printable line."""
        if isinstance(self.node.value, dict):
            parts = [f"{key}: {_Field(node).words() or ''}" for key, node in self.node.value.items()]
        else:
            parts = [item.words() or "" for item in self.items()] if isinstance(self.node.value, list) else []
        text = ", ".join(parts) if parts or not isinstance(self.node.value, str) else self.scalar("text")
        printable = "".join(letter if letter.isprintable() else " " for letter in text[: _MOST_SHOWN * 2])
        return " ".join(printable.split())[:_MOST_SHOWN] or None

    def number(self) -> int | None:
        found = re.fullmatch(r"\+?(\d{1,15})(?:\.0*)?", re.sub(r"[,_ ](?=\d{3}\b)", "", self.words() or ""))
        return int(found[1]) if found else None

    def level(self, highest: int) -> int | None:
        expected, level = f"a whole number from 0 to {highest}", self.number()
        if self.scalar(expected) and (level is None or level > highest):
            raise self.wrong(expected)
        return level

    def flag(self) -> bool | None:
        word = self.scalar("true or false").lower()
        if word and word not in _FLAGS:
            raise self.wrong("true or false")
        return _FLAGS.get(word)

    def time(self) -> int | None:
        expected = "an ISO time, such as 2026-02-10T08:15:30Z"
        text = self.scalar(expected)
        moment = _moment(text)
        if text and moment is None:
            raise self.wrong(expected)
        return moment


def parse_homeostasis(text: str) -> Homeostasis:
    file = _Field(parse_nodes(text))
    mindset, reflexes = file.at("MINDSET"), file.at("REFLEXES")
    _refuse_misspelt(file, ("REFLEXES",), misplaced=KINDS)
    _refuse_misspelt(reflexes, KINDS)
    mode, caution, focus = (mindset.at(name).words() for name in ("mode", "caution", "focus"))
    patterns = (reflexes.at(kind).patterns(of_paths=kind != "inhibition") for kind in KINDS)
    return Homeostasis(mode, caution, focus, *patterns)


def _refuse_misspelt(section: _Field, names: tuple[str, ...], misplaced: tuple[str, ...] = ()) -> None:
    """Taken for one of the user's own keys, a slip would turn reflexes off in silence."""
    fields = section.node.value if isinstance(section.node.value, dict) else {}
    absent = {plain_key(name): name for name in names if plain_key(name) not in fields}
    for key, node in fields.items():
        if key in misplaced:
            raise FileError(f"{key} should be indented under REFLEXES", node.key_line)
        if meant := get_close_matches(key[:40], absent, 1, 0.8):
            raise FileError(f"this key should be spelled {absent[meant[0]]}", node.key_line)


def parse_vitals(text: str) -> Vitals:
    file = _Field(parse_nodes(text))
    chemistry, gates, counts = file.at("chemical_state"), file.at("gates"), file.at("brain_vitals")
    return Vitals(
        file.at("generated_at").time(),
        chemistry.at("inflammation").level(2),
        chemistry.at("cortisol").level(3),
        chemistry.at("mode").words(),
        gates.at("block_new_features").flag(),
        tuple(filter(None, (item.words() for item in gates.at("require_wbc").items()))),
        *(counts.at(name).number() for name in ("md_files", "md_lines", "md_bytes")),
    )


def parse_scope(text: str) -> tuple[Scope, int | None]:
    """What a refresh counts, and the inflammation that it replaces. A fault in a value it rewrites is no obstacle."""
    file = _Field(parse_nodes(text))
    scope = file.at("scopes").at("brain_md")
    root, include = scope.at("root").scalar("a folder"), scope.at("include").patterns()
    exclude = scope.at("exclude").patterns() if scope.node.value else ("**/inf_*.md",)
    return Scope(root or FOLDER, include or ("**/*.md",), exclude), file.at("chemical_state").at(
        "inflammation"
    ).number()


def _moment(text: str) -> int | None:
    """Adds the ISO and YAML spellings that Python does not read. Whole seconds, so that all of them agree."""
    text = re.sub(r" ?(?:UTC|GMT)$| Z$", "Z", " ".join(text[:100].upper().replace("\N{MINUS SIGN}", "-").split()))
    text = re.sub(r" (?=[+-]\d)", "", text)
    text = re.sub(r"(?<=[-+T ])(\d)(?=[-:T ]|$)", r"0\1", text) if "W" not in text else text
    if ordinal := re.match(r"([12]\d{3})-?([0-3]\d\d)(?=[T ]|$)", text):
        text = f"{date(int(ordinal[1]), 1, 1) + timedelta(int(ordinal[2]) - 1)}{text[ordinal.end() :]}"
    text, midnight = re.subn(r"(?<=[T ])24(?=:?00)", "00", text)
    text, leap = re.subn(r"(?<=:59:)60", "59", text)
    moment = from_iso(text)
    return None if moment is None else (moment // 1_000_000 + midnight * 86_400 + leap) * 1_000_000
