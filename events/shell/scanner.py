"""Reads a POSIX shell command into a script. It splits the text into words, redirects, keywords and operators.

tree-sitter-bash misreads words without reporting an error: it splits `$a/$b/c`, joins a line that starts with a
backslash to the one before, takes arguments after a redirect for its targets, and skips backticks in heredocs. So
words, redirects and heredocs are read here, and the grammar is given only keywords and operators.
"""

import re

from .grammar import Outline, parse_outline
from .limits import StepBudget
from .quoting import WordReader
from .syntax import Command, Redirect, Script, Text, Word, fixed_text, literal

REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
OPERATORS = (";;&", "&&", "||", ";;", ";&", "|&", ";", "&", "|", "(", ")")
KEYWORDS = frozenset(
    {"if", "then", "elif", "else", "fi", "while", "until", "for", "select", "do", "done", "case", "esac", "{", "}"}
)
HEADINGS = ("for", "select", "case", "function")
CLOSERS = ("fi", "done", "esac", "}", ")")
PATTERN_END = ") "
"""Ends a pattern of a `case`. The grammar sees a plain `)`, but the space keeps it from being one of `CLOSERS`."""
_PLAIN_WORDS = re.compile(r"""(?: (?!#)[^\s|&;()<>'"\\$`]++(?![^ \n|&;])){1,100}""")


def read_script(text: str, budget: StepBudget) -> tuple[Script, bool]:
    """Returns the script, and False if a quote or a bracket was left open. Raises only `TooComplex`."""
    scanner = _Scanner(text, budget)
    return scanner.script(), scanner.complete


class _Outline:
    """Collects the keywords, operators and commands of one script as the scanner meets them."""

    def __init__(self) -> None:
        self.tokens: Outline = []
        self.command: Command | None = None
        self.token_start = 0
        self.open_parentheses = 0
        self.open_conditions = 0
        self.in_case_pattern = False
        self.in_test = False
        self.after_not = False

    def back(self, steps: int = 1) -> str | Command:
        return self.tokens[-steps] if len(self.tokens) >= steps else ""

    def add(self, token: str) -> None:
        self.tokens.append(token)
        self.open_conditions += (token in ("if", "case")) - (token in ("fi", "esac"))
        self.command = None

    def current(self) -> Command:
        if self.command is None:
            before = self.back()
            certain = not self.open_conditions and before not in ("&&", "||")
            self.command = Command(certain=certain, piped=before == "|", negated=self.after_not, start=self.token_start)
            self.tokens.append(self.command)
            self.after_not = False
        return self.command

    def add_word(self, word: Word, text: str) -> None:
        """`text` is the word's `literal` text."""
        heading = self.back(2) if self.command else ""
        if text == "in" and heading in ("for", "select", "case"):
            self.add(text)
            self.in_case_pattern = heading == "case"
        elif (text, heading) == ("do", "for"):
            self.tokens.append(";")
            self.add(text)
        elif (text, heading) == ("{", "function"):
            self.add(text)
        elif self.command or self.back() in ("for", "case") or (self.back() == "in" and not self.in_case_pattern):
            self.current().words.append(word)
            self.in_test = self.in_test and text != "]]"
        elif text == "esac" or (not self.in_case_pattern and (text in KEYWORDS or text == "function")):
            self.add(text)
            self.in_case_pattern = False
        elif text == "!":
            self.after_not = True
        elif text != "coproc":
            self.current().words.append(word)
            self.in_test = text == "[["

    def add_operator(self, operator: str) -> None:
        if self.command:
            self.command.tested = operator in ("&&", "||")
        if self.in_case_pattern:
            self.in_case_pattern = operator != ")"
            if operator == "(":
                return
            if operator == ")":
                operator = PATTERN_END
        elif operator.startswith((";;", ";&")):
            self.in_case_pattern, operator = True, ";;"
        else:
            self.open_parentheses += (operator == "(") - (operator == ")")
        self.add("|" if operator == "|&" else operator)

    def end_line(self) -> None:
        # Without the semicolon, the grammar runs a long pipeline on into the next line.
        if self.command and self.back(2) != "function":
            self.add(";")
        if self.back() in CLOSERS:
            self.add("\n")


