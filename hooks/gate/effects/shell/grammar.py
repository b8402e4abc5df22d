"""Turns a script's outline into a tree of statements, with tree-sitter-bash."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from ...limits import MAX_DEPTH, TooComplex

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Statement = tuple[Any, ...]
"""("command", index), ("sequence", ...), ("pipeline", ...), ("subshell", body), ("otherwise", body),
("choice", ...), ("redirected", body, index), ("for", name, values, body), ("function", name, body) or
("words", index)."""

_CONNECTORS = frozenset({";", "&&", "||", "|"})
_LATER_BRANCHES = ("elif_clause", "else_clause", "case_item")


@lru_cache(maxsize=512)
def parse_outline(outline: tuple[str, ...]) -> tuple[Statement, bool]:
    """The tree, and whether the outline is valid. If it is not, its commands are simply taken in order."""
    commands, between = outline[::2], outline[1::2]
    if (
        all(map(_is_command, commands))
        and _CONNECTORS.issuperset(between)
        and (len(outline) % 2 or outline[-1:] in ((), (";",)))
    ):
        # Most command lines have nothing nested, and a fresh interpreter is spared loading the grammar.
        return _chained([";", *between], [("command", int(command[1:])) for command in commands]), True
    return parse_with_grammar(outline)


def _chained(connectors: Sequence[str], statements: list[Statement]) -> Statement:
    """Each statement follows its connector. A pipe binds tighter than the others."""
    pipelines: list[tuple[str, list[Statement]]] = []
    for connector, statement in zip(connectors, statements, strict=False):
        if connector != "|" or not pipelines:
            pipelines.append((connector, []))
        pipelines[-1][1].append(statement)
    steps = []
    for connector, stages in pipelines:
        step = ("pipeline", *stages) if len(stages) > 1 else stages[0]
        steps.append(("otherwise", step) if connector == "||" else step)
    return ("sequence", *steps)


def parse_with_grammar(outline: tuple[str, ...]) -> tuple[Statement, bool]:
    from tree_sitter import Parser

    root = Parser(_language()).parse(" ".join(outline).encode() + b"\n").root_node
    # The grammar takes a stray `fi` or `done` for a command's name, which is no placeholder.
    with suppress(ValueError):
        if not root.has_error:
            return _statement(root, 0), True
    return _in_order(outline), False


@cache
def _language() -> "Language":
    # The package's __init__ imports importlib.resources, which costs more than all the rest of the gate.
    from importlib.machinery import ExtensionFileLoader, PathFinder

    from tree_sitter import Language

    package = PathFinder.find_spec("tree_sitter_bash")
    folders = [os.path.dirname(package.origin)] if package and package.origin else []
    spec = PathFinder.find_spec("tree_sitter_bash._binding", folders)
    if spec and isinstance(spec.loader, ExtensionFileLoader):
        binding = spec.loader.create_module(spec)
        spec.loader.exec_module(binding)
        return Language(binding.language())
    from tree_sitter_bash import language

    return Language(language())


def _is_command(token: str) -> bool:
    return token[0] == "c" and token[1:].isdigit()


def _in_order(outline: tuple[str, ...]) -> Statement:
    return ("sequence", *(("command", int(token[1:])) for token in outline if _is_command(token)))


def _index(node: "Node | None") -> int | None:
    """Which command a placeholder stands for."""
    return int(node.text.lstrip(b"> c")) if node and node.text else None


def _statement(node: "Node", depth: int) -> Statement:
    if depth > 2 * MAX_DEPTH:
        raise TooComplex
    if node.type == "command":
        return ("command", _index(node))
    if node.type == "word":
        return ("words", _index(node))
    field = node.child_by_field_name
    if (body := field("body")) and node.type in ("for_statement", "function_definition", "redirected_statement"):
        inner = _statement(body, depth + 1)
        if node.type == "for_statement":
            return ("for", _index(field("variable")), _index(field("value")), inner)
        if (redirects := _index(field("redirect"))) is not None:
            inner = (
                _redirect_last(inner, redirects)
                if body.type in ("list", "pipeline")
                else ("redirected", inner, redirects)
            )
        return ("function", _index(field("name")), inner) if node.type == "function_definition" else inner
    if node.type in ("if_statement", "case_statement"):
        return _choice(node.children, depth)
    sequence = _sequence(_flattened(node), depth)
    return ("subshell", sequence) if node.type == "subshell" else sequence


def _choice(children: list["Node"], depth: int) -> Statement:
    """What is tested, and then the branches, of which one runs."""
    start = next(index for index, child in enumerate(children) if child.type in ("then", "in"))
    first = [child for child in children[start:] if child.type not in _LATER_BRANCHES]
    branches = [_sequence(first, depth)] if children[start].type == "then" else []
    branches += [_statement(child, depth + 1) for child in children if child.type in _LATER_BRANCHES]
    return ("sequence", _sequence(children[:start], depth), ("choice", *branches))


def _sequence(children: list["Node"], depth: int) -> Statement:
    steps: list[Statement] = []
    connectors: list[str] = []
    previous = ""
    for child in children:
        if child.is_named:
            steps.append(_statement(child, depth + 1))
            connectors.append(previous)
        elif child.type == "&" and steps:
            steps[-1] = ("subshell", steps[-1])
        previous = child.type
    return _chained(connectors, steps)


def _flattened(node: "Node") -> list["Node"]:
    """Lists and pipelines in the order written, since the grammar reads `a | b | c && d` as `a | (b | c && d)`."""
    if node.type not in ("list", "pipeline"):
        return node.children
    found, pending = [], [node]
    while pending:
        child = pending.pop()
        if child.type in ("list", "pipeline"):
            pending += reversed(child.children)
        else:
            found.append(child)
    return found


def _redirect_last(statement: Statement, redirects: int) -> Statement:
    """The grammar gives the redirect in `a && { b; } > f` to the whole list."""
    *others, last = statement
    return (*others, _redirect_last(last, redirects) if last[0] == "pipeline" else ("redirected", last, redirects))
