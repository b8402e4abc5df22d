"""Picks the reader for a script's language: a POSIX shell's, PowerShell or cmd."""

from .batch import read_batch
from .limits import StepBudget
from .scanner import read_script
from .syntax import Language, Script


def read_in(language: Language, text: str, budget: StepBudget) -> tuple[Script, bool]:
    """Returns the script, and False if a quote or a bracket was left open. Raises only `TooComplex`."""
    # Codex applies a patch that is sent in this form itself, and starts no shell.
    if language == "powershell" and not text.startswith("apply_patch <<"):
        from .powershell.statements import read_powershell  # most machines never load its grammar

        return read_powershell(text, budget), True
    return (read_batch(text, budget), True) if language == "cmd" else read_script(text, budget)
