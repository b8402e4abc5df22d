"""Recognises plans and rules in a person's prompt by their wording. What is doubtful is not recognised."""

import re

from ..health.signatures import keywords, one_line

_POLARITY = keywords("always never avoid stop remember instead rather than prefer decided chose only from now")
_LEAD_IN = r"(?:(?:and|also|but|ok|okay|please|actually|no|yes|note|important)\b[,:]? )*"
_INSTRUCTION = _LEAD_IN + (
    r"(?:(?:don't|do not) (?!we |you |i |they |know|think|worry)|never (?!mind)|always |stop \w+ing |avoid |only use "
    r"|remember(?: that| to|:)|from now on|(?:i|we)(?:'ve| have)? (?:decided|chose|prefer) |decision:"
    r"|(?:let's |we(?:'ll| will)? )?use .{1,80}(?:instead of|rather than|, not| not) )|no, (?:use|keep|it should) "
)
_LONGEST_TYPED = 1000
"""A longer prompt is mostly pasted, and its imperatives may be anyone's."""


def plan_title(plan: str) -> str:
    lines = [line.strip() for line in plan[:2000].splitlines() if line.strip()]
    title = lines[0].lstrip("# ") if lines else ""
    title = re.sub(r"(?i)^(?:implementation )?plan\b\s*(?:[:-]\s*|$)", "", title)
    return "" if title.casefold() in ("context", "summary", "overview", "goal") else one_line(title, 200)


def plan_in(text: str) -> str | None:
    """Returns the title, perhaps empty, of a plan that the prompt hands over. Returns None for any other prompt."""
    opening = re.match(r"(?i)implement the following plan[:.]?", text)
    return plan_title(text[opening.end() :]) if opening else None


def instructions(text: str) -> list[str]:
    """Returns the sentences that lay down a rule or a choice, word for word."""
    if len(text) > _LONGEST_TYPED:
        return []
    sentences = (sentence.strip("-* ") for sentence in re.split(r"(?<=[.!?])\s+|\n", text.partition("```")[0]))
    return [
        one_line(sentence, 200)
        for sentence in sentences
        if not sentence.endswith(("?", ":")) and re.match(_INSTRUCTION, sentence.lower().replace("\u2019", "'"))
    ][:4]


def is_lasting(words: str) -> bool:
    """True if the words read as a standing rule or choice, and not as a question or a remark about one call."""
    rule = (
        r"(?i)\b(?:always|never(?! mind)|ever|remember|from now on|in future|decided|decision|chose|prefer)\b"
        r"|^\W*(?:no\W+|please |only |let's |we(?:'ll| will)? )*use (?!th[aei][st]|it\b).{1,50}$"
    )
    return "?" not in words and not is_momentary(words) and bool(re.search(rule, words))


def is_momentary(words: str) -> bool:
    """True if the words hold only until the next request, as "Don't fix anything yet" does."""
    moment = r"(?i)\b(?:yet|(?:for|right) now|this time|for this \w+|just)\b|n't \w+ (?:it|th(?:is|at)|anything)\b"
    return bool(re.search(moment, words)) and not re.search(r"(?i)\b(?:always|never|ever|from now on)\b", words)


def subject_of_rule(words: str) -> str:
    """Returns a key that is equal for a rule and its reverse, so that the later one supersedes the earlier."""
    gist = keywords(words) - _POLARITY
    return " ".join(sorted(gist | set(re.findall(r"\d+|(?<=\buse )\w\w\b", words.lower())))) if gist else words


def takes_up(words: str, rule: str) -> bool:
    """True if the words have all of a rule's subject, such as "touch" and "schema" for "Never touch the schema"."""
    subject = keywords(rule) - _POLARITY
    return len(subject) > 1 and len(words) <= _LONGEST_TYPED and subject <= keywords(words)
