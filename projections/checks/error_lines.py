"""Picks out the lines of a failed call's output that describe its error, as opposed to counting or wrapping it."""

import re

from .failures import is_telling, naming_lines, without_colours

_HINT = r"(?i)error|fatal|fail|not found|no such|cannot|denied|unknown|not permitted|unable to|refused"
# A line made of nothing but these words and numbers could stand under any failure.
_GENERIC = frozenset(
    "a above an and at build checks code command details duration elifecycle emitted err error errors exit exited fail "  # noqa: SIM905
    "failed failing failure failures fatal file files for found in inconclusive issue issues more ms none notrun null "
    "of ok output pass passed passing problem problems process ran result run running s script seconds see signal "
    "skipped some status stderr stdout success suite suites summary task test testing tests the time todo total true "
    "false warning warnings was were while with".split()
)
# These lines have other words too, and still only report that something else failed, or that a test passed.
_WRAPPER = (
    r"(?i)exit(?:ed)? (?:with )?(?:non-zero )?(?:exit )?(?:code|status)|\(code \d+\)|task failed|^g?make\b.*\*\*\*"
    r"|^(?:FAIL\s+)+\S+\s+(?:\[|[\d.]+s)|^# |: # |^Traceback \(|\b(?:warning|note|hint):|^Found \d+ errors?"
    r"|could not compile|aborting due to|^npm (?:ERR!|error) (?:A complete log|code|path|command|workspace|location)"
    r"|^(?:Command|Directory|Background PIDs|Process Group PGID): |following (?:build commands|issue)|^[$>] "
    r"|^\W{0,4}[✓✔] "
)
_COUNT = (
    r"(?i)(?<![\w.])(\d{1,6}) (?:tests? )?(?:failed|failing|failures?|fail|errors?|issues?|problems?)\b(?!:\s*\d)"
    r"|\b(?:failed|failures|errors): +(\d{1,6})\b"
)


def error_in(output: str, *, or_first_line: bool = False) -> str:
    """Returns the line that says most about the error, or "" if the output only says that something failed.

    `or_first_line` is for an output that is known to be an error message, in whatever words or language.
    """
    lines = [line.strip()[:400].removeprefix("Output: ") for line in without_colours(output).splitlines()]
    for candidates in (
        naming_lines(output),
        filter(is_telling, lines),
        (line for line in lines if re.search(_HINT, line)),
        lines if or_first_line else (),
    ):
        if line := next(filter(describes_an_error, candidates), ""):
            return line
    return ""


def describes_an_error(line: str) -> bool:
    """False for a summary or a wrapper, such as `1 issues:`, `### Error` or `Error: (none)`."""
    words = [word for word in re.findall(r"[^\W\d_]+", line.lower()) if word not in _GENERIC]
    return (len(words) > 1 or len("".join(words)) > 4) and not re.search(_WRAPPER, line)


def failure_count(output: str) -> int:
    """Returns how many tests or issues the runner's last summary counts as failing, or 0 if it gives no count."""
    counts = [int(before or after) for before, after in re.findall(_COUNT, without_colours(output))]
    return next(filter(None, reversed(counts)), 0)
