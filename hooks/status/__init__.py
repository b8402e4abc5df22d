"""Gives two one-line reports on a session: its health (the "brief"), and the status line that includes it."""
