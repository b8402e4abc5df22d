"""Recognises an agent's plain claim that all the tests pass. It reads English only, and ignores doubtful cases."""

import re

_SUBJECT = (
    r"(?:\ball (?:of )?(?:the |our |\d[\d,]* |existing |other |unit and integration )*(?:tests|specs)"
    r"|\bevery test(?: in the (?:project|repo|solution))?|\b100% of (?:the )?tests"
    r"|^(?:the )?(?:tests|specs):? (?:are |now )*all"
    r"|(?:\bthe|^)(?: ?test)? suite|\b(?:full|whole|entire) (?:\w+ )?suite)"
)
_PASSES = (
    r"(?::| and \w+| \([^)]{0,40}\))?(?: (?:are|is|now|still|all|continue to))* "
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|runs? clean)\b(?! (?:a|an|the|it)\b| `)"
)
_HEDGE = (
    r"\b(?:if|when|once|until|unless|should|would|will|must|expect\w*|let me|let's|i'll|make sure|ensure|get"
    r"|need\w*|to (?:check|confirm|verify|see)"
    r"|verify|check that|not all|can't|cannot|couldn't|except|but|apart|other than|besides|before|earlier"
    r"|previously|said|whether)\b|\?|\[ \]"
)
# Words after the claim may limit it to some tests, as in "all tests pass in cart_test.py".
_OF_A_PART = r"^ (?:in|for|under|within|of|from) (?!the (?:project|repo|suite)|full|\d|ci\b)"


def claims_all_pass(message: str) -> str:
    """Returns the sentence that makes the claim, or "" if there is none."""
    if not any(word in message.lower() for word in ("pass", "green", "succeed", "clean")):
        return ""
    prose = re.sub(r"(?s)```.*?(?:```|$)", "\n", message).replace("\u2019", "'")
    if re.search(r"(?i)(?:n't|\bnot) (?:re-?)?(?:run|ran)\b|\bonly ran\b|\bran only\b", prose):
        return ""  # The agent admits that it did not run everything.
    for sentence in re.split(r"(?<=[.!?])\s+|\n", prose):
        plain = " ".join(re.sub(r"[*|]", " ", sentence[:400]).lower().split()).lstrip("-# ")
        found = None if plain.startswith(">") else re.search(_SUBJECT + _PASSES, plain)
        if found and not re.search(_HEDGE, plain) and not re.match(_OF_A_PART, plain[found.end() :]):
            return sentence.replace("**", "").strip("-# ")
    return ""


def admits_failures(message: str) -> bool:
    return bool(re.search(r"(?i)pre-?existing|unrelated|flaky|known (?:failure|issue)|still fail|as expected", message))
