"""The commands that put a question to many sessions at once, such as `search`, `recap` and `sql`."""
