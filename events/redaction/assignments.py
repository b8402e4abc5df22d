"""Finds secrets that code or settings assign to a telling name: `token = "x9…"`, but not `token = other_token`."""

import re
from collections.abc import Iterator

from .names import Kind, Name, kind_of, weaker, words_of
from .values import (
    LINE_NUMBER,
    Span,
    has_digit,
    is_no_secret,
    is_secret_literal,
    looks_chosen,
    looks_generated,
    stands_out,
)

_BARE = r"""[^\s"'`,;&()\[\]{}<>\\\x1b]"""
_NEXT_LINE = rf"\r?\n{LINE_NUMBER}[+-]?[ \t]{{1,40}}"
_QUOTED = r"""(?P<quote>\\?["'`])(?P<quoted>[^\n]{1,8000}?)(?P=quote)"""
_LITERAL = r"""(?P<quote>\\?["'`])(?P<quoted>[^\n"'`]{4,400}?)(?P=quote)"""
_TYPE = r"(?::? ?(?:&?(?:'static )?str|[sS]tring\??|SecretStr|bytes|Optional\[str\]|str \| None)|\[[0-9]{0,4}\])"
# A bare value is judged by its start, so that a long one that is turned down is not read again and again.
_ASSIGNED = (
    rf"""(?:\\?["'`])?\]?(?:\*\*)?(?:{_TYPE}(?= ?=))?"""
    r"""(?P<sign>[ \t]{0,40}(?::=|:-|\?=|\|\|=|=>|<-|=(?![=~])|:(?!:))[ \t]{0,40}|[ ])"""
    # Markdown's bold, a string's prefix, or an opening that puts the value on the next line.
    rf"""(?:(?<=:)\*\* |[buN@](?=["'])|"{{2}}(?=")|[(\[]?{_NEXT_LINE}(?=["'][^\n:]{{0,400}}\n)"""
    rf"""|(?P<block>[|>]-?){_NEXT_LINE})?"""
    rf"""(?:{_QUOTED}|(?P<bare>{_BARE}{{1,128}}))"""
)
# `name: DB_PASSWORD` with `value: ...` next, as in Kubernetes, ECS, CloudFormation and XML settings.
_VALUE_FIELD = (
    r"""\\?["']?(?P<opens>: ?\{?| \{)?,?(?:[ \t\r\n+-]|\\n|[0-9]{1,6}[\t→:]){0,60}"""
    rf"""(?:\\?["']?(?:Parameter|android:)?[Vv]alue\\?["']? {{0,9}}[:=] ?|--value[ =])"""
    rf"""(?:{_QUOTED}|(?P<bare>{_BARE}{{1,4000}}))"""
)
# Matches the fallback for a variable that is not set: `|| "..."`, `default="..."`, `.unwrap_or("...")`, `{ "..." }`.
_FALLBACK = (
    r"""(?:\\?["'][\])]{1,2}(?: \{ )|(?:\\?["'])?[^\n"'`;]{0,60}?(?:(?:\s{1,20}(?:\|\||\?\?|\?:|or|//)\s{1,20})"""
    r"""|(?i:default(?:_?value)?) ?[=:(] ?|\| default |(?:unwrap_or(?:_else)?|orElse|getOrElse)\((?:\|_?\| )?)"""
    rf"""(?:String::from\()?|\\?" \{{[^{{}}]{{0,200}}?default {{1,20}}= ){_LITERAL}"""
)
_SECOND_ARGUMENT = rf"""\\?["']?,\s{{0,20}}{_LITERAL}\s{{0,20}}[),\]]"""
# `setPassword("...")`, `secret = []byte("...")` and `password == "..."`.
_IN_CODE = (
    rf"""(?:\\?["'])?\]?(?:\)?(?P<call>(?:\.\w{{1,12}})?\()|[ ]?[!=]==?[ ]?|(?:{_TYPE})? ?:?[=:] ?"""
    rf"""(?:(?:new )?[\w.:\[\]]{{1,40}}\(){{1,3}})b?{_LITERAL}"""
)
_ELEMENT = (
    r"""(?:\\?")?(?: [\w:]{1,20}="[^"<>]{0,40}"){0,3}(?:>|</(?:key|name)>\s{0,40}<(?:string|value)>)"""
    r"""(?:<!\[CDATA\[)?(?P<value>[^\s<>"']{4,400}?)(?:\]\]>)?</"""
)
_LIST = r"""\\?["']? ?[:=] ?[\[{(](?!\s*\{)([^\]})]{6,2000})"""
# A look at what follows a name rules out most of these patterns, which then need not be compiled or tried.
_BEFORE_A_VALUE_FIELD = "\\\"':{ ,\t\r\n+-n0123456789→"
_VALUE_FIELD_STARTS = ("value", "Value", "Parameter", "android:")
_BEFORE_A_SIGN = "\\\"'`]* \t"
_SIGN_OR_TYPE_STARTS = (":", "=", "?=", "||=", "<-", "[", "&", "st", "String", "SecretStr", "bytes", "Optional")
_FALLBACK_WORDS = ("||", "??", "?:", "//", " {", "unwrap_or", "Else(")


