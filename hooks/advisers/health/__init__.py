"""Session health and memory's part in each hook. See docs/health.md."""
