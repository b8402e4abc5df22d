"""Finds names such as `DB_PASSWORD`, `apiKey` or "client secret", and judges how surely each one names a secret."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from .budget import spend

Kind = Literal["password", "secret", "maybe_password", "maybe_secret", "key", ""]
"""How surely a name tells of a secret. The empty kind says that it does not.

Nearly any literal that is given to a `password` or a `secret` is redacted. For the `maybe_` kinds, as in `pass: ...` or
`MAPS_KEY=...`, the value must also look like a secret. For a plain `key` it must look random, and be no hash or UUID.
"""


def words_in(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "wachtwoord", "senha", "contrasena"),
    *("sshpass", "requirepass", "storepass", "keypass", "dbpass", "pgpass"),
    *("rootpw", "bindpw", "masterauth", "mnemonic"),
)
_NON_ASCII: dict[str, Kind] = {
    **dict.fromkeys(("密码", "密碼", "口令", "パスワード", "비밀번호", "암호", "ароль", "ontraseña"), "password"),
    **dict.fromkeys(("asło", "ösenord", "ifre", "ật khẩu"), "password"),
    **dict.fromkeys(("密钥", "秘钥", "金鑰", "令牌", "トークン", "シークレット", "APIキー", "토큰"), "maybe_secret"),
    **dict.fromkeys(("окен", "люч", "chlüssel", "clé"), "maybe_secret"),
}
"""Some of these words are listed without their first letter, so that it may be of either case."""
_TWO_WORDS = tuple(
    words.replace(" ", joint).encode()
    for words in ("recovery code", "backup code", "activation code", "totp seed", "otp seed")
    for joint in " _"
)
_SHORT_PASSWORDS = words_in("pass pw pwd passe psk pin passwords clave creds credential credentials")
_OFTEN_SECRET = words_in("auth authorization salt pepper pat secrets chave jeton segredo secreto")
_SECRET_KEYS = words_in(
    "api access secret private priv account signing encryption license licence master auth hmac jwt aes shared "
    "preshared unseal decryption crypto cipher"
)
_NOT_SECRET_KEYS = words_in(
    "public pub publishable site foreign sort partition range hash cache idempotency idempotent dedup dedupe object "
    "row unique composite lookup index translation message project issue query lock group shard kms "
    "host bucket file flag metric state redis s recv restore "
    "duplicate missing rsa dsa eddsa ecdsa"
)
_FUNCTION_WORDS = words_in("the a an this that for from with by of to and or no each its per")
_KEYS_OFTEN_NAMED_BY_HASH = words_in("gpg pgp git commit build primary secondary signingkey session")
_NOT_SECRET_TOKENS = words_in(
    "page next continuation pagination sync resume cancellation cancel eos bos pad unk sep cls mask stop "
    "design color idempotency max min num public publickey"
)
_NOT_SECRETS = words_in("existing pull tls has is use show hide forgot require requires invalid missing")
# After the telling word, these change nothing: `SECRET_KEY_BASE`, `DB_PASSWORD_PROD`.
_NEUTRAL = words_in(
    "base b value string text plain plaintext raw hex data prod production staging stage dev test live local new "
    "old current previous primary secondary confirm confirmation default v binary"
)
# `token_url` and `password_file` describe a secret without holding one.
DESCRIBING = words_in(
    "address addr alg algorithm alias arn at budget checksum column count digest dir endpoint env error etag expiry "
    "field file fingerprint format hash hashed header hint id ids index kind label len length limit max message "
    "method min mode name names path pattern policy prefix prompt provider re ref regex required sha sid size source "
    "through thumbprint ttl type uri url usage uuid var version accessor encoder hasher"
)
NEEDLES = (
    *("pass", "pw", "secret", "token", "key", "cred", "auth", "salt", "pepper", "_pat", "psk", "_pin", "mnemonic"),
    *("kennwort", "wachtwoord", "senha", "contrasena", "clave", "chave", "jeton", "segredo"),
)
"""Every name that tells of a secret holds one of these, in some case of letters."""
_ENDINGS = "s|o|e|d|words?|wd|wort|phrase|code|entials?|orization"
_BYTE_NEEDLES = tuple(needle.encode() for needle in NEEDLES)
ALL_NEEDLES = (*_BYTE_NEEDLES, *_TWO_WORDS)
_ONLY_NAMES = bytes(byte if byte in b"abcdefghijklmnopqrstuvwxyz0123456789_-." else 32 for byte in range(256))
_NEED_THE_WORD_BEFORE = ("passe", "key", "keys", "token")
_ASCII = bytes(range(128))
_NON_ASCII_PARTS = {word: word.encode().translate(None, _ASCII).decode() for word in _NON_ASCII}
_LONGEST = 64
SECRET_FILE_WORDS = ("secret", "token", "pass", "key", "pw")


class Name(NamedTuple):
    start: int
    end: int
    kind: Kind


def names_in(text: str, lower: bytes, present: set[bytes]) -> list[Name]:
    """Returns the names of secrets in order. `lower` is the text in lower case, and `present` its keywords."""
    found = [] if text.isascii() else list(_non_ascii_names(text))
    if present:
        found += _one_word_names(text, lower, present)
        for words in present.intersection(_TWO_WORDS):
            spend(3 * lower.count(words))
            found += (Name(*match.span(), "maybe_secret") for match in re.finditer(words + rb"s?\b", lower))
    return sorted(found)


def _one_word_names(text: str, lower: bytes, present: set[bytes]) -> Iterator[Name]:
    needles = [needle for needle in _BYTE_NEEDLES if needle in present]
    if not needles:
        return
    seen, spaced = set(), lower.translate(_ONLY_NAMES) + b" "
    for needle in needles:
        at = lower.find(needle)
        while at >= 0:
            spend(8)
            floor = at - _LONGEST if at > _LONGEST else 0
            start = spaced.rfind(b" ", floor, at) + 1 or floor
            end = spaced.find(b" ", at, at + _LONGEST)
            if end < 0:
                end = at + _LONGEST
            if end - start < _LONGEST and start not in seen and text[end : end + 1] != "/":
                seen.add(start)
                name = text[start:end].rstrip(".")
                kind = _kind_in_prose(name, text, start) if name.lower() in _NEED_THE_WORD_BEFORE else kind_of(name)
                if kind and not text.endswith("etc/", 0, start):  # /etc/passwd
                    yield Name(start, start + len(name), kind)
            at = lower.find(needle, end)


def _non_ascii_names(text: str) -> Iterator[Name]:
    # Most such texts have only a few arrows or dashes, so those characters are searched first.
    non_ascii = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode("utf-8", "surrogatepass")
    for word in [word for word, part in _NON_ASCII_PARTS.items() if part in non_ascii]:
        at = text.find(word)
        while at >= 0:
            spend(4)
            # From U+2E80 on, the scripts put no space between words.
            if not text[at + len(word) : at + len(word) + 1].islower() or word > "\u2e80":
                yield Name(at, at + len(word), _NON_ASCII[word])
            at = text.find(word, at + 1)


def _kind_in_prose(name: str, text: str, start: int) -> Kind:
    """Judges a name together with the word before it, which in prose belongs to it: "API key", "page token"."""
    if name.lower() == "passe":  # mot de passe
        return "password" if text.endswith("de ", 0, start) else kind_of(name)
    if text[start - 1 : start] == " ":
        earlier = text[max(0, start - 20) : start - 1].rpartition(" ")[2].lstrip("\"'`*(").rpartition("\n")[2]
        if earlier.isalpha() and earlier.lower() not in _FUNCTION_WORDS:
            return kind_of(f"{earlier} {name}")
    return kind_of(name)


def weaker(kind: Kind) -> Kind:
    """Returns the kind to judge by when it is not certain that the value belongs to the name."""
    return "key" if kind == "key" else "maybe_secret"


def words_of(name: str) -> list[str]:
    """`apiKey`, `API_KEY` and `api-key` all give `["api", "key"]`."""
    if name.isascii() and name.islower() and name.replace("_", "").isalpha():  # spares most hooks a pattern
        return name.replace("_", " ").split()
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


@lru_cache(4096)
def kind_of(name: str) -> Kind:
    """Returns how surely the name is a secret's: "password" for `DB_PASSWORD`, and "" for `token_url`."""
    lower = name.lower()
    if not name.isascii():
        return next((kind for word, kind in _NON_ASCII.items() if name.endswith(word)), "")
    if len(name) > _LONGEST or not any(needle in lower for needle in NEEDLES):
        return ""
    words = words_of(name)
    if words[-2:] == ["secret", "id"]:  # Vault's AppRole logs in with one
        return "maybe_secret"
    for at in reversed(range(len(words))):
        kind = _kind_of_word(words[at], words[at - 1] if at else "", name)
        if kind is None:
            continue
        after = words[at + 1 :]
        if _NEUTRAL.issuperset(after):
            return kind
        is_file_or_member = "." in lower[lower.rfind(words[at]) :]
        if not kind or is_file_or_member or after[-1] in DESCRIBING or kind == "key":
            return ""
        if kind == "password" and name.isupper():
            return "maybe_password"
        return "maybe_secret" if kind in ("password", "secret") else "key"
    return ""


