"""The team's shared log on PostgreSQL: connecting, pushing events, cosigning and erasing.

See docs/reference/team.md.
"""
