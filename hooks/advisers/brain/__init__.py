"""Tells the agent about its project's Brain workspace. See docs/brain.md."""
