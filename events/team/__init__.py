"""The team's log on PostgreSQL: connecting, pushing events, witnessing and erasing. See docs/team.md."""
