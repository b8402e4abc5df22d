"""Recognises the commands whose job is to print a secret, such as `gh auth token` or `printenv DB_PASSWORD`."""

import re
from functools import lru_cache
from typing import NamedTuple

from .budget import spend
from .names import NEEDLES, Kind, is_secret_file, kind_of


class Printing(NamedTuple):
    kind: Kind
    is_alone: bool
    """True if the secret is all that the command line prints, so that even a plain word is taken for it."""
    is_guess: bool = False
    """True if only a word such as `join-token` suggests it. The output must then be a few bare words."""


_PRINTS_A_SECRET = (
    r"git(?: -\S+ \S+)* credential(?:-\w+)? (?:fill|get)|(?:docker|git)-credential-\S+ get|auth[: ]token\b"
    r"|auth git-credential|print-(?:access|identity|refresh)-token|get-(?:access-|authorization-)?token\b"
    r"|get-login-password|generate-db-auth-token|get-secret-value|get-random-password|--with-decryption"
    r"|secrets versions access|keyvault secret show|get-key-string|(?:kubectl|oc) .*create token|whoami (?:-t|--show-t)"
    r"|(?:kubectl|oc) .*get secrets?\b.*\.data|view-secret |(?:vault|bao) (?:kv get|read|print token|token create)"
    r"|\bop (?:read|item get .*--(?:reveal|otp|fields?))|\bbw (?:get (?:password|totp|notes)|unlock)|lpass show"
    r"|^(?:go)?pass (?:show |\w+/)|secret-tool lookup|keyring get|find-(?:generic|internet)-password.* -[wg]"
    r"|(?:doppler|infisical) secrets get|chamber read|tokens? (?:create|generate|issue)\b|tokens:create|--show-secrets"
    r"|ansible-vault view|sops (?:-d|--decrypt|decrypt)|credentials:show|wg gen(?:key|psk)|Get-Secret\b"
    r"|Get-AzKeyVaultSecret|(?:rails|rake) secret\b|phx\.gen\.secret|key:generate --show|initialAdminPassword"
)
# What these print may also be a name, an id or a setting.
_MAY_PRINT_A_SECRET = (
    r"openssl rand |^(?:pwgen|apg|mkpasswd)\b|/dev/urandom|secrets\.token_|randomBytes\(|generate_key\(|SecureRandom"
    r"|get_random_secret_key|^az .*(?:keys|credential) (?:list|show|reset|renew)"
    r"|^gpg .*(?: -\w?d\w?|--decrypt) |^gpg -\w?d|(?:doppler|infisical) (?:secrets|export)"
)
# These print the value whose name they are given.
_LOOKS_UP = (
    r"\bprintenv |config(?:ure)?[: ](?:--\S+ )*(?:get|--get|print)\b|^git config |(?:terraform|tofu|stack) output "
    r"|^(?:jq|yq) |--query[ =]|--fields?[ =]|-field[ =]|jsonpath|--format[ =]|(?:redis|valkey)-cli .*(?i:get) "
    r"|(?:env|variables?|vars|secrets?)[: ]get |GetEnvironmentVariable"
)
_PRINTS_FROM_CODE = r"""(?:python\S*|node|ruby|php|deno|bun|rails) .*(?:print|console\.log|puts|echo|-p )"""
_SELECTS = r"(?i)\bselect (.{1,300}?) from "
_ONLY_MENTIONS = r"(?:e?grep|rg|ag|man|which|type|git (?:commit|log|grep)|gh (?:pr|issue))\b|.* (?:--help|-h)$"
_PASSES_ON = r"(?:base64|jq|yq|tr|cut|head|tail|e?grep|awk|sed|cat|xargs(?: echo)?$|tee|sort|fold|openssl|python)"
_QUIET = r"$|(?:cd|export|source|set|unset|\.|sleep|true) |\w+=\S*$|echo(?: \"\"| '')?$"
HINTS = (
    *NEEDLES,
    *("rand", "decrypt", "vault", "bao ", "op ", "bw ", "whoami", "sops", "gpg", "apg", "chamber", "infisical"),
)
"""Every command that prints a secret holds one of these."""
_MOST_READ = 4000


def printing_by(command: str) -> Printing | None:
    """Returns how surely the command line prints a secret, or None if it is not known to print one."""
    command = command[:_MOST_READ]
    lower = command.lower()
    for hint in HINTS:
        if hint in lower:
            spend(20 * len(command))
            return _by_command_line(command)
    return None


