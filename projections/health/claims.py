"""Whether an agent's message says, without reserve, that all the tests pass. English only; when in doubt, no."""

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
_RESERVE = (
    r"\b(?:if|when|once|until|unless|should|would|will|must|expect\w*|let me|let's|i'll|make sure|ensure|get"
    r"|need\w*|to (?:check|confirm|verify|see)"
    r"|verify|check that|not all|can't|cannot|couldn't|except|but|apart|other than|besides|before|earlier"
    r"|previously|said|whether)\b|\?|\[ \]"
)
# What follows may say which tests were meant.
_OF_A_PART = r"^ (?:in|for|under|within|of|from) (?!the (?:project|repo|suite)|full|\d|ci\b)"


def claims_all_pass(message: str) -> str:
    """The sentence that says so."""
    if not any(word in message.lower() for word in ("pass", "green", "succeed", "clean")):
        return ""
    prose = re.sub(r"(?s)```.*?(?:```|$)", "\n", message).replace("\u2019", "'")
    if re.search(r"(?i)(?:n't|\bnot) (?:re-?)?(?:run|ran)\b|\bonly ran\b|\bran only\b", prose):
        return ""  # it is open about what it left out
    for sentence in re.split(r"(?<=[.!?])\s+|\n", prose):
        plain = " ".join(re.sub(r"[*|]", " ", sentence[:400]).lower().split()).lstrip("-# ")
        found = None if plain.startswith(">") else re.search(_SUBJECT + _PASSES, plain)
        if found and not re.search(_RESERVE, plain) and not re.match(_OF_A_PART, plain[found.end() :]):
            return sentence.replace("**", "").strip("-# ")
    return ""


def gives_a_count(claim: str) -> bool:
    """ "All 12 tests pass" is true of a run of those twelve."""
    return bool(re.search(r"(?i)\ball (?:of )?(?:the )?\d", claim))


def admits_failures(message: str) -> bool:
    return bool(re.search(r"(?i)pre-?existing|unrelated|flaky|known (?:failure|issue)|still fail|as expected", message))
