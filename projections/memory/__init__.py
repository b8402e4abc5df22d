"""Identity: what a successor needs to know, as a pure reducer over steps. See docs/memory.md."""
