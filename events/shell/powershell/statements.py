"""Reads a PowerShell script into the statements of `syntax`."""

import re

from tree_sitter import Node

from .. import syntax
from ..grammar import chained
from ..limits import StepBudget
from ..syntax import Array, Command, Script, Sequence, Statement, Text, Word, fixed_text
from .arguments import ArgumentReader
from .cmdlets import cmdlet_of
from .grammar import parse, parts_of
from .values import COMPOUNDS, ValueReader, expression, for_each, innermost, outermost, text, variable, variable_name

_TYPOGRAPHIC = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
"""PowerShell takes curly quotes and long dashes for plain ones."""
_NOT_RUN = ("catch_type_list", "param_block", "class_statement", "enum_statement", "using_statement", "block_name")
_READ_ONLY = ("$home", "$null", "$true", "$false", "$pid")
"""Setting one fails and the script goes on, so that `$home = "tmp"; rm -r $home` deletes the real home folder."""


def read_powershell(source: str, budget: StepBudget) -> Script:
    source = source if source.isascii() else source.translate(_TYPOGRAPHIC)
    root, reader = parse(source, budget), ScriptReader(source, budget)
    return Script(body=reader.statement(root), commands=reader.commands, is_valid=not root.has_error)


def _setting(name: str, value: Word, *, certain: bool = True) -> Command:
    command = Command(certain=certain)
    command.words = [[Text(f"{name}=", False), *value]]
    return command


