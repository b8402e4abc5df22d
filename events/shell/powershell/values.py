"""Reads PowerShell's strings, variables and expressions into words.

Whatever needs more than joining text becomes a command in the language "expression": `$a.Trim()` is `.trim $a`,
`[IO.File]::Delete($a)` is `[io.file]::delete $a`, and `"{0}" -f $a` is `-f "{0}" $a`.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ..limits import MAX_DEPTH, StepBudget, TooComplex
from ..syntax import Array, Command, Loop, Script, Statement, Substitution, Text, Variable, Word
from .grammar import parts_of

VARIABLE = r"\$(?:\{(?P<braced>[^}]{1,200})\}|(?P<name>(?:[A-Za-z]+:(?=\w))?\w+|[$?^]))"
_IN_STRINGS = re.compile(rf'(?s)`(?P<escaped>.)|(?P<quotes>"")|{VARIABLE}')
_ESCAPES = {"n": "\n", "t": "\t", "r": "", "0": "", "\n": " "}
_CONSTANTS = {"null": "", "true": "True", "false": "False"}
_SHARED_NAMES = {"home": "USERPROFILE", "pwd": "PWD", "_": "psitem", "args": "@", "pid": "$", "lastexitcode": "?"}
STRINGS = (
    *("expandable_string_literal", "expandable_here_string_literal"),
    *("verbatim_string_characters", "verbatim_here_string_characters"),
)
GROUPS = ("sub_expression", "parenthesized_expression", "array_expression")
COMPOUNDS = ("_statement", "_list", "_block", "_body", "_clause", "_clauses", "program", "ERROR")
"""The endings of the types of node that hold statements."""
MEMBERS = ("member_access", "invocation_expression", "invocation_foreach_expression")


def variable_name(written: str) -> str:
    """Names a variable as the simulated shell does: in upper case if it is of the environment, and else in lower."""
    drive, _, name = written.lower().rpartition(":")
    return name.upper() if drive == "env" else _SHARED_NAMES.get(name, name)


def variable(name: str, source: str = "") -> Variable:
    return Variable(name=name, operator="", argument=[], quoted=True, source=source)


def text(value: str) -> Word:
    return [Text(value, True)]


def expression(operation: str, *operands: Word) -> Command:
    command = Command(language="expression")
    command.words = [text(operation), *operands]
    return command


def output_of(statement: Statement) -> Word:
    return [Substitution(opener="(", script=Script(body=statement, commands=[]))]


def for_each(body: Statement, values: list[Word]) -> Statement:
    """Returns a loop that sets `$_` to each of the values, or without any to each item of its input."""
    return Loop(variable=[text("psitem")], values=values, body=body, takes_input=not values)


def outermost(node: Node, types: tuple[str, ...]) -> Iterator[Node]:
    """Yields the nodes of these types under a node, in order, without looking inside them."""
    pending = node.named_children[::-1]
    while pending:
        if (child := pending.pop()).type in types:
            yield child
        else:
            pending += child.named_children[::-1]


class ValueReader:
    """The part of the script's reader that reads values. `statements.ScriptReader` adds the rest."""

    def __init__(self, source: str, budget: StepBudget) -> None:
        self.source, self.budget = source, budget
        self.depth = 0
        self.tables: dict[str, dict[str, Word]] = {}
        """The entries of the hash table that was last put in each variable."""

    def statement(self, node: Node) -> Statement:
        raise NotImplementedError

    def written(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].strip()

    def descend(self) -> None:
        self.budget.spend()
        self.depth += 1
        if self.depth > 3 * MAX_DEPTH:
            raise TooComplex

    def value(self, node: Node) -> Word:
        self.descend()
        word = self._value(innermost(node))
        self.depth -= 1
        return word

    def _value(self, node: Node) -> Word:
        kind, parts = node.type, parts_of(node)
        if kind in STRINGS:
            return self._string(node)
        if kind in ("variable", "braced_variable"):
            return self.interpolated(self.written(node))
        if kind in GROUPS:
            items = [item for part in parts for item in (parts_of(part) if part.type == "statement_list" else [part])]
            words = [self.value(item) for item in items]
            return words[0] if len(words) == 1 and kind != "array_expression" else [Array(words=words)]
        if kind in MEMBERS:
            return self.member(node, next((part for part in parts if part.type == "argument_list"), None))
        if kind == "script_block_expression":
            # Whatever a block is handed to may run it. Its value is its text.
            return output_of(expression("{}", text(self.written(node)), output_of(self.block(node))))
        if kind == "hash_literal_expression":
            return [Array(words=list(self.entries(node).values()))]
        if kind == "cast_expression":
            return self.value(parts[-1])
        if kind == "element_access":
            return self._entry(parts[0], parts[-1]) or output_of(expression("[]", *map(self.value, parts)))
        if kind in ("array_literal_expression", "ternary_expression", "null_coalesce_expression"):
            words = [self.value(part) for part in parts]
            return [Array(words=words[kind == "ternary_expression" :])]
        if kind.endswith(("_expression", "_operator")) and kind != "assignment_expression":
            return self._operation(node)
        if not parts or kind == "type_literal":
            return text(self.written(node))
        if kind.endswith(COMPOUNDS) or kind in ("command", "pipeline", "pipeline_chain", "assignment_expression"):
            return output_of(self.statement(node))
        return [Array(words=[self.value(part) for part in parts])]

    def _operation(self, node: Node) -> Word:
        signs = [child for child in node.children if not child.is_named or re.fullmatch(r"\w+_operator", child.type)]
        signs = [sign for sign in signs if sign.type != "expression_with_unary_operator"]
        operands = [self.value(part) for part in parts_of(node) if part not in signs]
        operator = self.written(signs[0]).lower() if signs else ""
        if operator == "+":
            return [part for operand in operands for part in operand]
        return output_of(expression(operator if operator.startswith("-") else "?", *operands))

    def member(self, node: Node, argument_list: Node | None) -> Word:
        """Reads a property, or a call of a method with these arguments."""
        target, *rest = parts_of(node)
        if rest and (entry := self._entry(target, rest[0])):
            return entry
        name = "".join(self.written(part) for part in rest if part.type != "argument_list").lower()
        listed = [each for part in parts_of(argument_list) for each in parts_of(part)] if argument_list else []
        if node.type == "invocation_foreach_expression" and listed:
            return output_of(for_each(self.block(listed[0]), [self.value(target)]))
        arguments = [self.value(argument) for argument in listed]
        if innermost(target).type == "type_literal":
            kind = self.written(target).lower().replace("[system.", "[")
            return output_of(expression(f"{kind}::{name}", *arguments))
        return output_of(expression(f".{name}", self.value(target), *arguments))

    def _entry(self, table: Node, key: Node) -> Word | None:
        entries = self.tables.get(variable_name(self.written(table).strip("${}")), {})
        return entries.get(self.written(key).strip("'\"").lower())

    def block(self, node: Node) -> Statement:
        raise NotImplementedError

    def entries(self, table: Node) -> dict[str, Word]:
        pairs = map(parts_of, outermost(table, ("hash_entry",)))
        return {self.written(pair[0]).strip("'\"").lower(): self.value(pair[-1]) for pair in pairs if pair}

    def _string(self, node: Node) -> Word:
        is_here_string = "here" in node.type
        start, end = node.end_byte - len(self.source[node.start_byte : node.end_byte].lstrip()) + 1, node.end_byte - 1
        if is_here_string:
            start, end = self.source.find("\n", start) + 1, end - 1
        if node.type.startswith("verbatim"):
            inside = self.source[start:end]
            return text(inside if is_here_string else inside.replace("''", "'"))
        word = text("")
        for inner in outermost(node, ("sub_expression",)):
            word += [*self.interpolated(self.source[start : inner.start_byte]), *self.value(inner)]
            start = inner.end_byte
        return word + self.interpolated(self.source[start:end])

    def interpolated(self, written: str) -> Word:
        """Reads text with variables and backtick escapes in it."""
        word: Word = []
        start = 0
        for found in _IN_STRINGS.finditer(written):
            self.budget.spend()
            word += text(written[start : found.start()]) if found.start() > start else []
            start, name = found.end(), found["braced"] or found["name"]
            if not name:
                word += text('"' if found["quotes"] else _ESCAPES.get(found["escaped"], found["escaped"]))
            elif name.lower() in _CONSTANTS:
                word += text(_CONSTANTS[name.lower()])
            else:
                word.append(variable(variable_name(name), found[0]))
        return word + (text(written[start:]) if written[start:] else [])


def innermost(node: Node) -> Node:
    """Skips the nodes that only wrap one other. The grammar has one for each level of precedence."""
    while node.child_count == 1 and node.named_child_count == 1 and node.type != "command" and node.type not in STRINGS:
        node = node.children[0]
    return node
