"""Rewrites PowerShell as POSIX shell text. That is enough to read its simple commands and pipes, and no more."""

import re


def as_bash(command: str) -> str:
    """In PowerShell a backslash separates folders, a backtick escapes, and `$env:NAME` is a variable."""
    command = command.replace("\\", "/").replace("`", "\\").replace("$null", "/dev/null")
    command = re.sub(
        r"(?i)\$(?:env:(\w+)|(home|pwd)\b)", lambda match: f"${{{(match[1] or match[2]).upper()}}}", command
    )
    return re.sub(r"(?i)\b(iex|invoke-expression) *\(", r"\1 $(", command)


def without_here_strings(command: str) -> str:
    """Replaces each `@' … '@` with an empty substitution, so that its lines are not taken for commands."""
    return re.sub(r"""(?ms)@(['"])\r?$.*?(?:^\1@|\Z)""", "$()", command)
