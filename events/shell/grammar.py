"""Builds a shell script's syntax tree from its outline: the flat list of its keywords, operators and commands.

A flat list of pipelines is put together here. Anything nested is parsed by tree-sitter-bash.
"""

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from . import syntax
from .limits import MAX_DEPTH, TooComplex
from .syntax import Command, Redirect, Redirected, Script, Sequence, Statement

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Outline = list[str | Command]
_CONNECTORS = frozenset({";", "&&", "||", "|"})
_LATER_BRANCHES = ("elif_clause", "else_clause", "case_item")


def parse_outline(outline: Outline) -> Script:
    commands = [token for token in outline if isinstance(token, Command)]
    connectors = [token for token in outline if isinstance(token, str)]
    ends_well = len(outline) % 2 or outline[-1:] in ([], [";"])
    if outline[::2] == commands and _CONNECTORS.issuperset(connectors) and ends_well:
        # Most command lines have nothing nested, and a fresh interpreter is spared loading the grammar.
        return Script(body=chained([";", *connectors], [*commands]), commands=commands)
    body = parse_with_grammar(outline)
    return Script(body=body or Sequence(steps=[*commands]), commands=commands, is_valid=body is not None)


def parse_with_grammar(outline: Outline) -> Statement | None:
    """Returns None if the outline is not valid. The grammar sees each command as `c` and its index: `( c1 ) | c4`."""
    text = " ".join(token if isinstance(token, str) else f"c{index}" for index, token in enumerate(outline))
    from tree_sitter import Parser

    root = Parser(_language()).parse(text.encode() + b"\n").root_node
    # The grammar takes a stray `fi` or `done` for a command's name, which has no index.
    with suppress(ValueError):
        return None if root.has_error else _statement(root, outline, 0)
    return None


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def chained(connectors: list[str], statements: list[Statement]) -> Sequence:
    """Joins statements, each of which follows its connector. A pipe binds tighter than the other connectors."""
    pipelines: list[tuple[str, list[Statement]]] = []
    for connector, statement in zip(connectors, statements, strict=False):
        if connector != "|" or not pipelines:
            pipelines.append((connector, []))
        pipelines[-1][1].append(statement)
    steps: list[Statement] = []
    for connector, stages in pipelines:
        step = syntax.Pipeline(stages=stages) if len(stages) > 1 else stages[0]
        steps.append(syntax.Fallback(body=step) if connector == "||" else step)
    return Sequence(steps=steps, stops_at_failure=all(connector == "&&" for connector, _ in pipelines[1:]))


def _command(node: "Node | None", outline: Outline) -> Command:
    """Returns the command that a node stands for."""
    if node and node.text and isinstance(command := outline[int(node.text.lstrip(b"> c"))], Command):
        return command
    raise ValueError


def _statement(node: "Node", outline: Outline, depth: int) -> Statement:
    if depth > 2 * MAX_DEPTH:
        raise TooComplex
    if node.type == "command":
        return _command(node, outline)
    if node.type == "word":
        return syntax.Words(words=_command(node, outline).words)
    field = node.child_by_field_name
    if node.type in ("for_statement", "function_definition", "redirected_statement") and (inner := field("body")):
        body = _statement(inner, outline, depth + 1)
        if node.type == "for_statement":
            values = _command(field("value"), outline).words if field("value") else None
            return syntax.Loop(variable=_command(field("variable"), outline).words, values=values, body=body)
        if field("redirect"):
            redirects = _command(field("redirect"), outline).redirects
            is_list = inner.type in ("list", "pipeline")
            body = _redirect_last(body, redirects) if is_list else Redirected(body=body, redirects=redirects)
        if node.type == "function_definition":
            return syntax.Function(name=_command(field("name"), outline).words, body=body)
        return body
    if node.type in ("if_statement", "case_statement"):
        return _choice(node.children, outline, depth)
    sequence = _sequence(_flattened(node), outline, depth)
    return syntax.Subshell(body=sequence) if node.type == "subshell" else sequence


def _choice(children: list["Node"], outline: Outline, depth: int) -> Statement:
    """Returns the test of an `if` or a `case`, followed by its branches."""
    start = next(index for index, child in enumerate(children) if child.type in ("then", "in"))
    first = [child for child in children[start:] if child.type not in _LATER_BRANCHES]
    branches = [_sequence(first, outline, depth)] if children[start].type == "then" else []
    branches += [_statement(child, outline, depth + 1) for child in children if child.type in _LATER_BRANCHES]
    return Sequence(steps=[_sequence(children[:start], outline, depth), syntax.Choice(branches=branches)])


def _sequence(children: list["Node"], outline: Outline, depth: int) -> Statement:
    steps: list[Statement] = []
    connectors: list[str] = []
    previous = ""
    for child in children:
        if child.is_named:
            steps.append(_statement(child, outline, depth + 1))
            connectors.append(previous)
        elif child.type == "&" and steps:
            steps[-1] = syntax.Subshell(body=steps[-1], in_background=True)
        previous = child.type
    return chained(connectors, steps)


def _flattened(node: "Node") -> list["Node"]:
    """Returns a node's children in the order written. The grammar reads `a | b | c && d` as `a | (b | c && d)`."""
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


def _redirect_last(statement: Statement, redirects: list[Redirect]) -> Statement:
    """Moves the redirect in `a && { b; } > f` to the last statement. The grammar gives it to the whole list."""
    if isinstance(statement, Sequence):
        *others, last = statement.steps
        if isinstance(last, syntax.Pipeline):
            last = syntax.Pipeline(stages=[*last.stages[:-1], Redirected(body=last.stages[-1], redirects=redirects)])
        else:
            last = Redirected(body=last, redirects=redirects)
        return Sequence(steps=[*others, last], stops_at_failure=statement.stops_at_failure)
    return Redirected(body=statement, redirects=redirects)
