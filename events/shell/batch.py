"""Reads a command line of cmd.exe: its commands, operators, redirects and `%variables%`, with `if` and `for`.

cmd has no grammar to speak of. It splits a line at `&` and `|` outside quotes, and each command reads the rest itself.
"""

import re

from .grammar import chained
from .limits import MAX_DEPTH, StepBudget, TooComplex
from .syntax import Choice, Command, Loop, Redirect, Script, Sequence, Statement, Substitution, Text, Variable, Word

_TOKEN = r'&&|\|\||[&|()\n]|\d?>>?(?:&\d)?|<|(?:"[^"\n]*"?|\^.?|%[\w()]+%|[^\s&|()<>"^])+'
_VARIABLE = r"[%!]([A-Za-z][\w()]+)[%!]|%%?(?:~[a-z]{0,5})?([A-Za-z])(?![A-Za-z0-9])"
_CONNECTORS = {"&": ";", "\n": ";", "&&": "&&", "||": "||", "|": "|"}
_TESTS = ("exist", "defined", "errorlevel")


def read_batch(text: str, budget: StepBudget) -> Script:
    reader = _Reader(text, budget)
    return Script(body=reader.sequence(0), commands=reader.commands)


def _word(token: str) -> Word:
    token = "".join(piece if at % 2 else re.sub(r"\^(.)", r"\1", piece) for at, piece in enumerate(token.split('"')))
    word: Word = []
    start = 0
    for found in re.finditer(_VARIABLE, token):
        name = found[1].upper() if found[1] else f"%{found[2]}"
        known = Variable(name="PWD" if name == "CD" else name, operator="", argument=[], quoted=True, source=found[0])
        word += [Text(token[start : found.start()], True), known]
        start = found.end()
    return [*word, Text(token[start:], True)]


class _Reader:
    def __init__(self, text: str, budget: StepBudget) -> None:
        self._tokens: list[str] = re.findall(_TOKEN, text)[::-1]
        self._budget = budget
        self._open_groups = 0
        self.commands: list[Command] = []
        budget.spend(len(self._tokens))

    def _take(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _accepts(self, *words: str) -> bool:
        """Takes the next token if it is one of these."""
        return bool(self._tokens and self._tokens[-1].lower().lstrip("@") in words and self._take())

    def _is_at_the_end(self) -> bool:
        return not self._tokens or (self._tokens[-1] == ")" and self._open_groups > 0)

    def sequence(self, depth: int) -> Statement:
        if depth > MAX_DEPTH:
            raise TooComplex
        connectors, steps = [";"], [self._statement(depth)]
        while not self._is_at_the_end():
            connectors.append(_CONNECTORS[self._take()] if self._tokens[-1] in _CONNECTORS else ";")
            steps.append(self._statement(depth))
        return chained(connectors, steps)

    def _statement(self, depth: int) -> Statement:
        if depth > MAX_DEPTH:
            raise TooComplex
        if self._accepts("("):
            self._open_groups += 1
            body = self.sequence(depth + 1)
            self._open_groups -= 1
            self._accepts(")")
            return body
        if self._accepts("if"):
            return self._condition(depth)
        if self._accepts("for"):
            return self._loop(depth)
        return self._command()

    def _condition(self, depth: int) -> Statement:
        self._accepts("/i")
        self._accepts("not")
        test = self._take().lower()
        for _ in range(1 if test in _TESTS else 0 if "==" in test else 2):
            self._take()
        branches = [self._statement(depth + 1)]
        return Choice(branches=[*branches, self._statement(depth + 1)] if self._accepts("else") else branches)

    def _loop(self, depth: int) -> Statement:
        """Reads `for /d /r FOLDER %i in (SET) do COMMAND`. The set of `for /f` may be a command in single quotes."""
        before, members = self._up_to("in"), [token for token in self._up_to("do") if token not in "()"]
        switches = [token.lower() for token in before]
        root = before[switches.index("/r") + 1 : -1] if "/r" in switches else []
        folder = "".join(f"{token}\\" for token in root[:1] if not token.startswith("/"))
        values = [_word(folder + name) for token in members for name in token.split(",") if name]
        if "/f" in switches:
            inner = _Reader(" ".join(members).strip("'`").replace("^", ""), self._budget).sequence(depth + 1)
            values = [[Substitution(opener="(", script=Script(body=inner, commands=[]))]]
        name = "%" + "".join(before[-1:])[-1:]
        return Loop(variable=[[Text(name, True)]], values=values, body=self._statement(depth + 1))

    def _up_to(self, keyword: str) -> list[str]:
        found = []
        while self._tokens and not self._accepts(keyword):
            found.append(self._take())
        return found

    def _command(self) -> Statement:
        command = Command(language="cmd")
        while not self._is_at_the_end() and self._tokens[-1] not in _CONNECTORS:
            token = self._take()
            if redirect := re.fullmatch(r"(\d?)(>>?|<)(&\d)?", token):
                if not redirect[3]:
                    target = self._take()
                    word = _word("/dev/null" if target.lower() == "nul" else target)
                    command.redirects.append(Redirect(redirect[1], redirect[2], word, target))
            elif not command.words and (joined := re.fullmatch(r"@?([A-Za-z]{2,})((?:/\w)+)", token)):
                command.words += map(_word, joined.groups())  # `rd/s/q`
            else:
                command.words.append(_word(token if command.words else token.lstrip("@")))
        self.commands.append(command)
        return command if command.words or command.redirects else Sequence(steps=[])
