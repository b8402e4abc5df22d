"""The views of a team's log, on PostgreSQL: folding, reading and checking them. See docs/reference/team.md."""
