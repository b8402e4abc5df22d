"""Tells a prompt that asks for something from one that only lets the agent go on, such as "yes" or "commit"."""

import re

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


def is_request(text: str) -> bool:
    """False for a bare "yes", "2" or "ok, go on". A longer number names something, such as an issue."""
    return bool(_content_words(text) or re.search(r"\d\d", text[:1000]))


def is_goal(text: str) -> bool:
    """True if the prompt can be a goal, unlike a chore such as "commit and push", or "pick up where we left off"."""
    words = [word for word in _content_words(text) if word not in _CHORES and word not in _CARRYING_ON]
    # Some languages put no spaces between words.
    return bool(words) and (len(text.split()) > 1 or (not text.isascii() and len(words[0]) > 3))


def _content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_][\w']*", text[:1000].lower()) if word not in _FILLER]
