"""The local log: what an event is, and how events are appended, read, verified and blanked. See docs/log.md."""
