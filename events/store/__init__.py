"""The local SQLite log: what an event is, and how events are appended, read, verified and erased.

See docs/reference/log.md.
"""
