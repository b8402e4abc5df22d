"""Reads the output of a build, a test or a linter to see whether it failed. A pipe to `tail` hides its exit code."""

import re
from collections.abc import Iterable

from ...events.shell.invocations import Invocation
from .families import may_check

_FAILURE_LINES = (
    r"(?:--- )?FAIL(?:ED|URE)?\b",  # go, jest, vitest, pytest, unittest, gradle
    r"panic: ",
    r"[=\s]*(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)\b(?:,| in |\s*$)",  # pytest, playwright
    r"ERROR (?:collecting |task failed|\S+\.py)",
    r"(?:Tests?|Test Suites|Test Files):?\s+[1-9]\d* failed",
    r"[1-9]\d* failing\b",  # mocha
    r"(?:#|ℹ) fail [1-9]",  # noqa: RUF001
    r"test result: FAILED",
    r"error(?:\[E\d+\]: |: could not compile|: test failed)",
    r"(?:vet: )?\S+\.go:\d+:\d+: ",
    r"[1-9]\d* issues?:",  # golangci-lint
    r"\S+[(:]\d+[,:]\d+\)?(?::| -) (?:fatal )?error\b",  # tsc, gcc, clang, swift, dotnet
    r"\S+:\d+: error: ",  # mypy, javac
    r"[1-9]\d* fail$",  # bun
    r"FAILURES!",  # phpunit
    r"Found [1-9]\d* errors?\b(?! \(\d+ fixed, 0 remaining)",
    r"✖ \d+ problems? \([1-9]",
    r"g?make(?:\[\d+\])?: \*\*\* ",
    r"npm (?:ERR!|error) ",
    r"ELIFECYCLE ",
    r"(?:\*\* )?(?:BUILD|Build|TEST) (?:FAILED|FAILURE)",
    r"Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])",
    r"\d+ (?:examples?|tests?|runs?), (?:\d+ assertions, )?[1-9]\d* failures?",
    r"Failed! +- Failed: +[1-9]",
    r"\d+% tests passed, [1-9]",
    r"Tests Passed: \d+,\s+Failed: [1-9]|\[-\] \S.* [\d.]+m?s \([\d.]+m?s\|",  # Pester
    r"\S+:\d+(?::\d+)? (?:error )?MD\d{3}/|Summary: [1-9]\d* error",  # markdownlint
)
# Task runners put a tag before each line, and `grep -n` a number.
_LINE_START = r"(?m)^(?:\d+[:-])?(?:\[[\w:. -]{1,40}\] ?)?[ \t]{0,16}"
_FAILURE = _LINE_START + "(?:" + "|".join(_FAILURE_LINES) + ")"
_HINTS = ("ail", "AIL", "rror", "ERR", "panic", ".go:", " issue", "***", "ELIFE", "[-] ", " MD0")
_MARKS = ("E  ", "✕", "✗", "●", "not ok", "xception", "fatal")
_DETAIL = r"\s{0,16}(?:E {3}|[✕✗●] |not ok \d|(?:[\w.]{0,80}(?:Error|Exception)|error|fatal)(?:\[\w+\])?: )"
# Lines that say which test or place failed, the best kind first. The rest of `_FAILURE_LINES` only count.
_NAMING = (
    r"--- FAIL: |(?:FAILED|ERROR) \S+\.py|(?:FAIL|ERROR): \w+ \(|test \S+ \.\.\. FAILED|---- \S+ stdout|rspec \./"
    r"|[✕✗●] (?!Console)|not ok \d|\(fail\) |FAIL +\S+ > |\S+ > .* FAILED$|\S+::\S+ FAILED|Failed \S+ \["
    r"|\[ERROR\] +\w+\.\w+|\[-\] \S|\S+:\d+(?::\d+)? (?:error )?MD\d{3}/",
    r"_{3,} \S+ _{3,}$|\d+\) \S|\S+\.\w+[(:]\d+[,:]\d*\)?(?::| -)? \S|panic: "
    r"|error(?:\[\w+\])?: (?!could not|test fail)",
    r"FAIL\s+\S|E {3}|[\w.]{0,80}(?:Error|Exception): ",
)
_PASS_LINES = (
    r"ok\s|PASS\b|OK\b|0 issues|Success: |All checks passed|BUILD SUCCESS|Build succeeded|Passed!|test result: ok",
    r".{0,60}\b[1-9]\d* (?:passed|passing|pass)\b|.{0,80}\b(?:0 failures|Failures: 0)\b|[#\u2139] fail 0"
    r"|100% tests passed|Tests Passed: [1-9]\d*,\s+Failed: 0|Summary: 0 error",
)


def failure_line(output: str) -> str:
    """Returns the first line in which a runner reports a failure, or "" if there is none."""
    if not any(hint in output for hint in _HINTS):
        return ""
    plain = "\n".join(line[:300] for line in without_colours(output).splitlines())
    found = re.search(_FAILURE, plain)
    return plain[found.start() :].strip().partition("\n")[0] if found else ""


def naming_lines(output: str) -> list[str]:
    """Returns the lines that name what failed, without a runner's tags. A line that only gives a count is left out."""
    plain = "\n".join(line[:300] for line in without_colours(output).splitlines())
    # Mocha gives a test's suite after the number, and its name on the next line.
    plain = re.sub(r"(?m)^( *\d+\) .*)\n +(\S.*:)$", r"\1 \2", plain)
    found = (re.findall(f"{_LINE_START}((?:{kind}).*)", plain) for kind in _NAMING)
    return [line.strip("_ ") for line in next(filter(None, found), ())]


def shows_a_pass(output: str) -> bool:
    return bool(re.search(f"{_LINE_START}(?:{'|'.join(_PASS_LINES)})", without_colours(output)))


def shows_failure(commands: Iterable[Invocation], output: str) -> bool:
    return bool(output) and any(map(may_check, commands)) and bool(failure_line(output))


def is_telling(line: str) -> bool:
    """True if a line of output reports a failure or an error, or names what failed."""
    if not any(hint in line for hint in (*_HINTS, *_MARKS)):
        return False
    plain = without_colours(line[:400])
    return bool(re.match(_FAILURE, plain) or re.match(_DETAIL, plain))


def without_colours(output: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output) if "\x1b" in output else output
