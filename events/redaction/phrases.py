"""Finds secrets by the fixed text around them, such as `Authorization: Bearer`, `://user:…@` or a PEM header."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from .budget import spend
from .surroundings import answer_to_prompt, end_of_private_key, oracle_login, secret_span
from .values import Span, has_digit, is_hash_or_uuid, looks_generated, looks_strong, stands_out

Finder = tuple[bytes, Callable[[str, int, int], Span | None]]
"""A needle (a fixed string in lower case), and a function that looks for a secret given the needle's start and end."""

VALUE = r"""["']?([^\s"'<]{4,})"""
# Each key is a needle. Its pattern matches what follows the needle, and has the secret as its only group.
_PHRASES = {
    b"authorization": r"""\\?["']?\]? ?[:=,] {0,8}\\?["']?"""
    r"""(?:(?i:basic|bearer|token|bot|apikey) |(?=[\w+/-]{20}))([\w.~+/=:-]{4,})""",
    b"cookie: ": r"""([\w.-]{1,64}=[^\n"']{12,})""",
    b"identified by ": r"""(?:["']|(?=[A-Za-z][^\W\d]*+\d\w*+;))((?<=["'])[^\n"']{1,128}(?=["'])|\w{6,128})""",
    b"acl setuser ": r"[^\n]{1,100}? \\?['\"]?>([^\s'\"]{4,128})",
    b"enable secret ": r"(?:\d )?((?=[A-Za-z]*[^A-Za-z\s])\S{6,128})",
    **dict.fromkeys((b" password 0 ", b" password 7 ", b" secret 0 "), r"(\S{6,128})"),
    b'type="password"': r'''[^<>]{0,200}? value="([^"]{4,128})"''',
    b"dsn=": r"""["']?\w{1,64}:(?!//)([^\s"'@]{4,128})@""",
    **dict.fromkeys((b"appid=", b"sonar.login="), r"([0-9a-f]{32,40})\b"),
    b"/integrations/deploy/": r"prj_\w+/(\w{8,})",
    **dict.fromkeys(
        (b"mnemonic", b"seed phrase", b"seed_phrase", b"recovery phrase"),
        r"""(?:\W{1,8}| is:? )((?:(?!(?:the|and|for|not) )[a-z]{3,8} ){11,23}[a-z]{3,8})""",
    ),
    b"passphrase": r"(?:: |=| is:? )((?:(?!(?:the|and|for|not) )[a-z]{3,12} ){3,9}[a-z]{3,12})(?:\.?(?:\r?\n|$))",
    b"&sig=": r"([\w%+/=-]{16,})",
    b"signature=": r"((?=[^&]{0,30}\d)[\w%+/=-]{24,})",
    b'"auth":': r' ?"([\w+/=]{16,})',
    b"_auth=": r"([\w+/=]{16,})",
    b"-key-data: ": r"([\w+/=]{16,})",
    b"psk=": VALUE,
    b":5432:": r"[\w*-]{1,64}:[\w*.-]{1,64}:(\S{4,128})",
    b":thin:": r"\w{1,64}/([^\s@]{4,128})@",
    b"vault login ": r"((?=[\w.]{0,30}\d)[\w.]{20,})",
    **{
        word: rf"""(?<!\w.{{{len(word)}}})\w{{2,64}}/"?([^\s"'@/]{{4,128}})"?(?:@[\w/(]| (?i:as sys))"""
        for word in (b"connect ", b"conn ", b"target ", b"catalog ", b"auxiliary ", b"exp ", b"imp ", b"sql ")
    },
    b"put-parameter ": r"""(?s)(?=.{0,400}SecureString).{0,400}?--value[ =]["']?([^\s"']{4,})""",
    b"securestring ": r"""(?:-String )?["']([^\n"']{4,128})["']""",
    **dict.fromkeys((b"auth(", b"auth=(", b"login("), r"""\\?["'][^\s"']{1,128}["'], ?\\?["']([^\n"'\\]{4,128})"""),
    b"identified with ": r"\w{1,40} (?i:by) '([^']{1,128})'",
    b"password '": r"(?<=[\w\"'] .{10})((?=[^']{0,40}[0-9])[^\s']{4,128})'",
    **dict.fromkeys((b"sessid=", b"sessionid=", b".sid="), r"((?![0-9a-f]{8}-)(?=[\w%]{0,30}\d)[\w%.+/-]{20,})"),
    b"add-mask::": r"""([^\s"']{4,})""",
    b"snmp-server community ": r"(\S{4,})",
    b".webhook.office.com/": r"(?:webhookb2/)?([\w@/-]{40,})",
    b"azurewebsites.net/": r"\S{0,200}?[?&]code=([\w%/+=-]{20,})",
    b"hooks.slack.com/": r"(?:services|workflows|triggers)/([\w/:-]{20,200})",
    b".com/api/webhooks/": r"(\d+/[\w-]{20,200})",
    b"hooks.zapier.com/hooks/catch/": r"(\d+/\w{5,})",
    b"api.telegram.org/bot": r"([\w:-]{20,200})",
}
# Functions that take a password or a key by position.
_CALLS = (
    *(b"auth(", b"credential(", b"credentials(", b"login(", b"authenticate(", b"connection(", b"connect(", b"pdo("),
    *(b"mysqli(", b"sequelize(", b"hmac(", b"hmac.new(", b"fernet(", b"client(", b"jwt.sign(", b"jwt.verify("),
    *(b"jwt.encode(", b"jwt.decode(", b"cookieparser(", b"keyspec("),
    *(b"bind_s(", b"hmac256(", b"cipheriv(", b"getbytes("),
    *(b"create_user(", b"create_superuser(", b"hashpw(", b"bcrypt.hash(", b"stripe(", b"algoliasearch("),
)
_ORACLE_PROGRAMS = (b"sqlplus", b"sqlldr", b"expdp", b"impdp", b"rman ", b"dgmgrl", b"sqlcl", b"userid=", b"sql> conn")
_PROMPTS = (b"password", b"passphrase", b"pass phrase")
_KEY_BLOCK = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINES = r"""(?:(?:\\[nr]|[\s"',+#>*→-]|\d{1,6}[\t→:]){0,40}(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): \S+))+"""


