"""What keeps happening across sessions. See docs/analysis.md."""