def _kind_of_word(word: str, before: str, name: str) -> Kind | None:
    """Returns None if the word says nothing, and the empty kind if it says that the value is no secret."""
    if word.endswith(_PASSWORDS):
        return "" if before in _NOT_SECRETS else "password"
    if word in _SHORT_PASSWORDS and (word != "pin" or name.lower().endswith("_pin")):
        is_setting = before and name.isupper() and word in ("pass", "pw", "pwd", "psk")
        return "password" if is_setting else "maybe_password"
    if word.endswith("secret"):
        return "" if before in _NOT_SECRETS else "secret"
    if word.endswith("token"):
        return "" if before in _NOT_SECRET_TOKENS or "PublicKey" in name else "secret"
    if word.endswith(("key", "keys")):
        return _kind_of_key(word.rpartition("key")[0] or before, word, name)
    if word == "tokens":
        return "maybe_secret" if before in _SECRET_KEYS else ""
    if word == "auth" and before and name.isupper():
        return "maybe_password"
    is_often_secret = word in _OFTEN_SECRET and (word != "pat" or name.lower().endswith("_pat"))
    return "maybe_secret" if is_often_secret else None


def _kind_of_key(qualifier: str, word: str, name: str) -> Kind:
    if qualifier in _NOT_SECRET_KEYS or "public" in name.lower():
        return ""
    if not qualifier or qualifier in _KEYS_OFTEN_NAMED_BY_HASH or word in _KEYS_OFTEN_NAMED_BY_HASH:
        return "maybe_secret" if qualifier == "session" and name.isupper() else "key"
    return "secret" if qualifier in _SECRET_KEYS and word.endswith("key") else "maybe_secret"


def is_secret_file(path: str) -> bool:
    """True for a file that holds one secret and nothing else, such as `~/.vault-token` or `config/master.key`."""
    folder, _, name = path.replace("\\", "/").rpartition("/")
    stem = name.removesuffix(".txt").lstrip(".")
    if folder.endswith("/etc") or not stem.isascii() or not any(word in path.lower() for word in SECRET_FILE_WORDS):
        return False
    is_mounted = folder.endswith("run/secrets") and "." not in stem
    return is_mounted or (kind_of(stem) in ("password", "secret") and bool(kind_of(stem.rpartition(".")[2])))


def sign() -> str:
    """Returns a regex that matches every text with such a name in it, so that an import can skip other texts."""
    return "|".join(
        [
            # Every record of a model's answer counts its "tokens", so that plural needs a telling word before it.
            f"(?i:token|(?:{'|'.join(needle for needle in NEEDLES if needle != 'token')})(?:{_ENDINGS})?)(?:[^a-z]|$)",
            f"(?i:{'|'.join(sorted(_SECRET_KEYS))})[^A-Za-z]*(?i:tokens)",
            f"(?i:{b'|'.join(_TWO_WORDS).decode()})",
            *_NON_ASCII,
        ]
    )