def found_by(finders: Iterable[Finder], text: str, lower: bytes, present: set[bytes]) -> Iterator[Span]:
    """Calls each finder wherever its needle stands. `lower` is the text in lower case, and `present` its needles."""
    for needle, find in [finder for finder in finders if finder[0] in present]:
        at = lower.find(needle)
        while at >= 0:
            spend(30)
            span = find(text, at, at + len(needle))
            if span:
                yield span
            at = lower.find(needle, max(at + len(needle), span[1] if span else 0))


def sign_of(needles: Iterable[bytes]) -> str:
    """Returns a pattern that matches any of these needles, in plain text or inside a JSON string."""
    escaped = (re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", needle.decode()) for needle in needles)
    return "(?i:" + "|".join(escaped).replace('"', r'\\*"') + ")"


def _private_key(text: str, start: int, _: int) -> Span | None:
    opening = re.compile(_KEY_BLOCK).match(text, start)
    if not opening:
        return None
    spend(500)
    closing = text.find("-----END ", opening.end(), opening.end() + 16_000)
    if closing >= 0 and re.search(r"[A-Za-z0-9+/]{16}", text[opening.end() : closing]):
        dashes = text.find("-----", closing + 9, closing + 70)
        return start, max(closing, dashes + 5)
    # Output is often cut before the key ends.
    lines = re.compile(_KEY_LINES).match(text, opening.end())
    return (start, lines.end()) if lines else None


def _url_password(text: str, start: int, end: int) -> Span | None:
    """Finds the password in `scheme://user:password@host`, or a token that stands in the user's place."""
    if "@" not in text[end : end + 400]:
        return None
    password = r"""[^\s:/"'?#]{0,128}:(?!\d{1,5}[/?#,"'])([^\s"']{2,256}?)@(?![^\s/"']{0,64}@)"""
    return after_phrase(r"([A-Za-z0-9]{24,200})@", text, start, end) or after_phrase(password, text, start, end)


def _bearer(text: str, start: int, end: int) -> Span | None:
    span = after_phrase(r"[ ]{1,8}([\w.~+/=:-]{8,})", text, start, end)
    # "bearer authentication" is prose.
    return span if span and not re.fullmatch(r"[A-Za-z][a-z-]{0,18}\.?", text[span[0] : span[1]]) else None


def after_phrase(pattern: str, text: str, _: int, end: int) -> Span | None:
    return secret_span(re.compile(pattern).match(text, end))


def _before_address(text: str, start: int, _: int) -> Span | None:
    """Finds the password in a database address as Go writes it: `user:password@tcp(host)`."""
    return secret_span(re.compile(r"""\w:([^\s:"']{4,})$""").search(text, max(0, start - 100), start))


def _argument(text: str, _: int, end: int) -> Span | None:
    """Finds the call's last literal argument that looks like a secret. A first one is more often a user's name."""
    arguments = text[end : end + 400].partition(";\n")[0].partition(")\n")[0]
    if '"' not in arguments and "'" not in arguments:
        return None
    found, depth = None, 0
    for token in re.finditer(r"""(["'])([^\n"']*)\1|[({]|[)}]""", arguments):
        if not token[1]:
            depth += 1 if token[0] in "({" else -1
            if depth < 0:
                break
        elif depth == 0 and re.search(r"(?:^|,)\s*b?$", arguments[: token.start()][-40:]):
            value, is_first = token[2], not arguments[: token.start()].strip(" \nb")
            is_id = is_hash_or_uuid(value) and ("-" in value or is_first)
            is_secret = stands_out(value, "key") if is_first else stands_out(value, "maybe_secret")
            if is_secret and not is_id and (looks_generated(value) or not re.search("[=:/]", value)):
                found = end + token.start(2), end + token.end(2)
    return found


def _after_login(text: str, _: int, end: int) -> Span | None:
    """Finds the password in "log in with admin and ...". It needs a symbol in it to be told from the user's name."""
    words = re.compile(r"""[ :][^\n.(){}=\\]{0,60}?[ :/`]((?=[^\s/:]{0,40}[!#$%&*@])[^\s/:"'`,]{8,64}+)(?![/:"'])""")
    match = words.match(text, end)
    password = match[1].rstrip(".") if match else ""
    is_secret = match and has_digit(password) and looks_strong(password) and stands_out(password, "password")
    return (match.start(1), match.start(1) + len(password)) if match and is_secret else None


_FINDERS: tuple[Finder, ...] = (
    (b"-----begin ", _private_key),
    (b"-----end ", end_of_private_key),
    (b"@tcp(", _before_address),
    (b"bearer", _bearer),
    *((words, partial(after_phrase, pattern)) for words, pattern in _PHRASES.items()),
    *((words, _after_login) for words in (b"login", b"log in", b"sign in", b"creds", b"credentials")),
    *((call, _argument) for call in _CALLS),
    *((program, oracle_login) for program in _ORACLE_PROGRAMS),
    *((word, answer_to_prompt) for word in _PROMPTS),
)
FINDERS = (*_FINDERS, (b"://", _url_password))
NEEDLES = frozenset(needle for needle, _ in FINDERS)


def sign() -> str:
    """Returns a pattern that matches every text in which one of these finders could succeed."""
    return f"{sign_of(needle for needle, _ in _FINDERS)}|://[^ /]*[:@]"
