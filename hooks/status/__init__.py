"""Gives the two one-line answers that prompts and status bars ask for: the brief and the status line."""
