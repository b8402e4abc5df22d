"""Shortens an agent's message to the few sentences that say what came of the turn, and what is still open."""

import re

from ..health.signatures import one_line
from ..steps.authorship import without_injected

GAP = " … "
"""Stands between the opening of a message and its last sentence."""
_MOST_CHARACTERS = 400
_SENTENCE_END = r"(?<=[.!?])\s+(?=[A-Z`])|(?<=[。\uff01\uff1f])(?=\S)"
_NOT_PROSE = ("|", ">", "---", "===")
_ONLY_INTRODUCES = (
    r"(?i)(?:here(?:'s| is| are)|let me (?:provide|give|summari)|to summari|(?:final )?summary|changes).{0,70}:$"
)
_LEAVES_OPEN = (
    r"(?i)[?\uff1f]$|\b(?:ready (?:to|for)|not yet|still|remain\w*|next|left to|you(?:'ll| will)? need|let me know"
    r"|uncommitted|blocked|\w+n't (?:yet|run|been|push|commit)\w*|could ?(?:not|n't))\b"
)


def closing_words(message: str, most: int = _MOST_CHARACTERS) -> str:
    """Returns the opening and the end, which often says what is left to do. Code, tables and quotes are left out."""
    sentences = _sentences(without_injected(message[:20_000]))
    if not any(map(str.isalnum, "".join(sentences))):
        return ""
    if len(whole := " ".join(sentences).rstrip(";")) <= most or len(sentences) == 1:
        return one_line(whole, most)
    last = next((sentence for sentence in sentences[:0:-1][:2] if re.search(_LEAVES_OPEN, sentence)), sentences[-1])
    end = GAP + one_line(last.rstrip(";"), most // 3)
    return one_line(" ".join(sentences[: sentences.index(last, 1)]), most - len(end)).rstrip("…") + end


def _sentences(message: str) -> list[str]:
    message = re.sub(r"\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)", r"\1", message)  # A link keeps only its words.
    lines = [line.strip() for line in re.sub(r"(?s)```.*?(?:```|$)", "…", message).splitlines()]
    # A heading is kept as a lead-in, because it says whether what follows is the problem or its fix.
    lines = [re.sub(r"^#+ *(.*?):?$", r"\1:", line) for line in lines]
    prose = (
        re.sub(r"^(?:[-*•]|\d+\.) +", "", line).replace("**", "") for line in lines if not line.startswith(_NOT_PROSE)
    )
    sentences = (sentence for line in prose if line for sentence in re.split(_SENTENCE_END, line))
    kept = (sentence for sentence in sentences if not re.match(_ONLY_INTRODUCES, sentence))
    # Without the semicolon, the items of a list would run into each other.
    return [sentence + ";" * (sentence[-1] not in ".!?:;…。\uff01\uff1f\uff1a") for sentence in kept]
