"""Recognises a user's complaints, such as "the tests still fail" or "I already told you", in English only.

Each function that returns a sentence returns "" if it finds none, or is in doubt.
"""

import re

from ..checks.error_lines import error_in
from ..checks.failures import failure_line

_LONGEST_TYPED = 600
"""In a longer prompt only the opening and the end are taken for the person's own words."""
_LAST_LATIN_LETTER, _FEWEST_WORDS_TO_TELL = "\u024f", 7
# These are frequent in English prompts, and are no words of the other large languages written in Latin letters.
_ENGLISH = frozenset(
    "about add after again all also and any are at be before both but by can change changes check could create does "  # noqa: SIM905
    "each fix for from get has have how if into is it its let like make more my need new not now of only or our "
    "out please remove run see should show that the them then there these they this to up update use using "
    "we what when where which why with would write you your".split()
)
_CHECK = (
    r"(?:tests?|specs?|suite|builds?|ci|pipeline|lint(?:er|ing)?|type ?check\w*|e2e|checks|pre-commit|compil\w+|mypy"
    r"|pyright|tsc|eslint|ruff|clippy|rubocop|phpstan|pytest|rspec|jest|vitest|gradle|mvn|test[_:]\w+|[a-z]\w+tests?)"
)
_BROKEN = (
    r"(?:fail(?:s|ed|ing)?|broken?|red|crash(?:es|ed|ing)|errors? out|erroring|died|tim(?:es|ed|ing) out|complain\w+"
    r"|(?:isn't|not|un) ?happy|(?:\w+n't|not|no longer) pass\w*|rejects|exits [1-9]"
    r"|(?:gives|shows|reports|has|throws|finds)"
    r" (?:\w+ ){0,3}(?:errors?|failures?))"
)
_REPORT = (
    rf"\b{_CHECK}\b.{{0,50}}\b{_BROKEN}\b|\byou(?:'ve)?(?: just)? broken? .{{0,20}}\b{_CHECK}\b"
    rf"|\bbroke (?:the )?{_CHECK}\b"
    rf"|(?:\d+|still|getting|seeing|there(?:'s| is| are)|i (?:get|got|see)) (?:\w+ ){{0,2}}"
    rf"(?:failing {_CHECK}|{_CHECK} (?:errors?|failures?)|(?:errors?|failures?) (?:in|on|from) .{{0,30}}\b{_CHECK})\b"
    r"|(?:n't|\bnot|no longer|fails to) (?:even )?(?:compile|build|type-?check)s?(?:$|[,.!:]| any| now| on| with| for)"
)
# Before the words of a failure, these make it a wish, a condition or the past.
_NOT_NOW = (
    r"\b(?:if|when(?:ever)?|unless|until|should|would|could|might|make|ensure|add|write|so that|in case|whether"
    r"|was|were"
    r"|before|used to|no longer fail\w*|without|rerun|only|ignore|expect\w*|how did|0|no(?! longer)|none)\b"
    r"|(?:n't|\bnot|never|\bto) (?:fail|break|crash)"
)
_ANNOYED = (
    r"\b(?:wtf|ffs|ugh+|ar+g+h+|grr+|come on|seriously\?|for (?:god|christ|fuck)'?s? sake"
    r"|what the (?:hell|heck|fuck))(?!\w)"
    r"|\b(?:are|did|do|can) you (?:even|not|actually) (?:read|listen|run|test|look|tr[yi]|check|understand)"
    r"|\bwhy (?:did|do|would|are|have) you (?:keep|still|just|even|delet|remov|chang|rewr|revert|touch|ignor|push"
    r"|commit)"
    r"|\byou(?:'re| are) (?:not (?:correct|right|listening|reading)|wrong|ignoring|guessing|making (?:it|things|this))"
    r"|\byou(?:'ve| have)?(?: just| completely)? (?:broken?|ignored|made (?:\w+ ){0,2}up|lied|messed|ruined"
    r"|hallucinated"
    r"|screwed|keep|forgot|missed the point|didn't (?:even|actually|fix|listen|read|follow))\b"
    r"|\bnot what i (?:actually )?(?:asked|meant|want|said)|\bwhat i (?:actually|really) (?:meant|asked|wanted)"
    r"|\bwho (?:asked|told) you|\bi (?:never|didn't|did not) (?:ask|say|said|tell|told)(?:ed)? (?:you|for|to)"
    r"|^(?:no[,.! ]+)?(?:stop|quit) (?!\w*thing)\w+ing\b"
    r"|\b(?:don't be|that's|this is|so) (?:lazy|sloppy|ridiculous|useless)"
    r"|\b(?:that|this)(?:'s| is) (?:\w+ly |all |just |so )?(?:wrong|incorrect|nonsense|frustrating)"
    r"|\bin circles\b|\bdriving me\b|\bwast(?:e of|ing) (?:my )?time|\bdo it myself\b"
    r"|\bworse than (?:before|when)|\bmade it worse"
    r"|^no[,.! ]+(?:no\b|revert|undo|put it back|wrong)"
)
_SAID_BEFORE = (
    r"\bi(?:'ve| have)? (?:already|just|did|explicitly|literally|specifically|clearly) (?:told|tell|said|say"
    r"|asked|explained)"
    r"|\b(?:as|like) i (?:said|told you|asked)|\bi told you (?:to|not|that|this|before|already|twice|no)"
    r"|^i (?:said|asked for)\b"
    r"|\bhow many times (?:do|have|must|did) i|\b(?:second|third|fourth|fifth|\w*\d\w\w) time (?:i|you|now)"
    r"|\bfor the last time"
    r"|\byou(?:'ve|'re)? (?:\w+ed|did|doing|ran|wrote|put) .{0,40}\bagain\b|\bwrong .{0,20}\bagain\b"
    r"|^(?:once )?again[,:] (?:do|no|never|use)"
)
_STILL_BROKEN = (
    r"(?:^|\b(?:it|this|that|they|is|are|it's|that's|i|i'm|we|we're) )still (?:not|no|\w+n't|broken|wrong|fail\w*"
    r"|crash\w*"
    r"|the same|off|missing|happen\w*|show\w*|display\w*|get(?:s|ting)? (?:the|an?|this)"
    r"|see(?:ing)? (?:the|an?|this)|hang\w*)\b"
    r"|\bstill (?:doesn't work|isn't working|not work\w*|broken|fails|crashes)"
    r"|(?:^|[,.] |still |getting the )same (?:problem|error|issue|bug|result|thing\W*$)"
    r"|\b(?:that|this|it|fix|change) (?:did not|didn't) (?:work|help|fix)"
    r"|^(?:it |that |this )?(?:does not|doesn't) work"
)
_SUPPOSING = r"\b(?:if|unless|whether|in case|when|should|make sure|i guess|maybe)\b"
_PASTED_ERROR = r"(?m)^[ \t`]{0,16}(?:[\w.]{0,80}(?:Error|Exception)|error|fatal)(?:\[\w+\])?: .{1,300}"
_CORRECTING = (
    r"^(?:please |but |and |also )?(?:no[,.!:-]|no (?:revert|undo|remove|use|keep|do|please)|don't (?!worry|know|think)"
    r"|do not|never(?! mind)|stop|always)"
    r"|^(?:\S+ ){0,8}(?:instead of|rather than)\b|, not (?!bad|sure|yet|really)\w"
)


