"""Answers one read-only SQL query over a few stable tables. See docs/sql.md."""