class _Scanner(WordReader):
    def __init__(self, text: str, budget: StepBudget, depth: int = 0) -> None:
        super().__init__(text, budget, depth)
        self._heredocs: list[Redirect] = []

    def script(self, *, nested: bool = False) -> Script:
        """Reads to the end of the text or, if `nested`, through the closing parenthesis."""
        self.descend()
        outline = _Outline()
        text = self.text
        while self.position < len(text):
            character, outline.token_start = text[self.position], self.position
            if character in " \t\r":
                self._read_spaces(outline)
            elif character == "\\" and text.startswith("\n", self.position + 1):
                self.position += 2
            elif character == "#":
                self.skip_line()
            elif character == "\n":
                self.budget.spend()
                self.position += 1
                self._read_heredocs(nested)
                if not outline.in_test:
                    outline.end_line()
            elif character not in "<>&|;()" or text.startswith(("<(", ">("), self.position):
                self._read_word(outline)
            elif outline.in_test:
                self.budget.spend()
                self.position += 1
            elif character == ")" and nested and not (outline.open_parentheses or outline.in_case_pattern):
                self.position += 1
                break
            else:
                self._read_punctuation(outline)
        else:
            self.complete = self.complete and not nested
        self.complete = self.complete and not outline.in_test
        self.depth -= 1
        return parse_outline(outline.tokens)

    def _read_spaces(self, outline: _Outline) -> None:
        """Skips a space. Within a command it takes all the plain words that follow at once, for speed."""
        takes_words = not outline.in_test and outline.back(2) not in HEADINGS
        if outline.command and takes_words and (plain := _PLAIN_WORDS.match(self.text, self.position)):
            words = plain[0].split()
            self.budget.spend(len(words))
            outline.command.words += [[Text(word, False)] for word in words]
            self.position = outline.command.end = plain.end()
        else:
            if self.position % 1024 == 0:
                self.budget.spend(0)
            self.position += 1

    def _read_word(self, outline: _Outline) -> None:
        word = self.word()
        text = literal(word)
        if text.isdigit() and self.text.startswith(("<", ">"), self.position):
            self._read_redirect(outline, text)
        elif text != "time" or outline.command or not self._precedes_compound():
            outline.add_word(word, text)
        if outline.command:
            outline.command.end = self.position

    def _precedes_compound(self) -> bool:
        ahead = self.text[self.position : self.position + 16].split()
        return bool(ahead) and (ahead[0] in KEYWORDS or ahead[0].startswith("("))

    def _read_punctuation(self, outline: _Outline) -> None:
        self.budget.spend()
        if self.text.startswith(REDIRECTS, self.position):
            self._read_redirect(outline, "")
        elif outline.command is None and self.text.startswith("((", self.position) and (number := self.arithmetic()):
            # A counting loop is outlined as `while`, and its header as a command that does nothing.
            if outline.back() == "for":
                outline.tokens[-1] = "while"
            outline.current().words += [[Text(":", False)], number]
            if self.text[self.position : self.position + 16].lstrip(" ").startswith("do"):
                outline.add(";")
        else:
            operator = next(known for known in OPERATORS if self.text.startswith(known, self.position))
            self.position += len(operator)
            outline.add_operator(operator)

    def _read_redirect(self, outline: _Outline, descriptor: str) -> None:
        operator = next(known for known in REDIRECTS if self.text.startswith(known, self.position))
        self.position += len(operator)
        while self.text.startswith((" ", "\t", "\\\n"), self.position):
            self.position += 2 if self.text[self.position] == "\\" else 1
        redirect = Redirect(descriptor, operator, self.word(), self.text[outline.token_start : self.position])
        self.complete = self.complete and bool(redirect.word)
        if operator in ("<<", "<<-"):
            self._heredocs.append(redirect)
        if outline.command is None and outline.back() in CLOSERS:
            outline.add(">")
        outline.current().redirects.append(redirect)
        outline.current().end = self.position

    def _read_heredocs(self, nested: bool) -> None:
        pending, self._heredocs = self._heredocs, []
        for redirect in pending:
            body = self._heredoc_body(fixed_text(redirect.word), "\t" if redirect.operator == "<<-" else "", nested)
            if any(part.quoted for part in redirect.word):
                redirect.word = [Text(body, True)]
            else:
                reader = _Scanner(body, self.budget, self.depth)
                redirect.word = reader.enclosed("")
                self.complete = self.complete and reader.complete

    def _heredoc_body(self, delimiter: str, indent: str, nested: bool) -> str:
        lines: list[str] = []
        while self.position < len(self.text):
            self.budget.spend(1 if len(lines) % 10 == 9 else 0)
            start = self.position
            self.skip_line()
            line = self.text[start : self.position].lstrip(indent)
            if nested and line.startswith(delimiter + ")"):
                self.position -= len(line) - len(delimiter)
                break
            self.position += 1
            if line.removesuffix("\r") == delimiter:
                break
            lines.append(line + "\n")
        return "".join(lines)
