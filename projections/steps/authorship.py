"""Tells what a person typed from text that Hookledger injected, and spots calls that fetch web or recalled text."""

import re

from .call import Call

RECALL_OPENING = "[Hookledger recall]"
# Every text that Hookledger injects opens with one of these, so that it is never taken for the user's words.
OWN_OPENINGS = (
    *("## Context Graph Consciousness", "## Context Compaction Instructions", "## Restored identity"),
    *("[CONSCIOUSNESS:", "[Identity:", "Identity Crisis", "[Hookledger", "_brain pulse |", "BRAIN ATTENTION:"),
)
_SLASH_COMMAND = r"/[\w:.-]+(?:\s+|$)"
_WEB_TOOLS = ("WebFetch", "WebSearch")
DOWNLOADERS = ("curl", "wget", "http", "https")


def without_injected(text: str) -> str:
    for opening in OWN_OPENINGS:
        text = text.partition(opening)[0]
    return text


def own_words(text: str) -> str:
    """Returns the part of a prompt that was typed as a request. Of a slash command, that is its arguments."""
    text = re.sub(r"\[Image[^\]\n]{0,200}\]|\[image\]", "", without_injected(text[:20_000])).strip()
    if re.match(r"!|<[a-z]+[-_][\w-]+[ >]|\[Request interrupted", text):
        return ""
    return text.removeprefix(slash_command(text)).strip()


def slash_command(text: str) -> str:
    """Returns the slash command that a prompt begins with, such as /review, or else ""."""
    return found[0].strip() if (found := re.match(_SLASH_COMMAND, text.lstrip()[:200])) else ""


def is_recall(call: Call) -> bool:
    """True for a call to Hookledger's own MCP server, under whatever name that was registered."""
    return call.tool.startswith("mcp__") and ("hookledger__" in call.tool or RECALL_OPENING in call.output[:200])


def reads_the_web(call: Call) -> bool:
    if call.outcome == "denied":
        return False
    if call.traits.runs_command:
        return any(command.program in DOWNLOADERS and not _is_local(command.words) for command in call.commands)
    return call.tool in _WEB_TOOLS or (call.tool.startswith("mcp__") and "url" in call.input)


def _is_local(words: tuple[str, ...]) -> bool:
    return any(re.match(r"(?:https?://)?(?:localhost|127\.0\.0\.1)(?:[:/]|$)", word) for word in words)
