"""Merges a session's events into steps, such as one prompt or one tool call. It uses only the standard library."""
