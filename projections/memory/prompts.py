"""Recognises requests, plans and rules in a person's prompt by their wording. What is doubtful is not recognised."""

import re

from ..health.signatures import keywords, one_line

_FILLER = frozenset(
    "a again agreed ahead all alright and approved awesome b both c can carry continue cool correct could d do done "  # noqa: SIM905
    "exactly fine for from get give go going good got great hello here hey hi hmm i image is it it's its just keep "
    "left let's lets lgtm like looks me much n next nice no nope now off ok okay on one option options perfect please "
    "pls proceed resume retry right so sounds stop sure thank thanks that that's the them then there this thx to try "
    "up us very wait we where with works y yea yeah yep yes you yup".split()
)
_CHORES = frozenset({"branch", "changes", "commit", "create", "draft", "open", "pr", "pull", "push", "run", "tests"})
_CARRYING_ON = frozenset(
    "back before did doing earlier finish job last leave my our pick previous remaining rest session started status "  # noqa: SIM905
    "stopped task things time was were what what's work working yesterday".split()
)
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


def is_request(text: str) -> bool:
    """False for a bare "yes", "2" or "ok, go on". A longer number names something, such as an issue."""
    return bool(_content_words(text) or re.search(r"\d\d", text[:1000]))


def is_goal(text: str) -> bool:
    """True if the prompt can be a goal, unlike a chore such as "commit and push", or "pick up where we left off"."""
    words = [word for word in _content_words(text) if word not in _CHORES and word not in _CARRYING_ON]
    # Some languages put no spaces between words.
    return bool(words) and (len(text.split()) > 1 or (not text.isascii() and len(words[0]) > 3))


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
        r"|\buse\b.{1,80}(?:instead|rather than|\bnot\b)|^\W*(?:no\W+|please |only )*use (?!th[aei][st]|it\b)"
    )
    return "?" not in words and not is_momentary(words) and bool(re.search(rule, words))


def forbids(words: str) -> bool:
    ban = r"(?i)(?:^|[.,;!] )(?:please )?(?:don'?t|do not|no \w|leave|keep|avoid)|\b(?:must|should)(?: not|n't)"
    return "?" not in words and not is_momentary(words) and bool(re.search(ban, words))


def is_momentary(words: str) -> bool:
    """True if the words hold only until the next request, as "Don't fix anything yet" does."""
    moment = r"(?i)\b(?:yet|(?:for|right) now|this time|for this \w+|just)\b|n't \w+ (?:it|th(?:is|at)|anything)\b"
    return bool(re.search(moment, words)) and not re.search(r"(?i)\b(?:always|never|ever|from now on)\b", words)


def subject_of_rule(words: str) -> str:
    """Returns a key that is equal for a rule and its reverse, so that the later one supersedes the earlier."""
    gist = keywords(words) - _POLARITY
    return " ".join(sorted(gist | set(re.findall(r"\d+|(?<=\buse )\w\w\b", words.lower())))) if gist else words


def _content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_][\w']*", text[:1000].lower()) if word not in _FILLER]
