"""Compresses and decodes what `views.db` stores of steps and reducers' states: JSON, deflated with a dictionary.

Steps that are stored together are deflated together instead, as a "page" with one on each line. That halves their size.
The row of such a step holds a "place": a number that names the page and the line.
"""

import json
import zlib
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any

from ..steps.call import Call
from ..steps.step import Note, Prompt, Step

PAGE_STEPS = 64
_CLASSES: dict[str, type[Step]] = {
    **{shape.kind: shape for shape in Step.__subclasses__() if shape is not Note},
    **dict.fromkeys(("command", "notice", "briefing"), Prompt),
    "tool_call": Call,
}

# One step is too short to compress well without a preset dictionary. To change it, raise STEPS_VERSION.
_DICTIONARY = (
    b'"gate":{"verdict":"ask","rule":"","reason":"","target":"","policy":""},"approval":{"asked_at":,"ruling":["user",'
    b'"",observed","inferred","prompts":"reported","checked":true,"ran":true},"event":{"type":"text":"reason":"'
    b'[... characters left out ...]\\n"result":{"diff":"@@ -,"agent_id":""exit_code":"failed_in_output":true,'
    b'"folders":{"remote":"https://github.com/","worktree":"/home/","home":"/Users/","tmpdir":"/tmp","start":"'
    b'"hook":["PreToolUse"],"PostToolUse"],"PostToolBatch"],"decision","transcript.progress"],"mode":"acceptEdits",'
    b'"bypassPermissions","default","prompt_id":"kind":"message","key":"message:"tool":"Read","tool":"Edit",'
    b'"input":{"file_path":"old_string":"new_string":"replace_all":false,"pattern":"output_mode":"content","path":"'
    b'{"kind":"tool_call","session_id":"","key":"call:toolu_01","position":,"ref":"","updated":,"at":17,"sort_at":17,'
    b'"serial":,"times":{"transcript":[17]},"prompt_key":"prompt:","host":"claude","project":"","cwd":"","branch":"'
    b'main","tool":"Bash","tool_use_id":"toolu_01","input":{"command":"","description":""},"subject":"","citations":'
    b'[[,"request","transcript.assistant"],[,"result","transcript.user"]],"batch":"msg_01","ended_at":17,"outcome":'
    b'"ok","certainty":5,"output":"The file has been updated successfully.","reported_ms":'
)


def deflated(data: bytes) -> bytes:
    # With a small window and table, which are quicker to set up.
    packer = zlib.compressobj(4, zlib.DEFLATED, 13, 5, zdict=_DICTIONARY)
    return packer.compress(data) + packer.flush()


def inflated(stored: bytes) -> bytes:
    return zlib.decompressobj(zdict=_DICTIONARY).decompress(stored)


def plain_data(value: object) -> object:
    """Tells the JSON encoder how to write a record or a named tuple."""
    return list(value) if isinstance(value, tuple) else vars(value)


def step_of(values: dict[str, Any]) -> Step:
    """Makes a step of the right class from its stored JSON data."""
    return (Note if "event" in values else _CLASSES.get(values["kind"], Step)).of(values)


def page_of(lines: Sequence[bytes]) -> tuple[int, bytes]:
    """Returns a number that names the page by its content, and the page."""
    page = zlib.compress(b"\n".join(lines))
    return int.from_bytes(sha256(page).digest()[:7]), page


def step_json(stored: bytes | int, page: bytes | None) -> bytes:
    """Returns a step's JSON, given what its row holds and, if that is a place, its page."""
    return _lines_of(page or b"")[stored % PAGE_STEPS] if isinstance(stored, int) else inflated(stored)


@lru_cache(8)
def _lines_of(page: bytes) -> list[bytes]:
    return zlib.decompress(page).split(b"\n")


def read_step(stored: bytes | int, page: bytes | None) -> Step:
    return step_of(json.loads(step_json(stored, page)))
