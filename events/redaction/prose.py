"""Finds a secret in ordinary prose by the words that introduce it, as in "Admin password for staging: ..."."""

import re
from collections.abc import Iterator

from .budget import spend
from .names import Kind, Name, weaker, words_in
from .values import LINE_NUMBER, Span, is_hash_or_uuid, is_secret_literal, looks_generated, looks_strong, stands_out

_IS = words_in("is was to now be as value = - -> => → — – | │ é es est ist lautet è är er jest это para auf")  # noqa: RUF001
# After one of these, the sentence is about something else that looks random.
_OTHER_SUBJECTS = words_in(
    "commit commits sha hash hashed digest checksum id ids uuid fingerprint thumbprint version revision request trace "
    "branch file image pod container build run job session named called name arn serial etag prefix public test "
    "function method class algorithm accessor strength policy hashing"
)
_WORD = r"[!-~]+|[^\s!-~]+"
_WRAPPING = "\"'`*()[]<>,;.\\"
_MOST_WORDS = 14
_OF_CODE = frozenset("=;{}[]")
_DIGITS_AND_SIGNS = frozenset("0123456789!@#$%^&*")
_ALONE_ON_A_LINE = (
    rf"(?:\r?\n{LINE_NUMBER}[ \t│|]*(?:```\w*|[-=─]{{3,}})?(?=\r?\n)){{0,3}}\r?\n{LINE_NUMBER}[ \t│|]{{0,40}}"
    r"""(?:[-*>] |\d{1,2}[.)] )?["'`]?([^\s"'`]{6,400})["'`]?,?[ \t│|]{0,80}(?=\r?\n|$)"""
)
_SETTING = r"(?:ENV|ARG|setx|setenv|SetEnv|set -g?x|config(?:ure)? (?:set|--\w+)|define|secrets set|[sS]et|SET) \"?$"


def announced_values(text: str, name: Name) -> Iterator[Span]:
    """Yields the secrets near this name: later in its sentence, on the lines under it, or just before it."""
    line = text[name.end : name.end + 600].partition("\n")[0]
    sentence = line.partition("\\n")[0]  # a line also ends inside a string of JSON or of code
    if line.startswith(("(", "[", ".", "=")) and not line.startswith(". "):
        return
    if _may_hold_a_value(sentence[:200]):
        yield from _in_the_sentence(text, name, sentence)
    if len(line) < 120:
        yield from _on_the_next_lines(text, name, line)
    if text.endswith((" as the ", " as ", " as my ", " as your ", " is the ", " is my ", " is your "), 0, name.start):
        yield from _before_the_name(text, name)


def _may_hold_a_value(sentence: str) -> bool:
    """True if a word mixes letters with digits or signs, joins four words, or is quoted after "is" or "to"."""
    if _DIGITS_AND_SIGNS.isdisjoint(sentence) and sentence.count("-") < 3:
        return 'is "' in sentence or "is '" in sentence or 'to "' in sentence or "to '" in sentence
    return bool(re.search(r"[A-Za-z][-_.]?[0-9!@#$%^&*]|[0-9][A-Za-z]|(?:-[a-z]+){3}|(?:is|to) [\"']", sentence))


def _in_the_sentence(text: str, name: Name, line: str) -> Iterator[Span]:
    if adjacent := re.match(r"""(?:%3[Dd]|,)([\w+/!@#$^*.~=-]{8,400})(?=%26|[,&\s]|$)""", line):
        if stands_out(adjacent[1], name.kind if line[0] == "%" else weaker(name.kind)):
            yield name.end + adjacent.start(1), name.end + adjacent.end(1)
        return
    closing = len(line) - len(line.lstrip("\"'`*)]"))
    if line[closing : closing + 1] not in (" ", "\t", ":") and line[closing : closing + 1].isascii():
        return
    previous, is_near = "", True
    for count, word in enumerate(re.compile(_WORD).finditer(line, closing)):
        spend(4)
        value = word[0].lstrip(_WRAPPING + ":").rstrip(_WRAPPING + ":")
        is_quoted = word[0][0] in "\"'`"
        is_announced = previous.lower() in _IS or previous.endswith((":", ":**")) or not previous[-1:].isascii()
        is_candidate = len(value) >= 6 and not word[0].startswith("(") and (is_near or name.kind != "maybe_secret")
        if is_candidate and (not count or is_announced or is_quoted or previous == "/"):
            kind = _kind_at(text, name, is_next=not count or (count == 1 and previous == "is"))
            is_said = count < 2 and previous in ("", "is", "to") and word[0][0] in "\"'" and name.kind == "password"
            if (is_said and is_secret_literal(value, "password")) or _is_the_secret(value, kind, is_near):
                start = name.end + word.start() + word[0].index(value)
                yield start, start + len(value)
                return
        ends_the_sentence = (word[0][-1] in ".;{" and ".." not in word[0]) or "=" in word[0][1:] or "。" in word[0]
        if count >= _MOST_WORDS or ends_the_sentence or value.lower() in _OTHER_SUBJECTS:
            return
        previous = word[0]
        # "The password for bob is" and "the password is now" still lead straight to the value.
        is_near = previous.lower() in _IS or previous.endswith(":") or (count < 2 and not previous.isascii())
        is_near = is_near and count < 7


