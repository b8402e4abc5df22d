"""Judges whether a string looks like a secret (random, or a chosen password) or like a placeholder, path or word."""

import re

from .budget import spend
from .names import Kind, kind_of, words_in, words_of

Span = tuple[int, int]
REDACTED = "[REDACTED]"
LINE_NUMBER = r"(?:[ ]{0,6}[0-9]{1,6}[\t→:])?"
"""Matches what a numbered listing, or `grep -n`, puts before a line."""

_CODE_WORDS = words_in(
    "boolean false hidden include integer none null nil number omit optional required same-origin secretstr string "
    "true undefined unknown empty unset masked filtered sensitive bearer basic disabled enabled text varchar inherit "
    "write read value missing changeme change-me change_me changethis"
)
_STAND_IN_WORDS = words_in("your here example placeholder replace replaceme todo tbd dummy redacted insert paste")
_SENTENCE_WORDS = words_in("a an the is are be to of for in not must and or no enter de la le du ist es")
_REFERENCES = (
    *("${", "$(", "%(", "{", "<", "[REDACTED", "***", "...", "#{", "((", "op://", "vault:", "arn:", "env:", "env("),
    *("ENC[", "ENC(", "!vault", "!Ref", "!Sub", "!secret", "@Microsoft.", "projects/", "ref+", "file:", "os.environ/"),
)
_PUBLIC = ("pk_live_", "pk_test_", "ssh-", "ecdsa-sha2-", "age1", "sha256:", "SHA256:", "sha256-", "sha512-", "phc_")
_VERSION = r"(?:[~^]|[<>=~]=? ?|v|workspace:|npm:\S+@)?\d+(?:\.(?:\d+|[x*])){1,3}(?:[-+][\w.]+)?(?:[ ,|]+[<>=^~]\S++)*"
_DATE = r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?"
_COLOUR = r"#[0-9a-fA-F]{6}"
_ADDRESS = r"[a-z][\w+.-]*://\S*|[\w.+-]+@[a-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,}"
_FILE = r"[\w./@~\\-]*[\w-]\.[a-z]{1,5}(?::\d+)*|(?:~|\.{1,2}|[A-Z]:)[/\\]\S*|(?:/[\w.@-]+){2,}/?|/[a-z/_:-]+"
_TECHNICAL = (
    r"(?i)(?:sha|base|utf|md|argon|pbkdf|aes|rsa|oauth|bcrypt|[ehrp]s|rfc|cve|u?int|v|ed|x|tls|iso|http|scram-sha"
    r"|hmac-?sha|chacha|secp|pkcs|fido|py(?:thon)?)[-_#]?[0-9]{1,5}(?:[a-z]{0,3}$|[-_./(])|[0-9]+-?[a-z]{1,12}$"
)
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_RUNS = r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+"
_DIGITS = frozenset("0123456789")
_JUDGED_LENGTH = 200
"""A long value is judged by its start."""


def has_digit(value: str) -> bool:
    return not _DIGITS.isdisjoint(value)


