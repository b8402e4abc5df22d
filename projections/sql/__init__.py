"""Answers one read-only SQL query over a few stable tables. See docs/reference/sql.md."""