def _kind_at(text: str, name: Name, *, is_next: bool) -> Kind:
    """Returns the kind to judge by. After `ENV` or `config set`, or right after `pw`, a weak password counts too."""
    is_short_for_password = is_next and name.kind == "maybe_password"
    if is_short_for_password and not re.match(r"(?i)pass |cred|passwords", text[name.start : name.start + 9]):
        return "password"
    is_setting = name.kind == "secret" and re.search(_SETTING, text[max(0, name.start - 24) : name.start])
    return "password" if is_setting else name.kind


def _is_the_secret(value: str, kind: Kind, is_near: bool) -> bool:
    """True if this word of a sentence is the secret. A word far from the name must look more like one."""
    if re.search(r"""["'`\\]|\w{2}=[^=]|^--|://""", value):
        return False
    if re.search(r"[(){}\[\]<>|]|\.\.", value) and not (looks_strong(value) or (is_near and looks_generated(value))):
        return False
    if kind == "password" and is_near:
        is_worded = value.islower() and re.fullmatch(r"[a-z]+(?:[-/:][a-z]+){0,2}[-/:]\d+|\d+-[a-z-]+", value)
        return stands_out(value, kind) and not is_worded and not (len(value) < 16 and is_hash_or_uuid(value))
    if not stands_out(value, kind):
        return False
    if is_hash_or_uuid(value):
        return is_near and len(value) >= 20 and kind != "maybe_password"
    if kind in ("password", "maybe_password"):
        return looks_strong(value) or looks_generated(value)
    return (looks_generated(value) and len(value) >= 16) or (kind == "secret" and is_near and looks_strong(value))


def _on_the_next_lines(text: str, name: Name, rest_of_line: str) -> Iterator[Span]:
    """Yields the value, or the list of values, on the lines under a label that ends its own line."""
    rest, at = rest_of_line.rstrip(), name.end + len(rest_of_line.rstrip("\r"))
    # Between a line's number, its bullet and its borders, a value is a single word.
    next_line = text[at : at + 200].lstrip("\r\n").partition("\n")[0]
    words = next_line.lstrip(" \t│|0123456789→:-*>.)").rstrip(" \t│|\r")
    if " " in words and not words[0].isdigit():
        return
    is_label = rest.endswith((":", "：", ":**"))  # noqa: RUF001
    if not _OF_CODE.isdisjoint(rest) or not _OTHER_SUBJECTS.isdisjoint(rest.lower().rstrip(":").split()):
        return
    kind: Kind = "key" if not is_label or name.kind == "key" else "maybe_secret"
    while (match := re.compile(_ALONE_ON_A_LINE).match(text, at)) and stands_out(match[1], kind):
        if re.search(r"[,;|]", match[1]) or (re.search(r"[(\[{]|=[^=]|:$", match[1]) and not looks_strong(match[1])):
            return
        yield match.span(1)
        at = match.end()
        # A name among the values gets a turn of its own, so stopping at it keeps the work linear.
        if re.search("(?i)key|token|secret|pass", match[1]):
            return


def _before_the_name(text: str, name: Name) -> Iterator[Span]:
    """Yields a secret that comes before its name, as in "use ... as the password"."""
    spend(300)
    wording = re.compile(r"""([^\s"'`]{8,200})["'`]? [ai]s (?:\w+ )?$""")
    before = wording.search(text, max(0, name.start - 220), name.start)
    if before and _is_the_secret(before[1], name.kind, False):
        yield before.span(1)
