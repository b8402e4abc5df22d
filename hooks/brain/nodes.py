"""Parses a brain's YAML into ruamel's nodes, and looks keys up in them in any letter case.

A node keeps a value's text as it was typed and its place in the file, so that a message can name the line.
"""

import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from ...events.system.errors import FileError

MAX_CHARACTERS = 65_536
MAX_DEPTH = 32
MAX_VALUES = 10_000
"""Each use of an alias counts in full."""
_QUOTE_IT = "put quotes around a value that starts with * or !"
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


def parse_nodes(text: str) -> Node | None:
    """Returns the root of the file's one document, or None if it holds no value. Raises FileError."""
    if len(text) > MAX_CHARACTERS:
        raise FileError(f"longer than the limit of {MAX_CHARACTERS:,} characters")
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    try:
        documents: list[Node] = [root for root in yaml.compose_all(_with_plain_blanks(text)) if not is_null(root)]
    except YAMLError as error:
        raise _located(error, text) from None
    except RecursionError:
        raise FileError(_TOO_DEEP) from None
    except (AssertionError, KeyError, ValueError, OverflowError):  # an unknown %YAML version, or a bad escape
        raise FileError("not valid YAML: check its % directives and \\ escapes") from None
    if len(documents) > 1:
        raise fault_at(documents[1], "a second document starts here; remove the --- above it")
    nodes = [(root, 0) for root in documents]
    for node, depth in nodes:  # The list grows until it holds every node.
        if isinstance(node, MappingNode):
            nodes += [(part, depth + 1) for pair in node.value for part in pair]
        elif not isinstance(node, ScalarNode):
            nodes += [(item, depth + 1) for item in node.value]
        elif not node.value and str(node.tag).startswith("!"):
            raise fault_at(node, _QUOTE_IT)
        if depth > MAX_DEPTH:
            raise fault_at(node, _TOO_DEEP)
        if len(nodes) > MAX_VALUES:
            raise fault_at(node, f"holds more than the limit of {MAX_VALUES:,} values")
    return documents[0] if documents else None


def is_null(node: Node) -> bool:
    return str(node.tag).endswith(":null")


def fault_at(node: Node, problem: str) -> FileError:
    return FileError(problem, node.start_mark.line + 1)


def plain_key(key: str) -> str:
    """Returns the form in which keys are compared, so that `brainVitals` is the same key as `brain_vitals`."""
    return re.sub("[-_ ]", "", key.lower())


def entries_of(mapping: Node | None) -> dict[str, tuple[Node, Node]]:
    """Returns the nodes of each key and its value by the key's plain form, with those that `<<` merges in."""
    merged: dict[str, tuple[Node, Node]] = {}
    own: dict[str, tuple[Node, Node]] = {}
    for key, value in mapping.value if isinstance(mapping, MappingNode) else ():
        if key.value == "<<":
            for source in items_of(value):
                merged = entries_of(source) | merged
        elif isinstance(key, ScalarNode):
            own[plain_key(key.value)] = key, value
    return merged | own


def items_of(node: Node | None) -> list[Node]:
    """Returns the items of a list that are not empty. Any other value counts as a list of one."""
    items = [] if node is None else [node] if isinstance(node, MappingNode | ScalarNode) else node.value
    return [item for item in items if item.value and not is_null(item)]


def child(mapping: Node | None, name: str) -> Node | None:
    """Returns the value of a key, or None if it is missing or null. Only a key that is looked up may not repeat."""
    if mapping is None or not mapping.value:
        return None
    if not isinstance(mapping, MappingNode):
        raise fault_at(mapping, "this should be made of `key: value` lines")
    keys = [key for key, _ in mapping.value if isinstance(key, ScalarNode) and plain_key(key.value) == plain_key(name)]
    if len(keys) > 1:
        raise fault_at(keys[1], f"{name} is set twice")
    entry = entries_of(mapping).get(plain_key(name))
    return entry[1] if entry and not is_null(entry[1]) else None


def _with_plain_blanks(text: str) -> str:
    """Turns the no-break spaces and stray tabs that YAML refuses into spaces. Every character keeps its offset."""
    text = re.sub(r"(?m)(?:^|(?<=[:,-]))[ \xa0]+", lambda gap: " " * len(gap[0]), text.rstrip("\0\x1a"))
    return re.sub(r"(?m)(?<![ \t])[ \t]++(?=#|$)|(?<=[:-])\t++", lambda gap: gap[0].replace("\t", " "), text)


def _located(error: Any, text: str) -> FileError:
    """Rewords an error of the parser so that it says what to do, and names the line where the mistake is."""
    if not getattr(error, "problem_mark", None):
        return FileError("holds a control character", text.count("\n", 0, getattr(error, "position", 0)) + 1)
    last = text.rstrip().count("\n") + 1
    line, problem, context = min(error.problem_mark.line + 1, last), str(error.problem), error.context or ""
    if "'\\t'" in problem:
        return FileError("a tab is not allowed here; use spaces", line)
    if "alias" in context + problem or "tag" in context:
        return FileError(_QUOTE_IT, line)
    opened = error.context_mark.line + 1 if error.context_mark else line
    # A bracket, quote or key that is left open is noticed only further down.
    if opened < line and any(part in context for part in ("flow", "quoted", "simple key")):
        return FileError(f"what starts here is not finished ({problem})", opened)
    if "<block end>" in problem:
        return FileError(
            "this does not fit the line above: check its indentation, its - and any text after quotes", line
        )
    if "mapping values are not allowed" in problem:
        return FileError("a colon is out of place: check the indentation, or put quotes around the value", line)
    return FileError(problem, line)
