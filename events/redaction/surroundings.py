"""Finds three kinds of secret: an Oracle login's password, the reply to a password prompt, and a cut private key."""

import re

from .budget import spend
from .values import LINE_NUMBER, Span, is_placeholder


def secret_span(match: re.Match[str] | None) -> Span | None:
    """Returns the span of the last group that matched, unless it holds a placeholder."""
    if not match or is_placeholder(match[group := match.lastindex or 0]):
        return None
    return match.span(group)


def oracle_login(text: str, start: int, end: int) -> Span | None:
    """Finds the password in `user/password@host`, after a program's options. The host may be left out."""
    if text[start - 1 : start].isalpha() or "/" not in text[end : end + 200]:
        return None
    options = r"(?:(?i:ect|\.exe)? +|(?<=[= ]))(?:-\w+ +|(?i:target|catalog) +|\\\n *){0,6}"
    login = r"""\\?["']{0,2}[\w#$]{2,64}/(?:\\?"([^"\n]{4,128}?)\\?"|([^\s"'@/\\;]{4,128})(?![^\s"'@\\;]))"""
    span = secret_span(re.compile(options + login).match(text, end))
    return None if not span or re.search(r"(?i)\.(?:sql|log|ctl|par|sh)$|^pass(?:word)?$", text[slice(*span)]) else span


def answer_to_prompt(text: str, start: int, end: int) -> Span | None:
    """Finds a line of one word that looks like a password, after a line that ends by asking for one."""
    if "send" in text[end : end + 60] and (sent := _sent_by_script(text, end)):
        return sent
    if "\n" not in text[end : end + 160] or ":" not in text[end : end + 160]:
        return None
    asking = r"(?:[ ][^\n:]{1,100}(?:://[^\s]{1,100})?)?:[ \t]{0,4}\r{0,2}\n"
    match = re.compile(rf"{asking}{LINE_NUMBER}[ \t]{{0,8}}(\S{{6,128}})[ \t]*(?:[\r\n]|$)").match(text, end)
    if not match or is_placeholder(word := match[1]):
        return None
    line = text[max(0, start - 80) : start].rpartition("\n")[2]
    # A block of code or of settings opens with the same words.
    is_code = re.search(r"\b(?:if|elif|while|def|class|with|case)\b|^\s*(?:#|//)", line) or re.search(
        r"^[\w.]+[(\[=]|[:;,{(\[$#>]$|^[/~`\"']|^\./|://|^[\d.:-]+$", word
    )
    looks_chosen = re.search(r"[A-Za-z]", word) and re.search(r"\d|[!@#$%&*^+].|\w-\w+-\w", word)
    return match.span(1) if looks_chosen and not is_code else None


def _sent_by_script(text: str, end: int) -> Span | None:
    """Finds what a script such as `expect` sends in answer to the prompt."""
    sending = r"""[^\n"']{0,20}["']\)?[\s;{]{1,20}(?:\w{1,12}\.)?send(?:line)?[( ](?:-- )?["']([^\s"'\\]{4,128})"""
    return secret_span(re.compile(sending).match(text, end))


def end_of_private_key(text: str, start: int, _: int) -> Span | None:
    """Finds the last lines of a private key whose first line is missing, as in the output of `tail` or in a patch."""
    if not re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY").match(text, start):
        return None
    # Going back no further than the last marker keeps this linear.
    floor = max(0, start - 16_000, text.rfind("-----END ", max(0, start - 16_000), start))
    *lines, lead = text[floor:start].split("\n")
    spend(2 * len(lines))
    first = end = start - len(lead) - 1
    at = end
    for line in reversed(lines):
        body = re.fullmatch(rf"{LINE_NUMBER}[ \t+-]{{0,20}}([A-Za-z0-9+/=]{{1,80}})\r?", line)
        if not body or (at != end and len(body[1]) < 40):
            break
        first, at = at - len(line) + body.start(1), at - len(line) - 1
    return (first, end) if end - first >= 16 else None
