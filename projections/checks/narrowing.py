"""Which part of a suite a test command picks out."""

import re
from collections.abc import Sequence

from .families import Family
from .shell_words import Words

_BY_NAME = frozenset(
    "-k -run -t -g -e --run --grep --filter --tests --example --testNamePattern --test-name-pattern -Dtest".split()  # noqa: SIM905
)
_BY_PART = {"cargo": ("-p", "--package", "--test"), "pytest": ("-m",)}
_ONLY_FAILED = ("--lf", "--last-failed", "--only-failures", "--onlyChanged", "--changed")
# After any other option, a word may be its value.
_SWITCH = r"-[qvxs]+|--|-race|-short|-cover|-failfast|--verbose|--quiet|--silent|--run|--runInBand|.*=.*"
_WHOLE = ("", "test", "tests", "spec", "src", "__tests__")
_SOURCE_FILE = r".*\.(?:py|[cm]?[jt]sx?|rb|go|php|exs|dart)\b.*"


def narrowing(words: Words, family: Family) -> list[str]:
    """The names and paths that it is limited to. Empty for the whole suite, and wherever that is unclear."""
    names = [word.rpartition("/")[2].partition("@")[0] for word in words]
    start = next((names.index(one) for one in (family.task, family.tool) if one in names), len(words))
    arguments, found = words[start + 1 : start + 40], []
    picking = (*_BY_NAME, *_BY_PART.get(family.tool, ())) if family.tool not in ("tox", "nox") else ()
    for before, word in zip(("--", *arguments), arguments, strict=False):
        option, _, value = word.partition("=")
        if ">" in word or "<" in word:
            break
        if option in picking and value:
            found.append(value.strip("\"'"))
        elif word in _ONLY_FAILED or (word[:1] != "-" and (before in picking or _is_a_place(before, word, family))):
            found.append(word)
    return [one[:100] for one in found if one.removesuffix("...").strip("./") not in _WHOLE]


def _is_a_place(before: str, word: str, family: Family) -> bool:
    if before.startswith("-") and not re.fullmatch(_SWITCH, before):
        return False
    is_bare_name = (family.tool, family.task) == ("cargo", "test") or (family.tool == "unittest" and "." in word)
    return is_bare_name or (word[:1] != "$" and "=" not in word and ("/" in word or bool(re.match(_SOURCE_FILE, word))))


def leaves_out(narrowed: Sequence[str], failure: str) -> bool:
    """Whether such a run surely did not include the test that this line names."""
    file = re.search(r"[\w./-]+\.py(?=::)|[\w./-]+\.(?:test|spec)\.\w+|[\w./-]+_spec\.rb", failure)
    paths = [one.partition("::")[0].strip("./") for one in narrowed if "/" in one or re.match(_SOURCE_FILE, one)]
    if file and paths and not any(path in file[0] or file[0].strip("./") in path for path in paths):
        return True
    test = re.search(r"(?<=::)\w+(?![\w:])|(?<=--- FAIL: )\w+", failure)
    names = [one.rpartition("::")[2] for one in narrowed if "::" in one or re.fullmatch(r"[\w|^$]+", one)]
    parts = [part.strip("^$").lower() for name in names for part in name.split("|")]
    return bool(test and parts) and not any(part in failure.lower() for part in parts)
