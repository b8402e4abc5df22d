"""Parses one word of a shell command, with its quotes and escapes, into text, variables and substitutions."""

import re
from abc import ABC, abstractmethod
from functools import cache

from .limits import CHARACTERS_PER_STEP, MAX_DEPTH, StepBudget, TooComplex
from .syntax import Arithmetic, Array, Script, Substitution, Text, Variable, Word

_WORD_ENDS = " \t\r\n|&;"
_BARE = re.compile(r"""[^ \t\r\n|&;()<>'"\\$`]+""")
_QUOTED = r"""[^"'\\$`(){}]+"""
_NAME = r"(?a)[A-Za-z_]\w*|[\d@*#?$!-]"
_compiled = cache(re.compile)
_OPERATORS = (":-", ":=", ":?", ":+", "##", "%%", "-", "=", "?", "+", "#", "%")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class WordReader(ABC):
    def __init__(self, text: str, budget: StepBudget, depth: int = 0) -> None:
        budget.spend(len(text) // CHARACTERS_PER_STEP)
        self.text = text
        self.position = 0
        self.depth = depth
        self.budget = budget
        self.complete = True
        """False once a quote or a bracket is left open."""

    @abstractmethod
    def script(self, *, nested: bool = False) -> Script:
        """Reads the script of a substitution."""

    def word(self) -> Word:
        parts: Word = []
        text = self.text
        while self.position < len(text) and text[self.position] not in _WORD_ENDS:
            self.budget.spend()
            if bare := _BARE.match(text, self.position):
                self.position = bare.end()
                _add_text(parts, bare[0], False)
                continue
            character = text[self.position]
            if character == "\\":
                escaped = text[self.position + 1 : self.position + 2]
                self.position += 2
                if escaped != "\n":
                    _add_text(parts, escaped, True)
            elif character == "'":
                _add_text(parts, self._single_quoted(), True)
            elif character == '"':
                self.position += 1
                parts += self.enclosed('"')
            elif character in "$`":
                self._expansion(parts, False)
            elif character in "<>" and text.startswith("(", self.position + 1):
                self.position += 2
                parts.append(Substitution(opener="<(" if character == "<" else ">(", script=self.script(nested=True)))
            elif character == "(" and _last_text(parts).endswith("="):
                parts.append(Array(words=self._array()))
            elif character == "(" and (before := _last_text(parts)).endswith(tuple("?*+@!")):
                # In an extended glob, `@(a)` is taken as `a`, and `!(a)` as everything.
                self.position += 1
                inner = self.enclosed(")")
                negated = before.endswith("!")
                parts[-1] = Text(before[:-1] + ("*" if negated else ""), False)
                parts += [] if negated else inner
            else:
                break
        return parts

    def enclosed(self, closer: str, *, quoted: bool = True) -> Word:
        """Reads up to `closer`. An empty closer reads to the end of the text, as for the body of a heredoc."""
        self.descend()
        parts: Word = [Text("", quoted)]
        text = self.text
        opener = {")": "(", "}": "{"}.get(closer)
        unclosed = 0
        while self.position < len(text):
            if run := _compiled(_QUOTED).match(text, self.position):
                self.position = run.end()
                _add_text(parts, run[0], quoted)
                continue
            self.budget.spend()
            character = text[self.position]
            following = text[self.position + 1 : self.position + 2]
            if character in "$`":
                self._expansion(parts, quoted)
            elif character == "\\" and following and following in f"$`\\\n{closer}":
                self.position += 2
                _add_text(parts, following.strip("\n"), True)
            elif character == "'" and opener and not quoted:
                _add_text(parts, self._single_quoted(), True)
            elif character == '"' and opener:
                self.position += 1
                parts += self.enclosed('"')
            else:
                self.position += 1
                if character == closer and not unclosed:
                    break
                unclosed += (character == opener) - (character == closer)
                _add_text(parts, character, quoted)
        else:
            self.complete = self.complete and not closer
        self.depth -= 1
        return parts

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex

    def _single_quoted(self) -> str:
        start = self.position + 1
        end = self.text.find("'", start)
        if end < 0:
            self.complete, end = False, len(self.text)
        self.position = end + 1
        return self.text[start:end]

    def _escaped_until(self, closer: str) -> str:
        start = end = self.position
        while end < len(self.text) and self.text[end] != closer:
            self.budget.spend(0)
            end += 2 if self.text[end] == "\\" else 1
        self.complete = self.complete and end < len(self.text)
        self.position = end + 1
        return self.text[start:end]

    def _expansion(self, parts: Word, quoted: bool) -> None:
        text = self.text
        self.position += 1
        if text[self.position - 1] == "`":
            inner = type(self)(re.sub(r"\\([$`\\])", r"\1", self._escaped_until("`")), self.budget, self.depth)
            parts.append(Substitution(script=inner.script(), quoted=quoted))
            self.complete = self.complete and inner.complete
        elif text.startswith("((", self.position) and (number := self.arithmetic()):
            parts += number
        elif text.startswith("(", self.position):
            self.position += 1
            parts.append(Substitution(script=self.script(nested=True), quoted=quoted))
        elif text.startswith("{", self.position):
            parts.append(self._braced_variable(quoted))
        elif text.startswith("'", self.position) and not quoted:
            self.position += 1
            _add_text(parts, unescape(self._escaped_until("'")), True)
        elif name := _compiled(_NAME).match(text, self.position):
            self.position = name.end()
            parts.append(Variable(name=name[0], operator="", argument=[], quoted=quoted, source=f"${name[0]}"))
        elif quoted or not text.startswith('"', self.position):
            _add_text(parts, "$", True)

    def arithmetic(self) -> Word:
        """Reads from `((`. Returns no parts, and consumes nothing, if the parentheses open two subshells instead."""
        start, complete = self.position, self.complete
        self.position += 2
        inner = self.enclosed(")")
        if self.text.startswith(")", self.position):
            self.position += 1
            return [Arithmetic(expression=inner)]
        self.budget.spend((self.position - start) // CHARACTERS_PER_STEP)
        self.position, self.complete = start, complete
        return []

    def _braced_variable(self, quoted: bool) -> Variable:
        start, self.position = self.position - 1, self.position + 1
        name = _compiled(_NAME).match(self.text, self.position)
        self.position = name.end() if name else self.position
        if self.text.startswith(("[@]", "[*]"), self.position):
            self.position += 3
        operator = next((known for known in _OPERATORS if self.text.startswith(known, self.position)), "")
        self.position += len(operator)
        if not operator and not self.text.startswith("}", self.position):
            operator = "other"
        argument = self.enclosed("}", quoted=quoted)
        source = self.text[start : self.position]
        return Variable(
            name=name[0] if name else "", operator=operator, argument=argument, quoted=quoted, source=source
        )

    def _array(self) -> list[Word]:
        self.descend()
        self.position += 1
        words = []
        while self.position < len(self.text) and self.text[self.position] != ")":
            if self.text[self.position] == "#":
                self.skip_line()
            elif word := self.word():
                words.append(word)
            else:
                self.budget.spend()
                self.position += 1
        self.complete = self.complete and self.position < len(self.text)
        self.position += 1
        self.depth -= 1
        return words

    def skip_line(self) -> None:
        end = self.text.find("\n", self.position)
        self.position = end if end >= 0 else len(self.text)


def unescape(text: str) -> str:
    """Replaces backslash escapes, as $'...' and printf do."""

    def replace(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, escape[0])

    return re.sub(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", replace, text) if "\\" in text else text


def _last_text(parts: Word) -> str:
    return last.text if parts and isinstance(last := parts[-1], Text) else ""


def _add_text(parts: Word, text: str, quoted: bool) -> None:
    # Joining on to a long text again and again would take quadratic time.
    if parts and isinstance(last := parts[-1], Text) and last.quoted == quoted and len(last.text) < 1000:
        parts[-1] = Text(last.text + text, quoted)
    else:
        parts.append(Text(text, quoted))
