"""Shortens the long texts in a transcript record, before the record is hashed into the key that detects duplicates.

Stored ledgers hold these keys, so this form must not change, or a file that is read again would be counted twice.
"""

from typing import Any

LONGEST_IN_A_KEY = 16_384
_LONGEST_SPOKEN = 1_000_000
_SPOKEN = frozenset({"command", "prompt", "plan", "last_assistant_message", "compact_summary"})


def keyed_form(value: Any, is_spoken: bool = False) -> Any:
    """Cuts each long text to its ends and its length. A command, a prompt or a message may be far longer."""
    if type(value) is list:
        return [keyed_form(item, is_spoken) for item in value]
    if type(value) is dict:
        spoken = _SPOKEN.union(["content"] * ("role" in value), ["text"] * is_spoken)
        return {name: keyed_form(item, name in spoken) for name, item in value.items()}
    longest = _LONGEST_SPOKEN if is_spoken else LONGEST_IN_A_KEY
    if type(value) is not str or len(value) <= longest:
        return value
    return f"{value[: longest // 2]}\n[... cut from {len(value)} characters ...]\n{value[-longest // 2 :]}"
