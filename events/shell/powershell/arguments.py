"""Splits the arguments of one PowerShell command into words and redirects."""

import re

from tree_sitter import Node

from ..syntax import Array, Command, Redirect, Text, Word, fixed_text
from .values import GROUPS, MEMBERS, STRINGS, ValueReader, outermost, text, variable, variable_name

_VALUES = (
    *(*STRINGS, *GROUPS, *MEMBERS),
    *("element_access", "hash_literal_expression", "script_block_expression", "argument_list"),
)
_GAP = re.compile(r"(?s)(?:\s|`\r?\n|<#.*?#>|#[^\n]*)*")
_BARE = re.compile(r"(?s)(?:\$\{[^}]*\}|`[^\r\n]|[^\s`,])+|,")
_REDIRECT = re.compile(r"([1-6*]?)(>>?)(&\d)?")
_NOWHERE = ("$null", "nul")


class ArgumentReader:
    def __init__(self, values: ValueReader, node: Node, start: int) -> None:
        """Reads from `start` to the node's end."""
        self._reader, self._source, self._tables = values, values.source, values.tables
        self._at, self._end = start, min(node.end_byte, len(values.source))
        self._ahead = [found for found in outermost(node, _VALUES) if found.end_byte > start][::-1]

    def read_into(self, command: Command, *, takes_arrays: bool) -> None:
        """A cmdlet takes `a,b` for an array, and a program for one word."""
        while self._skip_gap():
            start = self._at
            if redirect := _REDIRECT.match(self._source, start, self._end):
                self._at = redirect.end()
                if not redirect[3] and self._skip_gap():
                    start, target = self._at, self._word()
                    written = self._source[start : self._at]
                    target = text("/dev/null") if written.lower() in _NOWHERE else target
                    command.redirects.append(Redirect(redirect[1].strip("*"), redirect[2], target, written))
            elif self._source.startswith("--%", start):
                command.words += map(text, self._source[start + 3 : self._end].split())
                return
            else:
                word = self._list(takes_arrays)
                spread = re.fullmatch(r"@(\w+)", self._source[start : self._at].strip())
                command.words += self._spread(variable_name(spread[1])) if spread else [word]

    def _spread(self, name: str) -> list[Word]:
        if name not in self._tables:
            return [[variable(name)]]
        return [[*text(f"-{key}:"), *value] for key, value in self._tables[name].items()]

    def _skip_gap(self) -> bool:
        """Moves to the next word, and returns False if there is none."""
        if gap := _GAP.match(self._source, self._at, self._end):
            self._at = gap.end()
        return self._at < self._end

    def _list(self, takes_arrays: bool) -> Word:
        words = [self._word()]
        while self._skip_gap() and self._source[self._at] == ",":
            self._at += 1
            self._skip_gap()
            words.append(self._word())
        if takes_arrays and words[1:]:
            return [Array(words=words)]
        return [part for word in words for part in (*text(","), *word)][1:] or text("")

    def _word(self) -> Word:
        word: Word = []
        start = self._at
        while self._at < self._end and not self._source[self._at].isspace():
            self._reader.budget.spend()
            if self._ahead and self._ahead[-1].start_byte <= self._at:
                is_first = self._at == start
                word += self._next_value()
                # A word that begins with a quote or a bracket ends with it: `"a"b` is two arguments.
                if is_first:
                    break
            elif self._source[self._at] == "," and self._at > start:
                break
            elif bare := _BARE.match(self._source, self._at, self._ahead[-1].start_byte if self._ahead else self._end):
                word += self._reader.interpolated(bare[0])
                self._at = bare.end()
            else:
                self._at += 1
                break
        return _with_home(word)

    def _next_value(self) -> Word:
        node = self._ahead.pop()
        follows = self._ahead[-1] if self._ahead else None
        if node.type == "member_access" and follows and follows.type == "argument_list":
            self._at = self._ahead.pop().end_byte
            return self._reader.member(node, follows)
        self._at = max(node.end_byte, self._at + 1)
        return self._reader.value(node)


def _with_home(word: Word) -> Word:
    word = [part for part in word if part != Text("", True)] or text("")
    if isinstance(first := word[0], Text) and re.match(r"~(?:[\\/]|$)", fixed_text(word)) and first.text[:1] == "~":
        return [variable("USERPROFILE", "~"), *text(first.text[1:]), *word[1:]]
    return word
