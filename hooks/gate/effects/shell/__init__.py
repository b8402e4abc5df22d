"""Follows a shell command, without running it, to find what it would do."""
