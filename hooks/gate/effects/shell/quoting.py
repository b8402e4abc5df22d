"""Reads one word: its quotes, escapes, variables and substitutions."""

import re
from abc import ABC, abstractmethod
from functools import cache

from ...limits import MAX_DEPTH, Budget, TooComplex
from .syntax import Script, Word

_WORD_ENDS = " \t\r\n|&;"
_BARE = r"""[^ \t\r\n|&;()<>'"\\$`]+"""
_QUOTED = r"""[^"'\\$`(){}]+"""
_NAME = r"(?a)[A-Za-z_]\w*|[\d@*#?$!-]"
_compiled = cache(re.compile)
_OPERATORS = (":-", ":=", ":?", ":+", "##", "%%", "-", "=", "?", "+", "#", "%")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class WordReader(ABC):
    def __init__(self, text: str, budget: Budget, depth: int = 0) -> None:
        self.text = text
        self.position = 0
        self.depth = depth
        self.budget = budget
        self.complete = True
        """False once a quote or a bracket is left open."""

    @abstractmethod
    def script(self, *, nested: bool = False) -> Script:
        """Words hold scripts, which hold words."""

    def word(self) -> Word:
        parts: Word = []
        text = self.text
        while self.position < len(text) and text[self.position] not in _WORD_ENDS:
            self.budget.spend()
            if bare := _compiled(_BARE).match(text, self.position):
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
                parts.append(("source" if character == "<" else "sink", self.script(nested=True), True))
            elif character == "(" and parts and parts[-1][0] == "text" and parts[-1][1].endswith("="):
                parts.append(("array", self._array(), False))
            elif character == "(" and parts and parts[-1][0] == "text" and parts[-1][1].endswith(tuple("?*+@!")):
                # An extended glob: at worst, everything.
                self.position += 1
                inner = self.enclosed(")")
                negated = parts[-1][1].endswith("!")
                parts[-1] = ("text", parts[-1][1][:-1] + ("*" if negated else ""), False)
                parts += [] if negated else inner
            else:
                break
        return parts

    def enclosed(self, closer: str, *, quoted: bool = True) -> Word:
        """Up to `closer`, or to the end of a heredoc's body if it is empty."""
        self.descend()
        parts: Word = [("text", "", quoted)]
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
            parts.append(("output", inner.script(), quoted))
            self.complete = self.complete and inner.complete
        elif text.startswith("((", self.position) and (number := self.arithmetic()):
            parts += number
        elif text.startswith("(", self.position):
            self.position += 1
            parts.append(("output", self.script(nested=True), quoted))
        elif text.startswith("{", self.position):
            self.position += 1
            parts.append(("variable", self._braced_variable(quoted), quoted))
        elif text.startswith("'", self.position) and not quoted:
            self.position += 1
            _add_text(parts, unescape(self._escaped_until("'")), True)
        elif name := _compiled(_NAME).match(text, self.position):
            self.position = name.end()
            parts.append(("variable", (name[0], "", []), quoted))
        elif quoted or not text.startswith('"', self.position):
            _add_text(parts, "$", True)

    def arithmetic(self) -> Word:
        """At `((`. Empty, with nothing consumed, if these turn out to be two subshells."""
        start, complete = self.position, self.complete
        self.position += 2
        inner = self.enclosed(")")
        if self.text.startswith(")", self.position):
            self.position += 1
            return [("number", inner, True)]
        self.position, self.complete = start, complete
        return []

    def _braced_variable(self, quoted: bool) -> tuple[str, str, Word]:
        name = _compiled(_NAME).match(self.text, self.position)
        self.position = name.end() if name else self.position
        if self.text.startswith(("[@]", "[*]"), self.position):
            self.position += 3
        operator = next((each for each in _OPERATORS if self.text.startswith(each, self.position)), "")
        self.position += len(operator)
        plain = self.text.startswith("}", self.position)
        return name[0] if name else "", operator or ("" if plain else "other"), self.enclosed("}", quoted=quoted)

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
    """Backslash escapes, as $'...' and printf read them."""

    def replace(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, escape[0])

    return re.sub(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", replace, text) if "\\" in text else text


def _add_text(parts: Word, text: str, quoted: bool) -> None:
    # Joining on to a long text again and again would take quadratic time.
    if parts and parts[-1][0] == "text" and parts[-1][2] == quoted and len(parts[-1][1]) < 1000:
        parts[-1] = ("text", parts[-1][1] + text, quoted)
    else:
        parts.append(("text", text, quoted))
