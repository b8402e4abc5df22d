"""Advisers add words to a hook's reply, about session health, memory or the project's Brain workspace."""