def assigned_values(text: str, name: Name) -> Iterator[Span]:
    """Yields the secrets that an assignment, a field beside it, an XML element or a call gives to this name."""
    ahead = text[name.end : name.end + 200]
    if text[name.start - 1 : name.start] == ":" and "arn:" in text[max(0, name.start - 64) : name.start]:
        return  # an ARN only names a secret
    span = (
        ("alue" in ahead and _may_have_value_field(ahead) and _in_value_field(text, name))
        or _assigned(text, name, ahead)
        or ("</" in ahead and _in_element(text, name))
    )
    if span:
        yield span
    elif '"' in ahead or "'" in ahead or "`" in ahead:
        yield from _in_code(text, name, ahead)


def _may_have_value_field(ahead: str) -> bool:
    return ahead.lstrip(_BEFORE_A_VALUE_FIELD).startswith(_VALUE_FIELD_STARTS)


def _may_have_fallback(ahead: str) -> bool:
    ahead = ahead[:100]
    return "default" in ahead.lower() or "or" in ahead.split() or any(word in ahead for word in _FALLBACK_WORDS)


def _assigned(text: str, name: Name, ahead: str) -> Span | None:
    spelled = text[name.start : name.end]
    needs_no_sign = spelled.startswith("--") or spelled.isupper()
    if not needs_no_sign and not ahead.lstrip(_BEFORE_A_SIGN).startswith(_SIGN_OR_TYPE_STARTS):
        return None
    if ahead.startswith(("=", " = ", ": ")) and (whole := _rest_of_line(text, name)):
        return whole
    if not (match := re.compile(_ASSIGNED).match(text, name.end)):
        return None
    sign = match["sign"]
    is_option, is_shouted = spelled.startswith("-"), spelled.isupper()
    if sign == " " and not (spelled.startswith("--") or (is_shouted and match["quoted"] and name.kind != "key")):
        return None
    if match["block"] and text[match.end() : match.end() + 1] == " ":  # a paragraph
        return None
    kind = _kind_before(text, name)
    if match["quoted"]:
        return match.span("quoted") if is_secret_literal(match["quoted"], kind, spelled) else None
    if spelled == "PASS" and sign != "=":  # a test's result
        return None
    value, following = match["bare"], text[match.end() : match.end() + 1]
    if following in ("(", "[", "{", "<") or not is_secret_literal(value, kind, spelled):
        return None
    in_a_shell = sign.strip(" ") in ("=", ":-", ":=", "") and len(sign) < 3 and (is_shouted or is_option)
    if not _is_bare_literal(value, kind, sign, in_a_shell=in_a_shell):
        return None
    rest = re.compile(f"{_BARE}*").match(text, match.end())
    return match.start("bare"), rest.end() if rest else match.end()


def _kind_before(text: str, name: Name) -> Kind:
    """Returns the name's kind, which the character before it can settle: `?key=` in a URL, or `;Pwd=` in a DSN."""
    before = text[name.start - 1 : name.start]
    if name.kind == "key" and before in ("?", "&"):
        return "maybe_secret"
    return "password" if name.kind == "maybe_password" and before == ";" else name.kind


def _rest_of_line(text: str, name: Name) -> Span | None:
    """Finds a value that fills the rest of its line, and so may hold characters that would end it in a command."""
    match = re.compile(r"""(?:=| = |: )([^\s"'`\\]{8,128})(?=\r?\n|$)""").match(text, name.end)
    if not match:
        return None
    lead = text[max(0, name.start - 60) : name.start].rpartition("\n")[2]
    if not re.fullmatch(rf"{LINE_NUMBER}[\s+-]*(?:export )?", lead):
        return None
    value, is_dotenv = match[1], text[name.start : name.end + 1].isupper() and text[name.end] == "="
    code = r"[,;]$|\$\{|\$\(.*\)$" + ("" if is_dotenv else r"|[(\[{:]$|^[\w.!?&*$>-]*(?:\(.*\)|\[.*\]|<.*>)|&\w+=")
    is_code = re.search(code, value)
    has_more = not re.fullmatch(f"{_BARE}+", value)
    return match.span(1) if has_more and not is_code and stands_out(value, name.kind) else None


