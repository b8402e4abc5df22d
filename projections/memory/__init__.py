"""A session's memory, also called its identity: what a later session needs to know. See docs/reference/memory.md."""