def reported_failure(words: str) -> str:
    """Returns the sentence, or the pasted line, by which the person says that a check is failing now."""
    pasted = re.search(_PASTED_ERROR, words)
    line = failure_line(words) or (pasted[0].strip() if pasted else "")
    if line and not re.search(r"(?i)\b(?:ignore|format|example|like this)\b", words.partition(line)[0][:200]):
        return error_in(words[words.find(line) :]) or line
    for sentence, plain in _sentences(words):
        found = re.search(_REPORT, plain)
        if found and not re.search(_NOT_NOW, plain[: found.end()]):
            return sentence
    return ""


def said_before(words: str) -> str:
    """Returns the sentence by which the person says that they are repeating themselves."""
    return _first(_SAID_BEFORE, words)


def frustration(words: str) -> str:
    """Returns the sentence that shows annoyance with the agent, or says that its fix did not help."""
    return _first(_ANNOYED, words) or _first(_STILL_BROKEN, words)


def correction(words: str) -> str:
    """Returns the sentence that tells the agent to do otherwise."""
    return _first(_CORRECTING, words) if len(words) <= _LONGEST_TYPED and "?" not in words else ""


def is_in_another_language(words: str) -> bool:
    """True if a prompt's own sentences seem not to be English. A few words, a path or a pasted log tell nothing."""
    typed = re.sub(r"`[^`]*`|\S*[/\\_@=.]\w\S*", " ", " ".join(plain for _, plain in _sentences(words)), flags=re.ASCII)
    letters, spelled = re.findall(r"[^\W\d_]", typed), re.findall(r"[^\W\d_]+", typed)
    if 5 * sum(letter > _LAST_LATIN_LETTER for letter in letters) > len(letters):
        return True
    return len(spelled) >= _FEWEST_WORDS_TO_TELL and _ENGLISH.isdisjoint(spelled)


def _first(pattern: str, words: str) -> str:
    for sentence, plain in _sentences(words):
        # Words in quotes are about something else, such as a message to be shown.
        found = re.search(pattern, re.sub(r'"[^"]*"|`[^`]*`', "it", plain))
        if found and not re.search(_SUPPOSING, plain[: found.start()]):
            return sentence
    return ""


def _sentences(words: str) -> list[tuple[str, str]]:
    """Returns each sentence that the person typed, paired with its lower-case form, which the patterns expect."""
    lines = re.sub(r"(?s)```.*?(?:```|$)", "\n", words).strip().splitlines()
    typed = [line for line in lines if line.strip() and not line.startswith((">", "    ", "\t"))]
    typed = typed if len(words) <= _LONGEST_TYPED else [line[:200] for line in dict.fromkeys(typed[:1] + typed[-1:])]
    sentences = [sentence.strip() for line in typed for sentence in re.split(r"(?<=[.!?])\s+", line)]
    return [(sentence, _with_apostrophes(sentence.lower().replace("\u2019", "'"))) for sentence in sentences]


def _with_apostrophes(text: str) -> str:
    return re.sub(r"\b(doesn|didn|don|isn|aren|won|can|that|it)([ts])\b", r"\1'\2", text)
