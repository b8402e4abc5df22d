"""Tells the agent and the user about a session's health and memory. See docs/reference/health.md."""