def is_placeholder(value: str) -> bool:
    """True for a variable, a template, a masked value, or words such as `your-api-key`."""
    spend(8 + len(value) // 30)  # this also pays for the pattern that read the value
    if value.startswith(("$", "%")) and not value.startswith(_REFERENCES):
        name = value.strip("$%").removeprefix("env:")
        return len(name) < 3 or (name.isidentifier() and (name.isupper() or name.islower() or not has_digit(name)))
    value = value[:_JUDGED_LENGTH]
    is_masked = "***" in value or "••" in value or value.endswith(("...", "…"))
    if is_masked or value.startswith(_REFERENCES) or " ${" in value:
        return True
    lower = value.lower()
    if lower in ("password", "pass", "passwd", "token", "changeme"):
        return True
    if "xxxx" in lower or lower.endswith("xxx") or (len(lower) > 5 and len(set(lower) - set("-_")) == 1):
        return not looks_generated(value.replace("x", "").replace("X", ""))
    has_stand_in = any(word in lower for word in _STAND_IN_WORDS) and not _STAND_IN_WORDS.isdisjoint(words_of(value))
    return has_stand_in and not any(len(part) > 5 and has_digit(part) for part in re.split(r"[-_ .]", value))


def is_no_secret(value: str) -> bool:
    """True for a placeholder, a keyword, a version, a date, an address, a path or a public key."""
    if value.lower().strip("[]()") in _CODE_WORDS or value.startswith(_PUBLIC) or is_placeholder(value):
        return True
    if len(value) > _JUDGED_LENGTH or value.isalnum():
        return False
    spend(len(value))
    if re.fullmatch(f"{_VERSION}|{_DATE}|{_COLOUR}|{_ADDRESS}", value):
        return True
    # Base64 has slashes too.
    is_base64 = "." not in value and _is_jumbled(value.replace("/", ""), 2.3)
    return bool(re.fullmatch(_FILE, value)) and not is_base64


def is_hash_or_uuid(value: str) -> bool:
    return bool(re.fullmatch(rf"(?:[\w.-]*[-_:.])?(?:(?:0x)?[0-9a-fA-F]{{7,}}|{_UUID})", value[:_JUDGED_LENGTH]))


def _is_jumbled(characters: str, longest_mean_run: float) -> bool:
    """True if its runs of small letters, capitals or digits are short, as in a random string and not in words."""
    runs = re.findall(_RUNS, characters)
    return len(runs) >= 5 and sum(map(len, runs)) <= longest_mean_run * len(runs)


def _has_every_class(value: str) -> bool:
    """True if it has small letters, capitals and digits, and no punctuation that suggests code."""
    return value.lower() != value != value.upper() and has_digit(value) and not re.search(r"""[\\"',]|\.[a-z]""", value)


def looks_generated(value: str) -> bool:
    """True if it holds a stretch that seems drawn at random, or is a code in groups such as `K7Q2-9XPD-44MA`."""
    value = value[:_JUDGED_LENGTH]
    if len(value) < 12 or not value.isascii():
        return False
    spend(10 + len(value))
    if " " in value:  # WordPress draws its keys from all printable characters
        return len(value) >= 40 and value.count(" ") <= len(value) // 12 and _is_jumbled(value, 1.8)
    # The name of a type such as `Ed25519PrivateKey` changes between letters and digits just as often.
    if value.isidentifier() and re.search(r"[a-z]{3}(?:Key|Token)", value):
        return False
    if _has_every_class(value) and _is_jumbled(value, 2.2):
        return True
    parts = re.findall(r"[A-Za-z0-9]+", value)
    for part in parts:
        if len(part) >= 12 and _is_jumbled(part, 3.3 if has_digit(part[:-2]) else 2.7):
            return True
        if len(part) >= 16 and has_digit(part) and not part.isdigit() and (part.isupper() or part.islower()):
            return True
        if len(part) >= 16 and part.islower() and len(re.findall("[aeiou]", part)) * 6 < len(part):
            return True
    mixed = [part for part in parts if len(part) >= 4 and len(re.findall(_RUNS, part)) >= 3 and has_digit(part)]
    return len(mixed) >= 2 or bool(re.search(_UUID, value)) or (bool(mixed) and _is_jumbled(value, 2.1))


def looks_chosen(value: str) -> bool:
    """True if it could be a password that a person chose: letters with a digit or a sign, or four joined words."""
    if not 6 <= len(value) <= _JUDGED_LENGTH or " " in value or not value.isascii() or re.match(_TECHNICAL, value):
        return False
    if '"' in value or "\\" in value or re.search(r"&\w+;|%[0-9A-F]{2}.*%[0-9A-F]{2}", value):  # encoded text
        return False
    if re.fullmatch(r"[\w.:$>-]+(?:\(.*\)|\[.*\]|<.*>|\()[;,]?|[#@-]+[\w/.-]+", value):  # a call, tag or option
        return False
    has_more_than_letters = has_digit(value) or re.search(r"\w[!@#$%^&*+?~]+\w|^[A-Z].*[!#$%*]$", value)
    is_phrase = re.fullmatch(r"(?:[A-Za-z]{3,}-){3,}[A-Za-z]{3,}", value)
    return bool(is_phrase or (has_more_than_letters and re.search(r"[A-Za-z].*[A-Za-z]", value)))


def looks_strong(value: str) -> bool:
    """True for a chosen password that no identifier resembles, such as `Winter2031!` or `Tr0ub4dor`."""
    if len(value) < 8 or not looks_chosen(value):
        return False
    has_sign = re.search(r"[!@#$%^&*]", value) and not re.search(r"[{}/\\|]|\$[A-Z_]{3}|%[sd]", value)
    has_both_cases = value.lower() != value != value.upper()
    has_chosen_digits = re.search(r"[A-Za-z][0-9][a-z]+[0-9]|^[A-Z][A-Za-z_-]*[a-z][_-]?[0-9]{2,4}$", value)
    has_chosen_digits = has_chosen_digits or re.fullmatch(r"[a-z]{6,}[0-9]{4}", value)
    return bool((has_sign and (has_digit(value) or has_both_cases)) or has_chosen_digits)


def stands_out(value: str, kind: Kind) -> bool:
    """True if the value's look alone marks it as a secret of that kind, where it might also be an ordinary word."""
    if len(value) < 6 or is_no_secret(value):
        return False
    if kind == "key":
        return len(value) >= 20 and looks_generated(value) and _is_one_jumble(value) and not is_hash_or_uuid(value)
    if re.fullmatch(r"0x[0-9a-fA-F]{40}", value):  # the address of a token on a blockchain
        return False
    if looks_generated(value) or looks_strong(value):
        return True
    is_identifier = value.islower() and ("_" in value or "." in value)
    return kind in ("password", "maybe_password") and looks_chosen(value) and not is_identifier


def _is_one_jumble(value: str) -> bool:
    return ":" not in value and "." not in value and _is_jumbled(value[:_JUDGED_LENGTH], 3.3)


def is_secret_literal(value: str, kind: Kind, name: str = "") -> bool:
    """True if a string that is plainly given to a name of that kind is a secret, and no label, name or sentence."""
    if kind not in ("password", "secret"):
        return bool(kind) and stands_out(value, kind)
    if len(value) < 4 or value != value.strip() or value[0] in "\"'`,)" or is_no_secret(value):
        return False
    if " " in value:
        return _is_passphrase(value, kind)
    if has_digit(value) or looks_generated(value):
        is_variable = value.isidentifier() and value.isupper() and "_" in value and not looks_generated(value)
        is_word_like = kind == "secret" and name.lower() == "token" and re.fullmatch(r"[a-z]+[.-][a-z.-]*\d+", value)
        return not (is_variable or is_word_like or re.match(r"0x[0-9a-fA-F]{40}$|\^.*[*+}$]$|.*\[a-z", value))
    if not value.isascii() or (kind == "secret" and (len(value) < 5 or name.lower() == "token")):
        return looks_chosen(value)  # a translated label, or a token of a parser
    words = words_of(value)
    names_itself = set(words) <= set(words_of(name)) or ("/" in value and kind_of(value))
    is_name = value.isidentifier() and (("_" in value and value.isupper()) or (len(words) > 1 and kind_of(value)))
    return not (names_itself or is_name or (value.istitle() and kind_of(value)))


def _is_passphrase(value: str, kind: Kind) -> bool:
    words = value[:_JUDGED_LENGTH].split()
    if len(words) >= 12 and all(word.isalpha() and word.islower() for word in words):  # a wallet's seed
        return _SENTENCE_WORDS.isdisjoint(words)
    if looks_generated(value) or (len(words) <= 3 and any(len(word) >= 8 and looks_chosen(word) for word in words)):
        return True
    if not _SENTENCE_WORDS.isdisjoint(map(str.lower, words)) or any(map(kind_of, words)) or not value.isascii():
        return False
    if not all(re.fullmatch(r"[\w!#&*@-]+", word) for word in words):
        return False
    return (value[0].islower() or has_digit(value) or len(words) > 3) and (kind == "password" or len(words) > 3)
