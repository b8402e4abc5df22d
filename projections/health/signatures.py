"""Reduces calls, errors and sentences to short forms, by which the reducers recognise a repeat or quote them."""

import re
from math import sqrt
from zlib import crc32

from ...events.sources import reader_of
from ...events.sources.fields import tables
from ...events.system.text import Json
from ..checks.error_lines import describes_an_error, error_in
from ..checks.families import may_check
from ..steps.call import Call

_ERROR_WORDS = ("error", "fail", "panic", "assert", "expect", "exception", "fatal", "not ", "no such", "denied", ".go:")
# This matches what differs between two runs of one failure: colours, times, addresses, scratch paths and line numbers.
_INCIDENTAL = (
    r"\x1b\[[0-9;]*m|\d[\d.]{0,20} ?(?:m?s|seconds?)\b|0x[0-9a-f]+|/(?:tmp|var/folders)/\S+"
    r"|[\d/-]{10}[t ]\d\d|:\d[\d.]*|line \d+|\(\d+,\d+\)"
)
_UNSPACED = r"[\u3040-\u30ff\u3400-\u9fff]"
_IGNORED_INPUT = ("description", "timeout")
_COMMON = frozenset(
    "about add after again all also and answer any are before but can check code could did does don edit edits failed "  # noqa: SIM905
    "file files fix for from get had has have how into its just let like look make more need new next not now one only "
    "our out passed please refused refusing run said see should some that the their them then there these they this "
    "use using want was were what when where which while why will with work would you your".split()
)


def digest(text: str, length: int = 6) -> str:
    return f"{crc32(text.encode('utf-8', 'replace')):08x}"[:length]


def call_signature(call: Call) -> str:
    """Returns a digest that is equal for two calls which ask for the same thing."""
    if call.traits.runs_command:
        return digest(call.subject.strip())
    return digest(call.tool + repr(sorted(item for item in call.input.items() if item[0] not in _IGNORED_INPUT)))


def error_of(call: Call) -> str:
    """Returns the line that describes a failed call's error, or "" if its output has none."""
    output = reader_of(call.host).readable(call.output)
    if not call.traits.runs_command:  # These tools begin with the error, and may go on to quote their input.
        return one_line(next(filter(describes_an_error, output.splitlines()), ""), 200)
    # What several programs or a test runner printed first need not be about the failure.
    programs = [command for command in call.commands if command.program != "cd"]
    is_all_error = len(programs) == 1 and (not may_check(programs[0]) or output.strip().count("\n") < 2)
    return one_line(error_in(output, or_first_line=is_all_error), 200)


def error_signature(call: Call) -> str:
    """Returns a digest that is equal for two calls which failed with the same error."""
    if not (error := error_of(call)):
        return digest(call_signature(call) + re.sub(_INCIDENTAL, "", call.output.lower()))
    if not call.traits.runs_command:
        return digest(f"{call.tool} {call.subject} {error}")
    lines = (line.strip()[:300] for line in call.output.lower().splitlines() if not line.startswith("exit code "))
    error_lines = {error.lower(), *(line for line in lines if any(word in line for word in _ERROR_WORDS))}
    return digest("\n".join(sorted({re.sub(_INCIDENTAL, "", line) for line in error_lines})))


def keywords(text: str) -> set[str]:
    """Returns the rough stems of the text's uncommon words: "Fix the rounding errors" gives round and error."""
    words = re.findall(r"[^\W_]{3,}", text[:2000].lower())
    return {word.removesuffix("ing").removesuffix("ed").rstrip("s")[:8] for word in words if word not in _COMMON}


def terms(text: str) -> set[str]:
    """Returns `keywords` in any script. Chinese and Japanese have no spaces, so each pair of signs counts as a word."""
    return keywords(re.sub(_UNSPACED, " ", text)) | set(re.findall(f"(?=({_UNSPACED}{{2}}))", text[:2000]))


def cosine(first: set[str], second: set[str]) -> float:
    return len(first & second) / sqrt(len(first) * len(second)) if first and second else 0.0


def one_line(text: str, most: int) -> str:
    """Returns the text as one printable line of at most `most` characters."""
    words = " ".join(text[: most * 8].split())
    if not words.isprintable():
        words = "".join(filter(str.isprintable, words))
    return words if len(words) <= most else f"{words[: most - 1].rstrip()}…"


def quoted_command(call: Call) -> str:
    return f"`{one_line(call.subject.replace(' 2>&1', ''), 70)}`"


def edits_in(call: Call) -> list[Json]:
    """Returns the input of each edit that an editing call makes. Most make only one."""
    return tables(call.input.get("edits")) or [call.input]
