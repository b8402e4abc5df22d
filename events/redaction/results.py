"""Redacts a tool call's output by its command: the token that `gh auth token` prints, or an echoed password."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..system.text import Json, encode_json
from .budget import spend
from .names import DESCRIBING, words_in, words_of
from .printers import Printing, printing_by
from .secrets import blank, occurrences_of
from .values import LINE_NUMBER, Span, is_hash_or_uuid, is_no_secret, is_secret_literal, stands_out

RESULT_FIELDS = words_in(
    "tool_response tool_output tool_result toolResult toolUseResult result output stdout stderr error content text "
    "lines fullOutput aggregated_output formatted_output llmContent returnDisplay resultDisplay detailedContent "
    "textResultForLlm text_result_for_llm partialOutput"
)
"""The hosts put a call's output in fields of these names."""
ARGUMENT_FIELDS = ("tool_input", "toolArgs", "args")
COMMAND_FIELDS = ("command", "cmd")
PATH_FIELDS = ("file_path", "filePath", "absolute_path", "path")
_HARMLESS_LABELS = DESCRIBING | words_in("user username login host hostname protocol database region port time date")
_WORD = r"""(?:(?P<label>[A-Za-z_][\w.-]{0,64}+)(?:=(?=[^=\s])|\\?["']? ?[:=] ?(?=[\\"' ])| {2,}|\t)[\s\\"']*)?"""
_WORD += r"""(?P<value>[^\s"'{}\[\],\\|]+)"""
_MOST_READ = 1_000_000
_MOST_NESTED = 16


def command_beside(fields: Json) -> str:
    """Returns the call's command, if this object holds the call's input as well as its result."""
    given = next((fields[name] for name in ARGUMENT_FIELDS if name in fields), None)
    return command_in(given) or command_in(fields)


def command_in(arguments: Any) -> str:
    """Returns a call's arguments as a command line. Reading or writing a file counts as `cat`."""
    arguments = _as_object(arguments) if type(arguments) is str else arguments
    if type(arguments) is not dict:
        return ""
    for name in COMMAND_FIELDS:
        command = arguments.get(name)
        if type(command) is list and all(type(word) is str for word in command):
            return str(command[2]) if len(command) == 3 and command[1] in ("-c", "-lc") else " ".join(command)
        if type(command) is str:
            return command
    return next((f"cat {arguments[name]}" for name in PATH_FIELDS if type(arguments.get(name)) is str), "")


def without_printed_secrets(fields: Json, command: str, given: Sequence[str]) -> Json:
    """Redacts what the command prints as a secret, and any of the secrets `given` to it that it prints back."""
    printing = printing_by(command)
    if not printing and not given:
        return fields

    def redacted(output: str) -> str:
        spans = occurrences_of(given, output)
        return blank(output, [*spans, *_printed(output[:_MOST_READ], printing)] if printing else spans)

    return with_results_replaced(fields, redacted)


def with_results_replaced(fields: Json, replace: Callable[[str], str]) -> Json:
    """Applies `replace` to each text in which a host puts what the call printed."""
    result: Json = _in_results(fields, replace, False, 0)
    return result


def _in_results(value: Any, redacted: Callable[[str], str], is_result: bool, depth: int) -> Any:
    if depth > _MOST_NESTED:
        return value
    if type(value) is dict:
        return {key: _in_results(item, redacted, key in RESULT_FIELDS, depth + 1) for key, item in value.items()}
    if type(value) is list:
        return [_in_results(item, redacted, is_result, depth + 1) for item in value]
    if type(value) is not str or not is_result:
        return value
    # Some hosts wrap the output in JSON, and send that as text.
    if (wrapped := _as_object(value)) and not RESULT_FIELDS.isdisjoint(wrapped):
        kept = _in_results(wrapped, redacted, False, depth + 1)
        return value if kept == wrapped else encode_json(kept)
    return redacted(value)


def _as_object(text: str) -> Json:
    """Parses the text as a JSON object, or returns an empty one."""
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(text))
    return {}


def _printed(output: str, printing: Printing) -> Iterator[Span]:
    # What comes before "Output:" is the host's own heading.
    heading = re.match(r"(?s)(?:<untrusted_context>\n|.{0,400}?\n)?Output:[ \n]", output)
    spend(8 * (output.count("\n") + output.count("\r")))
    lines = list(re.compile(rf"{LINE_NUMBER}[ \t]*([^\r\n]*)[\r\n]*").finditer(output, heading.end() if heading else 0))
    lines = [line for line in lines if line[1].strip() and not line[1].startswith(("<", "Process Group PGID"))]
    single_words = [line for line in lines if " " not in line[1].strip()]
    if printing.is_guess and not len(lines) == len(single_words) <= 3:
        return
    for line in lines:
        whole = line[1].rstrip().strip("\"'")
        start = line.start(1) + line[1].index(whole)
        is_one_word = " " not in whole and not re.search(r"""^[A-Za-z_][\w.-]*=[^=]|^[{\[]|["']|:$""", whole)
        if printing.is_alone and is_one_word and len(single_words) == 1:
            is_secret = len(whole) >= 4 and not is_no_secret(whole)
        elif printing.is_alone and len(lines) == 1 and " " in whole:
            is_secret = is_secret_literal(whole, "password")
        else:
            is_secret = is_one_word and _is_printed_secret(whole, printing)
        if is_secret:
            yield start, start + len(whole)
        elif not is_one_word:
            yield from _among_words(output, line.span(1), printing)


def _among_words(output: str, line: Span, printing: Printing) -> Iterator[Span]:
    """Yields the secrets among a line's words. In a sentence, such as an error message, they must look strong."""
    is_sentence = output.count(" ", *line) > 4 and "  " not in output[slice(*line)] and '"' not in output[slice(*line)]
    for word in re.compile(_WORD).finditer(output, *line):
        spend(6)
        label = words_of(word["label"] or "")
        is_label = word["value"].endswith(":") or output.startswith(('":', '\\":'), word.end())
        if is_label or (label and label[-1] in _HARMLESS_LABELS):
            continue
        if _is_printed_secret(word["value"], Printing("maybe_secret", False) if is_sentence else printing):
            yield word.span("value")


def _is_printed_secret(value: str, printing: Printing) -> bool:
    is_short_hash = len(value) < 16 and is_hash_or_uuid(value)
    return stands_out(value, printing.kind) and not is_short_hash
