"""Works out which part of a test suite a command picks out, such as one file or the tests that match `-k`."""

import re
from collections.abc import Sequence

from .families import Family

_BY_NAME = frozenset(
    "-k -run -t -g -e --run --grep --filter --tests --example --testNamePattern --test-name-pattern -Dtest".split()  # noqa: SIM905
)
_BY_PART = {"cargo": ("-p", "--package", "--test"), "pytest": ("-m",)}
_ONLY_FAILED = ("--lf", "--last-failed", "--only-failures", "--onlyChanged", "--changed")
# After any other option, a word may be its value.
_SWITCH = r"-[qvxs]+|--|-race|-short|-cover|-failfast|--verbose|--quiet|--silent|--run|--runInBand|.*=.*"
_WHOLE = ("", "test", "tests", "spec", "src", "__tests__")
_SOURCE_FILE = r".*\.(?:py|[cm]?[jt]sx?|rb|go|php|exs|dart)\b.*"


def narrowing(words: Sequence[str], family: Family) -> list[str]:
    """Returns the test names and paths that a command is limited to. It is empty for a whole suite, or if unclear."""
    names = [word.rpartition("/")[2].partition("@")[0] for word in words]
    start = next((names.index(name) for name in (family.task, family.tool) if name in names), len(words))
    arguments, found = words[start + 1 : start + 40], []
    picking = (*_BY_NAME, *_BY_PART.get(family.tool, ())) if family.tool not in ("tox", "nox") else ()
    for before, word in zip(("--", *arguments), arguments, strict=False):
        option, _, value = word.partition("=")
        if option in picking and value:
            found.append(value)
        elif word in _ONLY_FAILED or (word[:1] != "-" and (before in picking or _is_a_place(before, word, family))):
            found.append(word)
    return [pick[:100] for pick in found if pick.removesuffix("...").strip("./") not in _WHOLE]


def _is_a_place(before: str, word: str, family: Family) -> bool:
    if before.startswith("-") and not re.fullmatch(_SWITCH, before):
        return False
    is_bare_name = (family.tool, family.task) == ("cargo", "test") or (family.tool == "unittest" and "." in word)
    return is_bare_name or (word[:1] != "$" and "=" not in word and ("/" in word or bool(re.match(_SOURCE_FILE, word))))


def leaves_out(narrowed: Sequence[str], failure: str) -> bool:
    """True if a run that was narrowed to these names and paths surely left out the test that the failure names."""
    file = re.search(r"[\w./-]+\.py(?=::)|[\w./-]+\.(?:test|spec)\.\w+|[\w./-]+_spec\.rb", failure)
    paths = [pick.partition("::")[0].strip("./") for pick in narrowed if "/" in pick or re.match(_SOURCE_FILE, pick)]
    if file and paths and not any(path in file[0] or file[0].strip("./") in path for path in paths):
        return True
    test = re.search(r"(?<=::)\w+(?![\w:])|(?<=--- FAIL: )\w+", failure)
    names = [pick.rpartition("::")[2] for pick in narrowed if "::" in pick or re.fullmatch(r"[\w|^$]+", pick)]
    parts = [part.strip("^$").lower() for name in names for part in name.split("|")]
    return bool(test and parts) and not any(part in failure.lower() for part in parts)