class ScriptReader(ValueReader):
    def __init__(self, source: str, budget: StepBudget) -> None:
        super().__init__(source, budget)
        self.commands: list[Command] = []
        self._loop_variables: list[str] = []
        self._functions: set[str] = set()
        self._is_certain = True

    def statement(self, node: Node) -> Statement:
        self.descend()
        found = self._statement(innermost(node))
        self.depth -= 1
        return found

    def _statement(self, node: Node) -> Statement:
        parts = parts_of(node)
        match node.type:
            case "command":
                return self._command(node)
            case "pipeline" | "pipeline_chain":
                return self._chain(node)
            case "assignment_expression":
                return self._assignment(parts[0], self.written(parts[1]), parts[-1])
            case "if_statement" | "switch_statement" | "try_statement":
                return self._choice(node)
            case "foreach_statement" if len(parts) >= 3:
                name, values = variable_name(self.written(parts[-3]).strip("${}")), self.value(parts[-2])
                return syntax.Loop(variable=[text(name)], values=[values], body=self._loop_body(name, parts[-1:]))
            case "function_statement":
                return self._function(node)
            case "flow_control_statement":
                leaving = Command()
                leaving.words = [text("exit")]
                return Sequence(steps=[*map(self.statement, parts), leaving])
            case "script_block_expression":
                return self.block(node)
        if node.type in _NOT_RUN:
            return Sequence(steps=[])
        if node.type.endswith(COMPOUNDS):
            return Sequence(steps=[self.statement(part) for part in parts], stops_at_failure=len(parts) == 1)
        return expression("output", self.value(node))

    def block(self, node: Node) -> Statement:
        return Sequence(steps=[self.statement(part) for part in parts_of(innermost(node))])

    def _loop_body(self, name: str, blocks: list[Node]) -> Statement:
        self._loop_variables.append(name)
        body = Sequence(steps=[self.block(block) for block in blocks])
        self._loop_variables.pop()
        return body

    def _chain(self, node: Node) -> Statement:
        """Reads stages joined by `|`, or pipelines joined by `&&` and `||`."""
        connectors, steps, sign, outer = list[str](), list[Statement](), ";", self._is_certain
        for child in node.children:
            if not child.is_named or child.type == "pipeline_chain_tail":
                sign = self.written(child) if self.written(child) in ("|", "&&", "||") else ";"
                self._is_certain = outer and sign in ("|", ";")
            elif child.type.startswith("redirection") and steps:
                ArgumentReader(self, child, child.start_byte).read_into(holder := Command(), takes_arrays=False)
                steps[-1] = syntax.Redirected(body=steps[-1], redirects=holder.redirects)
            elif child.type != "comment":
                connectors.append(sign)
                steps.append(self.statement(child))
        self._is_certain = outer
        return chained(connectors, steps)

    def _command(self, node: Node) -> Statement:
        head = next((part for part in parts_of(node) if part.type != "command_invocation_operator"), node)
        target = innermost(head)
        if target.type == "script_block_expression":
            return self.block(target)
        is_plain = target.type == "command_name" or target.type.startswith("path_command_name")
        written = self.written(head)
        name = self.interpolated(written) if is_plain else self.value(target)
        if written.lower() in self._functions:
            name = text(written.lower())
        cmdlet = cmdlet_of(fixed_text(name))
        blocks = list(outermost(node, ("script_block_expression", "hash_literal_expression", "sub_expression")))
        if cmdlet == "foreach-object" and blocks:
            return for_each(self._loop_body("psitem", blocks), [])
        command = Command(language="powershell", certain=self._is_certain, start=node.start_byte)
        command.words, command.end = [name], node.end_byte
        command.negated = (
            self.source[max(0, node.start_byte - 9) : node.start_byte].rstrip("( ").endswith(("-not", "!"))
        )
        self.commands.append(command)
        takes_arrays = bool(cmdlet) or written.lower() in self._functions
        ArgumentReader(self, node, head.end_byte).read_into(command, takes_arrays=takes_arrays)
        return command

    def _assignment(self, target: Node, operator: str, source: Node) -> Statement:
        target = innermost(target)
        target = innermost(parts_of(target)[-1]) if target.type == "cast_expression" else target
        written = self.written(target)
        name = variable_name(written.strip("${}"))
        source = innermost(source)
        if target.type == source.type == "array_literal_expression":
            pairs = zip(parts_of(target), parts_of(source), strict=False)
            return Sequence(steps=[self._assignment(one, operator, its_value) for one, its_value in pairs])
        table = innermost(parts_of(source)[-1]) if source.type == "cast_expression" else source
        if table.type == "hash_literal_expression":
            self.tables[name] = self.entries(table)
            value: Word = [Array(words=list(self.tables[name].values()))]
        else:
            value = self.value(source)
            self.tables.pop(name, None)
        if (entry := re.fullmatch(r"(\w+)\W+(\w+)\W*", name)) and entry[1] in self.tables:
            self.tables[entry[1]][entry[2]] = value
        if written.lower() in _READ_ONLY or not name.isidentifier():
            return syntax.Words(words=[value])
        if self.written(source).lower() == "$null":  # it only holds the place for a value that a branch will give
            return expression("forget", text(name))
        return (
            _setting(name, value, certain=self._is_certain) if operator == "=" else expression("+=", text(name), value)
        )

    def _choice(self, node: Node) -> Statement:
        """Reads the first part, which always runs, and then the branches of which one may."""
        first, *rest = parts_of(node) or [node]
        if first is node:
            return Sequence(steps=[])
        always = self.statement(first) if node.type == "try_statement" else syntax.Words(words=[self.value(first)])
        outer, self._is_certain = self._is_certain, False
        branches = [self.statement(part) for part in rest]
        self._is_certain = outer
        alone = re.fullmatch(r"\$(\w+)", self.written(first))
        tested = [variable_name(alone[1])] if alone else self._loop_variables[-1:]
        if node.type == "if_statement" and tested and tested[0].isidentifier() and rest:
            return Sequence(steps=[always, self._for_some_values(tested[0], first, rest[0], branches)])
        return Sequence(steps=[always, syntax.Choice(branches=branches)])

    def _for_some_values(self, name: str, test: Node, first_block: Node, branches: list[Statement]) -> Statement:
        """Returns the branches of an `if` that may test a variable, and so hold for only some of its values."""
        spelled = "(?:_|psitem)" if name == "psitem" else re.escape(name)
        condition, mentions = re.subn(rf"(?i)\${spelled}\b", "$_", self.written(test))
        if not mentions:
            return syntax.Choice(branches=branches)
        if re.fullmatch(r"(?i)\{\s*(?:continue|return)[\s;]*\}", self.written(first_block)):
            return Sequence(steps=[expression("narrow", text(name), text(f"-not ({condition})")), *branches[1:]])
        whole = f"all_{name}_{self.depth}"
        # Afterwards it may hold any of its earlier values, or one that the branch has given it.
        saving, restoring = _setting(whole, [variable(name)]), _setting(name, [variable(whole)], certain=False)
        first = Sequence(steps=[saving, expression("narrow", text(name), text(condition)), branches[0], restoring])
        return syntax.Choice(branches=[first, *branches[1:]])

    def _function(self, node: Node) -> Statement:
        """Reads a function, whose body begins by setting its parameters."""
        head, *rest = parts_of(node)
        self._functions.add(name := self.written(head).lower())
        defaults, signature = list[Statement](), list[str]()
        declared = outermost(node, ("script_parameter", "statement_list"))
        for parameter in (found for found in declared if found.type == "script_parameter"):
            own = next((part for part in parts_of(parameter) if part.type == "variable"), parameter)
            key = variable_name(self.written(own).strip("${}"))
            signature.append(key + "#" * ("[switch]" not in self.written(parameter).lower()))
            given = [part for part in parts_of(parameter) if part.type == "script_parameter_default"]
            defaults += [_setting(key, self.value(parts_of(default)[-1])) for default in given]
        binding = expression("param", text(" ".join(signature)), [variable("@")])
        body = [self.statement(part) for part in rest if part.type != "function_parameter_declaration"]
        return syntax.Function(name=[text(name)], body=Sequence(steps=[*defaults, binding, *body]))
