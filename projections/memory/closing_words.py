"""Shortens an agent's message to the few sentences that say what came of the turn, and what is still open."""

import re

from ..health.signatures import one_line
from ..steps.authorship import without_injected

_MOST_CHARACTERS, _MOST_OF_LAST_SENTENCE = 210, 90
_NOT_PROSE = ("|", ">", "---", "===")
_ONLY_INTRODUCES = (
    r"(?i)(?:here(?:'s| is| are)|let me (?:provide|give|summari)|to summari|(?:final )?summary|changes).{0,70}:$"
)
_LEAVES_OPEN = (
    r"(?i)\?$|\b(?:ready (?:to|for)|not yet|still|remain\w*|next|left to|you(?:'ll| will)? need|let me know|uncommitted"
    r"|blocked|\w+n't (?:yet|run|been|push|commit)\w*|could ?(?:not|n't))\b"
)


def closing_words(message: str) -> str:
    """Returns the opening, and a last sentence that leaves something open. Code, tables and quotes are left out."""
    sentences = _sentences(without_injected(message[:20_000]))
    if not any(map(str.isalnum, "".join(sentences))):
        return ""
    if len(whole := " ".join(sentences).rstrip(";")) <= _MOST_CHARACTERS:
        return one_line(whole, _MOST_CHARACTERS)
    last = next((sentence for sentence in sentences[:0:-1][:2] if re.search(_LEAVES_OPEN, sentence)), "")
    last = f" … {one_line(last.rstrip(';'), _MOST_OF_LAST_SENTENCE)}" if last else ""
    opening, room = "", _MOST_CHARACTERS - len(last)
    for sentence in sentences:
        if len(opening) + len(sentence) >= room and len(opening) >= room // 2:
            break
        opening = f"{opening} {sentence}".strip()
    opening = one_line(opening, room)
    return opening.rstrip("…") + last if last else opening if opening.endswith("…") else f"{opening} …"


def _sentences(message: str) -> list[str]:
    lines = [line.strip() for line in re.sub(r"(?s)```.*?(?:```|$)", "…", message).splitlines()]
    # A heading is kept as a lead-in, because it says whether what follows is the problem or its fix.
    lines = [re.sub(r"^#+ *(.*?):?$", r"\1:", line) for line in lines]
    prose = (
        re.sub(r"^(?:[-*•]|\d+\.) +", "", line).replace("**", "") for line in lines if not line.startswith(_NOT_PROSE)
    )
    sentences = (sentence for line in prose if line for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z`])", line))
    kept = (sentence for sentence in sentences if not re.match(_ONLY_INTRODUCES, sentence))
    # Without the semicolon, the items of a list would run into each other.
    return [sentence + ";" * (sentence[-1] not in ".!?:;…。") for sentence in kept]
