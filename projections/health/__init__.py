"""Session health: measures whether an agent is stuck, and finds where a session went wrong.

See docs/reference/health.md.
"""
