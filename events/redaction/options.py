"""Finds secrets passed on a command line, as in `mysql -pSECRET` or `echo SECRET | docker login --password-stdin`."""

import re
from functools import partial

from .budget import spend
from .names import SECRET_FILE_WORDS, is_secret_file
from .phrases import VALUE, Finder, after_phrase, sign_of
from .surroundings import secret_span
from .values import Span

_WORD = r"""(?:'([^'\n]{4,200})'|\\?"([^"\n]{4,200}?)\\?"|([^\s"'<|;&\\-][^\s"'|;&\\]{3,199}))"""
_AFTER_USER = r"""[ =]?["']?[^\s:"']{0,128}:([^\s"']+)"""
_PHRASES = {
    b"sshpass -p": " ?" + VALUE,
    b"htpasswd -": r"[A-Za-z]{0,4}b[A-Za-z]{0,4} (?:[^\s|;&>]{1,128} ){1,2}" + VALUE,
    b" pass:": r"""([^\s"']{4,})""",
    b"rabbitmqctl ": r"(?:add_user|change_password|authenticate_user) \S{1,64} " + VALUE,
    b"mc alias set ": r"(?:\S{1,200} ){3}" + VALUE,
    b"net user ": r"\S{1,64} (?![/*])" + VALUE,
    b"wpa_passphrase ": r"""(?:"[^"]{1,64}"|\S{1,64}) """ + VALUE,
    b"cargo login ": r"((?=\w{0,30}\d)\w{20,})",
    b"operator unseal ": r"([\w+/=]{20,})",
    b"smbclient ": r"[^\n|;]{0,200}?-U ?['\"]?[^\s%]{1,64}%" + VALUE,
    b"mysqladmin ": r"[^\n|;]{0,200}? password " + VALUE,
}
# Each pair is the start or end of a program's name, and the option that takes its secret.
_OPTIONS = (
    *((program, " -p") for program in (b"mysql", b"mariadb", b"7z ", b"7za ", b"unrar ")),
    *((program, " -p ") for program in (b" login ", b"mongo", b"cqlsh ", b"cypher-shell ", b"twine ", b"useradd ")),
    *((program, " -P ") for program in (b"sqlcmd ", b"zip ", b"mosquitto_", b"ipmitool ", b"bcp ")),
    (b"security import ", " -P "),
    *((b"keytool ", option) for option in ("storepass ", "keypass ")),
    *((b"curl ", option) for option in (" -u", " --user", " --proxy-user", " -b ", " --cookie ")),
    *((b"secret set ", option) for option in (" -b ", " --body ", " --value")),
    *((program, " -a ") for program in (b"redis-cli ", b"valkey-cli ")),
    *((program, " -w ") for program in (b"ldap", b"security add-")),
    *((b"openssl ", option) for option in (" -k ", " -K ", " -hmac ")),
    *((b"ssh-keygen ", option) for option in (" -N ", " -P ")),
    (b"-keychain ", " -p "),
    (b"nuget push ", " -k "),
    (b"signtool ", " /p "),
    (b"lftp ", " -u"),
    *((program, " --auth") for program in (b"http ", b"https ")),
)
_READS_A_SECRET = (
    *(b"-stdin", b"--with-token", b"sudo -s", b"chpasswd", b"secret set ", b"secret put ", b"secret create "),
    *(b"secrets create ", b"secrets versions add ", b"passphrase-fd", b"kinit", b"vercel env add "),
)
_WITH_A_USER = (" -u", " --user", " --proxy-user", " --auth")


def _option_value(option: str, text: str, _: int, end: int) -> Span | None:
    """Finds the value of `option` in the command whose program's name reaches `end`."""
    at = text.find(option, end - 1, end + 400)
    if at < 0 or re.search(r"[|;&\n]", text[end:at].replace("\\\n", "")):
        return None
    value = _AFTER_USER if option in _WITH_A_USER else f"=?{_WORD}"
    span = secret_span(re.compile(value).match(text, at + len(option)))
    is_port_or_path = span and re.fullmatch(r"[\d.]+(?::\d+)+|[\w.~-]*/[\w./-]+", text[slice(*span)])
    return None if is_port_or_path and option.strip() == "-p" else span


def _piped_in(text: str, start: int, _: int) -> Span | None:
    """Finds what `echo` or `printf` pipes to the command at `start`."""
    if text.find("|", max(0, start - 200), start) < 0:
        return None
    spend(100)
    feeding = rf"""(?:echo|printf) (?:-n |["']?%s(?:\\n)?["']? )?{_WORD} ?\|[^|;\n]*$"""
    return secret_span(re.compile(feeding).search(text, max(0, start - 300), start))


def _written_to_a_file(text: str, start: int, end: int) -> Span | None:
    """Finds what is written to a file that is named for a secret, as in `echo ... > secrets/db_password.txt`."""
    if ">" not in text[end : end + 240]:
        return None
    match = re.compile(rf"""(?:-n |["']?%s(?:\\n)?["']? )?{_WORD} ?>>? ?["']?(?=[^\s"';&|])""").match(text, end)
    path = match and re.split(r"""[\s"';&|]""", text[match.end() : match.end() + 200])[0]
    span = secret_span(match) if path and is_secret_file(path) else None
    return span if span and not re.search(r"[ ]|=[^=]", text[slice(*span)]) else None


_FINDERS: tuple[Finder, ...] = (
    *((words, partial(after_phrase, pattern)) for words, pattern in _PHRASES.items()),
    *((program, partial(_option_value, option)) for program, option in _OPTIONS),
    *((words, _piped_in) for words in _READS_A_SECRET),
)
_WRITERS: tuple[Finder, ...] = ((b"echo ", _written_to_a_file), (b"printf ", _written_to_a_file))
FINDERS = (*_FINDERS, *_WRITERS)
NEEDLES = frozenset(needle for needle, _ in FINDERS)
WRITING_SIGN = f"(?i:echo|printf) .*>.*(?i:{'|'.join(SECRET_FILE_WORDS)})"


def sign() -> str:
    """With `WRITING_SIGN`, this pattern matches every text in which one of these finders could succeed."""
    return sign_of(needle for needle, _ in _FINDERS)
