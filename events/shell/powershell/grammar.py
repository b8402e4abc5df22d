"""Has tree-sitter-pwsh find a script's statements and expressions.

The grammar stumbles over the arguments of ordinary programs, such as `git log --format='%h'`. So it is given a copy of
the text in which those are blotted out. Each character keeps its place, and all words are read from the original.
"""

import re
from functools import cache

import tree_sitter_pwsh
from tree_sitter import Language, Node, Parser

from ..limits import CHARACTERS_PER_STEP, StepBudget

_BLOTTED = re.compile(
    r"(?<=\s)--%[^\n|]*"  # the rest of the line is taken as it is
    r"|(?<=\s)--(?![$(])[\w.:=%+-]*"  # a long option
    r"|(?<=\s)-(?:[A-Za-z]\w*[.=\\/][\w.=]*|[A-Za-z](?=[\"'])|(?=[ \t]*[;|)\r\n]))"  # `-Da.b=`, `-g"…"`, a lone `-`
    r"|[@^/]\{[\w.-]+\}"  # `stash@{0}`, `repos/{owner}`
    r"|[^\x00-\x7f]|\x00"
)
_RESPELLED = (
    (r"(?<=\))\\", " "),  # `$(…)\name`
    (r"(\$\w{1,99}(?:\.\w{1,99}){1,9})\\", r"\1 "),  # `$item.FullName\name`
    (r" ,", ", "),
    (r"(?<=\}),(?= ?[A-Za-z])", " "),  # `select @{…}, Name`
    (r"(?i)(\bparam ?\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)) ", r"\1\n"),
    (r"""(?<=\}) (?=(?:default|'[^'\n]{0,99}'|"[^"\n]{0,99}") ?\{)""", "\n"),  # a `switch` on one line
    (r"(?<= )&(?=[ \t]*[;\r\n])", ";"),
)
_SIGNS = (";", "\n", " ", "(", "{")


@cache
def _language() -> Language:
    return Language(tree_sitter_pwsh.language())


def parse(text: str, budget: StepBudget) -> Node:
    """Returns the root of the tree. A node's offsets in bytes are also its offsets in the text."""
    budget.spend(len(text) // CHARACTERS_PER_STEP)
    copy = _BLOTTED.sub(lambda found: "x" * len(found[0]), text + "\n")
    for pattern, replacement in _RESPELLED:
        copy = re.sub(pattern, replacement, copy)
    # The grammar cannot be interrupted, so its work is paid for beforehand.
    budget.spend(sum(map(copy.count, _SIGNS)) // 2)
    return Parser(_language()).parse(copy.encode()).root_node


def parts_of(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type not in ("comment", "empty_statement")]
