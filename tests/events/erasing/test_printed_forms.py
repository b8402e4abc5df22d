import html
import json
import re
import shlex
import unicodedata
from urllib.parse import quote, quote_plus

import pytest

from hookledger.events.erasing.printed_forms import LONGEST, Wanted
from hookledger.events.redaction.secrets import redact
from hookledger.events.system.errors import UsageError

LINES = 'Zoë Müller, "Haus & Hof" 😀\nC:\\new\\table 100%\nRue de l\'Église 12'


def holds(text, *strings):
    return Wanted(text, redact(text)).is_in(strings)


def each_line(template):
    return lambda text: "\n".join(template.format(number, line) for number, line in enumerate(text.split("\n"), 9))


PRINTERS = {
    "diff": each_line("-an older line {0}\n+{1}"),
    "cat": each_line("{0:6}\t{1}"),
    "grep": each_line("docs/people.md:{0}:{1}"),
    "blame": each_line("3f2a9c1e (dev 2026-01-02 10:11:12 +0100 {0}) {1}"),
    "json": json.dumps,
    "json twice": lambda text: json.dumps(json.dumps(text)),
    "bytes": lambda text: repr(text.encode()),
    "ascii": ascii,
    "git": lambda text: "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in repr(text).encode()),
    "backslashes": re.escape,
    "shell": shlex.quote,
    "sql": lambda text: text.replace("'", "''"),
    "percent": quote,
    "form": quote_plus,
    "percent twice": lambda text: quote(quote(text)),
    "html": html.escape,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "colours": lambda text: text.replace("ll", "\x1b[01;31m\x1b[Kll\x1b[m\x1b[K"),
    "colours in json": lambda text: json.dumps(text.replace("ll", "\x1b[1ml\x1b[0ml")),
    "upper case": str.upper,
}


@pytest.mark.parametrize("name", PRINTERS)
@pytest.mark.parametrize("text", [LINES, LINES.partition("\n")[0]], ids=["lines", "line"])
def test_a_text_is_found_as_tools_print_it_and_its_neighbour_is_not(name, text):
    assert holds(text, "before", f"output: {PRINTERS[name](text)}", "after")
    assert not holds(text, PRINTERS[name](text.replace("Hof", "Hut")))


def test_a_patch_in_parts_and_a_wrapped_sentence_are_found():
    assert holds(LINES, *(f"+{line}" for line in LINES.split("\n")))
    assert holds("the merger closes in May", "  7→# Note that the merger\n  8→# closes in May.")
    assert not holds("type user", "type", "user")


@pytest.mark.parametrize(
    ("text", "stored", "is_found"),
    [
        ("postgres://app:s3cr3t@db.acme.internal", "url: postgres://app:[REDACTED]@db.acme.internal/app", True),
        ("host: db.acme\npassword: s3cr3t-x", "1: host: db.acme\n2: password: [REDACTED]", True),
        ("correct1 horse battery staple", "password=[REDACTED] horse battery staple", True),
        ("postgres://app:s3cr3t@db.acme.internal", "postgres://app:[REDACTED]@db.other.internal", False),
        ("ghp_" + "Zq8Xw3Lk9Pv2Rt7Ym4Nb6H", "token [REDACTED]", False),
        ("the password is hunter and it opens the vault", "the password is [REDACTED]\nnext", False),
    ],
)
def test_a_partly_redacted_text_is_found_only_if_enough_of_it_shows(text, stored, is_found):
    assert holds(text, stored) == is_found


def test_too_long_a_text_is_refused():
    with pytest.raises(UsageError, match="at most"):
        Wanted("x" * (LONGEST + 1), "")
