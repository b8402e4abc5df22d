"""Session health: a pure reducer over steps, and its measures. See docs/health.md."""