@lru_cache(64)
def _by_command_line(command: str) -> Printing | None:
    # What follows the opening of a here-document is data.
    command = re.sub(r"(?s)(<<-? ?['\"]?[A-Za-z]\w*[^\n]*).*", r"\1", command.replace("\\\n", " "))
    statements = [_split(statement, r"\|") for statement in _split(command, r"&&|\|\||[;\n]")]
    printed = [printing for stages in statements if (printing := _by_pipeline(stages))]
    if not printed:
        return None
    speaking = [stages for stages in statements if not re.match(_QUIET, stages[0])]
    best = max(printed, key=lambda printing: (printing.is_alone, not printing.is_guess, printing.kind == "password"))
    return best._replace(is_alone=best.is_alone and len(speaking) <= 1)


def _split(command: str, separators: str) -> list[str]:
    """Splits the command at the separators that are outside quotes and `$(...)`."""
    parts, start = [], 0
    for token in re.finditer(rf"""'[^']*'|"(?:[^"\\]|\\.)*+"|\$\([^()]*\)|({separators})""", command):
        if token[1]:
            parts.append(command[start : token.start()].strip())
            start = token.end()
    return [*parts, command[start:].strip()]


def _by_pipeline(stages: list[str]) -> Printing | None:
    """Looks at the last program, and at earlier ones for as long as their output is passed on, as by `jq` or `tr`."""
    found = None
    is_decoded = any(re.match(r"base64 -(?:d|D|-decode)|(?:jq|yq) .*@base64d", stage) for stage in stages)
    for at in reversed(range(len(stages))):
        stage = stages[at]
        if re.search(r"(?<![2&=-])> ?[\w./~$\"]", re.sub(r"""'[^']*'|"[^"]*\"""", "x", stage)):
            break
        found = _by_program(stage) or found
        if is_decoded and re.search(r"(?:kubectl|oc) .*get secrets?\b", stage):
            found = Printing("password", True)
        # `grep NAME .env | cut -d= -f2` leaves the value without its name.
        if at and re.match(r"""(?:cut -d|awk -F) ?["']?=|sed .*=""", stage) and "grep " in stages[at - 1]:
            found = found or _by_names(stages[at - 1])
        if not re.match(_PASSES_ON, stage):
            break
    return found


def _by_program(stage: str) -> Printing | None:
    if re.match(_ONLY_MENTIONS, stage):
        return None
    if re.match(r"(?i)(?:echo|printf|write-(?:host|output)) |\$env:", stage):
        variables = re.findall(r"\$(?:env:)?(\w+)|\$\{(\w+)(?:\}|:-)|%(\w+)%", stage)
        inner = re.search(r"\$\((.*)\)", stage)
        named = _by_names(" ".join(map("".join, variables)))
        return named or (_by_pipeline(_split(inner[1], r"\|")) if inner and "$(" not in inner[1] else None)
    stage = re.sub(r"\$\([^()]*\)|`[^`]*`", "", stage)  # what is captured is not printed
    if re.search(_PRINTS_A_SECRET, stage):
        return Printing("password", True)
    if re.search(_MAY_PRINT_A_SECRET, stage):
        return Printing("maybe_secret", False)
    if files := re.search(r"(?:^|[ \"'])(?:cat|head|tail|less|Get-Content|base64) (.*)", stage):
        paths = [word.strip("\"'") for word in files[1].split() if not word.startswith("-")]
        return Printing("password", len(paths) == 1) if any(map(is_secret_file, paths)) else None
    if columns := re.search(_SELECTS, stage):
        return _by_names(columns[1], is_alone="," not in columns[1] and "(" not in columns[1])
    if lookup := re.search(_LOOKS_UP, stage):
        return _by_names(stage[lookup.start() :])
    if code := re.search(_PRINTS_FROM_CODE, stage):
        return Printing("maybe_secret", False, is_guess=True) if _by_names(stage[code.end() :]) else None
    if re.match(r"(?:git|ls|find|wc|stat|\w*sum) ", stage):
        return None
    words = (re.sub(r"\.(?:sh|py|js|rb|ps1)$", "", word.rpartition("/")[2]) for word in stage.split()[:5])
    is_named = any("=" not in word and word[:1] != "-" and kind_of(word) in ("password", "secret") for word in words)
    return Printing("maybe_secret", False, is_guess=True) if is_named else None


def _by_names(words: str, *, is_alone: bool = True) -> Printing | None:
    """Judges a command that prints the variables or fields named in `words`, by the most telling name."""
    kinds = {kind_of(name.strip(".")) for name in re.findall(r"(?<![\w.-])[\w.][\w.-]*", words)}
    if not kinds.isdisjoint(("password", "secret")):
        return Printing("password", is_alone)
    doubtful: tuple[Kind, ...] = ("maybe_password", "maybe_secret", "key")
    return next((Printing(kind, False, is_guess=True) for kind in doubtful if kind in kinds), None)