def _is_bare_literal(value: str, kind: Kind, sign: str, *, in_a_shell: bool) -> bool:
    """True if an unquoted value is a literal, rather than a variable, a type, a count or the start of a sentence."""
    is_password = kind in ("password", "maybe_password")
    if value.isdigit():
        return is_password or len(value) >= 12
    if value[0] in "-$/*!@#" or not value.isascii():
        return sign != " " and stands_out(value, kind) and not value[1:].replace(".", "").isidentifier()
    parts = re.split(r"\??\.|::|->", value.rstrip(".:!?"))
    if not all(part.isidentifier() for part in parts):
        is_phrase = value.count("-") > (1 if is_password else 3)
        return has_digit(value) or in_a_shell or sign == "=" or looks_chosen(value) or is_phrase
    if looks_generated(value):
        return True
    if len(parts) > 1:
        return (is_password or in_a_shell) and parts[-1][-2:].isdigit()
    if in_a_shell:
        return True
    if has_digit(value):
        is_variable = value[0].islower() and len(words_of(value)) > 1 and kind_of(value) and not value[-2:].isdigit()
        return len(value) >= (6 if is_password or sign == "=" else 10) and not is_variable
    is_plain_word = len(value) >= 6 and value.islower() and "_" not in value
    is_plain_password = is_password and is_plain_word and sign[:2] in ("=", ": ")
    return is_plain_password or (len(value) >= 32 and "_" not in value and not kind_of(value))


def _in_value_field(text: str, name: Name) -> Span | None:
    match = re.compile(_VALUE_FIELD).match(text, name.end)
    if not match:
        return None
    naming = r"""(?i:name|key)\\?["']? {0,9}[:= ] ?\\?["']?[\w./-]*$"""
    is_named = re.search(naming, text[max(0, name.start - 64) : name.start])
    part = "quoted" if match["quoted"] else "bare"
    value, kind = match[part], name.kind if is_named else weaker(name.kind)
    is_phrase = kind == "secret" and " " in value.strip() and not is_no_secret(value)
    return match.span(part) if (is_named or match["opens"]) and (is_phrase or is_secret_literal(value, kind)) else None


def _in_element(text: str, name: Name) -> Span | None:
    match = re.compile(_ELEMENT).match(text, name.end)
    if not match:
        return None
    is_sure = name.kind == "password" or (name.kind == "secret" and not text[name.start : name.end].islower())
    # In `<string name="password">` or `<label>Password</label>`, the text is as likely a label.
    is_setting = is_sure and (text[name.start - 1 : name.start] == "<" or text.startswith("</key>", name.end))
    is_secret = is_secret_literal(match["value"], name.kind) if is_setting else stands_out(match["value"], name.kind)
    return match.span("value") if is_secret else None


def _in_code(text: str, name: Name, ahead: str) -> Iterator[Span]:
    spelled, before = text[name.start : name.end], text[max(0, name.start - 48) : name.start]
    match = re.compile(_FALLBACK).match(text, name.end) if _may_have_fallback(ahead) else None
    if match and _is_default(match["quoted"], name, spelled):
        yield match.span("quoted")
    elif "," in ahead[:3] and (match := re.compile(_SECOND_ARGUMENT).match(text, name.end)):
        is_first_argument = re.search(r"""[\w>]\(\s{0,20}(?:\\?["']#?|:)$""", before)
        is_read = re.search(r"(?i)(?:env|prop|config|setting|default|fetch|define)[\w.]*\(", before)
        # Otherwise it is as likely a list of words, or a field and its label.
        if is_first_argument and (spelled.isupper() or is_read):
            is_secret = is_secret_literal(match["quoted"], name.kind, spelled)
        else:
            is_pair = is_first_argument or spelled.startswith("--")
            is_secret = stands_out(match["quoted"], name.kind if is_pair else "key")
        if is_secret:
            yield match.span("quoted")
    elif ("(" in ahead or "=" in ahead[:6]) and (match := re.compile(_IN_CODE).match(text, name.end)):
        only_looks = match["call"] and re.search(r"(?:^|\.)(?:check|get|is|has|valid|find|read|load)[^.]*$", spelled)
        opening = text[name.end : match.start("quoted")]
        is_direct = match["call"] or re.search(r"(?i)(?:some|secret\w*|string|crypt|hash\w*|bytes?)\(b?.$", opening)
        if not only_looks and stands_out(match["quoted"], name.kind if is_direct else weaker(name.kind)):
            yield match.span("quoted")
    elif spelled[-1] in "sS" and (":" in ahead[:4] or "=" in ahead[:4]):
        yield from _in_list(text, name)


def _in_list(text: str, name: Name) -> Iterator[Span]:
    """Yields the secrets in a list such as `api_keys = ["...", "..."]`."""
    if match := re.compile(_LIST).match(text, name.end):
        for item in re.finditer(r"""["']([^\s"'\\]{8,400})\\?["']""", match[1]):
            if stands_out(item[1], weaker(name.kind)):
                yield match.start(1) + item.start(1), match.start(1) + item.end(1)


def _is_default(value: str, name: Name, spelled: str) -> bool:
    """True if a fallback value is a secret. After a plain word, as in `the token or "session"`, it must stand out."""
    if spelled.isalpha() and not spelled.isupper():
        return stands_out(value, name.kind)
    return is_secret_literal(value, name.kind, spelled)
